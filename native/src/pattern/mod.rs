//! Finds literal text, a class of characters, or a regular expression.

mod reach;

use std::borrow::Cow;

use fancy_regex::{Expr, RegexBuilder, internal};
use memchr::memmem;
use once_cell::race::OnceBox;
use regex_automata::{Anchored, Input, meta};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::text::Span;
use crate::unicode::{self, PUNCTUATION};
use reach::Shape;

/// Backtracking steps that one match may take.
const BACKTRACK_LIMIT: usize = 10_000_000;
/// How nearly every model's pattern ends. It is their only lookahead.
const SPACES_ENDING: &str = r"|\s+(?!\S)|\s+";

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

    /// Whether the matches stay the same when a text is cut between these two characters.
    pub fn separable(&self, left: char, right: char) -> bool {
        match self {
            Self::Literal(text) => !text.contains(&String::from_iter([left, right])),
            Self::Regex(regex) => regex.shape().is_some_and(|shape| shape.separable(left, right)),
            Self::Punctuation | Self::Numeric => true,
        }
    }

    /// Whether a character lies in a match, if that is certain wherever it stands.
    pub fn covers(&self, character: char) -> Option<bool> {
        match self {
            Self::Literal(text) if !text.contains(character) => Some(false),
            Self::Literal(text) => (text.len() == character.len_utf8()).then_some(true),
            Self::Regex(regex) => regex.shape()?.covers(character),
            Self::Punctuation | Self::Numeric => Some(self.has(character.into())),
        }
    }

    /// Compiles a regular expression now, to report its faults before any text is read.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Regex(regex) => regex.searcher().map(drop),
            _ => Ok(()),
        }
    }
}

/// The text with a sign in place of each invalid byte, so that it splits like punctuation.
fn searchable(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
        let mended = |chunk: std::str::Utf8Chunk| {
            chunk.valid().to_owned() + &"!".repeat(chunk.invalid().len())
        };
        bytes.utf8_chunks().map(mended).collect()
    })
}

/// Compiled on first use, since a pattern that has a scanner is only asked about cuts.
#[derive(Deserialize)]
pub struct Regex {
    text: String,
    /// The dialect of `tokenizers`, as opposed to that of tiktoken.
    oniguruma: bool,
    #[serde(skip)]
    searcher: OnceBox<Searcher>,
    #[serde(skip)]
    shape: OnceBox<Option<Shape>>,
}

enum Searcher {
    /// What precedes `SPACES_ENDING`, and then `\s+`, as one automaton that never backtracks.
    WithSpaces(meta::Regex),
    Backtracking(fancy_regex::Regex),
}

impl Regex {
    fn parse(&self, text: &str) -> Option<Expr> {
        let oniguruma = internal::FLAG_ONIGURUMA_MODE | internal::FLAG_MULTI;
        let flags = internal::FLAG_UNICODE | if self.oniguruma { oniguruma } else { 0 };
        Some(Expr::parse_tree_with_flags(text, flags).ok()?.expr)
    }

    fn shape(&self) -> Option<&Shape> {
        let shape = || self.parse(&self.text).as_ref().and_then(Shape::of_pattern);
        self.shape.get_or_init(|| Box::new(shape())).as_ref()
    }

    fn searcher(&self) -> Result<&Searcher> {
        self.searcher.get_or_try_init(|| {
            if let Some(automaton) = self.without_lookahead() {
                return Ok(Box::new(Searcher::WithSpaces(automaton)));
            }
            RegexBuilder::new(&self.text)
                .oniguruma_mode(self.oniguruma)
                .multi_line(self.oniguruma)
                .disallow_empty_match_at_eof_after_newline(false)
                .backtrack_limit(BACKTRACK_LIMIT)
                .build()
                .map(|regex| Box::new(Searcher::Backtracking(regex)))
                .map_err(|error| Error(format!("the pattern {} is not valid: {error}", self.text)))
        })
    }

    fn without_lookahead(&self) -> Option<meta::Regex> {
        let head = self.parse(self.text.strip_suffix(SPACES_ENDING)?)?;
        Shape::of_pattern(&head).filter(Shape::is_regular)?;
        let mut spelling = String::new();
        head.to_str(&mut spelling, 0);
        meta::Regex::new_many(&[spelling.as_str(), r"\s+"]).ok()
    }

    fn find(&self, text: &str, mut found: impl FnMut(usize, usize)) -> Result<()> {
        match self.searcher()? {
            Searcher::WithSpaces(automaton) => {
                let mut input = Input::new(text);
                // A match nearly always starts where the last ended, which spares a reverse pass.
                while let Some(matched) = automaton
                    .search(&input.clone().anchored(Anchored::Yes))
                    .or_else(|| automaton.search(&input))
                {
                    let (start, mut end) = (matched.start(), matched.end());
                    if matched.pattern().as_usize() == 1 && end < text.len() {
                        let last = end - unicode::decode_last(&text.as_bytes()[..end]).1;
                        end = if last > start { last } else { end };
                    }
                    found(start, end);
                    input.set_start(end);
                }
            }
            Searcher::Backtracking(regex) => {
                for matched in regex.find_iter(text) {
                    let matched = matched.map_err(|_| {
                        Error(format!(
                            "the pattern {} backtracks past its limit on this text; \
                             simplify the pattern, or break up the text's longest runs",
                            self.text
                        ))
                    })?;
                    found(matched.start(), matched.end());
                }
            }
        }
        Ok(())
    }
}
