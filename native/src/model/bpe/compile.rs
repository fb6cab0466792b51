//! Compiles a BPE model into the image's tables, from a list of merges or from each token's
//! priority.

use hashbrown::{HashMap, HashSet};

use super::char_tokens::CharTokens;
use super::merge::{Merge, Merger, NO_MERGE, Pairs};
use super::{Bpe, GRID, grid_index, pair_ids, pair_key};
use crate::error::{Error, Result};
use crate::image::Writer;
use crate::model::boundaries::{METASPACE, TokenBoundaries};
use crate::model::perfect_hash::{NONE, PerfectMap};
use crate::model::token_table::present_tokens;
use crate::model::{Kind, Settings, Source, Token};
use crate::text::Span;
use crate::text::unicode;

pub type Merges = HashMap<(u32, u32), Merge>;

/// The tokens that merging starts from, by byte or by character.
struct Alphabet {
    of_bytes: bool,
    ids: HashMap<u32, u32>,
}

impl Alphabet {
    fn new(tokens: &[&[u8]], of_bytes: bool) -> Self {
        let ids = present_tokens(tokens).filter_map(|(id, token)| {
            let (code, length) =
                if of_bytes { (token[0].into(), 1) } else { unicode::decode(token, 0) };
            (length == token.len()).then_some((code, id))
        });
        Self { of_bytes, ids: ids.collect() }
    }

    fn id(&self, code: u32) -> u32 {
        self.ids.get(&code).copied().unwrap_or(NONE)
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

impl Pairs for &Merges {
    fn locate(self, _: u64) -> usize {
        0
    }

    #[inline]
    fn read(self, _: usize, pair: u64) -> Merge {
        self.get(&pair_ids(pair)).copied().unwrap_or(NO_MERGE)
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
        write_pairs(image, &merges, &alphabet);

        let all_are_derived = source.priorities.is_some()
            && merges.len() + alphabet.ids.len() == present_tokens(tokens).count();
        image.add("looks_up_pretokens", &[u8::from(settings.ignore_merges && !all_are_derived)]);

        let forbidden =
            HashSet::<u32>::from_iter(settings.control.iter().chain(&settings.hidden).copied());
        let parts = merges.iter().filter(|(_, merge)| forbidden.contains(&merge.id));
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
fn derive_merges(tokens: &[&[u8]], priorities: &[u32], alphabet: &Alphabet) -> Merges {
    let mut by_length = Vec::from_iter(present_tokens(tokens));
    by_length.sort_by_key(|(_, token)| token.len());
    let (mut merges, mut merger) = (Merges::with_capacity(tokens.len()), Merger::default());
    // Tokens of one length cannot be parts of each other.
    for group in by_length.chunk_by(|a, b| a.1.len() == b.1.len()) {
        let mut symbols = Vec::new();
        let mut results =
            Vec::from_iter(group.iter().map(|entry| alphabet.push_symbols(entry.1, &mut symbols)));
        merger.merge(&mut symbols, &mut results, &merges);
        for (&(id, _), result) in group.iter().zip(results) {
            if let [left, right] = symbols[result.range()] {
                merges.insert((left.id, right.id), Merge { priority: priorities[id as usize], id });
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
) -> Result<Merges> {
    let ids =
        HashMap::<&[u8], u32>::from_iter(present_tokens(tokens).map(|(id, token)| (token, id)));
    let text = |id: u32| tokens.get(id as usize).copied().unwrap_or_default();
    let mut merges = Merges::with_capacity(listing.len());
    for (priority, &(left, right)) in (0..).zip(listing) {
        if text(left).is_empty() || text(right).is_empty() {
            continue;
        }
        let joined = text(right).get(prefix_length..).map(|rest| [text(left), rest].concat());
        let Some(&id) = joined.and_then(|joined| ids.get(&joined[..])) else {
            let number = priority + 1;
            return Err(Error(format!(
                "merge {number} joins IDs {left} and {right} into a token that the vocabulary lacks"
            )));
        };
        merges.insert((left, right), Merge { priority, id });
    }
    Ok(merges)
}

fn write_pairs(image: &mut Writer, merges: &Merges, alphabet: &Alphabet) {
    let mut rules = Vec::from_iter(merges.iter().map(|(&pair, &merge)| (merge, pair)));
    rules.sort_unstable();
    let ascends = |[a, b]: [Merge; 2]| a.priority < b.priority && a.id < b.id;
    let follows_ids = rules.windows(2).all(|pair| ascends([pair[0].0, pair[1].0]));
    if !follows_ids {
        image.add("rules", &Vec::from_iter(rules.iter().map(|rule| rule.0).chain([NO_MERGE])));
    }
    let indices = || {
        (0..)
            .zip(&rules)
            .map(|(at, (merge, pair))| (*pair, if follows_ids { merge.id } else { at }))
    };
    PerfectMap::write(
        image,
        "pairs",
        indices().map(|((left, right), index)| (pair_key(left, right), index)),
    );

    let start = alphabet.ids.values().copied().min().unwrap_or_default();
    let mut grid = vec![NONE; (GRID * GRID) as usize];
    for ((left, right), index) in indices() {
        if let Some(place) = grid_index(left, right, start) {
            grid[place] = index;
        }
    }
    image.add("grid", &grid);
    image.add("grid.start", &[start]);
}

/// Writes the `TokenBoundaries`, if splitting changes neither the merges nor the handling of
/// unknown characters.
fn write_boundaries(
    image: &mut Writer,
    settings: &Settings,
    tokens: &[&[u8]],
    merges: &Merges,
    metaspace_id: u32,
) {
    let byte_ids = settings.byte_ids.iter().flatten().copied();
    // A control token in plain text is an unknown character too.
    let metaspace_id = if settings.control.contains(&metaspace_id) { NONE } else { metaspace_id };
    let has_all_bytes = byte_ids.clone().count() == 256;
    let fallback_ids = HashSet::<u32>::from_iter(byte_ids.chain(settings.unk));
    let merges_fallback_ids =
        merges.keys().any(|pair| fallback_ids.contains(&pair.0) || fallback_ids.contains(&pair.1));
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
