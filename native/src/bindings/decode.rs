//! Bindings for decoding a document, whole or as a stream.

use std::mem::MaybeUninit;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyMemoryView, PyString};

use super::buffer::{Bytes, to_many_bytes};
use super::engine::PyEngine;
use super::id_lists::{is_scalar, to_id, with_ids};
use super::text::to_lossy_str;
use crate::decode_stream::{
    Broken, ByteStream, Decoder, Exceptions, Rules, TextStream, unfinished_len,
};

/// Below this many IDs, releasing the GIL costs more than it gains.
const FEW_IDS: usize = 4096;
/// A text of up to this many bytes is decoded on the stack.
const STACK_BYTES: usize = 3840;
/// More IDs than this are unlikely to fit there.
const STACK_IDS: usize = STACK_BYTES / 5;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyDecoder>()?;
    module.add_class::<PyByteStream>()?;
    module.add_class::<DecodeStream>()
}

impl FromPyObject<'_, '_> for Exceptions {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (entries, texts): (Bytes, Bytes) = object.extract()?;
        Ok(Self { entries: entries.items()?.into_owned(), texts: texts.to_vec() })
    }
}

#[pyclass(frozen, name = "Decoder", module = "tokcli._native")]
pub struct PyDecoder {
    engine: Py<PyEngine>,
    rules: Rules,
    /// Starts a stream in Python, for a chain of decoders that `rules` cannot express.
    chain: Option<Py<PyAny>>,
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "these are keyword arguments in Python")]
impl PyDecoder {
    #[new]
    #[pyo3(signature = (engine, *, first=None, first_repeats=false, last=None, strip=(0, 0),
        marks_bytes=false, byte_ids=None, chain=None))]
    fn new(
        engine: Py<PyEngine>,
        first: Option<Exceptions>,
        first_repeats: bool,
        last: Option<Exceptions>,
        strip: (u8, usize),
        marks_bytes: bool,
        byte_ids: Option<Vec<usize>>,
        chain: Option<Py<PyAny>>,
    ) -> Self {
        let broken = match byte_ids {
            Some(ids) => {
                let mut is_byte = vec![false; ids.iter().max().map_or(0, |id| id + 1)];
                ids.iter().for_each(|&id| is_byte[id] = true);
                Broken::Runs(is_byte)
            }
            None if marks_bytes => Broken::Bytes,
            None => Broken::Characters,
        };
        Self { engine, rules: Rules { first, first_repeats, last, strip, broken }, chain }
    }
}

/// A stream's place in its document. `Native` is the state of the stream that the tables drive.
#[derive(Default)]
pub struct Progress<Native> {
    native: Native,
    chain: Option<Py<PyAny>>,
    /// How many IDs it has taken.
    count: usize,
}

impl<Native: Default> Progress<Native> {
    /// Notes that `count` more IDs are done. After the last ones, a new document starts.
    #[inline]
    fn advance(&mut self, count: usize, is_last: bool) {
        self.count += count;
        if is_last {
            *self = Self::default();
        }
    }

    /// Hands `ids` to the chain in Python. If `lossy`, it marks broken characters with U+FFFD, and
    /// otherwise keeps their bytes as surrogate escapes.
    fn feed_chain<'py>(
        &mut self,
        start: &Bound<'py, PyAny>,
        ids: Vec<u32>,
        is_last: bool,
        lossy: bool,
    ) -> PyResult<Bound<'py, PyString>> {
        let py = start.py();
        let chain = match self.chain.take() {
            Some(chain) => chain.into_bound(py),
            None => start.call1((lossy,))?,
        };
        if !is_last {
            self.chain = Some(chain.clone().unbind());
        }
        Ok(chain.call_method1(intern!(py, "feed"), (ids, is_last))?.cast_into()?)
    }
}

impl PyDecoder {
    fn decoder(&self, skip_special: bool) -> Decoder<'_> {
        Decoder { table: &self.engine.get().0.decode_table, rules: &self.rules, skip_special }
    }

    /// The text that `ids` add to a document. An unknown ID is an error, and changes nothing.
    #[inline(always)]
    pub fn feed_text<'py>(
        &self,
        py: Python<'py>,
        progress: &mut Progress<TextStream>,
        ids: &[u32],
        skip_special: bool,
        is_last: bool,
    ) -> PyResult<Bound<'py, PyString>> {
        if self.chain.is_none()
            && progress.native.only_joins(&self.rules)
            && let Some(text) = self.join(py, ids, progress.count + 1, skip_special, is_last)?
        {
            progress.advance(ids.len(), is_last);
            return Ok(text);
        }
        self.feed_stream(py, progress, ids, skip_special, is_last)
    }

    /// The fast path of `feed_text`, from the table alone. None if the stream has to take `ids`,
    /// as when they end inside a character.
    #[inline]
    fn join<'py>(
        &self,
        py: Python<'py>,
        ids: &[u32],
        position: usize,
        skip_special: bool,
        is_last: bool,
    ) -> PyResult<Option<Bound<'py, PyString>>> {
        let (engine, mut stack) = (self.engine.get(), [MaybeUninit::uninit(); STACK_BYTES]);
        let gathered;
        let bytes = if ids.len() >= FEW_IDS {
            gathered = engine.gather_ids(py, ids, position, skip_special)?;
            Some(gathered.as_bytes())
        } else if ids.len() < STACK_IDS {
            engine.0.decode_table.gather_few(ids, skip_special, &mut stack)
        } else {
            None
        };
        let whole = bytes.filter(|bytes| is_last || unfinished_len(bytes) == 0);
        whole.map(|bytes| to_lossy_str(py, bytes)).transpose()
    }

    #[inline(never)]
    fn feed_stream<'py>(
        &self,
        py: Python<'py>,
        progress: &mut Progress<TextStream>,
        ids: &[u32],
        skip_special: bool,
        is_last: bool,
    ) -> PyResult<Bound<'py, PyString>> {
        let decoder = self.decoder(skip_special);
        decoder.table.decoded_len(ids, progress.count + 1, skip_special)?;
        progress.count = if is_last { 0 } else { progress.count + ids.len() };
        if let Some(start) = &self.chain {
            let kept = ids.iter().copied().filter(|&id| !decoder.skips(id));
            return progress.feed_chain(start.bind(py), kept.collect(), is_last, true);
        }
        let stream = &mut progress.native;
        if ids.len() < FEW_IDS {
            stream.feed(decoder, ids, is_last);
        } else {
            py.detach(|| stream.feed(decoder, ids, is_last));
        }
        Ok(stream.take(&self.rules, is_last, |text| PyString::new(py, text)))
    }

    /// As `feed_text`, for the exact bytes.
    pub fn feed_bytes<'py>(
        &self,
        py: Python<'py>,
        progress: &mut Progress<ByteStream>,
        ids: &[u32],
        skip_special: bool,
        is_last: bool,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let (decoder, position) = (self.decoder(skip_special), progress.count + 1);
        let (stream, mut stack) = (&mut progress.native, [MaybeUninit::uninit(); STACK_BYTES]);
        let bytes = if let Some(start) = &self.chain {
            decoder.table.decoded_len(ids, position, skip_special)?;
            let kept = ids.iter().copied().filter(|&id| !decoder.skips(id));
            let text = progress.feed_chain(start.bind(py), kept.collect(), is_last, false)?;
            text.call_method1(intern!(py, "encode"), ("utf-8", "surrogateescape"))?.cast_into()?
        } else if ids.len() >= FEW_IDS && stream.only_joins(&self.rules) {
            self.engine.get().gather_ids(py, ids, position, skip_special)?
        } else if ids.len() < STACK_IDS
            && stream.only_joins(&self.rules)
            && let Some(bytes) = decoder.table.gather_few(ids, skip_special, &mut stack)
        {
            PyBytes::new(py, bytes)
        } else {
            decoder.table.decoded_len(ids, position, skip_special)?;
            let mut bytes = Vec::new();
            stream.feed(decoder, ids, &mut bytes);
            if is_last {
                stream.finish(&self.rules, &mut bytes);
            }
            to_many_bytes(py, &bytes)?
        };
        progress.advance(ids.len(), is_last);
        Ok(bytes)
    }
}

/// Decodes IDs as a model makes them. `Tokenizer.decode_stream` starts one.
///
/// What `step` and `finish` return joins to exactly what `decode` gives for all the IDs.
///
/// >>> import tokcli
/// >>> stream = tokcli.load("gpt2").decode_stream()
/// >>> [stream.step(id) for id in (17250, 12520, 99, 250)], stream.finish()
/// (['Hi', ' ', '', '🦜'], '')
#[pyclass(module = "tokcli._native")]
pub struct DecodeStream {
    decoder: Py<PyDecoder>,
    skip_special: bool,
    progress: Progress<TextStream>,
}

#[pymethods]
impl DecodeStream {
    #[new]
    fn new(decoder: Py<PyDecoder>, skip_special: bool) -> Self {
        Self { decoder, skip_special, progress: Progress::default() }
    }

    /// Take one ID or several, and return the text that no later ID can change. It may be "".
    ///
    /// Raises:
    ///     TokcliError: An ID is not in the vocabulary. The stream is then as it was before.
    fn step<'py>(&mut self, ids: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
        let Self { decoder, skip_special, progress } = self;
        let (py, position) = (ids.py(), progress.count + 1);
        let mut feed =
            |ids: &[u32]| decoder.get().feed_text(py, progress, ids, *skip_special, false);
        if is_scalar(ids)? { feed(&[to_id(ids, position)?]) } else { with_ids(ids, position, feed) }
    }

    /// Return the text that was held back. The next `step` starts a new text.
    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        self.decoder.get().feed_text(py, &mut self.progress, &[], self.skip_special, true)
    }
}

#[pyclass(name = "ByteStream", module = "tokcli._native")]
struct PyByteStream {
    decoder: Py<PyDecoder>,
    skip_special: bool,
    progress: Progress<ByteStream>,
}

#[pymethods]
impl PyByteStream {
    #[new]
    fn new(decoder: Py<PyDecoder>, skip_special: bool) -> Self {
        Self { decoder, skip_special, progress: Progress::default() }
    }

    #[getter]
    fn only_joins(&self) -> bool {
        let PyDecoder { rules, chain, .. } = self.decoder.get();
        chain.is_none() && ByteStream::default().only_joins(rules)
    }

    #[pyo3(signature = (ids, /))]
    fn feed<'py>(&mut self, ids: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        let Self { decoder, skip_special, progress } = self;
        let (py, position) = (ids.py(), progress.count + 1);
        let mut feed =
            |ids: &[u32]| decoder.get().feed_bytes(py, progress, ids, *skip_special, false);
        if is_plain_bytes(ids)? {
            feed(&ids.extract::<Bytes>()?.items()?)
        } else {
            with_ids(ids, position, feed)
        }
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        self.decoder.get().feed_bytes(py, &mut self.progress, &[], self.skip_special, true)
    }
}

/// Whether `object` is bytes with no type of item, as a file's contents are.
fn is_plain_bytes(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    if object.is_instance_of::<PyMemoryView>() {
        return object.getattr(intern!(object.py(), "format"))?.eq("B");
    }
    Ok(object.is_instance_of::<PyBytes>() || object.is_instance_of::<PyByteArray>())
}
