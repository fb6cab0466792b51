//! Bindings for encoding and decoding with a compiled tokenizer.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyList};

use super::buffer::{Bytes, filled_bytes, to_bytes, to_many_bytes};
use super::lists::to_list;
use super::pipeline::{ListedPretoken, PyPipeline, list_pretokens};
use super::special::AllowSpecial;
use super::text::{PyText, TextGroup};
use crate::encode::{Words, Worker};
use crate::engine::Engine;
use crate::error::Result;
use crate::image::Image;
use crate::model::Sampler;
use crate::pipeline::Mode;
use crate::text::offsets;
use crate::text::{Span, Tracking};

/// Below this many bytes, releasing the GIL costs more than it gains.
const SHORT_TEXT: usize = 2048;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(digest, module)?)?;
    module.add_class::<PyPipeline>()?;
    module.add_class::<PyEngine>()?;
    module.add_class::<Encoded>()
}

#[pyfunction]
fn digest(parts: Vec<Bytes>) -> String {
    use xxhash_rust::xxh3::xxh3_128;
    let hashes = Vec::from_iter(parts.iter().map(|part| xxh3_128(part)));
    format!("{:032x}", xxh3_128(bytemuck::cast_slice(&hashes)))
}

#[pyclass(frozen, get_all, module = "tokcli._native")]
pub struct Encoded {
    ids: Py<PyBytes>,
    ends: Py<PyBytes>,
    unknown: usize,
    dropped: usize,
}

impl Encoded {
    fn new(py: Python<'_>, worker: &Worker, ends: &[u32], unknown: usize) -> PyResult<Self> {
        Ok(Self {
            ids: to_many_bytes(py, worker.ids.as_slice())?.unbind(),
            ends: to_bytes(py, ends).unbind(),
            unknown,
            dropped: worker.work.dropped,
        })
    }
}

#[derive(FromPyObject)]
enum ImageSource {
    Compiled(PyBackedBytes),
    File(PathBuf),
}

#[pyclass(frozen, name = "Engine", module = "tokcli._native")]
pub struct PyEngine(pub Engine);

fn sampler(sample: Option<(f64, u64)>, document: usize) -> Option<Sampler> {
    sample.map(|(strength, seed)| Sampler { strength, state: seed.wrapping_add(document as u64) })
}

/// Runs `job` on this many bytes, with the GIL released unless they are few.
fn detach_if_long<T: Send>(py: Python<'_>, length: usize, job: impl FnOnce() -> T + Send) -> T {
    if length < SHORT_TEXT { job() } else { py.detach(job) }
}

impl PyEngine {
    /// Calls `read` with the IDs of `text`, between the two `affixes`.
    #[inline]
    pub fn with_ids<T>(
        &self,
        py: Python<'_>,
        text: &[u8],
        allow_special: &AllowSpecial,
        [prefix, suffix]: [&[u32]; 2],
        read: impl FnOnce(&[u32]) -> T,
    ) -> PyResult<T> {
        let choice = allow_special.resolve(&self.0)?;
        let mode = Mode { allowed: choice.allowed(), ..Mode::default() };
        self.0.with_worker(mode.allowed, |worker| {
            worker.ids.push_all(prefix);
            detach_if_long(py, text.len(), || self.0.encode(text, mode, worker))?;
            worker.ids.push_all(suffix);
            Ok(read(worker.ids.as_slice()))
        })
    }

    /// Encodes `documents`, whose outer ends are open as `mode` says.
    fn encode_all<'a>(
        &self,
        py: Python<'_>,
        documents: impl ExactSizeIterator<Item = &'a [u8]> + Send,
        mode: Mode,
        [prefix, suffix]: [&[u32]; 2],
        sample: Option<(f64, u64)>,
    ) -> PyResult<Encoded> {
        self.0.with_worker(mode.allowed, |worker| {
            let count = documents.len();
            let unknown = py.detach(|| -> Result<usize> {
                for (index, document) in documents.enumerate() {
                    let open_start = mode.open_start && index == 0;
                    let open_end = mode.open_end && index + 1 == count;
                    worker.work.sampler = sampler(sample, index);
                    worker.push_ids(if open_start { &[] } else { prefix });
                    self.0.append(document, Mode { open_start, open_end, ..mode }, worker)?;
                    worker.push_ids(if open_end { &[] } else { suffix });
                    worker.end_document();
                }
                self.0.finish(worker)?;
                Ok(self.0.unknown(worker))
            })?;
            Encoded::new(py, worker, &worker.ends, unknown)
        })
    }

    /// Leaves the IDs of `text` in `worker`, and returns their spans in characters or in bytes.
    fn locate(
        &self,
        py: Python<'_>,
        text: &[u8],
        in_bytes: bool,
        mode: Mode,
        worker: &mut Worker,
    ) -> Result<Vec<Span>> {
        worker.spans = Some(Vec::with_capacity(text.len() / 3));
        detach_if_long(py, text.len(), || {
            self.0.encode(text, mode, worker)?;
            let mut found = worker.spans.take().unwrap_or_default();
            if in_bytes {
                offsets::tile(&mut found);
            } else {
                offsets::count_characters(text, &mut found);
            }
            Ok(found)
        })
    }

    pub fn gather_ids<'py>(
        &self,
        py: Python<'py>,
        ids: &[u32],
        position: usize,
        skip_special: bool,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let decode_table = &self.0.decode_table;
        let length = py.detach(|| decode_table.decoded_len(ids, position, skip_special))?;
        // SAFETY: `gather` fills all of its output, or panics.
        unsafe { filled_bytes(py, length, |out| decode_table.gather(ids, skip_special, out)) }
    }
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "these are keyword arguments in Python")]
impl PyEngine {
    #[new]
    fn new(image: ImageSource) -> Result<Self> {
        let image = match image {
            ImageSource::Compiled(bytes) => Image::copy_of(&bytes)?,
            ImageSource::File(path) => Image::open(&path)?,
        };
        Engine::open(&image).map(Self)
    }

    #[getter]
    fn metadata(&self) -> &[u8] {
        &self.0.metadata
    }

    #[getter]
    fn pipeline(&self) -> PyPipeline {
        PyPipeline(self.0.pipeline.clone())
    }

    fn last_cut(&self, data: Bytes, allow_special: AllowSpecial) -> PyResult<usize> {
        Ok(self.0.last_cut(&data, allow_special.resolve(&self.0)?.allowed().is_any()))
    }

    fn pre_tokenize(
        &self,
        data: Bytes,
        allow_special: AllowSpecial,
    ) -> PyResult<Vec<ListedPretoken>> {
        Ok(list_pretokens(&self.0.pipeline, &data, allow_special.resolve(&self.0)?.allowed())?)
    }

    fn encode<'py>(
        &self,
        py: Python<'py>,
        text: PyText,
        allow_special: AllowSpecial,
    ) -> PyResult<Bound<'py, PyList>> {
        self.with_ids(py, &text, &allow_special, [&[], &[]], |ids| to_list(py, ids))?
    }

    fn count(&self, py: Python<'_>, text: PyText, allow_special: AllowSpecial) -> PyResult<usize> {
        self.with_ids(py, &text, &allow_special, [&[], &[]], <[u32]>::len)
    }

    #[pyo3(signature = (data, documents=None, *, open_start=false, open_end=false,
        allow_special=AllowSpecial::NONE, prefix=Vec::new(), suffix=Vec::new(), sample=None))]
    fn encode_block(
        &self,
        py: Python<'_>,
        data: Bytes,
        documents: Option<Bytes>,
        open_start: bool,
        open_end: bool,
        allow_special: AllowSpecial,
        prefix: Vec<u32>,
        suffix: Vec<u32>,
        sample: Option<(f64, u64)>,
    ) -> PyResult<Encoded> {
        let (whole, choice) = ([Span::new(0, data.len())], allow_special.resolve(&self.0)?);
        let documents = documents.as_ref().map_or(Ok(whole[..].into()), Bytes::items)?;
        let documents = documents.iter().map(|document| &data[document.range()]);
        let mode =
            Mode { open_start, open_end, allowed: choice.allowed(), tracking: Tracking::Off };
        self.encode_all(py, documents, mode, [&prefix, &suffix], sample)
    }

    fn encode_group(
        &self,
        group: &Bound<'_, TextGroup>,
        allow_special: AllowSpecial,
        prefix: Vec<u32>,
        suffix: Vec<u32>,
    ) -> PyResult<Encoded> {
        let choice = allow_special.resolve(&self.0)?;
        let mode = Mode { allowed: choice.allowed(), ..Mode::default() };
        let documents = group.get().texts.iter().map(|text| &**text);
        self.encode_all(group.py(), documents, mode, [&prefix, &suffix], None)
    }

    #[pyo3(signature = (data, unit, *, open_start=false, open_end=false,
        allow_special=AllowSpecial::NONE, sample=None))]
    fn spans<'py>(
        &self,
        py: Python<'py>,
        data: Bytes,
        unit: &str,
        open_start: bool,
        open_end: bool,
        allow_special: AllowSpecial,
        sample: Option<(f64, u64)>,
    ) -> PyResult<(Encoded, Bound<'py, PyBytes>)> {
        let choice = allow_special.resolve(&self.0)?;
        let mode =
            Mode { open_start, open_end, allowed: choice.allowed(), tracking: Tracking::Clusters };
        self.0.with_worker(mode.allowed, |worker| {
            worker.work.sampler = sampler(sample, 0);
            let found = self.locate(py, &data, unit == "bytes", mode, worker)?;
            let encoded = Encoded::new(py, worker, &[found.len() as u32], self.0.unknown(worker))?;
            Ok((encoded, to_bytes(py, &found)))
        })
    }

    #[pyo3(signature = (text, allow_special, *, whole_clusters=false))]
    fn align<'py>(
        &self,
        py: Python<'py>,
        text: PyText,
        allow_special: AllowSpecial,
        whole_clusters: bool,
    ) -> PyResult<(Bound<'py, PyBytes>, Bound<'py, PyBytes>, Bound<'py, PyBytes>)> {
        let choice = allow_special.resolve(&self.0)?;
        let tracking = if whole_clusters { Tracking::Clusters } else { Tracking::Characters };
        let mode = Mode { allowed: choice.allowed(), tracking, ..Mode::default() };
        self.0.with_worker(mode.allowed, |worker| {
            worker.words.insert(Words::default()).ids.reserve(text.len() / 3);
            let mut found = self.locate(py, &text, false, mode, worker)?;
            text.restore_offsets(&mut found);
            let words = worker.words.take().unwrap_or_default().ids;
            Ok((to_bytes(py, worker.ids.as_slice()), to_bytes(py, &found), to_bytes(py, &words)))
        })
    }

    #[pyo3(signature = (ids, position=0, skip_special=false))]
    fn gather<'py>(
        &self,
        py: Python<'py>,
        ids: Bytes,
        position: usize,
        skip_special: bool,
    ) -> PyResult<Bound<'py, PyBytes>> {
        self.gather_ids(py, &ids.items()?, position, skip_special)
    }

    fn gather_documents(
        &self,
        py: Python<'_>,
        ids: Bytes,
        bounds: Bytes,
        ending: &[u8],
        skip_special: bool,
    ) -> Result<Vec<u8>> {
        let (ids, bounds) = (ids.items()?, bounds.items()?);
        py.detach(|| self.0.decode_table.join_documents(&ids, &bounds, ending, skip_special))
    }

    fn model_id(&self, token: &[u8]) -> Option<u32> {
        self.0.model.vocab.id(token, true)
    }

    fn model_token(&self, id: u32) -> &[u8] {
        self.0.model.vocab.token(id)
    }

    fn merges(&self) -> Vec<(u32, u32, u32)> {
        self.0.model.merges()
    }

    fn unreachable(&self, py: Python<'_>) -> Vec<u32> {
        py.detach(|| self.0.model.unreachable())
    }
}
