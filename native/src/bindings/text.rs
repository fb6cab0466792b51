//! Borrows the UTF-8 of Python's strings, one at a time or in groups.

use std::ops::Deref;

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyIterator, PyString};

use crate::text::Span;

/// A `str` or `bytes` argument. It may be read without the GIL.
pub enum PyText {
    Str(PyBackedStr),
    Bytes(PyBackedBytes),
    /// A string with surrogates, and the indexes in this text of the characters that were pairs.
    Repaired(String, Vec<u32>),
}

impl FromPyObject<'_, '_> for PyText {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(text) = object.cast::<PyString>() {
            return text.to_owned().try_into().map(Self::Str).or_else(|_| Self::repair(&text));
        }
        object.extract().map(Self::Bytes).or_else(|_| {
            let found = object.get_type().name()?;
            Err(PyTypeError::new_err(format!("a text must be str or bytes, not {found}")))
        })
    }
}

impl PyText {
    /// As tiktoken does, joins each pair of surrogates, and turns a lone one into U+FFFD.
    #[cold]
    fn repair(text: &Bound<'_, PyString>) -> PyResult<Self> {
        let encoded =
            text.call_method1(intern!(text.py(), "encode"), ("utf-32-le", "surrogatepass"))?;
        let (codes, _) = encoded.cast::<PyBytes>()?.as_bytes().as_chunks();
        let mut codes = codes.iter().map(|&code| u32::from_le_bytes(code)).peekable();
        let (mut repaired, mut pairs, mut index) = (String::new(), Vec::new(), 0);
        while let Some(mut code) = codes.next() {
            let is_high = (0xD800..0xDC00).contains(&code);
            if let Some(low) = codes.next_if(|low| is_high && (0xDC00..0xE000).contains(low)) {
                code = 0x1_0000 + ((code - 0xD800) << 10) + (low - 0xDC00);
                pairs.push(index);
            }
            repaired.push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
            index += 1;
        }
        Ok(Self::Repaired(repaired, pairs))
    }

    /// Makes spans in characters index the caller's string, in which a pair of surrogates is two.
    pub fn restore_offsets(&self, spans: &mut [Span]) {
        if let Self::Repaired(_, pairs) = self {
            for offset in bytemuck::cast_slice_mut::<_, u32>(spans) {
                *offset += pairs.partition_point(|pair| pair < offset) as u32;
            }
        }
    }
}

impl Deref for PyText {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Str(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
            Self::Repaired(text, _) => text.as_bytes(),
        }
    }
}

/// A `str` of UTF-8 that may be invalid. Each broken character becomes one U+FFFD.
#[inline]
pub fn to_lossy_str<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Bound<'py, PyString>> {
    let (start, length) = (bytes.as_ptr().cast(), bytes.len() as isize);
    // SAFETY: the GIL is held, and the call returns a new `str`, or null with an error set.
    unsafe {
        let text = pyo3::ffi::PyUnicode_DecodeUTF8(start, length, c"replace".as_ptr());
        Ok(Bound::from_owned_ptr_or_err(py, text)?.cast_into_unchecked())
    }
}

#[pyfunction]
pub fn to_utf8(py: Python<'_>, text: PyText) -> Bound<'_, PyBytes> {
    PyBytes::new(py, &text)
}

#[pyclass(frozen, module = "tokcli._native")]
pub struct TextGroup {
    pub texts: Vec<PyText>,
    #[pyo3(get)]
    is_full: bool,
}

#[pymethods]
impl TextGroup {
    #[new]
    fn new(source: Bound<'_, PyIterator>, max_bytes: usize) -> PyResult<Self> {
        let (mut texts, mut size) = (Vec::new(), 0);
        for text in source {
            let text: PyText = text?.extract()?;
            size += text.len() + 1; // so that empty texts fill a group too
            texts.push(text);
            if size >= max_bytes {
                break;
            }
        }
        Ok(Self { texts, is_full: size >= max_bytes })
    }
}
