//! The steps before the model: added tokens, normalizers, more added tokens, pre_tokenizers.

use serde::Deserialize;

use crate::added::AddedTokens;
use crate::error::{Error, Result};
use crate::normalize::Normalizer;
use crate::pre_tokenize::{self, Context, Splitter};
use crate::text::{Edges, Rewrite, Span, Text};

/// Offsets are 32-bit, and normalizers make text longer.
const LONGEST_TEXT: usize = 1 << 30;
/// A chain of replacements can double a text at each step.
const MOST_GROWTH: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Mode {
    pub open_start: bool,
    pub open_end: bool,
    pub allow_special: bool,
    /// Keep each byte's origin, so that `Text::source` works.
    pub track: bool,
}

/// Receives a text's pieces and added tokens in order.
pub trait Sink {
    /// At most `batch::CAPACITY` pieces, none of them empty.
    fn pieces(&mut self, text: Text, spans: &[Span]);
    fn added(&mut self, id: u32, source: Span);
}

/// Read from the plan that `tokcli/engine/plan.py` writes.
#[derive(Deserialize)]
pub struct Pipeline {
    pub added_before: AddedTokens,
    pub normalizers: Vec<Normalizer>,
    pub added_after: AddedTokens,
    pub pre_tokenizers: Vec<Splitter>,
}

impl Pipeline {
    pub fn parse(plan: &[u8]) -> Result<Self> {
        serde_json::from_slice(plan)
            .map_err(|error| Error(format!("a step of the tokenizer is not valid: {error}")))
    }

    /// Reports a bad regular expression now, and not when text reaches it.
    pub fn check(&self) -> Result<()> {
        for normalizer in &self.normalizers {
            if let Normalizer::Replace { pattern, .. } = normalizer {
                pattern.check()?;
            }
        }
        for splitter in &self.pre_tokenizers {
            if let Splitter::Split(split) = splitter {
                split.pattern.check()?;
            }
        }
        Ok(())
    }

    pub fn run(&self, data: &[u8], mode: Mode, sink: &mut dyn Sink) -> Result<()> {
        check_length(data.len())?;
        let input = Text::input(data);
        let edges = Edges { open_start: mode.open_start, open_end: mode.open_end };
        let track = mode.track || !mode.open_start && self.needs_origins();
        let opening = crate::text::unicode::characters(data).next().filter(|_| !mode.open_start);
        let opening_end = opening.map_or(0, |(_, _, length)| length as u32);

        self.added_before.split(data, input.whole(), mode.allow_special, |id, part| {
            if let Some(id) = id {
                sink.added(id, part);
                return Ok(());
            }
            let edges = edges.of_part(part, input.whole());
            let normalized = self.normalize(input, part, edges, track)?;
            let (text, whole) = match &normalized {
                Some(rewrite) => (rewrite.text(), rewrite.text().whole()),
                None => (input, part),
            };
            self.added_after.split(text.bytes, whole, mode.allow_special, |id, part| {
                if let Some(id) = id {
                    sink.added(id, text.source(part));
                    return Ok(());
                }
                let continued = edges.of_part(part, whole).open_start;
                let context = Context { continued, opening_end, track };
                pre_tokenize::run(
                    &self.pre_tokenizers,
                    text,
                    &[part],
                    context,
                    &mut |text, spans| {
                        sink.pieces(text, spans);
                    },
                )
            })
        })
    }

    /// None if there are no normalizers.
    pub fn normalize(
        &self,
        input: Text,
        span: Span,
        edges: Edges,
        track: bool,
    ) -> Result<Option<Rewrite>> {
        self.normalizers.iter().try_fold(None::<Rewrite>, |so_far, normalizer| {
            let rewrite = match so_far.as_ref().map(Rewrite::text) {
                Some(text) => normalizer.apply(text, text.whole(), edges, track)?,
                None => normalizer.apply(input, span, edges, track)?,
            };
            check_length(rewrite.bytes().len())?;
            if rewrite.bytes().len() > MOST_GROWTH * (span.range().len() + 16) {
                return Err(Error(format!(
                    "the tokenizer's normalizers make this text over {MOST_GROWTH} times as long, which is the limit"
                )));
            }
            Ok(Some(rewrite))
        })
    }

    /// Whether a step must know if a piece starts the document, after others may have moved it.
    fn needs_origins(&self) -> bool {
        let unmoved = usize::from(self.normalizers.is_empty());
        let asks = |step: &Splitter| matches!(step, Splitter::Prefix(one) if one.needs_origins());
        self.pre_tokenizers.iter().skip(unmoved).any(asks)
    }
}

fn check_length(length: usize) -> Result<()> {
    if length > LONGEST_TEXT {
        return Err(Error(
            "a text of over 1 GiB cannot be taken whole; read it from a file".into(),
        ));
    }
    Ok(())
}
