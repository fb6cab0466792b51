//! BPE's merge loop: join the pair with the lowest priority, leftmost first, until none is left.
//!
//! Three strategies give the same result. `Lanes` takes many short pre-tokens at once,
//! `merge_in_blocks` takes one long one, and `merge_by_heap` is the general form, which also does
//! dropout.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::lanes::{LANES, Lanes};
use super::pair_key;
use crate::model::perfect_hash::NONE;
use crate::model::{Sampler, Token};
use crate::sys::simd::{bits, with_vectors};
use crate::text::Span;

/// What a pair joins into. Both are NONE if it does not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Merge {
    pub priority: u32,
    pub id: u32,
}

pub const NO_MERGE: Merge = Merge { priority: NONE, id: NONE };

/// Looks up a merge in two steps: `locate` starts a prefetch, and `read` gets the result. Other
/// work in between hides the latency.
pub trait Pairs: Copy {
    fn locate(self, pair: u64) -> usize;
    fn read(self, place: usize, pair: u64) -> Merge;
}

/// The most symbols in a lane, where the best merge is found by a linear scan.
const MAX_LANE_SYMBOLS: usize = 64;
/// Most pre-tokens fit a narrow lane, which is quicker to scan and takes less of the L1 cache.
const NARROW_LANE_SYMBOLS: usize = 16;
/// How many new symbols a block takes. The rest of the lane is for the overlap.
const BLOCK_SYMBOLS: usize = 40;

/// Reusable scratch space for merging.
#[derive(Default)]
pub struct Merger {
    narrow: Lanes<NARROW_LANE_SYMBOLS>,
    wide: Lanes<MAX_LANE_SYMBOLS>,
}

impl Merger {
    /// Merges each pre-token in its own span of `symbols`, and shortens that span to the result.
    pub fn merge(&mut self, symbols: &mut [Token], pretokens: &mut [Span], pairs: impl Pairs) {
        for pretokens in pretokens.chunks_mut(LANES) {
            let longer_than = |limit: usize| {
                let is_longer = pretokens.iter().map(|span| u64::from(span.len() > limit));
                is_longer.rfold(0, |mask, bit| mask << 1 | bit)
            };
            let [several, wide, long] = [1, NARROW_LANE_SYMBOLS, MAX_LANE_SYMBOLS].map(longer_than);
            with_vectors!(|_| {
                self.narrow.merge(symbols, pretokens, several & !wide, pairs);
                self.wide.merge(symbols, pretokens, wide & !long, pairs);
            });
            for index in bits(long) {
                let pretoken = &mut pretokens[index];
                let length = self.merge_in_blocks(&mut symbols[pretoken.range()], pairs);
                pretoken.end = pretoken.start + length as u32;
            }
        }
    }

    /// Merges a long pre-token one block at a time, in linear time, and returns its new length.
    ///
    /// A sequence of tokens is the BPE encoding exactly if every adjacent pair, encoded alone,
    /// gives that same pair. So each block is merged together with the last two tokens so far. If
    /// the first of them comes out unchanged, every adjacent pair is valid. Otherwise the overlap
    /// doubles, and the block is merged again.
    #[inline(never)]
    fn merge_in_blocks(&mut self, symbols: &mut [Token], pairs: impl Pairs) -> usize {
        // Here a token's `start` is the index of its first symbol.
        let (mut tokens, mut fresh) = (Vec::<Token>::new(), Vec::new());
        let (mut done, mut overlap) = (0, 2);
        while done < symbols.len() {
            let kept = tokens.len().saturating_sub(overlap);
            let from = tokens.get(kept).map_or(0, |token| token.start as usize);
            let to = symbols
                .len()
                .min(done + BLOCK_SYMBOLS.max(4 * (done - from).saturating_sub(BLOCK_SYMBOLS)));
            fresh.clear();
            fresh.extend((from..to).map(|at| Token { id: symbols[at].id, start: at as u32 }));
            let mut block = [Span::new(0, fresh.len())];
            if fresh.len() <= MAX_LANE_SYMBOLS {
                self.merge(&mut fresh, &mut block, pairs);
            } else {
                block[0].end = merge_by_heap(&mut fresh, pairs, None) as u32;
            }
            if kept == 0 || fresh[0] == tokens[kept] {
                tokens.truncate(kept);
                tokens.extend_from_slice(&fresh[block[0].range()]);
                (done, overlap) = (to, 2);
            } else {
                overlap *= 2;
            }
        }
        for (place, token) in tokens.iter().enumerate() {
            symbols[place] = Token { id: token.id, start: symbols[token.start as usize].start };
        }
        tokens.len()
    }
}

/// Merges with a priority queue, and returns the new length. With a sampler this is BPE dropout:
/// each merge may be skipped at random.
#[inline(never)]
pub fn merge_by_heap(
    symbols: &mut [Token],
    pairs: impl Pairs,
    mut sampler: Option<&mut Sampler>,
) -> usize {
    let count = symbols.len();
    let mut next = Vec::from_iter(1..=count);
    let mut previous = Vec::from_iter((0..count).map(|at| at.checked_sub(1)));
    let mut merges = vec![NO_MERGE; count];
    let (mut heap, mut skipped) = (BinaryHeap::new(), Vec::new());
    let mut changed = Vec::from_iter(0..count);
    loop {
        for at in changed.drain(..) {
            let pair = symbols.get(next[at]).map(|right| pair_key(symbols[at].id, right.id));
            merges[at] = pair.map_or(NO_MERGE, |pair| pairs.read(pairs.locate(pair), pair));
            if merges[at] != NO_MERGE {
                heap.push(Reverse(u64::from(merges[at].priority) << 32 | at as u64));
            }
        }
        let Some(Reverse(rank)) = heap.pop() else { break };
        let at = rank as u32 as usize;
        if merges[at].priority != (rank >> 32) as u32 {
            continue;
        }
        if sampler.as_mut().is_some_and(|sampler| sampler.uniform() < sampler.strength) {
            skipped.push(Reverse(rank));
            continue;
        }
        heap.extend(skipped.drain(..));
        let absorbed = next[at];
        symbols[at].id = merges[at].id;
        (next[at], merges[absorbed]) = (next[absorbed], NO_MERGE);
        if let Some(link) = previous.get_mut(next[at]) {
            *link = Some(at);
        }
        changed.extend(previous[at].into_iter().chain([at]));
    }
    let (mut at, mut length) = (0, 0);
    while at < count {
        symbols[length] = symbols[at];
        (at, length) = (next[at], length + 1);
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::bpe::merge_table::MergeTable;

    /// Random pre-tokens of every length, merged together, and each alone by the heap. `tied`
    /// merges in a row share a priority, as scores do in SentencePiece's models.
    fn check(tied: u32) {
        let pairs = [(0, 0), (1, 0), (2, 2), (0, 1), (3, 2), (4, 4), (1, 1), (5, 3)];
        let merge = |rank: u32| Merge { priority: rank / tied, id: rank + 2 };
        let merges = MergeTable::from_iter(pairs.into_iter().zip((0..).map(merge)));
        let mut sampler = Sampler { strength: 0.0, state: 1 };
        let (mut symbols, mut spans) = (Vec::new(), Vec::new());
        for length in (1..5 * MAX_LANE_SYMBOLS as u32).chain((1..=20).cycle().take(2000)) {
            let first = symbols.len();
            let symbol = |start| Token { id: u32::from(sampler.uniform() < 0.3), start };
            symbols.extend((0..length).map(symbol));
            spans.push(Span::new(first, symbols.len()));
        }
        let (mut merged, mut results) = (symbols.clone(), spans.clone());
        Merger::default().merge(&mut merged, &mut results, &merges);
        for (span, result) in spans.into_iter().zip(results) {
            let expected = &mut symbols[span.range()];
            let count = merge_by_heap(expected, &merges, None);
            assert_eq!(merged[result.range()], expected[..count]);
        }
    }

    #[test]
    fn lanes_and_blocks_agree_with_the_heap() {
        check(1);
    }

    #[test]
    fn tied_merges_go_from_left_to_right() {
        [2, 3, 8].into_iter().for_each(check);
    }
}
