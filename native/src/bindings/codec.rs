//! The native base class of `Tokenizer`. A call of these methods runs no Python, which would take
//! longer than a short text does. Their comments are the docstrings that users read.

use once_cell::race::OnceBox;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};

use super::decode::{Progress, PyDecoder};
use super::engine::PyEngine;
use super::id_lists::with_ids;
use super::special::AllowSpecial;
use super::text::PyText;

#[pyclass(frozen, subclass, module = "tokcli._native")]
pub struct Codec {
    engine: Py<PyEngine>,
    /// What `add_special` puts before and after a text.
    affixes: [Vec<u32>; 2],
    /// From the subclass's `_decoder`, on first use.
    decoder: OnceBox<Py<PyDecoder>>,
}

impl Codec {
    fn affixes(&self, add_special: bool) -> [&[u32]; 2] {
        self.affixes.each_ref().map(|ids| if add_special { &ids[..] } else { &[] })
    }

    fn decoder<'a>(this: &'a Bound<'_, Self>) -> PyResult<&'a PyDecoder> {
        let make = || Ok::<_, PyErr>(Box::new(this.call_method0("_decoder")?.extract()?));
        Ok(this.get().decoder.get_or_try_init(make)?.get())
    }
}

#[pymethods]
impl Codec {
    #[new]
    fn new(engine: Py<PyEngine>, prefix: Vec<u32>, suffix: Vec<u32>) -> Self {
        Self { engine, affixes: [prefix, suffix], decoder: OnceBox::new() }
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
        let (engine, affixes) = (self.engine.get(), self.affixes(add_special));
        engine.with_ids(py, &text, &allow_special, affixes, |ids| PyList::new(py, ids))?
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
        let affixes = self.affixes(add_special);
        self.engine.get().with_ids(py, &text, &allow_special, affixes, <[u32]>::len)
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
        skip_special: bool,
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
        skip_special: bool,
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
