//! Bindings for word statistics: finding words, and how many tokens each takes.

use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::buffer::{Bytes, to_bytes};
use super::engine::PyEngine;
use super::special::AllowSpecial;
use crate::engine::Engine;
use crate::error::Result;
use crate::pipeline::Mode;
use crate::text::offsets;
use crate::text::word_stats::{self, WordCounts, WordStats};
use crate::text::{Span, Tracking};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(find_words, module)?)?;
    module.add_function(wrap_pyfunction!(word_costs, module)?)?;
    module.add_class::<PyWordCounts>()
}

#[pyfunction]
#[pyo3(signature = (data, documents=None))]
fn find_words(
    py: Python<'_>,
    data: Bytes,
    documents: Option<Bytes>,
) -> Result<(Bound<'_, PyBytes>, usize, usize, usize)> {
    let whole = [Span::new(0, data.len())];
    let documents = documents.as_ref().map_or(Ok(whole[..].into()), Bytes::items)?;
    let mut stats = WordStats::default();
    py.detach(|| documents.iter().for_each(|&document| stats.add(&data, document)));
    Ok((to_bytes(py, &stats.words), stats.characters, stats.letters, stats.unspaced))
}

#[pyfunction]
#[pyo3(signature = (engine, data, documents, words, ids, ends, *, open_start, open_end,
    allow_special))]
#[expect(clippy::too_many_arguments, reason = "some are keyword arguments in Python")]
fn word_costs<'py>(
    engine: &Bound<'py, PyEngine>,
    data: Bytes,
    documents: Bytes,
    words: Bytes,
    ids: Bytes,
    ends: Bytes,
    open_start: bool,
    open_end: bool,
    allow_special: AllowSpecial<'py>,
) -> PyResult<(Bound<'py, PyBytes>, usize)> {
    let (py, engine) = (engine.py(), &engine.get().0);
    let choice = allow_special.resolve(engine)?;
    let allowed = choice.allowed();
    let (documents, words) = (documents.items::<Span>()?, words.items::<Span>()?);
    let (ids, ends) = (ids.items::<u32>()?, ends.items::<u32>()?);
    let (mut costs, mut whole) = (Vec::with_capacity(words.len()), 0);
    py.detach(|| -> Result<()> {
        let (mut start, mut tokens) = (0, Vec::new());
        for (index, (document, &end)) in documents.iter().zip(ends.iter()).enumerate() {
            let open_start = open_start && index == 0;
            let open_end = open_end && index + 1 == documents.len();
            let mode = Mode { open_start, open_end, allowed, tracking: Tracking::Clusters };
            let ids = &ids[start..end as usize];
            locate(engine, &data, *document, ids, mode, &mut tokens)?;
            let rest = &words[costs.len()..];
            let own = &rest[..rest.partition_point(|word| word.end <= document.end)];
            let is_unknown = |at: usize| Some(ids[at]) == engine.model.vocab.settings.unk;
            whole += word_stats::costs(own, &tokens, is_unknown, &mut costs);
            start = end as usize;
        }
        Ok(())
    })?;
    Ok((to_bytes(py, &costs), whole))
}

/// Finds each token's span in `data`. If the decoded tokens equal the text, their lengths give the
/// spans, which is several times faster than encoding again with offsets.
fn locate(
    engine: &Engine,
    data: &[u8],
    document: Span,
    ids: &[u32],
    mode: Mode,
    tokens: &mut Vec<Span>,
) -> Result<()> {
    tokens.clear();
    let (mut at, text) = (document.start as usize, &data[..document.end as usize]);
    for &id in ids {
        let token_text = engine.decode_table.text(id);
        let found = text.get(at..at + token_text.len());
        if !found.is_some_and(|found| found.iter().zip(token_text).all(|(a, b)| a == b)) {
            break;
        }
        tokens.push(Span::new(at, at + token_text.len()));
        at += token_text.len();
    }
    if tokens.len() == ids.len() && at == text.len() {
        return Ok(());
    }
    *tokens = engine
        .with_worker(mode.allowed, |worker| {
            worker.spans = Some(Vec::new());
            engine.encode(&data[document.range()], mode, worker).map(|()| worker.spans.take())
        })?
        .unwrap_or_default();
    offsets::tile(tokens);
    for token in tokens {
        *token = Span { start: token.start + document.start, end: token.end + document.start };
    }
    Ok(())
}

#[pyclass(name = "WordCounts", module = "tokcli._native")]
struct PyWordCounts(WordCounts);

#[pymethods]
impl PyWordCounts {
    #[new]
    fn new() -> Self {
        Self(WordCounts::default())
    }

    fn add(&mut self, py: Python<'_>, data: Bytes, words: Bytes, costs: Bytes) -> Result<()> {
        let (words, costs) = (words.items::<Span>()?, costs.items::<u32>()?);
        py.detach(|| {
            let split = words.iter().zip(costs.iter()).filter(|&(_, &cost)| cost > 1);
            split.for_each(|(word, &cost)| self.0.add(&data[word.range()], cost));
        });
        Ok(())
    }

    fn costliest(&self, limit: usize) -> Vec<(Vec<u8>, u32, u64)> {
        self.0.top(limit, |cost, _| cost)
    }

    fn most_split(&self, limit: usize) -> Vec<(Vec<u8>, u32, u64)> {
        self.0.top(limit, |cost, count| (cost - 1) * count)
    }
}
