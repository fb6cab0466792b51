//! Reads IDs from any Python sequence or integer array.

use std::fmt::Display;

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use pyo3::{ffi, intern};

use super::buffer::Bytes;
use crate::decode::unknown_id;
use crate::error::{Error, Result};

/// Up to this many IDs are kept on the stack.
const FEW: usize = 32;

/// Calls `read` with the IDs in `object`. An error numbers them from `position`.
#[inline]
pub fn with_ids<T>(
    object: &Bound<'_, PyAny>,
    position: usize,
    read: impl FnOnce(&[u32]) -> PyResult<T>,
) -> PyResult<T> {
    let Ok(list) = object.cast_exact::<PyList>() else {
        return match array_of(object)? {
            Some(array) if array.is_packed_u32() => read(&object.extract::<Bytes>()?.items()?),
            Some(array) => read(&array.to_ids(position)?),
            None => read(&iterate(object, position)?),
        };
    };
    let mut few = [0; FEW];
    let mut many;
    let ids = match list.len() {
        length @ ..=FEW => &mut few[..length],
        length => {
            many = vec![0; length];
            &mut many[..]
        }
    };
    for (index, id) in ids.iter_mut().enumerate() {
        *id = match plain_id(list, index) {
            Some(id) => id,
            None => to_id(&list.get_item(index)?, position + index)?,
        };
    }
    read(ids)
}

/// The item at `index`, if it is exactly an `int` and in range. It takes no reference, since in the
/// stable ABI each change of a reference count is a call.
#[inline(always)]
fn plain_id(list: &Bound<'_, PyList>, index: usize) -> Option<u32> {
    // SAFETY: the GIL is held, and no Python code runs while the item is borrowed. An exact `int`
    // sets no error here, and gives -1 if it overflows.
    unsafe {
        let item = ffi::PyList_GetItem(list.as_ptr(), index as isize);
        if item.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        if ffi::PyLong_CheckExact(item) == 0 {
            return None;
        }
        ffi::PyLong_AsLongAndOverflow(item, &mut 0).try_into().ok()
    }
}

/// Whether `object` is one number, such as a NumPy scalar, and not a sequence.
pub fn is_scalar(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    if object.is_instance_of::<pyo3::types::PyInt>() {
        return Ok(true);
    }
    Ok(!object.is_instance_of::<PyList>() && dimensions(object)? == Some(0))
}

#[inline]
pub fn to_id(item: &Bound<'_, PyAny>, position: usize) -> PyResult<u32> {
    item.extract().map_err(|error| explain(error, item, position))
}

#[cold]
fn explain(error: PyErr, item: &Bound<'_, PyAny>, position: usize) -> PyErr {
    if error.is_instance_of::<PyOverflowError>(item.py()) {
        return out_of_range(item, position).into();
    }
    if !item.is_instance_of::<PyString>() && item.len().is_ok() {
        return not_flat().into();
    }
    error
}

fn out_of_range(id: impl Display, position: usize) -> Error {
    let id = id.to_string();
    if id.starts_with('-') {
        return Error(format!(
            "ID {id} at position {position} is negative; leave out labels that mark padding"
        ));
    }
    unknown_id(id, position)
}

fn not_flat() -> Error {
    Error("The IDs must be one flat sequence. Decode one row at a time.".into())
}

fn dimensions(object: &Bound<'_, PyAny>) -> PyResult<Option<usize>> {
    object.getattr_opt(intern!(object.py(), "ndim"))?.map(|ndim| ndim.extract()).transpose()
}

/// Reads an iterable. A PyTorch tensor has no buffer, and its `tolist` is far quicker than a loop.
fn iterate(object: &Bound<'_, PyAny>, position: usize) -> PyResult<Vec<u32>> {
    if object.is_instance_of::<PyString>() {
        return Err(PyTypeError::new_err("the IDs must be integers, not a str"));
    }
    let mut items = object.clone();
    if !object.is_instance_of::<PyTuple>() {
        if dimensions(object)?.is_some_and(|count| count != 1) {
            return Err(not_flat().into());
        }
        if let Some(to_list) = object.getattr_opt(intern!(object.py(), "tolist"))? {
            items = to_list.call0()?;
        }
    }
    items.try_iter()?.zip(position..).map(|(item, position)| to_id(&item?, position)).collect()
}

/// A buffer with one dimension, of integers of any width, stride and byte order.
struct IntegerArray {
    buffer: PyUntypedBuffer,
    is_signed: bool,
    is_swapped: bool,
}

fn array_of(object: &Bound<'_, PyAny>) -> Result<Option<IntegerArray>> {
    // SAFETY: the object is alive.
    let has_buffer = unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) } != 0;
    let Some(Ok(buffer)) = has_buffer.then(|| PyUntypedBuffer::get(object)) else {
        return Ok(None);
    };
    if buffer.dimensions() != 1 {
        return Err(not_flat());
    }
    // The format is that of Python's `struct`: an optional byte order, and a letter.
    let (order, letter) = match *buffer.format().to_bytes() {
        [letter] => (b'@', letter),
        [order @ (b'@' | b'=' | b'<' | b'>' | b'!'), letter] => (order, letter),
        _ => return Ok(None),
    };
    let foreign: &[u8] = if cfg!(target_endian = "little") { b">!" } else { b"<" };
    let is_readable = b"bhilqn".contains(&letter.to_ascii_lowercase())
        && matches!(buffer.item_size(), 1 | 2 | 4 | 8)
        && buffer.suboffsets().is_none();
    let (is_signed, is_swapped) = (letter.is_ascii_lowercase(), foreign.contains(&order));
    Ok(is_readable.then_some(IntegerArray { buffer, is_signed, is_swapped }))
}

impl IntegerArray {
    fn is_packed_u32(&self) -> bool {
        let is_u32 = self.buffer.item_size() == 4 && !self.is_signed && !self.is_swapped;
        is_u32 && self.buffer.is_c_contiguous()
    }

    fn to_ids(&self, position: usize) -> Result<Vec<u32>> {
        match (self.buffer.item_size(), self.is_signed) {
            (1, false) => self.convert(u8::from_ne_bytes, position),
            (1, true) => self.convert(i8::from_ne_bytes, position),
            (2, false) => self.convert(u16::from_ne_bytes, position),
            (2, true) => self.convert(i16::from_ne_bytes, position),
            (4, false) => self.convert(u32::from_ne_bytes, position),
            (4, true) => self.convert(i32::from_ne_bytes, position),
            (_, false) => self.convert(u64::from_ne_bytes, position),
            (_, true) => self.convert(i64::from_ne_bytes, position),
        }
    }

    fn convert<const WIDTH: usize, T: Copy + Display + TryInto<u32>>(
        &self,
        parse: impl Fn([u8; WIDTH]) -> T,
        position: usize,
    ) -> Result<Vec<u32>> {
        let (start, stride) = (self.buffer.buf_ptr(), self.buffer.strides()[0]);
        let mut ids = vec![0; self.buffer.shape()[0]];
        for (index, id) in ids.iter_mut().enumerate() {
            // SAFETY: the buffer is held, and has an item of `WIDTH` bytes at each stride. Each is
            // read once with no reference to it, so a writer can only mix old and new values.
            let mut bytes: [u8; WIDTH] =
                unsafe { start.byte_offset(index as isize * stride).cast::<[u8; WIDTH]>().read() };
            if self.is_swapped {
                bytes.reverse();
            }
            let value = parse(bytes);
            *id = value.try_into().map_err(|_| out_of_range(value, position + index))?;
        }
        Ok(ids)
    }
}
