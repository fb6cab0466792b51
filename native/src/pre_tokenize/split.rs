//! The Split pre-tokenizer of `tokenizers`: splits at any pattern, and its behavior says what
//! becomes of the matches. Split at "-", "a-b" gives "a", "-", "b" if isolated, and "a-", "b" if
//! merged with the previous.

use serde::Deserialize;

use super::batch::Batch;
use crate::error::Result;
use crate::pattern::Pattern;
use crate::text::Span;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Behavior {
    Isolated,
    Removed,
    Contiguous,
    MergedWithPrevious,
    MergedWithNext,
}

/// What becomes of a pattern's matches, and of the gaps between them.
#[derive(Clone, Copy, Deserialize)]
pub struct Delimiters {
    behavior: Behavior,
    /// The delimiters are the gaps between the matches.
    invert: bool,
}

impl Delimiters {
    pub const ISOLATED: Self = Self { behavior: Behavior::Isolated, invert: false };

    /// Whether two adjacent segments form one pre-token, given which of them are matches.
    pub fn joins(self, first: bool, second: bool) -> bool {
        let (first, second) = (first != self.invert, second != self.invert);
        match self.behavior {
            Behavior::Isolated | Behavior::Removed => false,
            Behavior::Contiguous => first == second,
            Behavior::MergedWithPrevious => second && !first,
            Behavior::MergedWithNext => first && !second,
        }
    }

    pub fn removes(self, is_match: bool) -> bool {
        self.behavior == Behavior::Removed && is_match != self.invert
    }
}

#[derive(Deserialize)]
pub struct Split {
    pub pattern: Pattern,
    #[serde(flatten)]
    pub delimiters: Delimiters,
}

impl Split {
    pub fn split(&self, bytes: &[u8], span: Span, batch: &mut Batch) -> Result<()> {
        let mut pretoken = Span::default();
        let mut previous = None;
        let mut add = |segment: Span, is_match: bool| {
            if previous
                .replace(is_match)
                .is_some_and(|before| self.delimiters.joins(before, is_match))
            {
                pretoken.end = segment.end;
            } else if !self.delimiters.removes(is_match) {
                batch.push(std::mem::replace(&mut pretoken, segment));
            }
        };
        let mut done = span.start;
        self.pattern.find(bytes, span, |found| {
            if done < found.start {
                add(Span { start: done, end: found.start }, false);
            }
            add(found, true);
            done = found.end;
        })?;
        if done < span.end {
            add(Span { start: done, ..span }, false);
        }
        batch.push(pretoken);
        Ok(())
    }

    /// Whether two characters that no match spans always land in different pre-tokens.
    pub fn is_boundary(&self, left: char, right: char) -> bool {
        let cases = |one| self.pattern.covers(one).map_or(vec![false, true], |known| vec![known]);
        let seconds = cases(right);
        cases(left).into_iter().all(|first| {
            seconds.iter().all(|&second| (first || second) && !self.delimiters.joins(first, second))
        })
    }
}
