//! Passes bytes between Python and Rust without copying them.

use std::borrow::Cow;
use std::mem::MaybeUninit;

use bytemuck::Pod;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::{Error, Result};

/// The bytes of any contiguous Python buffer. Its owner must not write to it during the call.
pub struct Bytes(PyUntypedBuffer);

impl FromPyObject<'_, '_> for Bytes {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(&object)?;
        if !buffer.is_c_contiguous() {
            return Err(PyValueError::new_err("the buffer is not contiguous"));
        }
        Ok(Self(buffer))
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self.0.len_bytes() {
            0 => &[],
            // SAFETY: the buffer is contiguous, and Python keeps it in place while it is held.
            length => unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), length) },
        }
    }
}

impl Bytes {
    /// The buffer as numbers, copied only if it is not aligned for them.
    pub fn items<T: Pod>(&self) -> Result<Cow<'_, [T]>> {
        if !self.len().is_multiple_of(size_of::<T>()) {
            return Err(Error("the buffer ends in the middle of a number".into()));
        }
        let copy = |_| self.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect();
        Ok(bytemuck::try_cast_slice(self).map_or_else(copy, Cow::Borrowed))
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
    // SAFETY: the room is as long as the bytes, so all of it is written.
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
    crate::sys::pages::prefer_huge_pages(spare);
    py.detach(|| fill(spare));
    Ok(object)
}
