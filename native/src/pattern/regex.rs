//! Compiles and runs a regular expression, within limits on its size and its running time.

use fancy_regex::{Expr, RegexBuilder, RuntimeError, internal};
use once_cell::race::OnceBox;
use serde::Deserialize;

use super::budget::TimedText;
use super::{Ast, validate};
use crate::error::{Error, Result};

/// A backstop for a loop that never reads the text, which `TimedText` cannot interrupt. It is high
/// because every start position that a search tries also counts.
const MAX_BACKTRACKS: usize = 400_000_000;
/// How nearly every model's pattern ends.
const GREEDY_SPACES: &str = r"\s+(?!\S)|\s+";
/// It matches the same, but keeps one place to go back to, and not one for each space in a run.
const LAZY_SPACES: &str = r"\s+?(?=\s\S|\z)|\s+";

/// Compiled on first use, since a pattern that has a scanner or an automaton only proves safe cuts.
#[derive(Deserialize)]
pub struct Regex {
    text: String,
    /// As the user wrote it, and short enough for an error.
    display: String,
    /// The dialect of `tokenizers`, as opposed to that of tiktoken.
    oniguruma: bool,
    #[serde(skip)]
    searcher: OnceBox<fancy_regex::Regex>,
    #[serde(skip)]
    ast: OnceBox<Option<Ast>>,
}

impl Regex {
    pub fn check(&self) -> Result<()> {
        match self.parse().and_then(|expr| validate::error(&expr, self.oniguruma)) {
            Some(error) => Err(self.error(&format!("{error}. Write it another way"))),
            None => self.searcher().map(drop),
        }
    }

    pub fn ast(&self) -> Option<&Ast> {
        let ast = || self.parse().as_ref().and_then(Ast::of_pattern);
        self.ast.get_or_init(|| Box::new(ast())).as_ref()
    }

    pub fn find(&self, text: &str, mut found: impl FnMut(usize, usize)) -> Result<()> {
        let searcher = self.searcher()?;
        let outcome = TimedText::run(text, |text| {
            let mut matches = searcher.find_iter(text);
            matches.try_for_each(|matched| matched.map(|(start, end)| found(start, end)))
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

    fn parse(&self) -> Option<Expr> {
        let oniguruma = internal::FLAG_ONIGURUMA_MODE | internal::FLAG_MULTI;
        let flags = internal::FLAG_UNICODE | if self.oniguruma { oniguruma } else { 0 };
        Some(Expr::parse_tree_with_flags(&self.text, flags).ok()?.expr)
    }

    fn searcher(&self) -> Result<&fancy_regex::Regex> {
        self.searcher.get_or_try_init(|| {
            RegexBuilder::new(self.with_lazy_spaces().as_ref().unwrap_or(&self.text))
                .oniguruma_mode(self.oniguruma)
                .multi_line(self.oniguruma)
                .disallow_empty_match_at_eof_after_newline(false)
                .backtrack_limit(MAX_BACKTRACKS)
                .build()
                .map(Box::new)
                .map_err(|error| self.error(&format!("is not valid: {}", reason(&error))))
        })
    }

    /// The pattern with `LAZY_SPACES` for its last two alternatives, if they are `GREEDY_SPACES`.
    fn with_lazy_spaces(&self) -> Option<String> {
        let head = self.text.strip_suffix(GREEDY_SPACES).filter(|head| head.ends_with('|'))?;
        // After the flag `(?U)`, the same text is not greedy.
        let Expr::Alt(choices) = self.parse()? else { return None };
        matches!(choices.last()?, Expr::Repeat { greedy: true, .. })
            .then(|| format!("{head}{LAZY_SPACES}"))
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
