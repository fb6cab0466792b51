//! The native base class of `Tokenizer`. A call of these methods runs no Python, which would take
//! longer than a short text does. Their comments are the docstrings that users read.

use once_cell::race::OnceBox;
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};

use super::decode::{Progress, PyDecoder};
use super::engine::PyEngine;
use super::id_lists::with_ids;
use super::lists::to_list;
use super::special::AllowSpecial;
use super::text::PyText;

#[pyclass(frozen, subclass, module = "tokcli._native")]
pub struct Codec {
    /// From `_attach`, which a subclass calls in its `__init__`.
    attached: OnceBox<Attached>,
    /// From the subclass's `_decoder`, on first use.
    decoder: OnceBox<Py<PyDecoder>>,
}

struct Attached {
    engine: Py<PyEngine>,
    /// What `add_special` puts before and after a text.
    affixes: [Vec<u32>; 2],
}

impl Codec {
    #[inline]
    fn parts(&self, add_special: bool) -> PyResult<(&PyEngine, [&[u32]; 2])> {
        let Some(Attached { engine, affixes }) = self.attached.get() else {
            return Err(PyAttributeError::new_err("no engine: Tokenizer.__init__ was not called"));
        };
        Ok((engine.get(), affixes.each_ref().map(|ids| if add_special { &ids[..] } else { &[] })))
    }

    fn decoder<'a>(this: &'a Bound<'_, Self>) -> PyResult<&'a PyDecoder> {
        let make = || Ok::<_, PyErr>(Box::new(this.call_method0("_decoder")?.extract()?));
        Ok(this.get().decoder.get_or_try_init(make)?.get())
    }
}

#[pymethods]
impl Codec {
    /// Like `object`, it leaves its arguments to the `__init__` of a subclass.
    #[new]
    #[pyo3(signature = (*_args, **_keywords))]
    fn new(_args: &Bound<'_, PyTuple>, _keywords: Option<&Bound<'_, PyDict>>) -> Self {
        Self { attached: OnceBox::new(), decoder: OnceBox::new() }
    }

    fn _attach(&self, engine: Py<PyEngine>, prefix: Vec<u32>, suffix: Vec<u32>) -> PyResult<()> {
        let attached = Box::new(Attached { engine, affixes: [prefix, suffix] });
        self.attached
            .set(attached)
            .map_err(|_| PyAttributeError::new_err("a tokenizer cannot be changed"))
    }

    /// Encode `text` as a list of token IDs.
    ///
    /// Args:
    ///     text: A string, in which a lone surrogate is U+FFFD; or bytes, which need not be UTF-8.
    ///     add_special: Add the model's own BOS, EOS, CLS or SEP.
    ///     allow_special: Read text such as "<|endoftext|>" as that special token: all of them if
    ///         True, or only those in a set of texts.
    ///
    /// Raises:
    ///     TokcliError: `allow_special` names no special token, or the text needs an unknown token
    ///         and the tokenizer has none.
    ///
    /// >>> import tokcli
    /// >>> tokcli.load("gpt2").encode("The quick brown fox")
    /// [464, 2068, 7586, 21831]
    #[pyo3(signature = (text, *, add_special=false, allow_special=AllowSpecial::NONE),
        text_signature = "($self, text, *, add_special=False, allow_special=False)")]
    fn encode<'py>(
        &self,
        py: Python<'py>,
        text: PyText,
        #[pyo3(from_py_with = is_true)] add_special: bool,
        allow_special: AllowSpecial<'py>,
    ) -> PyResult<Bound<'py, PyList>> {
        let (engine, affixes) = self.parts(add_special)?;
        engine.with_ids(py, &text, &allow_special, affixes, |ids| to_list(py, ids))?
    }

    /// Count the IDs that `encode` would give for the same arguments, without listing them.
    ///
    /// >>> import tokcli
    /// >>> tokcli.load("gpt2").count("The quick brown fox")
    /// 4
    #[pyo3(signature = (text, *, add_special=false, allow_special=AllowSpecial::NONE),
        text_signature = "($self, text, *, add_special=False, allow_special=False)")]
    fn count(
        &self,
        py: Python<'_>,
        text: PyText,
        #[pyo3(from_py_with = is_true)] add_special: bool,
        allow_special: AllowSpecial<'_>,
    ) -> PyResult<usize> {
        let (engine, affixes) = self.parts(add_special)?;
        engine.with_ids(py, &text, &allow_special, affixes, <[u32]>::len)
    }

    /// Decode IDs to a string. Bytes that make no whole character become U+FFFD.
    ///
    /// Args:
    ///     ids: Any flat sequence of integers, such as a list, a NumPy array or a PyTorch tensor.
    ///     skip_special: Leave out special tokens.
    ///
    /// Raises:
    ///     TokcliError: An ID is not in the vocabulary.
    ///
    /// >>> import tokcli
    /// >>> tokcli.load("gpt2").decode([464, 2068, 7586, 21831])
    /// 'The quick brown fox'
    #[pyo3(signature = (ids, *, skip_special=false))]
    fn decode<'py>(
        this: &Bound<'py, Self>,
        ids: &Bound<'py, PyAny>,
        #[pyo3(from_py_with = is_true)] skip_special: bool,
    ) -> PyResult<Bound<'py, PyString>> {
        let (decoder, mut progress) = (Self::decoder(this)?, Progress::default());
        with_ids(ids, 1, |ids| decoder.feed_text(this.py(), &mut progress, ids, skip_special, true))
    }

    /// Decode IDs as `decode` does, but to the exact bytes, even for part of a character.
    ///
    /// >>> import tokcli
    /// >>> tokcli.load("gpt2").decode_bytes([8582])
    /// b'\xf0\x9f'
    #[pyo3(signature = (ids, *, skip_special=false))]
    fn decode_bytes<'py>(
        this: &Bound<'py, Self>,
        ids: &Bound<'py, PyAny>,
        #[pyo3(from_py_with = is_true)] skip_special: bool,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let (decoder, mut progress) = (Self::decoder(this)?, Progress::default());
        with_ids(ids, 1, |ids| {
            decoder.feed_bytes(this.py(), &mut progress, ids, skip_special, true)
        })
    }
}

fn is_true(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    object.is_truthy()
}
