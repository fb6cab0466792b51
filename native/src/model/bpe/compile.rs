//! Compiles a BPE model into the image's tables, from a list of merges or from each token's
//! priority.

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};

use super::char_tokens::CharTokens;
use super::merge::{Merge, Merger, NO_MERGE};
use super::merge_table::MergeTable;
use super::{Bpe, pair_key};
use crate::error::{Error, Result};
use crate::image::Writer;
use crate::model::boundaries::{METASPACE, TokenBoundaries};
use crate::model::perfect_hash::{NONE, PerfectMap};
use crate::model::token_table::present_tokens;
use crate::model::{Kind, Settings, Source, Token};
use crate::text::Span;
use crate::text::unicode;

/// How many tokens `derive_merges` takes at once, so that their symbols stay in the cache.
const BATCH: usize = 1024;

/// The tokens that merging starts from, by byte or by character.
struct Alphabet {
    of_bytes: bool,
    /// The ID of each byte or code point, up to the highest that has one.
    ids: Vec<u32>,
}

impl Alphabet {
    fn new(tokens: &[&[u8]], of_bytes: bool) -> Self {
        let mut ids = Vec::new();
        for (id, token) in present_tokens(tokens) {
            let (code, length) =
                if of_bytes { (token[0].into(), 1) } else { unicode::decode(token, 0) };
            if length == token.len() {
                ids.resize(ids.len().max(code as usize + 1), NONE);
                ids[code as usize] = id;
            }
        }
        Self { of_bytes, ids }
    }

    fn id(&self, code: u32) -> u32 {
        self.ids.get(code as usize).copied().unwrap_or(NONE)
    }

    fn all_ids(&self) -> impl Iterator<Item = u32> {
        self.ids.iter().copied().filter(|&id| id != NONE)
    }

    /// Appends a token's initial symbols to `symbols`, and returns their span. The span is empty if
    /// the alphabet lacks one.
    fn push_symbols(&self, token: &[u8], symbols: &mut Vec<Token>) -> Span {
        let (symbol, start) = (|code| Token { id: self.id(code), start: 0 }, symbols.len());
        if self.of_bytes {
            symbols.extend(token.iter().map(|&byte| symbol(byte.into())));
        } else {
            symbols.extend(unicode::characters(token).map(|(_, code, _)| symbol(code)));
        }
        if symbols[start..].iter().any(|symbol| symbol.id == NONE) {
            symbols.truncate(start);
        }
        Span::new(start, symbols.len())
    }
}

impl Bpe {
    pub fn write(image: &mut Writer, settings: &Settings, source: &Source) -> Result<()> {
        let tokens = &source.tokens[..];
        let alphabet = Alphabet::new(tokens, settings.kind == Kind::ByteBpe);
        let merges = match &source.priorities {
            Some(priorities) => derive_merges(tokens, priorities, &alphabet),
            None => resolve_merges(tokens, &source.merges, settings.prefix.len())?,
        };
        write_pairs(image, &merges, tokens.len());

        let all_are_derived = source.priorities.is_some()
            && merges.entries().len() + alphabet.all_ids().count()
                == present_tokens(tokens).count();
        image.add("looks_up_pretokens", &[u8::from(settings.ignore_merges && !all_are_derived)]);

        let forbidden =
            HashSet::<u32>::from_iter(settings.control.iter().chain(&settings.hidden).copied());
        let parts = merges.entries().iter().filter(|(_, merge)| forbidden.contains(&merge.id));
        let mut parts = Vec::from_iter(parts.map(|(pair, merge)| [merge.id, pair.0, pair.1]));
        parts.sort_unstable();
        image.add("parts", &parts);

        if alphabet.of_bytes {
            image.add("symbols", &Vec::from_iter((0..256).map(|byte| alphabet.id(byte))));
            CharTokens::write(image, tokens, &merges, |byte| alphabet.id(byte.into()));
        } else if !settings.has_affixes() {
            image.add("symbols", &Vec::from_iter((0..0x1_0000).map(|code| alphabet.id(code))));
            write_boundaries(image, settings, tokens, &merges, alphabet.id(METASPACE));
        }
        Ok(())
    }
}

/// Derives the merges of a model that has only ranks or scores.
///
/// In such a model any two tokens may merge if their concatenation is a token. But wherever a token
/// forms, its text was merged exactly as it is on its own, so one pair is enough. If "the" encodes
/// as "t", "he" with the shorter tokens, then ("t", "he") is its merge, and ("th", "e") is never
/// needed.
fn derive_merges(tokens: &[&[u8]], priorities: &[u32], alphabet: &Alphabet) -> MergeTable {
    let by_length = present_tokens(tokens).map(|(id, token)| (id, token.len() as u32));
    let mut by_length = Vec::from_iter(by_length);
    by_length.sort_by_key(|&(_, length)| length);
    let (mut merges, mut merger) = (MergeTable::new(tokens.len()), Merger::default());
    let mut symbols = Vec::new();
    // Tokens of one length cannot be parts of each other.
    for batch in by_length.chunk_by(|a, b| a.1 == b.1).flat_map(|group| group.chunks(BATCH)) {
        symbols.clear();
        let push = |&(id, _): &(u32, u32)| alphabet.push_symbols(tokens[id as usize], &mut symbols);
        let mut results = Vec::from_iter(batch.iter().map(push));
        merger.merge(&mut symbols, &mut results, &merges);
        for (&(id, _), result) in batch.iter().zip(results) {
            if let [left, right] = symbols[result.range()] {
                let priority = priorities.get(id as usize).copied().unwrap_or(id);
                merges.insert((left.id, right.id), Merge { priority, id });
            }
        }
    }
    merges
}

/// Finds the token that each listed pair makes. A pair listed twice takes the later priority.
fn resolve_merges(
    tokens: &[&[u8]],
    listing: &[(u32, u32)],
    prefix_length: usize,
) -> Result<MergeTable> {
    let ids =
        HashMap::<&[u8], u32>::from_iter(present_tokens(tokens).map(|(id, token)| (token, id)));
    let text = |id: u32| tokens.get(id as usize).copied().unwrap_or_default();
    let (mut merges, mut joined) = (MergeTable::new(listing.len()), Vec::new());
    for (priority, &(left, right)) in (0..).zip(listing) {
        if text(left).is_empty() || text(right).is_empty() {
            continue;
        }
        let rest = text(right).get(prefix_length..);
        joined.clear();
        joined.extend_from_slice(text(left));
        joined.extend_from_slice(rest.unwrap_or_default());
        let Some(&id) = rest.and_then(|_| ids.get(&joined[..])) else {
            let number = priority + 1;
            return Err(Error(format!(
                "merge {number} joins IDs {left} and {right} into a token that the vocabulary lacks"
            )));
        };
        merges.insert((left, right), Merge { priority, id });
    }
    Ok(merges)
}

/// Whether each token has at most one merge, and a higher ID always has a later one.
fn follows_ids(merges: &MergeTable, token_count: usize) -> bool {
    let mut priorities = vec![NONE; token_count];
    merges.entries().iter().for_each(|(_, merge)| priorities[merge.id as usize] = merge.priority);
    priorities.retain(|&priority| priority != NONE);
    priorities.len() == merges.entries().len() && priorities.is_sorted_by(|a, b| a < b)
}

fn write_pairs(image: &mut Writer, merges: &MergeTable, token_count: usize) {
    let follows_ids = follows_ids(merges, token_count);
    let mut rules = Cow::Borrowed(merges.entries());
    if !follows_ids {
        rules.to_mut().sort_unstable_by_key(|&(pair, merge)| (merge, pair));
        image.add("rules", &Vec::from_iter(rules.iter().map(|rule| rule.1).chain([NO_MERGE])));
    }
    let entries = (0..).zip(rules.iter()).map(|(at, &((left, right), merge))| {
        (pair_key(left, right), if follows_ids { merge.id } else { at })
    });
    PerfectMap::write(image, "pairs", entries);
}

/// Writes the `TokenBoundaries`, if splitting changes neither the merges nor the handling of
/// unknown characters.
fn write_boundaries(
    image: &mut Writer,
    settings: &Settings,
    tokens: &[&[u8]],
    merges: &MergeTable,
    metaspace_id: u32,
) {
    let byte_ids = settings.byte_ids.iter().flatten().copied();
    // A control token in plain text is an unknown character too.
    let metaspace_id = if settings.control.contains(&metaspace_id) { NONE } else { metaspace_id };
    let has_all_bytes = byte_ids.clone().count() == 256;
    let fallback_ids = HashSet::<u32>::from_iter(byte_ids.chain(settings.unk));
    let mut parts = merges.entries().iter().flat_map(|&((left, right), _)| [left, right]);
    let merges_fallback_ids = parts.any(|id| fallback_ids.contains(&id));
    // With no fallback an unknown character is dropped, and its neighbours could then merge across
    // a boundary.
    if settings.ignore_merges || merges_fallback_ids || !has_all_bytes && settings.unk.is_none() {
        return;
    }
    if has_all_bytes || !settings.fuse_unk && settings.byte_ids.is_empty() {
        TokenBoundaries::write_anywhere(image, tokens);
    } else if metaspace_id != NONE && !settings.hidden.contains(&metaspace_id) {
        TokenBoundaries::write_before_words(image, tokens);
    }
}
