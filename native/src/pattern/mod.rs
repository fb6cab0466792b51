//! The patterns of Split and Replace: literal text, a class of characters, or a regular expression.

mod ast;
mod budget;
mod cut_analysis;
mod regex;
mod validate;

use std::borrow::Cow;

use memchr::memmem;
use serde::Deserialize;

use crate::error::Result;
use crate::text::Span;
use crate::text::unicode::{self, PUNCTUATION};
pub use ast::Ast;
use regex::Regex;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    Literal(String),
    Punctuation,
    Numeric,
    Regex(Regex),
}

impl Pattern {
    /// Calls `found` with each match in `span`, as if `span` were the whole text.
    pub fn find(&self, bytes: &[u8], span: Span, mut found: impl FnMut(Span)) -> Result<()> {
        let (base, bytes) = (span.start as usize, &bytes[span.range()]);
        let mut found = |start: usize, end: usize| found(Span::new(base + start, base + end));
        match self {
            Self::Literal(text) => {
                memmem::find_iter(bytes, text).for_each(|at| found(at, at + text.len()));
            }
            Self::Regex(regex) => regex.find(&searchable(bytes), found)?,
            Self::Punctuation | Self::Numeric => unicode::characters(bytes)
                .filter(|&(_, code, _)| self.has(code))
                .for_each(|(at, _, length)| found(at, at + length)),
        }
        Ok(())
    }

    fn has(&self, code: u32) -> bool {
        match self {
            Self::Numeric => char::from_u32(code).is_some_and(char::is_numeric),
            _ => unicode::class(code) & PUNCTUATION != 0,
        }
    }

    /// A tree that matches alike in text with "!" for each invalid byte, if there is one.
    pub fn ast(&self) -> Option<Cow<'_, Ast>> {
        match self {
            Self::Literal(text) if text.is_empty() || text.contains('!') => None,
            Self::Literal(text) => Some(Cow::Owned(Ast::literal(text))),
            Self::Regex(regex) => regex.ast().map(Cow::Borrowed),
            Self::Punctuation | Self::Numeric => {
                Some(Cow::Owned(Ast::any_of(|one| self.has(one.into()))))
            }
        }
    }

    /// Whether the matches stay the same when a text is cut between these two characters.
    pub fn can_cut_between(&self, left: char, right: char) -> bool {
        match self {
            Self::Literal(text) => !text.contains(&String::from_iter([left, right])),
            Self::Regex(regex) => regex.ast().is_some_and(|ast| ast.can_cut_between(left, right)),
            Self::Punctuation | Self::Numeric => true,
        }
    }

    /// Whether a character is inside a match, or None if that depends on its context.
    pub fn covers(&self, character: char) -> Option<bool> {
        match self {
            Self::Literal(text) if !text.contains(character) => Some(false),
            Self::Literal(text) => (text.len() == character.len_utf8()).then_some(true),
            Self::Regex(regex) => regex.ast()?.covers(character),
            Self::Punctuation | Self::Numeric => Some(self.has(character.into())),
        }
    }

    /// Compiles a regular expression now, to report its errors before any text is read.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Regex(regex) => regex.check(),
            _ => Ok(()),
        }
    }
}

/// The text with "!" in place of each invalid byte, so that the byte splits like punctuation.
fn searchable(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let repaired = |chunk: std::str::Utf8Chunk| {
            chunk.valid().to_owned() + &"!".repeat(chunk.invalid().len())
        };
        bytes.utf8_chunks().map(repaired).collect()
    })
}
