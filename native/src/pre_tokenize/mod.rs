//! Pre-tokenizers, which split normalized text into the pre-tokens that the model encodes.
//!
//! They form a chain, in which each splits or rewrites the output of the one before. GPT-2's turns
//! "Hello world!" into "Hello", " world" and "!".

pub mod automaton;
pub mod batch;
mod prefix;
mod scanner;
mod scripts;
mod split;
pub mod words;

use serde::Deserialize;

use crate::error::Result;
use crate::normalize::write_byte_level;
use crate::pattern::Pattern;
use crate::text::unicode;
use crate::text::{Span, Text, TextBuilder, Tracking};
use batch::Batch;
pub use prefix::Prefix;
pub use split::Split;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PreTokenizer {
    /// A well-known pattern, run by a specialized scanner. `pattern` is used only to prove safe
    /// cuts.
    Scanner {
        scanner: scanner::Scanner,
        pattern: Pattern,
    },
    Split(Split),
    /// Takes the place of one or more of the two above, when the image is opened.
    #[serde(skip)]
    Automaton(automaton::Automaton),
    Words(words::Words),
    /// Starts a pre-token at each occurrence of a character.
    SplitBefore(char),
    FixedLength(std::num::NonZeroUsize),
    Scripts,
    Prefix(Prefix),
    ByteLevel,
}

/// How a pre-tokenizer handles a cut between two characters.
pub enum Cut {
    /// A pre-token ends there anyway.
    Boundary,
    /// The cut may be inside a pre-token, but this step gives the same output for the two halves.
    /// The characters at the cut become these, and a later step must decide.
    Inside(char, char),
    Unsafe,
}

/// What pre-tokenizers need to know about the segment that they split.
#[derive(Clone, Copy)]
pub struct Context {
    /// The segment continues from before a safe cut.
    pub open_start: bool,
    /// Where the document's first character ends in the input, or 0 if it came earlier.
    pub first_char_end: u32,
    /// Nothing of the document comes before the segment.
    pub is_first_segment: bool,
    pub tracking: Tracking,
}

/// Runs `pre_tokenizers` over `spans`, and gives the final pre-tokens to `sink`.
pub fn run(
    pre_tokenizers: &[PreTokenizer],
    text: Text,
    spans: &[Span],
    context: Context,
    sink: &mut dyn FnMut(Text, &[Span]),
) -> Result<()> {
    let Some((pre_tokenizer, rest)) = pre_tokenizers.split_first() else {
        sink(text, spans);
        return Ok(());
    };
    let later = Context { open_start: false, ..context };
    if pre_tokenizer.rewrites() {
        let size = spans.iter().map(|span| span.range().len() + 3).sum::<usize>();
        let mut out = TextBuilder::new(size * 3 / 2, context.tracking);
        let mut rewritten = Vec::from_iter(spans.iter().map(|&span| {
            let start = out.bytes().len();
            match pre_tokenizer {
                PreTokenizer::Prefix(prefix) => prefix.apply(text, span, context, &mut out),
                _ => write_byte_level(text, span, &mut out),
            }
            Span::new(start, out.bytes().len())
        }));
        // Text that is all whitespace may come to nothing.
        rewritten.pop_if(|last| last.start == last.end);
        return run(rest, out.text(), &rewritten, later, sink);
    }
    let mut outcome = Ok(());
    let mut next = |pretokens: &[Span]| {
        if outcome.is_ok() {
            outcome = run(rest, text, pretokens, later, sink);
        }
    };
    Batch::feed(&mut next, |batch| {
        spans.iter().try_for_each(|&span| pre_tokenizer.split(text.bytes, span, batch))
    })?;
    outcome
}

impl PreTokenizer {
    /// Whether it changes the text, where the others only split it.
    pub fn rewrites(&self) -> bool {
        matches!(self, Self::Prefix(_) | Self::ByteLevel)
    }

    #[inline]
    pub fn split(&self, bytes: &[u8], span: Span, batch: &mut Batch) -> Result<()> {
        match self {
            Self::Scanner { scanner, .. } => scanner.scan(bytes, span, batch),
            Self::Split(split) => split.split(bytes, span, batch)?,
            Self::Automaton(automaton) => automaton.split(bytes, span, batch),
            Self::Words(words) => words.split(bytes, span, batch),
            Self::SplitBefore(delimiter) => words::split_before(*delimiter, bytes, span, batch),
            Self::FixedLength(length) => {
                let mut positions = (0..length.get()).cycle();
                batch.push_runs(bytes, span, |_| (positions.next() == Some(0), true));
            }
            Self::Scripts => {
                let mut current = None;
                batch.push_runs(bytes, span, |code| {
                    let script = scripts::script(code).or(current);
                    (script != std::mem::replace(&mut current, script), script.is_some())
                });
            }
            Self::Prefix(_) | Self::ByteLevel => unreachable!("these rewrite instead"),
        }
        Ok(())
    }

    /// `is_first` says that no other pre-tokenizer ran before this one.
    pub fn cut(&self, left: char, right: char, is_first: bool) -> Cut {
        let boundary_if = |ends| if ends { Cut::Boundary } else { Cut::Inside(left, right) };
        match self {
            Self::Scanner { pattern, .. } if pattern.can_cut_between(left, right) => Cut::Boundary,
            Self::Split(split) if split.pattern.can_cut_between(left, right) => {
                boundary_if(split.is_boundary(left, right))
            }
            Self::Automaton(automaton) => {
                let mut cuts = automaton.splits.iter().map(|step| step.cut(left, right, is_first));
                cuts.find(|cut| !matches!(cut, Cut::Inside(..))).unwrap_or(Cut::Inside(left, right))
            }
            Self::Words(words) => boundary_if(words.is_boundary(left, right)),
            Self::SplitBefore(delimiter) => boundary_if(right == *delimiter),
            Self::Scripts => match [left, right].map(|one| scripts::script(one.into())) {
                [Some(one), Some(other)] => boundary_if(one != other),
                _ => Cut::Unsafe,
            },
            Self::Prefix(prefix) => prefix.cut(left, right, is_first),
            Self::ByteLevel => {
                let pair = String::from_iter([left, right]).into_bytes();
                let at = left.len_utf8();
                Cut::Inside(unicode::to_byte_level(pair[at - 1]), unicode::to_byte_level(pair[at]))
            }
            Self::Scanner { .. } | Self::Split(_) | Self::FixedLength(_) => Cut::Unsafe,
        }
    }
}
