//! The priority queue that picks the next pair to merge.
//!
//! It is lazy: the heap holds upper bounds, and a pair's true score is computed when it reaches the
//! top. `Gain` and `Ratio` rise when either token gets rarer, so their bounds use a floor a little
//! below each token's frequency. A token's pairs are queued again only when its frequency falls
//! below that floor.

use std::cmp::Reverse;

use super::heap::PairHeap;
use super::pairs::{Pair, Pairs};
use super::sequences::Cell;

/// A token's frequency floor is 1/`SLACK` below its frequency.
const SLACK: u64 = 48;

#[derive(Clone, Copy, PartialEq)]
pub enum Score {
    Frequency,
    Gain,
    Ratio,
}

impl Score {
    pub fn of(self, pair: u64, left: u64, right: u64, total: u64) -> f64 {
        let (pair, apart) = (pair as f64, left as f64 * right as f64);
        match self {
            Self::Frequency => pair,
            Self::Gain => pair * (pair * total as f64 / apart).ln(),
            Self::Ratio => pair / apart,
        }
    }

    /// Whether no pair that occurs fewer than `floor` times could reach `score`.
    pub fn beats_all_below(self, floor: u64, score: f64, total: u64) -> bool {
        match self {
            Self::Frequency => true,
            // A pair gains most if its tokens occur nowhere else.
            Self::Gain => floor <= total / 3 && score > self.of(floor, floor, floor, total),
            Self::Ratio => false,
        }
    }
}

pub struct MergeQueue {
    score: Score,
    heap: PairHeap,
    frequency_floors: Vec<u64>,
    /// For each token, the pairs that it is in. `Frequency` needs none.
    pairs_of: Vec<Vec<Pair>>,
    /// The pairs that `best` has taken off the heap, and will put back.
    popped: Vec<(f64, Pair)>,
}

fn frequency_floor(frequency: u64) -> u64 {
    frequency - frequency / SLACK
}

/// A pair's count, unless it is gone or has been queued again with another bound.
fn current<C: Cell>(pairs: &Pairs<C>, bound: f64, pair: Pair) -> Option<u64> {
    pairs.table.get(&pair).filter(|found| found.bound == bound).map(|found| found.count)
}

impl MergeQueue {
    pub fn new<C: Cell>(score: Score, pairs: &mut Pairs<C>) -> Self {
        let frequency_floors: Vec<_> =
            pairs.frequency.iter().map(|&frequency| frequency_floor(frequency)).collect();
        let pairs_of = vec![Vec::new(); frequency_floors.len()];
        let mut queue =
            Self { score, heap: PairHeap::new(), frequency_floors, pairs_of, popped: vec![] };
        pairs.new_pairs = pairs.table.keys().copied().collect();
        pairs.table.values_mut().for_each(|occurrences| occurrences.bound = 0.0);
        queue.push_new_pairs(pairs);
        queue
    }

    fn bound(&self, (left, right): Pair, count: u64, total: u64) -> f64 {
        let (left, right) =
            (self.frequency_floors[left as usize], self.frequency_floors[right as usize]);
        self.score.of(count, left, right, total).max(f64::MIN_POSITIVE)
    }

    /// Queues a pair if its bound has risen. Returns whether it still exists.
    fn raise<C: Cell>(&mut self, pair: Pair, pairs: &mut Pairs<C>) -> bool {
        let Some(occurrences) = pairs.table.get_mut(&pair) else { return false };
        let bound = self.bound(pair, occurrences.count, pairs.sequences.tokens);
        if bound > occurrences.bound {
            occurrences.bound = bound;
            self.heap.push(bound, pair);
        }
        true
    }

    fn push_new_pairs<C: Cell>(&mut self, pairs: &mut Pairs<C>) {
        while let Some(pair) = pairs.new_pairs.pop() {
            if self.raise(pair, pairs) && self.score != Score::Frequency {
                self.pairs_of[pair.0 as usize].push(pair);
                self.pairs_of[pair.1 as usize].push(pair);
            }
        }
    }

    pub fn update_after_merge<C: Cell>(&mut self, (left, right): Pair, pairs: &mut Pairs<C>) {
        self.frequency_floors.push(frequency_floor(pairs.frequency[self.frequency_floors.len()]));
        self.pairs_of.push(Vec::new());
        for id in [left as usize, right as usize] {
            if pairs.frequency[id] < self.frequency_floors[id] {
                self.frequency_floors[id] = frequency_floor(pairs.frequency[id]);
                let mut own = std::mem::take(&mut self.pairs_of[id]);
                own.retain(|&pair| self.raise(pair, pairs));
                self.pairs_of[id] = own;
            }
        }
        self.push_new_pairs(pairs);
        if self.heap.len() > 4 * pairs.table.len() + 1024 {
            let queued = pairs.table.iter().filter(|(_, found)| found.bound.is_finite());
            self.heap = PairHeap::new();
            queued.for_each(|(&pair, found)| self.heap.push(found.bound, pair));
        }
    }

    pub fn score<C: Cell>(&self, pair: Pair, count: u64, pairs: &Pairs<C>) -> f64 {
        let (left, right) = (pairs.frequency[pair.0 as usize], pairs.frequency[pair.1 as usize]);
        self.score.of(count, left, right, pairs.sequences.tokens)
    }

    /// The best stored pair with its score. A pair that is not `allowed` never will be.
    pub fn best<C: Cell>(
        &mut self,
        pairs: &mut Pairs<C>,
        allowed: impl Fn(Pair, u64) -> bool,
    ) -> Option<(f64, Pair)> {
        let mut best: Option<(f64, Reverse<Pair>)> = None;
        while let Some((queued, pair)) =
            self.heap.peek(|queued, pair| current(pairs, queued, pair).is_some())
            && best < Some((queued, Reverse(pair)))
        {
            if let Some(count) = current(pairs, queued, pair) {
                let score = self.score(pair, count, pairs);
                let mut bound = self.bound(pair, count, pairs.sequences.tokens);
                if best < Some((score, Reverse(pair))) {
                    if allowed(pair, count) {
                        best = Some((score, Reverse(pair)));
                    } else {
                        bound = f64::INFINITY; // nothing raises this, so it is never queued again
                    }
                }
                if bound == queued && score == queued {
                    break;
                }
                if bound.is_finite() {
                    self.popped.push((bound, pair));
                }
                pairs.table.get_mut(&pair).expect("just seen").bound = bound;
            }
            self.heap.pop();
        }
        self.popped.drain(..).for_each(|(bound, pair)| self.heap.push(bound, pair));
        best.map(|(score, Reverse(pair))| (score, pair))
    }
}
