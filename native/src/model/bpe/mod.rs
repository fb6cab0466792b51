//! Byte-pair encoding: start from bytes or characters, and repeatedly merge the adjacent pair with
//! the lowest priority.
//!
//! `compile` reduces merge lists (`tokenizers`), ranks (tiktoken) and scores (SentencePiece) to one
//! table of pairs, and `merge` applies it.

mod char_tokens;
mod compile;
mod lanes;
mod merge;
mod merge_table;

use super::perfect_hash::{NONE, PerfectMap, View};
use super::{ID_BITS, Kind, ModelVocab, Settings, Token, Workspace};
use crate::error::Result;
use crate::image::{Image, Table};
use crate::text::Span;
use crate::text::unicode;
use char_tokens::CharTokens;
pub use merge::Merger;
use merge::{Merge, Pairs};

pub struct Bpe {
    /// From a pair to the index of its rule.
    pairs: PerfectMap,
    /// Empty if merges apply in the order of the IDs that they make. The index in `pairs` is then
    /// both the priority and the ID.
    rules: Table<Merge>,
    /// The ID of each byte, or of each character below U+10000.
    symbols: Table<u32>,
    char_tokens: CharTokens,
    /// (ID, left, right), sorted by ID, for the tokens that `unmerge` may have to undo.
    parts: Table<[u32; 3]>,
    /// Look each pre-token up in the vocabulary first. Set for `ignore_merges`, unless merging is
    /// known to give the same result.
    looks_up_pretokens: bool,
    has_affixes: bool,
}

#[inline(always)]
fn pair_key(left: u32, right: u32) -> u64 {
    u64::from(left) << ID_BITS | u64::from(right)
}

fn pair_ids(key: u64) -> (u32, u32) {
    ((key >> ID_BITS) as u32, key as u32 % (1 << ID_BITS))
}

impl Bpe {
    pub fn open(image: &Image, settings: &Settings) -> Result<Self> {
        Ok(Self {
            pairs: PerfectMap::open(image, "pairs")?,
            rules: image.table("rules")?,
            symbols: image.table("symbols")?,
            char_tokens: CharTokens::open(image)?,
            parts: image.table("parts")?,
            looks_up_pretokens: *image.table::<u8>("looks_up_pretokens")? == [1],
            has_affixes: settings.has_affixes(),
        })
    }

    pub fn merges(&self) -> Vec<(u32, u32, u32)> {
        let rule =
            |at: u32| *self.rules.get(at as usize).unwrap_or(&Merge { priority: at, id: at });
        let mut merges = Vec::from_iter(self.pairs.entries().map(|(key, at)| (rule(at), key)));
        merges.sort_unstable();
        merges
            .into_iter()
            .map(|(merge, key)| (pair_ids(key).0, pair_ids(key).1, merge.id))
            .collect()
    }

    pub fn encode(
        &self,
        vocab: &ModelVocab,
        bytes: &[u8],
        pretokens: &[Span],
        work: &mut Workspace,
    ) {
        let looks_up = self.looks_up_pretokens && work.sampler.is_none();
        work.for_each_pretoken(bytes, pretokens, |pretoken, work| {
            match looks_up.then(|| vocab.id(pretoken, work.allow_special)).flatten() {
                Some(id) => work.push(id, 0),
                None if vocab.settings.kind == Kind::ByteBpe => {
                    self.start_from_bytes(pretoken, work)
                }
                None => self.start_from_characters(vocab, pretoken, work),
            }
        });
        match &*self.rules {
            [] => self.merge(|index| Merge { priority: index, id: index }, work),
            rules => self.merge(|index| rules[(index as usize).min(rules.len() - 1)], work),
        }
        if !self.parts.is_empty() || !vocab.settings.hidden.is_empty() {
            (0..pretokens.len()).for_each(|pretoken| self.unmerge(vocab, pretoken, work));
        }
    }

    fn merge(&self, rule: impl Fn(u32) -> Merge + Copy, work: &mut Workspace) {
        let merges = Merges { pairs: self.pairs.view(), rule };
        let Some(sampler) = &mut work.sampler else {
            return work.merger.merge(&mut work.tokens, &mut work.results, merges);
        };
        for result in &mut work.results {
            let length =
                merge::merge_by_heap(&mut work.tokens[result.range()], merges, Some(sampler));
            result.end = result.start + length as u32;
        }
    }

    fn start_from_bytes(&self, pretoken: &[u8], work: &mut Workspace) {
        // Most pre-tokens are ASCII, which needs no branch for each byte.
        if pretoken.last().is_some_and(u8::is_ascii) {
            let symbols = self.symbols.first_chunk::<256>().expect("each byte has one");
            let (first, mut is_plain) = (work.tokens.len(), true);
            work.tokens.extend((0..).zip(pretoken).map(|(start, &byte)| {
                let id = symbols[usize::from(byte)];
                is_plain &= (id != NONE) & byte.is_ascii();
                Token { id, start }
            }));
            if is_plain {
                return;
            }
            work.tokens.truncate(first);
        }
        let mut at = 0;
        while let Some(&byte) = pretoken.get(at) {
            if byte >= 0xC2
                && work.sampler.is_none()
                && let Some((id, length)) = self.char_tokens.at(pretoken, at)
            {
                work.push(id, at);
                at += length;
                continue;
            }
            match self.symbols[usize::from(byte)] {
                NONE => work.dropped += 1,
                id => work.push(id, at),
            }
            at += 1;
        }
    }

    fn start_from_characters(&self, vocab: &ModelVocab, pretoken: &[u8], work: &mut Workspace) {
        let settings = &vocab.settings;
        // As in `tokenizers`, an unknown token is held back until the next known character.
        let mut pending_unk: Option<Token> = None;
        let mut affixed = Vec::new();
        for (at, code, length) in unicode::characters(pretoken) {
            let mut symbol = &pretoken[at..at + length];
            if self.has_affixes {
                affixed.clear();
                affixed.extend(if at > 0 { settings.prefix.as_bytes() } else { b"" });
                affixed.extend(symbol);
                affixed.extend(if at + length == pretoken.len() {
                    settings.suffix.as_bytes()
                } else {
                    b""
                });
                symbol = &affixed;
            }
            let id = match self.symbols.get(code as usize) {
                Some(&id) => id,
                None => vocab.table.id(symbol).unwrap_or(NONE),
            };
            if id != NONE && vocab.allows(id, work.allow_special) {
                work.tokens.extend(pending_unk.take());
                work.push(id, at);
            } else if !vocab.push_bytes(symbol, at, at + length, work) {
                match settings.unk {
                    None => work.dropped += length,
                    Some(_) if settings.fuse_unk && pending_unk.is_some() => {}
                    Some(id) => {
                        work.tokens.extend(pending_unk.replace(Token { id, start: at as u32 }))
                    }
                }
            }
        }
        work.tokens.extend(pending_unk);
    }

    /// Undoes the merges that made a token which must not be output: a hidden one, or a special one
    /// in plain text.
    fn unmerge(&self, vocab: &ModelVocab, pretoken: usize, work: &mut Workspace) {
        let (settings, allow_special) = (&vocab.settings, work.allow_special);
        let is_hidden = |id: u32| settings.hidden.binary_search(&id).is_ok();
        let is_forbidden = |id: u32| is_hidden(id) || !vocab.allows(id, allow_special);
        if !work.tokens_of(pretoken).iter().any(|token| is_forbidden(token.id)) {
            return;
        }
        let mut pending = Vec::from_iter(work.tokens_of(pretoken).iter().copied().rev());
        let first = work.tokens.len();
        while let Some(Token { id, start }) = pending.pop() {
            let found = self.parts.binary_search_by_key(&id, |parts| parts[0]);
            if let Some([_, left, right]) =
                found.ok().filter(|_| is_forbidden(id)).map(|at| self.parts[at])
            {
                let middle = start + vocab.table.token(left).len() as u32;
                pending.extend([Token { id: right, start: middle }, Token { id: left, start }]);
            } else if is_hidden(id) || Some(id) == settings.unk && settings.fuse_unk {
                let (text, start) = (vocab.table.token(id), start as usize);
                let has_byte_fallback =
                    is_hidden(id) && vocab.push_bytes(text, start, usize::MAX, work);
                if !has_byte_fallback
                    && work.tokens[first..].last().map(|last| last.id) != settings.unk
                {
                    work.push_unk(settings.unk, start);
                }
            } else {
                work.push(id, start as usize);
            }
        }
        work.results[pretoken] = Span::new(first, work.tokens.len());
    }
}

/// The merges of a `Bpe`, with `rule` to turn a pair's index into its merge.
#[derive(Clone, Copy)]
struct Merges<'a, Rule> {
    pairs: View<'a>,
    rule: Rule,
}

impl<Rule: Fn(u32) -> Merge + Copy> Pairs for Merges<'_, Rule> {
    #[inline(always)]
    fn locate(self, pair: u64) -> usize {
        self.pairs.locate(pair)
    }

    #[inline(always)]
    fn read(self, slot: usize, pair: u64) -> Merge {
        (self.rule)(self.pairs.read(slot, pair))
    }
}

impl Settings {
    fn has_affixes(&self) -> bool {
        !self.prefix.is_empty() || !self.suffix.is_empty()
    }
}
