//! Finds added tokens, such as `<|endoftext|>`, which are matched in the text before the model sees
//! it.
//!
//! Matching is leftmost-longest, with the `single_word`, `lstrip` and `rstrip` rules of
//! `tokenizers`.

mod finder;

use std::cmp::Reverse;
use std::collections::HashSet;

use once_cell::race::OnceBox;
use serde::Deserialize;

use crate::error::Result;
use crate::text::Span;
use crate::text::unicode::{self, SPACE, WORD};
use finder::Finder;

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    text: String,
    special: bool,
    single_word: bool,
    lstrip: bool,
    rstrip: bool,
    /// The search goes on after what `rstrip` took, and from inside what `single_word` refused.
    rescans: bool,
}

/// Which special tokens are matched in text.
#[derive(Clone, Copy, Default)]
pub enum Allowed<'a> {
    #[default]
    None,
    /// Those with these sorted IDs.
    Only(&'a [u32]),
    /// Every one. Only then may the model give a special token too.
    All,
}

impl Allowed<'_> {
    pub fn is_all(self) -> bool {
        matches!(self, Self::All)
    }

    pub fn is_any(self) -> bool {
        !matches!(self, Self::None)
    }

    fn contains(self, id: u32) -> bool {
        if let Self::Only(ids) = self { ids.binary_search(&id).is_ok() } else { self.is_all() }
    }
}

#[derive(Deserialize)]
#[serde(from = "Vec<AddedToken>")]
pub struct AddedTokens {
    tokens: Vec<AddedToken>,
    all_special: bool,
    strips_right: bool,
    finder: OnceBox<Finder>,
}

impl From<Vec<AddedToken>> for AddedTokens {
    fn from(mut tokens: Vec<AddedToken>) -> Self {
        tokens.retain(|token| !token.text.is_empty());
        let all_special = tokens.iter().all(|token| token.special);
        let strips_right = tokens.iter().any(|token| token.rstrip);
        Self { tokens, all_special, strips_right, finder: OnceBox::new() }
    }
}

impl AddedTokens {
    /// The tokens to search for. Empty if none could match, which skips the search.
    fn active(&self, allow_special: bool) -> &[AddedToken] {
        if self.all_special && !allow_special { &[] } else { &self.tokens }
    }

    /// Whether tokens may be matched, and none with an empty span.
    pub fn matches_text(&self, allowed: Allowed) -> bool {
        !self.strips_right && !self.active(allowed.is_any()).is_empty()
    }

    /// Calls `visit` with each segment of `whole` in order, and its token's ID or None for plain
    /// text.
    pub fn split(
        &self,
        bytes: &[u8],
        whole: Span,
        allowed: Allowed,
        mut visit: impl FnMut(Option<u32>, Span) -> Result<()>,
    ) -> Result<()> {
        let (bytes, base) = (&bytes[..whole.end as usize], whole.start as usize);
        let mut done = base;
        if !self.active(allowed.is_any()).is_empty() {
            let mut search = base;
            while let Some((token, mut start)) = self.find(bytes, search, allowed) {
                let mut end = start + token.text.len();
                search = end;
                let is_word = |(code, _)| unicode::class(code) & WORD != 0;
                let inside_word = || {
                    start > base && is_word(unicode::decode_last(&bytes[base..start]))
                        || end < bytes.len() && is_word(unicode::decode(bytes, end))
                };
                if token.single_word && inside_word() {
                    search = if token.rescans { start + 1 } else { end };
                    continue;
                }
                if token.lstrip {
                    start = unicode::run_start(&bytes[..start], done, SPACE).max(done);
                }
                if token.rstrip {
                    end = unicode::run_end(bytes, end.max(done), SPACE);
                    search = if token.rescans { end } else { search };
                }
                if done < start {
                    visit(None, Span::new(done, start))?;
                }
                if start < end {
                    // The previous token's `rstrip` may have consumed this one's text. It is still
                    // emitted, with a shorter or empty span.
                    visit(Some(token.id), Span::new(start.max(done).min(end), end))?;
                }
                done = end;
            }
        }
        if done < bytes.len() { visit(None, Span::new(done, bytes.len())) } else { Ok(()) }
    }

    /// The next token from `at` that may be matched, and its start. A special token that is not
    /// allowed hides what starts inside it, as in `tokenizers`, except for one that is allowed.
    fn find(&self, bytes: &[u8], mut at: usize, allowed: Allowed) -> Option<(&AddedToken, usize)> {
        loop {
            let (index, offset) = self.finder().find(&bytes[at..])?;
            let (token, start) = (&self.tokens[index], at + offset);
            if !token.special || allowed.contains(token.id) {
                return Some((token, start));
            }
            at = start + token.text.len();
            if allowed.is_any() {
                let candidates = self.tokens.iter().filter(|token| allowed.contains(token.id));
                let inside = candidates.filter_map(|token| {
                    let matches =
                        |&start: &usize| bytes[start..].starts_with(token.text.as_bytes());
                    (start..at).find(matches).map(|start| (token, start))
                });
                let best = inside.min_by_key(|(token, start)| (*start, Reverse(token.text.len())));
                if best.is_some() {
                    return best;
                }
            }
        }
    }

    fn finder(&self) -> &Finder {
        let texts = || Vec::from_iter(self.tokens.iter().map(|token| token.text.as_bytes()));
        self.finder.get_or_init(|| Box::new(Finder::new(&texts())))
    }

    pub fn filter(&self, allow_special: bool) -> AddedTokenFilter {
        let mut filter = AddedTokenFilter::default();
        for token in self.active(allow_special) {
            filter.first_chars.extend(token.text.chars().next());
            filter.last_chars.extend(token.text.chars().next_back());
            filter.pairs.extend(token.text.chars().zip(token.text.chars().skip(1)));
            filter.strips |= token.lstrip || token.rstrip;
        }
        filter
    }
}

/// A summary of the added tokens' characters, which tells where no token can match. The search for
/// safe cuts uses it to stay clear of them.
#[derive(Default)]
pub struct AddedTokenFilter {
    first_chars: HashSet<char>,
    last_chars: HashSet<char>,
    pairs: HashSet<(char, char)>,
    strips: bool,
}

impl AddedTokenFilter {
    /// Trims the text on each side of a cut to what cannot be part of any added token. Both sides
    /// come back empty if a token could span the cut.
    pub fn unmatched_context<'a>(&self, left: &'a str, right: &'a str) -> (&'a str, &'a str) {
        let pair = left.chars().next_back().zip(right.chars().next());
        if pair.is_some_and(|pair| self.pairs.contains(&pair)) {
            return ("", "");
        }
        let may_end =
            |one: char| self.last_chars.contains(&one) || self.strips && one.is_whitespace();
        let left = left.rsplit(may_end).next().unwrap_or_default();
        (left, right.split(|one| self.first_chars.contains(&one)).next().unwrap_or_default())
    }
}
