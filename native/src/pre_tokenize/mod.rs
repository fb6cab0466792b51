//! Splitters, also known as pre-tokenizers: each cuts the pieces of the one before.

pub mod batch;
mod prefix;
mod scanner;
mod scripts;
mod split;
pub mod words;

use serde::Deserialize;

use crate::error::Result;
use crate::normalize::spell_bytes;
use crate::pattern::Pattern;
use crate::text::unicode;
use crate::text::{Rewrite, Span, Text};
use batch::Batch;
pub use prefix::Prefix;
pub use split::Split;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Splitter {
    /// A well-known pattern. The expression itself is only asked about cuts.
    Scanner {
        scanner: scanner::Scanner,
        pattern: Pattern,
    },
    Split(Split),
    Words(words::Words),
    /// Starts a piece at each occurrence of a character.
    SplitBefore(char),
    FixedLength(std::num::NonZeroUsize),
    Scripts,
    Prefix(Prefix),
    ByteLevel,
}

/// What a splitter makes of a cut between two characters.
pub enum Cut {
    /// A piece ends there anyway.
    Boundary,
    /// A piece may go on, with these characters at the cut, but its halves come out the same.
    Inside(char, char),
    Unsafe,
}

/// How a stretch of text is being split.
#[derive(Clone, Copy)]
pub struct Context {
    /// The stretch goes on from before a cut.
    pub continued: bool,
    /// Where the document's first character ends in the input, or 0 if it came earlier.
    pub opening_end: u32,
    pub track: bool,
}

/// Runs `splitters` over the pieces `spans`, and gives the final pieces to `sink`.
pub fn run(
    pre_tokenizers: &[Splitter],
    text: Text,
    spans: &[Span],
    context: Context,
    sink: &mut dyn FnMut(Text, &[Span]),
) -> Result<()> {
    let Some((splitter, rest)) = pre_tokenizers.split_first() else {
        sink(text, spans);
        return Ok(());
    };
    let later = Context { continued: false, ..context };
    if let Splitter::Prefix(_) | Splitter::ByteLevel = splitter {
        let size = spans.iter().map(|span| span.range().len() + 3).sum::<usize>();
        let mut out = Rewrite::new(size * 3 / 2, context.track);
        let rewritten = Vec::from_iter(spans.iter().map(|&span| {
            let start = out.bytes().len();
            match splitter {
                Splitter::Prefix(prefix) => prefix.apply(text, span, context, &mut out),
                _ => spell_bytes(text, span, &mut out),
            }
            Span::new(start, out.bytes().len())
        }));
        return run(rest, out.text(), &rewritten, later, sink);
    }
    let mut outcome = Ok(());
    let mut next = |pieces: &[Span]| {
        if outcome.is_ok() {
            outcome = run(rest, text, pieces, later, sink);
        }
    };
    Batch::feed(&mut next, |batch| {
        spans.iter().try_for_each(|&span| splitter.divide(text.bytes, span, batch))
    })?;
    outcome
}

impl Splitter {
    #[inline]
    fn divide(&self, bytes: &[u8], span: Span, batch: &mut Batch) -> Result<()> {
        match self {
            Self::Scanner { scanner, .. } => scanner.scan(bytes, span, batch),
            Self::Split(split) => split.divide(bytes, span, batch)?,
            Self::Words(words) => words.divide(bytes, span, batch),
            Self::SplitBefore(mark) => words::divide_before(*mark, bytes, span, batch),
            Self::FixedLength(length) => {
                let mut places = (0..length.get()).cycle();
                batch.push_runs(bytes, span, |_| (places.next() == Some(0), true));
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

    /// `is_first` says that no other splitter ran before this one.
    pub fn cut(&self, left: char, right: char, is_first: bool) -> Cut {
        let boundary_if = |ends| if ends { Cut::Boundary } else { Cut::Inside(left, right) };
        match self {
            Self::Scanner { pattern, .. } if pattern.separable(left, right) => Cut::Boundary,
            Self::Split(split) if split.pattern.separable(left, right) => {
                boundary_if(split.surely_parts(left, right))
            }
            Self::Words(words) => boundary_if(words.parts(left, right)),
            Self::SplitBefore(mark) => boundary_if(right == *mark),
            Self::Scripts => match [left, right].map(|one| scripts::script(one.into())) {
                [Some(one), Some(other)] => boundary_if(one != other),
                _ => Cut::Unsafe,
            },
            Self::Prefix(prefix) => prefix.cut(left, right, is_first),
            Self::ByteLevel => {
                let pair = String::from_iter([left, right]).into_bytes();
                let at = left.len_utf8();
                Cut::Inside(unicode::spell(pair[at - 1]), unicode::spell(pair[at]))
            }
            Self::Scanner { .. } | Self::Split(_) | Self::FixedLength(_) => Cut::Unsafe,
        }
    }
}
