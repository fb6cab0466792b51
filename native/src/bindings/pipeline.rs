//! Bindings for the steps before the model, which training and inspection run alone.

use std::sync::Arc;

use pyo3::prelude::*;

use super::buffer::Bytes;
use crate::added::Allowed;
use crate::cuts;
use crate::error::Result;
use crate::pipeline::{Mode, Pipeline, Sink};
use crate::text::{OpenEnds, Span, Text, Tracking};

#[pyclass(frozen, name = "Pipeline", module = "tokcli._native")]
pub struct PyPipeline(pub Arc<Pipeline>);

pub type ListedPretoken = (Vec<u8>, Option<u32>, u32, u32);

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
        Ok(Self(Arc::new(Pipeline::compile(plan)?)))
    }

    fn last_cut(&self, data: Bytes, allow_special: bool) -> usize {
        cuts::last_cut(&self.0, &data, allow_special, |_, _| false)
    }

    fn normalize(&self, data: Bytes) -> Result<Vec<u8>> {
        let text = Text::input(&data);
        let normalized =
            self.0.normalize(text, text.whole(), OpenEnds::default(), Tracking::Off)?;
        Ok(normalized.map_or_else(|| data.to_vec(), |rewrite| rewrite.bytes().to_vec()))
    }

    fn pre_tokenize(&self, data: Bytes, allow_special: bool) -> Result<Vec<ListedPretoken>> {
        list_pretokens(&self.0, &data, if allow_special { Allowed::All } else { Allowed::None })
    }
}

pub fn list_pretokens(
    pipeline: &Pipeline,
    data: &[u8],
    allowed: Allowed,
) -> Result<Vec<ListedPretoken>> {
    let mut listing = Listing(data, Vec::new());
    pipeline.run(
        data,
        Mode { allowed, tracking: Tracking::Clusters, ..Mode::default() },
        &mut listing,
    )?;
    Ok(listing.1)
}
