//! The steps before the model, in order: added tokens that match the raw text, normalizers, added
//! tokens that match the normalized text, and pre-tokenizers.
//!
//! Encoding, training and inspection share it, and differ only in the `Sink` that takes its output.

use std::cell::RefCell;

use serde::Deserialize;

use crate::added::{AddedTokens, Allowed};
use crate::error::{Error, Result};
use crate::image::{Image, Writer};
use crate::normalize::Normalizer;
use crate::pre_tokenize::batch::Batch;
use crate::pre_tokenize::{self, Context, PreTokenizer, automaton};
use crate::text::{OpenEnds, Span, Text, TextBuilder, Tracking};

/// Offsets are 32-bit, and normalizers make text longer.
const MAX_TEXT_BYTES: usize = 1 << 30;
/// A chain of replacements can double a text at each step.
const MAX_GROWTH_FACTOR: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Mode<'a> {
    /// The text continues a document from a safe cut, so it gets no prefix space or the like.
    pub open_start: bool,
    /// The document continues after this text, so its end is not stripped.
    pub open_end: bool,
    /// The special tokens to match in the text.
    pub allowed: Allowed<'a>,
    /// Keep the alignment of each byte to the input, which `Text::source` needs.
    pub tracking: Tracking,
}

/// Receives a text's pre-tokens and added tokens in order.
pub trait Sink {
    /// At most `batch::CAPACITY` pre-tokens, none of them empty.
    fn pretokens(&mut self, text: Text, spans: &[Span]);
    fn added(&mut self, id: u32, source: Span);

    /// As `pretokens`, but some spans are added tokens: `added` has the index and the ID of each.
    fn mixed(&mut self, text: Text, spans: &[Span], added: &[(usize, u32)]) {
        unmix(self, text, spans, added);
    }
}

/// Gives `sink` the added tokens of a mixed batch one by one, and the pre-tokens between them.
pub fn unmix(sink: &mut (impl Sink + ?Sized), text: Text, spans: &[Span], added: &[(usize, u32)]) {
    let mut done = 0;
    for &(index, id) in added {
        sink.pretokens(text, &spans[done..index]);
        sink.added(id, text.source(spans[index]));
        done = index + 1;
    }
    sink.pretokens(text, &spans[done..]);
}

/// Deserialized from the JSON that `tokcli/engine/compiler/pipeline.py` writes.
#[derive(Deserialize)]
pub struct Pipeline {
    pub added_before: AddedTokens,
    pub normalizers: Vec<Normalizer>,
    pub added_after: AddedTokens,
    pub pre_tokenizers: Vec<PreTokenizer>,
}

impl Pipeline {
    /// Checks a plan, and writes it with the automata of its splits.
    pub fn write(image: &mut Writer, plan: &str) -> Result<()> {
        let pipeline = Self::parse(plan.as_bytes())?;
        pipeline.check()?;
        image.add("pipeline", plan.as_bytes());
        automaton::write(image, &pipeline.pre_tokenizers);
        Ok(())
    }

    pub fn open(image: &Image) -> Result<Self> {
        let mut pipeline = Self::parse(&image.table("pipeline")?)?;
        automaton::open(image, &mut pipeline.pre_tokenizers)?;
        Ok(pipeline)
    }

    /// A pipeline that belongs to no tokenizer's image.
    pub fn compile(plan: &str) -> Result<Self> {
        let mut image = Writer::with_capacity(0);
        Self::write(&mut image, plan)?;
        Self::open(&Image::copy_of(&image.finish())?)
    }

    pub fn parse(plan: &[u8]) -> Result<Self> {
        serde_json::from_slice(plan)
            .map_err(|error| Error(format!("a step of the tokenizer is not valid: {error}")))
    }

    /// Reports a bad regular expression now, and not when text reaches it.
    fn check(&self) -> Result<()> {
        for normalizer in &self.normalizers {
            if let Normalizer::Replace { pattern, .. } = normalizer {
                pattern.check()?;
            }
        }
        for pre_tokenizer in &self.pre_tokenizers {
            if let PreTokenizer::Split(split) = pre_tokenizer {
                split.pattern.check()?;
            }
        }
        Ok(())
    }

    pub fn run(&self, data: &[u8], mode: Mode, sink: &mut dyn Sink) -> Result<()> {
        check_length(data.len())?;
        let input = Text::input(data);
        let open_ends = OpenEnds { open_start: mode.open_start, open_end: mode.open_end };
        // Where alignments decide IDs, one rule serves every mode, so that all give the same IDs.
        let decides_ids = !mode.open_start && self.needs_alignments();
        let tracking = if decides_ids { Tracking::Clusters } else { mode.tracking };
        let first_char = crate::text::unicode::characters(data).next().filter(|_| !mode.open_start);
        let first_char_end = first_char.map_or(0, |(_, _, length)| length as u32);

        self.added_before.split(data, input.whole(), mode.allowed, |id, segment| {
            if let Some(id) = id {
                sink.added(id, segment);
                return Ok(());
            }
            let starts_document = !mode.open_start && segment.start == 0;
            let open_ends = open_ends.of_segment(segment, input.whole());
            let normalized = self.normalize(input, segment, open_ends, tracking)?;
            let (text, whole) = match &normalized {
                Some(rewrite) => (rewrite.text(), rewrite.text().whole()),
                None => (input, segment),
            };
            if let [step] = &self.pre_tokenizers[..]
                && !step.rewrites()
                && self.added_after.matches_text(mode.allowed)
            {
                return self.run_mixed(step, text, whole, mode.allowed, sink);
            }
            self.added_after.split(text.bytes, whole, mode.allowed, |id, segment| {
                if let Some(id) = id {
                    sink.added(id, text.source(segment));
                    return Ok(());
                }
                let open_start = open_ends.of_segment(segment, whole).open_start;
                let is_first_segment = starts_document && segment.start == whole.start;
                let context = Context { open_start, first_char_end, is_first_segment, tracking };
                pre_tokenize::run(
                    &self.pre_tokenizers,
                    text,
                    &[segment],
                    context,
                    &mut |text, spans| {
                        sink.pretokens(text, spans);
                    },
                )
            })
        })
    }

    /// Splits normalized text by its added tokens and by `step`, into batches that hold both. Where
    /// runs of spaces are added tokens, a batch would otherwise end at every indented line.
    fn run_mixed(
        &self,
        step: &PreTokenizer,
        text: Text,
        whole: Span,
        allowed: Allowed,
        sink: &mut dyn Sink,
    ) -> Result<()> {
        let added = RefCell::new(Vec::new());
        let mut next = |spans: &[Span]| {
            sink.mixed(text, spans, &added.borrow());
            added.borrow_mut().clear();
        };
        Batch::feed(&mut next, |batch| {
            self.added_after.split(text.bytes, whole, allowed, |id, segment| {
                let Some(id) = id else { return step.split(text.bytes, segment, batch) };
                added.borrow_mut().push((batch.next_index(), id));
                batch.push(segment);
                Ok(())
            })
        })
    }

    /// Applies every normalizer to `span`. None if the text is known to stay as it is.
    pub fn normalize(
        &self,
        input: Text,
        span: Span,
        open_ends: OpenEnds,
        tracking: Tracking,
    ) -> Result<Option<TextBuilder>> {
        self.normalizers.iter().try_fold(None::<TextBuilder>, |so_far, normalizer| {
            let rewrite = match so_far.as_ref().map(TextBuilder::text) {
                Some(text) => normalizer.apply(text, text.whole(), open_ends, tracking)?,
                None => normalizer.apply(input, span, open_ends, tracking)?,
            };
            let Some(rewrite) = rewrite else { return Ok(so_far) };
            check_length(rewrite.bytes().len())?;
            if rewrite.bytes().len() > MAX_GROWTH_FACTOR * (span.range().len() + 16) {
                return Err(Error(format!(
                    "the tokenizer's normalizers make this text over {MAX_GROWTH_FACTOR} times as long, which is the limit"
                )));
            }
            Ok(Some(rewrite))
        })
    }

    /// Whether a step needs alignments to tell which pre-token starts the document. Metaspace's
    /// "first" scheme does, once an earlier step may have shifted the text.
    fn needs_alignments(&self) -> bool {
        let unmoved = usize::from(self.normalizers.is_empty());
        let needs_them = |step: &PreTokenizer| matches!(step, PreTokenizer::Prefix(prefix) if prefix.needs_alignments());
        self.pre_tokenizers.iter().skip(unmoved).any(needs_them)
    }
}

fn check_length(length: usize) -> Result<()> {
    if length > MAX_TEXT_BYTES {
        return Err(Error(
            "a text of over 1 GiB cannot be taken whole; read it from a file".into(),
        ));
    }
    Ok(())
}
