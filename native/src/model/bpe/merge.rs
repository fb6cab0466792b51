//! BPE's merge loop: join the pair with the lowest priority, leftmost first, until none is left.
//!
//! Three strategies give the same result. `merge_interleaved` takes many short pre-tokens at once,
//! `merge_in_blocks` takes one long one, and `merge_by_heap` is the general form, which also does
//! dropout.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

use super::{ID_BITS, pair_key};
use crate::model::perfect_hash::NONE;
use crate::model::{Sampler, Token};
use crate::sys::simd::{bits, first, with_vectors};
use crate::text::Span;

/// What a pair joins into. Both are NONE if it does not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Merge {
    pub priority: u32,
    pub id: u32,
}

pub const NO_MERGE: Merge = Merge { priority: NONE, id: NONE };

/// A key that is in no table, and that an empty slot does not match either.
const NO_PAIR: u64 = (1 << ID_BITS) - 1;

/// Looks up a merge in two steps: `locate` starts a prefetch, and `read` gets the result. Other
/// work in between hides the latency.
pub trait Pairs: Copy {
    /// The merge of two common symbols, which needs no second step.
    fn lookup_direct(self, _left: u32, _right: u32) -> Option<Merge> {
        None
    }
    fn locate(self, pair: u64) -> usize;
    fn read(self, place: usize, pair: u64) -> Merge;
}

/// The most symbols in a lane, where the best merge is found by a linear scan.
const MAX_LANE_SYMBOLS: usize = 64;
/// How many pre-tokens are merged at once, each in a lane of its own.
const LANES: usize = 32;
/// How many new symbols a block takes. The rest of the lane is for the overlap.
const BLOCK_SYMBOLS: usize = 40;
/// A rank is `priority << 6 | position`, so the lowest is the leftmost of the best merges.
const NO_RANK: i32 = (NONE << 6) as i32;

/// One pre-token that is being merged.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Lane {
    /// For each symbol, the rank of its merge with the next, and what that would make.
    ranks: [i32; MAX_LANE_SYMBOLS],
    joined: [u32; MAX_LANE_SYMBOLS],
    ids: [u32; MAX_LANE_SYMBOLS],
    /// A bit for each symbol that has not been absorbed by its left neighbour.
    alive: u64,
}

impl Lane {
    #[inline(always)]
    fn set(&mut self, at: usize, merge: Merge) {
        (self.ranks[at], self.joined[at]) = ((merge.priority << 6 | at as u32) as i32, merge.id);
    }
}

/// A lookup that is under way, for the symbol `at` of a lane.
#[derive(Clone, Copy, Default)]
struct Query {
    pair: u64,
    place: u32,
    at: u32,
}

/// Reusable scratch space for merging.
pub struct Merger {
    lanes: Box<[Lane; LANES]>,
    queries: Box<[(usize, Query); LANES * MAX_LANE_SYMBOLS]>,
}

impl Default for Merger {
    fn default() -> Self {
        let lane = Lane {
            ranks: [NO_RANK; MAX_LANE_SYMBOLS],
            joined: [0; MAX_LANE_SYMBOLS],
            ids: [0; MAX_LANE_SYMBOLS],
            alive: 0,
        };
        Self {
            lanes: Box::new([lane; LANES]),
            queries: Box::new([Default::default(); LANES * MAX_LANE_SYMBOLS]),
        }
    }
}

impl Merger {
    /// Merges each pre-token in its own span of `symbols`, and shortens that span to the result.
    pub fn merge(&mut self, symbols: &mut [Token], pretokens: &mut [Span], pairs: impl Pairs) {
        for pretokens in pretokens.chunks_mut(LANES) {
            with_vectors!(|_| self.merge_interleaved(symbols, pretokens, pairs));
        }
    }

    /// Each round does one merge in every lane. A single pre-token would stall on a cache miss at
    /// each merge; this way the misses of all lanes overlap.
    #[inline(always)]
    fn merge_interleaved(
        &mut self,
        symbols: &mut [Token],
        pretokens: &mut [Span],
        pairs: impl Pairs,
    ) {
        let (mut active, mut long) = (0u64, 0u64);
        let query =
            |at: usize, pair: u64| Query { pair, place: pairs.locate(pair) as u32, at: at as u32 };
        let resolve = |lane: &mut Lane, query: &Query| {
            lane.set(
                query.at as usize % MAX_LANE_SYMBOLS,
                pairs.read(query.place as usize, query.pair),
            );
        };
        let mut query_count = 0;
        for (index, (lane, pretoken)) in self.lanes.iter_mut().zip(&*pretokens).enumerate() {
            let symbols = &symbols[pretoken.range()];
            long |= u64::from(symbols.len() > MAX_LANE_SYMBOLS) << index;
            if let 2..=MAX_LANE_SYMBOLS = symbols.len() {
                active |= 1 << index;
                (lane.alive, lane.ids[0]) =
                    (u64::MAX >> (MAX_LANE_SYMBOLS - symbols.len()), symbols[0].id);
                for (at, pair) in symbols.windows(2).enumerate() {
                    lane.ids[at + 1] = pair[1].id;
                    if let Some(merge) = pairs.lookup_direct(pair[0].id, pair[1].id) {
                        lane.set(at, merge);
                    } else {
                        self.queries[query_count] =
                            (index, query(at, pair_key(pair[0].id, pair[1].id)));
                        query_count += 1;
                    }
                }
            }
        }
        let started = active;
        for (index, query) in &self.queries[..query_count] {
            resolve(&mut self.lanes[index % LANES], query);
        }
        // A round is three loops, since a store whose address is not yet known stalls later loads.
        let (mut bests, mut neighbours) = ([0; LANES], [[Query::default(); 2]; LANES]);
        while active != 0 {
            for index in bits(active).map(|index| index % LANES) {
                // A finished lane has no rank below `NO_RANK`, so the next pre-token need not clear
                // it.
                bests[index] =
                    self.lanes[index].ranks.iter().fold(NO_RANK, |best, &rank| best.min(rank));
                active ^= u64::from(bests[index] == NO_RANK) << index;
            }
            for index in bits(active).map(|index| index % LANES) {
                let (lane, at) = (&mut self.lanes[index], bests[index] as usize % MAX_LANE_SYMBOLS);
                let (before, after) = (lane.alive & first(at), lane.alive & !1 << at);
                let (absorbed, after) =
                    (after.trailing_zeros() as usize % MAX_LANE_SYMBOLS, after & (after - 1));
                let id = lane.joined[at];
                lane.alive ^= 1 << absorbed;
                (lane.ids[at], lane.ranks[at], lane.ranks[absorbed]) = (id, NO_RANK, NO_RANK);

                // To avoid a branch, a missing neighbour is looked up too, as `NO_PAIR`. For the
                // left one the result goes to the last position, which never has a merge.
                let (previous, next) = (
                    (before | 1).ilog2() as usize,
                    after.trailing_zeros() as usize % MAX_LANE_SYMBOLS,
                );
                let [left, right] =
                    [pair_key(lane.ids[previous], id), pair_key(id, lane.ids[next])];
                neighbours[index] = [
                    query(
                        select_unpredictable(before != 0, previous, MAX_LANE_SYMBOLS - 1),
                        select_unpredictable(before != 0, left, NO_PAIR),
                    ),
                    query(at, select_unpredictable(after != 0, right, NO_PAIR)),
                ];
            }
            for index in bits(active).map(|index| index % LANES) {
                neighbours[index].iter().for_each(|query| resolve(&mut self.lanes[index], query));
            }
        }
        for index in bits(started) {
            let (lane, pretoken) = (&self.lanes[index], &mut pretokens[index]);
            let symbols = &mut symbols[pretoken.range()];
            for (place, at) in bits(lane.alive).enumerate() {
                symbols[place] = Token { id: lane.ids[at], start: symbols[at].start };
            }
            pretoken.end = pretoken.start + lane.alive.count_ones();
        }
        for index in bits(long) {
            let pretoken = &mut pretokens[index];
            pretoken.end =
                pretoken.start + self.merge_in_blocks(&mut symbols[pretoken.range()], pairs) as u32;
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
    use crate::model::bpe::compile::Merges;

    #[test]
    fn lanes_and_blocks_agree_with_the_heap() {
        let pairs = [(0, 0), (1, 0), (2, 2), (0, 1), (3, 2), (4, 4), (1, 1), (5, 3)];
        let merges = Merges::from_iter(
            (0..).zip(pairs).map(|(priority, pair)| (pair, Merge { priority, id: priority + 2 })),
        );
        let mut sampler = Sampler { strength: 0.0, state: 1 };
        for length in 1..5 * MAX_LANE_SYMBOLS as u32 {
            let symbol = |start| Token { id: u32::from(sampler.uniform() < 0.3), start };
            let mut symbols = Vec::from_iter((0..length).map(symbol));
            let mut expected = symbols.clone();
            let count = merge_by_heap(&mut expected, &merges, None);
            let mut spans = [Span { start: 0, end: length }];
            Merger::default().merge(&mut symbols, &mut spans, &merges);
            assert_eq!(symbols[spans[0].range()], expected[..count]);
        }
    }
}
