//! Bindings for compiling a tokenizer, and for the loops over its whole vocabulary before that.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};

use super::buffer::to_many_bytes;
use crate::decode::DecodeTable;
use crate::engine::SpecialIds;
use crate::error::Result;
use crate::image::Writer;
use crate::io::ranks;
use crate::model::{self, Model, Source};
use crate::pipeline::Pipeline;
use crate::text::unicode;

/// About what a BPE token takes in an image, over all of its tables.
const IMAGE_BYTES_PER_TOKEN: usize = 56;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(parse_ranks, module)?)?;
    module.add_function(wrap_pyfunction!(from_byte_level, module)?)?;
    module.add_function(wrap_pyfunction!(hex_array, module)?)?;
    module.add_function(wrap_pyfunction!(repeated_tokens, module)?)?;
    module.add_function(wrap_pyfunction!(compile_image, module)?)
}

/// A copy of a sequence of `bytes` or None. Packed together they fit in the processor's cache, which
/// Python's objects do not.
struct Tokens {
    bytes: Vec<u8>,
    /// Where each token starts in `bytes`, and where the last one ends.
    starts: Vec<u32>,
    is_none: Vec<bool>,
}

impl FromPyObject<'_, '_> for Tokens {
    type Error = PyErr;

    fn extract(tokens: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let count = tokens.len()?;
        let (mut bytes, mut is_none) = (Vec::with_capacity(8 * count), Vec::with_capacity(count));
        let mut starts = Vec::with_capacity(count + 1);
        starts.push(0);
        for token in tokens.try_iter()? {
            let token = token?;
            if !token.is_none() {
                bytes.extend_from_slice(token.extract()?);
            }
            starts.push(bytes.len().try_into()?);
            is_none.push(token.is_none());
        }
        Ok(Self { bytes, starts, is_none })
    }
}

impl Tokens {
    fn iter(&self) -> impl ExactSizeIterator<Item = Option<&[u8]>> + Clone {
        let token = |ends: &[u32]| &self.bytes[ends[0] as usize..ends[1] as usize];
        self.starts
            .windows(2)
            .zip(&self.is_none)
            .map(move |(ends, none)| (!none).then(|| token(ends)))
    }

    /// None is empty here.
    fn slices(&self) -> Vec<&[u8]> {
        self.iter().map(Option::unwrap_or_default).collect()
    }
}

#[pyfunction]
fn parse_ranks<'py>(
    py: Python<'py>,
    data: &[u8],
    max_tokens: usize,
) -> PyResult<Option<Bound<'py, PyTuple>>> {
    let mut tokens = Vec::new();
    let parsed = ranks::parse(data, |rank, token| {
        (tokens.len()..max_tokens).contains(&rank).then(|| {
            tokens.resize(rank, None);
            tokens.push(Some(PyBytes::new(py, token)));
        })
    });
    parsed.map(|()| PyTuple::new(py, tokens)).transpose()
}

#[pyfunction]
fn from_byte_level<'py>(tokens: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    let mut byte_of = [None; 0x200];
    (0..=255).for_each(|byte| byte_of[unicode::to_byte_level(byte) as usize] = Some(byte));
    let (list, mut bytes) = (PyList::empty(tokens.py()), Vec::new());
    for token in tokens.try_iter()? {
        let token: Option<Bound<'_, PyString>> = token?.extract()?;
        // Unlike `to_str`, this leaves no copy inside the string. It fails for a lone surrogate.
        let utf8 = token.and_then(|token| token.encode_utf8().ok());
        bytes.clear();
        for (_, code, _) in unicode::characters(utf8.as_ref().map_or(&[], |utf8| utf8.as_bytes())) {
            let Some(&Some(byte)) = byte_of.get(code as usize) else {
                bytes.clear();
                break;
            };
            bytes.push(byte);
        }
        list.append(PyBytes::new(tokens.py(), &bytes))?;
    }
    Ok(list)
}

#[pyfunction]
fn hex_array(tokens: Tokens) -> Vec<u8> {
    ranks::hex_array(tokens.iter())
}

#[pyfunction]
fn repeated_tokens(tokens: Tokens) -> Result<Vec<u32>> {
    model::check_size(tokens.is_none.len(), 0)?;
    Ok(model::repeated_tokens(&tokens.slices(), &tokens.bytes))
}

#[derive(FromPyObject)]
struct ModelSource {
    settings: String,
    tokens: Tokens,
    merges: Vec<(u32, u32)>,
    priorities: Option<Vec<u32>>,
    scores: Vec<f64>,
}

#[pyfunction]
fn compile_image<'py>(
    py: Python<'py>,
    pipeline: &str,
    model: ModelSource,
    decode_table: Tokens,
    special: Vec<u32>,
    special_ids: SpecialIds,
    metadata: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let image = py.detach(move || -> Result<Vec<u8>> {
        let ModelSource { settings, tokens, merges, priorities, scores } = model;
        let tokens = tokens.slices();
        let source = Source { settings: &settings, tokens, merges, priorities, scores };
        let mut image = Writer::with_capacity(IMAGE_BYTES_PER_TOKEN * source.tokens.len());
        Pipeline::write(&mut image, pipeline)?;
        image.add("metadata", metadata);
        image.add("special_tokens", serde_json::json!(special_ids).to_string().as_bytes());
        Model::write(&mut image, &source)?;
        DecodeTable::write(&mut image, decode_table.iter(), &special);
        Ok(image.finish())
    })?;
    to_many_bytes(py, &image)
}
