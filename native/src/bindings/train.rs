//! Bindings for counting pre-tokens and training. Every slow call releases the GIL.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::Mutex;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::buffer::{Bytes, to_bytes};
use super::pipeline::PyPipeline;
use crate::added::Allowed;
use crate::error::Result;
use crate::pipeline::Mode;
use crate::text::{Span, Tracking};
use crate::train::counter::{Counter, LocalCounts};
use crate::train::queue::Score;
use crate::train::sample::{self, Sampler};
use crate::train::sequences::BaseIds;
use crate::train::trainer::{self, Candidate, Rules, Train};
use crate::train::{counts, lattice, pretokens, runs};

/// How much text `Pretokens.encoded` hands over at a time.
const BLOCK_BYTES: usize = 1 << 20;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(return_memory, module)?)?;
    module.add_function(wrap_pyfunction!(last_fragment_end, module)?)?;
    module.add_class::<PyPretokens>()?;
    module.add_class::<PyPretokenCounts>()?;
    module.add_class::<SortedRuns>()?;
    module.add_class::<Merges>()?;
    module.add_class::<Lattice>()
}

/// Returns freed memory to the system. glibc keeps it in the arena of the thread that allocated it,
/// where a later stage on another thread could not reuse it.
#[pyfunction]
fn return_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: this is glibc's own signature, and the call only releases free pages.
        unsafe extern "C" {
            safe fn malloc_trim(keep: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

#[pyfunction]
fn last_fragment_end(text: Bytes) -> usize {
    sample::last_fragment_end(&text)
}

/// Reads or writes through an object's `read` or `write`, since a file with no name has no path.
struct PyFile(Py<PyAny>);

impl Read for PyFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Python::attach(|py| {
            let data: Bytes = self.0.bind(py).call_method1("read", (buffer.len(),))?.extract()?;
            (&data[..]).read(buffer)
        })
    }
}

impl Write for PyFile {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        Ok(Python::attach(|py| self.0.bind(py).call_method1("write", (data,))?.extract())?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[pyclass(frozen, name = "Pretokens", module = "tokcli._native")]
pub struct PyPretokens(pub pretokens::Pretokens);

#[pymethods]
impl PyPretokens {
    #[new]
    fn new(chunks: Vec<Vec<u8>>) -> Result<Self> {
        pretokens::Pretokens::from_records(chunks).map(Self)
    }

    fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<Vec<u8>>,)> {
        Ok((vec![self.to_bytes(py)?],))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let mut records = Vec::new();
        py.detach(|| pretokens::write_sorted(self.0.iter(), &mut records))?;
        Ok(records)
    }

    fn write(&self, py: Python<'_>, file: Py<PyAny>) -> PyResult<()> {
        let mut file = BufWriter::with_capacity(BLOCK_BYTES / 4, PyFile(file));
        Ok(py.detach(|| pretokens::write_sorted(self.0.spilled(), &mut file))?)
    }

    fn __len__(&self) -> usize {
        self.0.len
    }

    fn histogram(&self, py: Python<'_>) -> BTreeMap<u64, (u64, u64)> {
        py.detach(|| self.0.histogram())
    }

    fn most_common(&self, py: Python<'_>, limit: usize) -> Vec<(&[u8], u64)> {
        py.detach(|| self.0.most_common(limit))
    }

    fn id_counts(&self, py: Python<'_>) -> BTreeMap<u32, u64> {
        py.detach(|| self.0.id_counts())
    }

    fn characters(&self, py: Python<'_>) -> Vec<(char, u64, bool)> {
        let all = py.detach(|| self.0.characters());
        all.into_iter().map(|(one, usage)| (one, usage.count, usage.has_neighbours)).collect()
    }

    fn sample(&self, py: Python<'_>, limit: u64, max_bytes: usize) -> (Self, u64) {
        let (sample, limit) = py.detach(|| self.0.sample(limit, max_bytes));
        (Self(sample), limit)
    }

    fn weighted(&self, py: Python<'_>, limit: u64, factor: f64) -> Self {
        Self(py.detach(|| self.0.weighted(limit, factor)))
    }

    fn thinned(&self, py: Python<'_>, threshold: u64, as_words: bool) -> Vec<u8> {
        py.detach(|| self.0.thinned(threshold, as_words))
    }

    fn encoded(&self, encode: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (mut chunks, mut rest) = (Vec::new(), self.0.iter().peekable());
        while rest.peek().is_some() {
            let (mut text, mut spans, mut counts) = (Vec::new(), Vec::new(), Vec::new());
            while let Some((pretoken, count)) = rest.next_if(|_| text.len() < BLOCK_BYTES) {
                spans.push(Span::new(text.len(), text.len() + pretoken.len()));
                text.extend_from_slice(pretoken);
                counts.push(count);
            }
            let spans = to_bytes(encode.py(), &spans);
            let (ids, ends): (Bytes, Bytes) = encode.call1((text, spans))?.extract()?;
            let (mut records, mut start) = (Vec::new(), 0);
            for (&end, count) in ends.items::<u32>()?.iter().zip(counts) {
                pretokens::push_record(&mut records, &ids[start..end as usize * 4], count);
                start = end as usize * 4;
            }
            chunks.push(records);
        }
        Ok(Self(pretokens::Pretokens { chunks, len: self.0.len }))
    }
}

#[pyclass(frozen, name = "PretokenCounts", module = "tokcli._native")]
#[derive(Default)]
struct PyPretokenCounts {
    table: counts::PretokenCounts,
    idle: Mutex<Vec<LocalCounts>>,
}

impl PyPretokenCounts {
    fn with_counter(&self, work: impl FnOnce(&mut Counter) -> Result<()>) -> Result<()> {
        let idle = self.idle.lock().unwrap().pop();
        let mut local = idle.unwrap_or_default();
        work(&mut Counter { shared: &self.table, local: &mut local, weight: 1 })?;
        self.idle.lock().unwrap().push(local);
        Ok(())
    }
}

#[pymethods]
impl PyPretokenCounts {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    #[pyo3(signature = (pipeline, data, documents, open_start, open_end, limit=None))]
    #[expect(clippy::too_many_arguments)]
    fn count(
        &self,
        py: Python<'_>,
        pipeline: &PyPipeline,
        data: Bytes,
        documents: Bytes,
        open_start: bool,
        open_end: bool,
        limit: Option<u64>,
    ) -> Result<usize> {
        let documents = documents.items::<Span>()?;
        let count_all = |counter: &mut Counter| {
            documents.iter().enumerate().try_for_each(|(index, span)| {
                let open_start = open_start && index == 0;
                let open_end = open_end && index + 1 == documents.len();
                let mode =
                    Mode { open_start, open_end, allowed: Allowed::All, tracking: Tracking::Off };
                let text = &data[span.range()];
                match limit {
                    Some(limit) => {
                        pipeline.0.run(text, mode, &mut Sampler { sink: counter, limit })
                    }
                    None => pipeline.0.run(text, mode, counter),
                }
            })
        };
        py.detach(|| self.with_counter(count_all))?;
        Ok(documents.iter().map(|span| span.range().len()).sum())
    }

    fn split(&self, py: Python<'_>, pipeline: &PyPipeline, pretokens: &PyPretokens) -> Result<()> {
        let count_all = |counter: &mut Counter| {
            pretokens.0.iter().try_for_each(|(pretoken, count)| {
                counter.weight = count;
                pipeline.0.run(pretoken, Mode::default(), counter)
            })
        };
        py.detach(|| self.with_counter(count_all))
    }

    fn add(&self, py: Python<'_>, pretokens: &PyPretokens, factor: u64) {
        py.detach(|| self.table.add_scaled(&pretokens.0, factor));
    }

    #[getter]
    fn size(&self, py: Python<'_>) -> usize {
        py.detach(|| self.table.size())
    }

    fn take(&self, py: Python<'_>) -> PyPretokens {
        py.detach(|| {
            let idle = std::mem::take(&mut *self.idle.lock().unwrap());
            idle.into_iter().for_each(|mut local| local.flush(&self.table));
            PyPretokens(self.table.take())
        })
    }
}

#[pyclass(module = "tokcli._native")]
struct SortedRuns(runs::SortedRuns<BufReader<PyFile>>);

#[pymethods]
impl SortedRuns {
    #[new]
    fn new(runs: Vec<Py<PyAny>>) -> PyResult<Self> {
        Ok(Self(runs::SortedRuns::new(runs.into_iter().map(PyFile).map(BufReader::new).collect())?))
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Vec<u8>>> {
        Ok(py.detach(|| self.0.step())?)
    }
}

#[pyclass(module = "tokcli._native")]
struct Merges(Box<dyn Train>);

#[derive(FromPyObject)]
enum PyBaseIds {
    Bytes(Vec<u32>),
    Chars(HashMap<char, [u32; 4]>),
}

#[pymethods]
impl Merges {
    #[new]
    fn new(
        py: Python<'_>,
        corpora: Vec<Bound<'_, PyPretokens>>,
        dev_sets: Vec<(Bound<'_, PyPretokens>, f64)>,
        base_ids: Option<PyBaseIds>,
        alphabet: Vec<(Vec<u8>, u32)>,
        rules: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let rules = Rules {
            score: match rules.getattr("score")?.extract()? {
                "frequency" => Score::Frequency,
                "gain" => Score::Gain,
                "ratio" => Score::Ratio,
                other => return Err(PyValueError::new_err(format!("no such score: {other}"))),
            },
            merges: rules.getattr("merges")?.extract()?,
            min_count: rules.getattr("min_count")?.extract()?,
            likely_count: rules.getattr("likely_count")?.extract()?,
            max_length: rules.getattr("max_length")?.extract()?,
            prefix_len: rules.getattr("prefix")?.extract::<&str>()?.len(),
            reserved: rules.getattr("reserved")?.extract()?,
            exhaustive: rules.getattr("exhaustive")?.extract()?,
        };
        let base_ids = match base_ids {
            Some(PyBaseIds::Bytes(ids)) => BaseIds::Bytes(ids),
            Some(PyBaseIds::Chars(ids)) => BaseIds::Chars(ids.into_iter().collect()),
            None => BaseIds::Ids,
        };
        let corpora = Vec::from_iter(corpora.iter().map(|pretokens| &pretokens.get().0));
        let dev_sets =
            Vec::from_iter(dev_sets.iter().map(|(pretokens, size)| (&pretokens.get().0, *size)));
        Ok(Self(
            py.detach(|| trainer::new_trainer(&corpora, &dev_sets, &base_ids, alphabet, rules))?,
        ))
    }

    fn step(&mut self, py: Python<'_>, limit: usize) -> Vec<Candidate> {
        py.detach(|| self.0.step(limit))
    }

    fn top_candidates(&mut self, py: Python<'_>, limit: usize) -> (Vec<Candidate>, usize) {
        py.detach(|| self.0.top_candidates(limit))
    }

    #[getter]
    fn tokens(&self) -> u64 {
        self.0.tokens()
    }
}

#[pyclass(module = "tokcli._native")]
struct Lattice(lattice::Lattice);

#[pymethods]
impl Lattice {
    #[new]
    fn new(py: Python<'_>, pretokens: &PyPretokens, tokens: Vec<String>) -> Result<Self> {
        py.detach(|| lattice::Lattice::new(&pretokens.0, &tokens)).map(Self)
    }

    fn expect<'py>(&self, py: Python<'py>, scores: Bytes) -> Result<(Bound<'py, PyBytes>, f64)> {
        let scores = scores.items()?;
        let (expected, likelihood) = py.detach(|| self.0.expect(&scores));
        Ok((to_bytes(py, &expected), likelihood))
    }

    fn alternatives<'py>(&self, py: Python<'py>, scores: Bytes) -> Result<Bound<'py, PyBytes>> {
        let scores = scores.items()?;
        Ok(to_bytes(py, &py.detach(|| self.0.alternatives(&scores))))
    }

    fn retain(&mut self, py: Python<'_>, keep: &[u8]) {
        py.detach(|| self.0.retain(keep));
    }
}
