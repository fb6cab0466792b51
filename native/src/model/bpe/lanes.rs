//! Merges many short pre-tokens at once, each in a lane of its own.
//!
//! A round does one merge in every lane. A single pre-token would stall on a cache miss at each
//! merge; this way the misses of all lanes overlap.

use std::hint::select_unpredictable;

use super::merge::{Merge, Pairs};
use super::{ID_BITS, pair_key};
use crate::model::Token;
use crate::model::perfect_hash::NONE;
use crate::sys::simd::{bits, first};
use crate::text::Span;

pub const LANES: usize = 64;
/// A rank is `priority << 6 | position`, so the lowest is the leftmost of the best merges.
const NO_RANK: i32 = (NONE << 6) as i32;
/// A key that is in no table, and that an empty slot does not match either.
const NO_PAIR: u64 = (1 << ID_BITS) - 1;

/// A lookup that is under way, for the symbol `at` of a lane.
#[derive(Clone, Copy, Default)]
struct Query {
    pair: u64,
    place: u32,
    at: u32,
}

impl Query {
    #[inline(always)]
    fn start(pairs: impl Pairs, at: usize, pair: u64) -> Self {
        Self { pair, place: pairs.locate(pair) as u32, at: at as u32 }
    }
}

/// One pre-token of up to `WIDTH` symbols.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Lane<const WIDTH: usize> {
    /// For each symbol, the rank of its merge with the next, and what that would make. A finished
    /// lane has no rank below `NO_RANK`, so the next pre-token need not clear them.
    ranks: [i32; WIDTH],
    joined: [u32; WIDTH],
    ids: [u32; WIDTH],
    /// A bit for each symbol that has not been absorbed by its left neighbour.
    alive: u64,
    best: i32,
    /// The lookups of the newest symbol with its two neighbours.
    queries: [Query; 2],
}

impl<const WIDTH: usize> Lane<WIDTH> {
    #[inline(always)]
    fn set(&mut self, at: usize, merge: Merge) {
        (self.ranks[at], self.joined[at]) = ((merge.priority << 6 | at as u32) as i32, merge.id);
    }

    #[inline(always)]
    fn finish(&mut self, query: Query, pairs: impl Pairs) {
        self.set(query.at as usize % WIDTH, pairs.read(query.place as usize, query.pair));
    }

    /// Applies the best merge, and starts the lookups of its result.
    #[inline(always)]
    fn merge_best(&mut self, pairs: impl Pairs) {
        let at = self.best as usize % WIDTH;
        let (before, after) = (self.alive & first(at), self.alive & !1 << at);
        let (absorbed, after) = (after.trailing_zeros() as usize % WIDTH, after & (after - 1));
        let (previous, next) =
            ((before | 1).ilog2() as usize % WIDTH, after.trailing_zeros() as usize % WIDTH);
        let id = self.joined[at];
        let [left, right] = [pair_key(self.ids[previous], id), pair_key(id, self.ids[next])];
        self.alive ^= 1 << absorbed;
        (self.ids[at], self.ranks[absorbed]) = (id, NO_RANK);

        // To avoid a branch, a missing neighbour is looked up too, as `NO_PAIR`. For the left one
        // the result goes to the last position, which never has a merge.
        let previous = select_unpredictable(before != 0, previous, WIDTH - 1);
        self.queries = [
            Query::start(pairs, previous, select_unpredictable(before != 0, left, NO_PAIR)),
            Query::start(pairs, at, select_unpredictable(after != 0, right, NO_PAIR)),
        ];
    }
}

pub struct Lanes<const WIDTH: usize> {
    lanes: Box<[Lane<WIDTH>; LANES]>,
    /// The lookups of the first pairs, each with its lane.
    queries: Vec<(usize, Query)>,
}

impl<const WIDTH: usize> Default for Lanes<WIDTH> {
    fn default() -> Self {
        let lane = Lane {
            ranks: [NO_RANK; WIDTH],
            joined: [0; WIDTH],
            ids: [0; WIDTH],
            alive: 0,
            best: NO_RANK,
            queries: Default::default(),
        };
        Self { lanes: Box::new([lane; LANES]), queries: Vec::new() }
    }
}

impl<const WIDTH: usize> Lanes<WIDTH> {
    /// Merges the pre-tokens in the mask `chosen`, which have from 2 to `WIDTH` symbols each.
    #[inline(always)]
    pub fn merge(
        &mut self,
        symbols: &mut [Token],
        pretokens: &mut [Span],
        chosen: u64,
        pairs: impl Pairs,
    ) {
        let (lanes, each) = (&mut *self.lanes, |mask| bits(mask).map(|index| index % LANES));
        for index in each(chosen) {
            let (lane, symbols) = (&mut lanes[index], &symbols[pretokens[index].range()]);
            (lane.alive, lane.ids[0]) = (u64::MAX >> (64 - symbols.len()), symbols[0].id);
            for (at, pair) in symbols.windows(2).enumerate().take(WIDTH - 1) {
                let (left, right) = (pair[0].id, pair[1].id);
                lane.ids[at + 1] = right;
                self.queries.push((index, Query::start(pairs, at, pair_key(left, right))));
            }
        }
        for (index, query) in self.queries.drain(..) {
            lanes[index % LANES].finish(query, pairs);
        }
        // A round is three loops, since a store whose address is not yet known stalls later loads.
        let mut active = chosen;
        while active != 0 {
            for index in each(active) {
                let lane = &mut lanes[index];
                lane.best = lane.ranks.iter().fold(NO_RANK, |best, &rank| best.min(rank));
                active ^= u64::from(lane.best == NO_RANK) << index;
            }
            for index in each(active) {
                lanes[index].merge_best(pairs);
            }
            for index in each(active) {
                let lane = &mut lanes[index];
                lane.finish(lane.queries[0], pairs);
                lane.finish(lane.queries[1], pairs);
            }
        }
        for index in each(chosen) {
            let (lane, pretoken) = (&lanes[index], &mut pretokens[index]);
            let symbols = &mut symbols[pretoken.range()];
            for (place, at) in bits(lane.alive).enumerate() {
                symbols[place] = Token { id: lane.ids[at % WIDTH], start: symbols[at].start };
            }
            pretoken.end = pretoken.start + lane.alive.count_ones();
        }
    }
}
