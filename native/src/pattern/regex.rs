//! Compiles and runs a regular expression, within limits on its size and its running time.

use fancy_regex::{Expr, RegexBuilder, RuntimeError, internal};
use once_cell::race::OnceBox;
use regex_automata::{Anchored, Input, meta};
use serde::Deserialize;

use super::budget::TimedText;
use super::cut_analysis::Ast;
use super::validate;
use crate::error::{Error, Result};
use crate::text::unicode;

/// A backstop for a loop that never reads the text, which `TimedText` cannot interrupt. It is high
/// because every start position that a search tries also counts.
const MAX_BACKTRACKS: usize = 400_000_000;
/// How nearly every model's pattern ends. It is their only lookahead.
const WHITESPACE_SUFFIX: &str = r"|\s+(?!\S)|\s+";

/// Compiled on first use, since a pattern that has a scanner is used only to prove safe cuts.
#[derive(Deserialize)]
pub struct Regex {
    text: String,
    /// As the user wrote it, and short enough for an error.
    display: String,
    /// The dialect of `tokenizers`, as opposed to that of tiktoken.
    oniguruma: bool,
    #[serde(skip)]
    searcher: OnceBox<Searcher>,
    #[serde(skip)]
    ast: OnceBox<Option<Ast>>,
}

enum Searcher {
    /// The pattern without `WHITESPACE_SUFFIX`, and `\s+`, as one automaton that never backtracks.
    /// `find_with_spaces` emulates the lookahead by giving back the last whitespace character.
    WithSpaces(meta::Regex),
    Backtracking(fancy_regex::Regex),
}

impl Regex {
    pub fn check(&self) -> Result<()> {
        match self.parse(&self.text).and_then(|expr| validate::error(&expr, self.oniguruma)) {
            Some(error) => Err(self.error(&format!("{error}. Write it another way"))),
            None => self.searcher().map(drop),
        }
    }

    pub fn ast(&self) -> Option<&Ast> {
        let ast = || self.parse(&self.text).as_ref().and_then(Ast::of_pattern);
        self.ast.get_or_init(|| Box::new(ast())).as_ref()
    }

    pub fn find(&self, text: &str, mut found: impl FnMut(usize, usize)) -> Result<()> {
        let searcher = self.searcher()?;
        let outcome = TimedText::run(text, |text| match searcher {
            Searcher::WithSpaces(automaton) => {
                find_with_spaces(automaton, text, found);
                Ok(())
            }
            Searcher::Backtracking(regex) => regex
                .find_iter(text)
                .try_for_each(|matched| matched.map(|(start, end)| found(start, end))),
        });
        let error = match outcome {
            Some(Ok(())) => return Ok(()),
            Some(Err(fancy_regex::Error::RuntimeError(RuntimeError::StackOverflow))) => {
                "keeps over a million places to go back to"
            }
            _ => "works past its limit",
        };
        Err(self.error(&format!(
            "{error} on this text. Simplify the pattern, or break up the text's longest runs"
        )))
    }

    fn error(&self, what: &str) -> Error {
        Error(format!("the pattern {} {what}.", self.display))
    }

    fn parse(&self, text: &str) -> Option<Expr> {
        let oniguruma = internal::FLAG_ONIGURUMA_MODE | internal::FLAG_MULTI;
        let flags = internal::FLAG_UNICODE | if self.oniguruma { oniguruma } else { 0 };
        Some(Expr::parse_tree_with_flags(text, flags).ok()?.expr)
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
                .backtrack_limit(MAX_BACKTRACKS)
                .build()
                .map(|regex| Box::new(Searcher::Backtracking(regex)))
                .map_err(|error| self.error(&format!("is not valid: {}", reason(&error))))
        })
    }

    fn without_lookahead(&self) -> Option<meta::Regex> {
        let head = self.parse(self.text.strip_suffix(WHITESPACE_SUFFIX)?)?;
        // After `(?x)a#` or `a(?i)b`, the suffix is not two top-level alternatives.
        let Expr::Alt(choices) = self.parse(&self.text)? else { return None };
        let own = if let Expr::Alt(choices) = &head { choices.len() } else { 1 };
        if choices.len() != own + 2 {
            return None;
        }
        Ast::of_pattern(&head).filter(Ast::is_regular)?;
        let mut source = String::new();
        head.to_str(&mut source, 0);
        meta::Regex::new_many(&[source.as_str(), r"\s+"]).ok()
    }
}

fn find_with_spaces(
    automaton: &meta::Regex,
    text: &TimedText,
    mut found: impl FnMut(usize, usize),
) {
    let mut input = Input::new(text.read());
    // A match nearly always starts where the last ended, which spares a reverse pass.
    while let Some(matched) = automaton
        .search(&input.clone().anchored(Anchored::Yes))
        .or_else(|| automaton.search(&input))
    {
        let (text, start, mut end) = (text.read(), matched.start(), matched.end());
        if matched.pattern().as_usize() == 1 && end < text.len() {
            let last = end - unicode::decode_last(&text.as_bytes()[..end]).1;
            end = if last > start { last } else { end };
        }
        found(start, end);
        input.set_start(end);
    }
}

/// A short reason for an error. The position is left out, since it refers to the pattern as Python
/// translated it, not as the user wrote it.
fn reason(error: &fancy_regex::Error) -> String {
    let text = match error {
        fancy_regex::Error::ParseError(_, cause) => cause.to_string(),
        _ => error.to_string(),
    };
    text.chars().filter(|one| one.is_ascii_graphic() || *one == ' ').take(120).collect()
}
