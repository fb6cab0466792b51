//! Bindings for compiling a tokenizer, and for encoding and decoding with it.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyList, PyString};

use super::buffer::{Bytes, filled_bytes, to_bytes, to_many_bytes};
use crate::cuts;
use crate::decode::DecodeTable;
use crate::encode::Worker;
use crate::engine::Engine;
use crate::error::Result;
use crate::image::{Image, Writer};
use crate::model::{Model, Sampler, Source};
use crate::pipeline::{Mode, Pipeline, Sink};
use crate::text::offsets;
use crate::text::{OpenEnds, Span, Text};

/// Below this many bytes, releasing the GIL costs more than it gains.
const SHORT_TEXT: usize = 2048;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(digest, module)?)?;
    module.add_function(wrap_pyfunction!(compile_image, module)?)?;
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

#[derive(FromPyObject)]
struct ModelSource {
    settings: String,
    tokens: Vec<PyBackedBytes>,
    merges: Vec<(u32, u32)>,
    priorities: Option<Vec<u32>>,
    scores: Vec<f64>,
}

#[pyfunction]
fn compile_image(
    py: Python<'_>,
    pipeline: &str,
    model: ModelSource,
    decode_table: Vec<Option<PyBackedBytes>>,
    special: Vec<u32>,
    metadata: &[u8],
) -> Result<Vec<u8>> {
    let ModelSource { settings, tokens, merges, priorities, scores } = model;
    let tokens = tokens.iter().map(|token| &**token).collect();
    let source = Source { settings: &settings, tokens, merges, priorities, scores };
    let decode_table = Vec::from_iter(decode_table.iter().map(Option::as_deref));
    py.detach(|| {
        Pipeline::parse(pipeline.as_bytes())?.check()?;
        let mut image = Writer::new();
        image.add("pipeline", pipeline.as_bytes());
        image.add("metadata", metadata);
        Model::write(&mut image, &source)?;
        DecodeTable::write(&mut image, &decode_table, &special);
        Ok(image.finish())
    })
}

#[pyclass(frozen, name = "Pipeline", module = "tokcli._native")]
pub struct PyPipeline(pub Arc<Pipeline>);

type ListedPretoken = (Vec<u8>, Option<u32>, u32, u32);

struct Listing<'a>(&'a [u8], Vec<ListedPretoken>);

impl Sink for Listing<'_> {
    fn pretokens(&mut self, text: Text, spans: &[Span]) {
        for &span in spans {
            let Span { start, end } = text.source(span);
            self.1.push((text.bytes[span.range()].to_vec(), None, start, end));
        }
    }

    fn added(&mut self, id: u32, source: Span) {
        self.1.push((self.0[source.range()].to_vec(), Some(id), source.start, source.end));
    }
}

#[pymethods]
impl PyPipeline {
    #[new]
    fn new(plan: &str) -> Result<Self> {
        let pipeline = Pipeline::parse(plan.as_bytes())?;
        pipeline.check()?;
        Ok(Self(Arc::new(pipeline)))
    }

    fn last_cut(&self, data: Bytes, allow_special: bool) -> usize {
        cuts::last_cut(&self.0, &data, allow_special, |_, _| false)
    }

    fn normalize(&self, data: Bytes) -> Result<Vec<u8>> {
        let text = Text::input(&data);
        let normalized = self.0.normalize(text, text.whole(), OpenEnds::default(), false)?;
        Ok(normalized.map_or_else(|| data.to_vec(), |rewrite| rewrite.bytes().to_vec()))
    }

    fn pre_tokenize(&self, data: Bytes, allow_special: bool) -> Result<Vec<ListedPretoken>> {
        let mut listing = Listing(&data, Vec::new());
        self.0.run(
            &data,
            Mode { allow_special, track_offsets: true, ..Mode::default() },
            &mut listing,
        )?;
        Ok(listing.1)
    }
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

impl PyEngine {
    fn with_ids<T>(
        &self,
        text: &Bound<'_, PyAny>,
        allow_special: bool,
        read: impl FnOnce(&[u32]) -> T,
    ) -> PyResult<T> {
        let data = match text.cast::<PyString>() {
            Ok(text) => text.to_str()?.as_bytes(),
            Err(_) => text.cast::<PyBytes>()?.as_bytes(),
        };
        self.0.with_worker(allow_special, |worker| {
            let mut run = || self.0.encode(data, Mode { allow_special, ..Mode::default() }, worker);
            if data.len() < SHORT_TEXT { run() } else { text.py().detach(run) }?;
            Ok(read(worker.ids.as_slice()))
        })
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

    fn last_cut(&self, data: Bytes, allow_special: bool) -> usize {
        self.0.last_cut(&data, allow_special)
    }

    fn encode<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        allow_special: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        self.with_ids(text, allow_special, |ids| PyList::new(text.py(), ids))?
    }

    fn count(&self, text: &Bound<'_, PyAny>, allow_special: bool) -> PyResult<usize> {
        self.with_ids(text, allow_special, <[u32]>::len)
    }

    #[pyo3(signature = (data, documents=None, *, open_start=false, open_end=false,
        allow_special=false, prefix=Vec::new(), suffix=Vec::new(), sample=None))]
    fn encode_block(
        &self,
        py: Python<'_>,
        data: Bytes,
        documents: Option<Bytes>,
        open_start: bool,
        open_end: bool,
        allow_special: bool,
        prefix: Vec<u32>,
        suffix: Vec<u32>,
        sample: Option<(f64, u64)>,
    ) -> PyResult<Encoded> {
        let whole = [Span::new(0, data.len())];
        let documents = documents.as_ref().map_or(Ok(whole[..].into()), Bytes::items)?;
        self.0.with_worker(allow_special, |worker| {
            let mut ends = Vec::with_capacity(documents.len());
            let unknown = py.detach(|| -> Result<usize> {
                for (index, document) in documents.iter().enumerate() {
                    let open_start = open_start && index == 0;
                    let open_end = open_end && index + 1 == documents.len();
                    let mode = Mode { open_start, open_end, allow_special, track_offsets: false };
                    worker.work.sampler = sampler(sample, index);
                    worker.ids.push_all(if open_start { &[] } else { &prefix });
                    self.0.encode(&data[document.range()], mode, worker)?;
                    worker.ids.push_all(if open_end { &[] } else { &suffix });
                    ends.push(worker.ids.as_slice().len() as u32);
                }
                Ok(self.0.unknown(worker))
            })?;
            Encoded::new(py, worker, &ends, unknown)
        })
    }

    #[pyo3(signature = (data, unit, *, open_start=false, open_end=false, allow_special=false,
        sample=None))]
    fn spans<'py>(
        &self,
        py: Python<'py>,
        data: Bytes,
        unit: &str,
        open_start: bool,
        open_end: bool,
        allow_special: bool,
        sample: Option<(f64, u64)>,
    ) -> PyResult<(Encoded, Bound<'py, PyBytes>)> {
        self.0.with_worker(allow_special, |worker| {
            (worker.spans, worker.work.sampler) = (Some(Vec::new()), sampler(sample, 0));
            let found = py.detach(|| -> Result<Vec<Span>> {
                self.0.encode(
                    &data,
                    Mode { open_start, open_end, allow_special, track_offsets: true },
                    worker,
                )?;
                let mut found = worker.spans.take().unwrap_or_default();
                match unit {
                    "bytes" => offsets::tile(&mut found),
                    _ => offsets::count_characters(&data, &mut found),
                }
                Ok(found)
            })?;
            let encoded = Encoded::new(py, worker, &[found.len() as u32], self.0.unknown(worker))?;
            Ok((encoded, to_bytes(py, &found)))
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
        let (ids, decode_table) = (ids.items()?, &self.0.decode_table);
        let length = py.detach(|| decode_table.decoded_len(&ids, position, skip_special))?;
        // SAFETY: `gather` fills all of its output, or panics.
        unsafe { filled_bytes(py, length, |out| decode_table.gather(&ids, skip_special, out)) }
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

    fn is_skipped(&self, id: u32) -> bool {
        self.0.decode_table.is_special(id)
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
