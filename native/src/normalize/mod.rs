//! Normalizers, which rewrite the text between added tokens before it is pre-tokenized.
//!
//! Python lowers the normalizers of every format to the few variants here.

mod charmap;
mod clusters;
mod quick_check;
mod rules;
mod sentencepiece;
mod tracing;

use serde::Deserialize;

use crate::error::Result;
use crate::pattern::Pattern;
use crate::text::unicode::{self, SPACE};
use crate::text::{OpenEnds, Span, Text, TextBuilder, Tracking};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Normalizer {
    Clusters(clusters::Clusters),
    Sentencepiece(sentencepiece::SentencePiece),
    Replace { pattern: Pattern, content: String },
    Strip { left: bool, right: bool },
    Prepend(String),
    ReplaceSpaces(char),
    ByteLevel,
}

impl Normalizer {
    /// None if the text is known to stay as it is.
    pub fn apply(
        &self,
        text: Text,
        span: Span,
        open_ends: OpenEnds,
        tracking: Tracking,
    ) -> Result<Option<TextBuilder>> {
        if let Self::Clusters(clusters) = self {
            return Ok(clusters.apply(text, span, tracking));
        }
        let mut out = TextBuilder::new(span.range().len() * 3 / 2, tracking);
        match self {
            _ if span.range().is_empty() => {}
            Self::Clusters(_) => unreachable!("it makes its own output, if any"),
            Self::Sentencepiece(normalizer) => normalizer.apply(text, span, open_ends, &mut out),
            Self::ReplaceSpaces(replacement) => out.replace_spaces(text, span, *replacement),
            Self::ByteLevel => write_byte_level(text, span, &mut out),
            Self::Prepend(prefix) => {
                if !open_ends.open_start {
                    out.prepend(prefix.as_bytes(), text, span);
                }
                out.keep(text, span);
            }
            Self::Strip { left, right } => {
                let (mut start, mut end) = (span.start as usize, span.end as usize);
                if *left && !open_ends.open_start {
                    start = unicode::run_end(&text.bytes[..end], start, SPACE);
                }
                if *right && !open_ends.open_end {
                    end = unicode::run_start(&text.bytes[..end], start, SPACE);
                }
                out.keep(text, Span::new(start, end));
            }
            Self::Replace { pattern, content } => {
                let mut done = span.start;
                pattern.find(text.bytes, span, |found| {
                    out.keep(text, Span { start: done, end: found.start });
                    // `tokenizers` aligns a replacement to the match's last character. That affects
                    // IDs, through Metaspace's "first" scheme.
                    let last = unicode::decode_last(&text.bytes[found.range()]).1 as u32;
                    let start = found.end.saturating_sub(last).max(found.start);
                    out.put(content.as_bytes(), text, Span { start, ..found });
                    done = found.end;
                })?;
                out.keep(text, Span { start: done, ..span });
            }
        }
        Ok(Some(out))
    }

    /// Whether two adjacent characters are certain to be normalized independently.
    pub fn can_cut_between(&self, left: char, right: char) -> bool {
        match self {
            Self::Clusters(clusters) => clusters.can_cut_between(left, right),
            Self::Sentencepiece(normalizer) => normalizer.can_cut_between(left, right),
            Self::Replace { pattern, .. } => pattern.can_cut_between(left, right),
            Self::Strip { .. } | Self::Prepend(_) | Self::ReplaceSpaces(_) | Self::ByteLevel => {
                true
            }
        }
    }

    /// Whether this output character could still be trimmed, depending on the text after it.
    pub fn may_trim(&self, character: char) -> bool {
        match self {
            Self::Strip { .. } => character.is_whitespace(),
            Self::Sentencepiece(normalizer) => normalizer.may_trim(character),
            _ => false,
        }
    }
}

/// Writes each byte as GPT-2's printable character for it.
pub fn write_byte_level(text: Text, span: Span, out: &mut TextBuilder) {
    for at in span.range() {
        let mut buffer = [0; 4];
        let utf8 = unicode::to_byte_level(text.bytes[at]).encode_utf8(&mut buffer);
        out.put(utf8.as_bytes(), text, Span::new(at, at + 1));
    }
}
