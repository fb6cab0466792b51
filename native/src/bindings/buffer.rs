//! Passes bytes between Python and Rust, copying only the buffers that Python could still change.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ops::{Deref, Range};

use bytemuck::Pod;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyMemoryView};

use crate::error::{Error, Result};
use crate::sys::pages::prefer_huge_pages;

/// The bytes of any contiguous Python buffer, which cannot change while Rust reads them.
///
/// Rust assumes that a `&[u8]` is constant, and another Python thread may write to a `bytearray`
/// or a NumPy array at any time. So only memory that a `bytes` object owns is borrowed, and all
/// else is copied. The buffer's read-only flag proves nothing: a read-only view of a writable
/// array has it too.
pub enum Bytes {
    /// A range of a `bytes` object, passed as itself or through a `memoryview`.
    Borrowed(PyBackedBytes, Range<usize>),
    Copied(Vec<u8>),
}

impl FromPyObject<'_, '_> for Bytes {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(bytes) = object.cast_exact::<PyBytes>() {
            return Ok(Self::Borrowed(bytes.to_owned().into(), 0..bytes.as_bytes().len()));
        }
        let buffer = PyUntypedBuffer::get(&object)?;
        if !buffer.is_c_contiguous() {
            return Err(PyValueError::new_err("the buffer is not contiguous"));
        }
        Ok(Self::borrow(&object, &buffer).unwrap_or_else(|| Self::copy(&buffer)))
    }
}

impl Bytes {
    /// Borrows `buffer` if it lies inside a `bytes` that `object` is, or is a `memoryview` of.
    ///
    /// A NumPy array's `base` is not followed: an unpickled array writes to the `bytes` behind it.
    fn borrow(object: &Bound<'_, PyAny>, buffer: &PyUntypedBuffer) -> Option<Self> {
        let owner = match object.cast::<PyMemoryView>() {
            Ok(view) => view.getattr(intern!(object.py(), "obj")).ok()?,
            Err(_) => object.clone(),
        };
        let owner = PyBackedBytes::from(owner.cast_into::<PyBytes>().ok()?);
        let start = buffer.buf_ptr().addr().checked_sub(owner.as_ptr().addr())?;
        let end = start.checked_add(buffer.len_bytes()).filter(|&end| end <= owner.len())?;
        Some(Self::Borrowed(owner, start..end))
    }

    fn copy(buffer: &PyUntypedBuffer) -> Self {
        let length = buffer.len_bytes();
        let mut copy = Vec::with_capacity(length);
        if length > 0 {
            prefer_huge_pages(copy.spare_capacity_mut());
            // SAFETY: the buffer is contiguous, Python keeps it in place while it is held, and
            // `copy` has that capacity. No reference to the source is made and each byte is read
            // once, so a writer that runs without the GIL can only mix old and new values.
            unsafe {
                std::ptr::copy_nonoverlapping(buffer.buf_ptr().cast(), copy.as_mut_ptr(), length);
                copy.set_len(length);
            }
        }
        Self::Copied(copy)
    }

    /// The buffer as numbers, copied only if it is not aligned for them.
    pub fn items<T: Pod>(&self) -> Result<Cow<'_, [T]>> {
        if !self.len().is_multiple_of(size_of::<T>()) {
            return Err(Error("the buffer ends in the middle of a number".into()));
        }
        let copy = |_| self.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect();
        Ok(bytemuck::try_cast_slice(self).map_or_else(copy, Cow::Borrowed))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(owner, range) => &owner[range.clone()],
            Self::Copied(copy) => copy,
        }
    }
}

pub fn to_bytes<'py, T: Pod>(py: Python<'py>, items: &[T]) -> Bound<'py, PyBytes> {
    PyBytes::new(py, bytemuck::cast_slice(items))
}

/// As `to_bytes`, with the GIL released for a long copy.
pub fn to_many_bytes<'py, T: Pod + Sync>(
    py: Python<'py>,
    items: &[T],
) -> PyResult<Bound<'py, PyBytes>> {
    let bytes: &[u8] = bytemuck::cast_slice(items);
    if bytes.len() < 1 << 16 {
        return Ok(PyBytes::new(py, bytes));
    }
    // SAFETY: `spare` is as long as `bytes`, so all of it is written.
    unsafe {
        filled_bytes(py, bytes.len(), |spare| {
            spare.iter_mut().zip(bytes).for_each(|(slot, &byte)| _ = slot.write(byte));
        })
    }
}

/// New `bytes` that `fill` writes in place, with the GIL released.
///
/// # Safety
/// `fill` must write every byte, or panic.
pub unsafe fn filled_bytes(
    py: Python<'_>,
    length: usize,
    fill: impl FnOnce(&mut [MaybeUninit<u8>]) + Send,
) -> PyResult<Bound<'_, PyBytes>> {
    // SAFETY: a null source makes a `bytes` of this length that its creator alone may fill.
    let (object, spare) = unsafe {
        let pointer = pyo3::ffi::PyBytes_FromStringAndSize(std::ptr::null(), length as isize);
        let object = Bound::from_owned_ptr_or_err(py, pointer)?.cast_into_unchecked();
        (
            object,
            std::slice::from_raw_parts_mut(pyo3::ffi::PyBytes_AsString(pointer).cast(), length),
        )
    };
    prefer_huge_pages(spare);
    py.detach(|| fill(spare));
    Ok(object)
}
