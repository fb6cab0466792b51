//! A max-heap of pairs by their bounds, which orders only those near the top.
//!
//! Most queued pairs are rare, and are merged away or never reached. So they wait unordered in
//! levels of similar bounds, and only the highest level is a binary heap, which stays in the cache.

use std::collections::{BTreeMap, BinaryHeap};

use super::pairs::Pair;

/// A level is a bound's exponent and this many bits of its mantissa, so it spans at most 25%.
const LEVEL_BITS: u32 = 2;

/// A bound and a pair as one number, so that the heap compares without branches. Bounds are
/// positive, so their bits sort as they do, and a tie goes to the lowest IDs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Queued(u128);

impl Queued {
    fn new(bound: f64, (left, right): Pair) -> Self {
        Self(u128::from(bound.to_bits()) << 64 | u128::from(!left) << 32 | u128::from(!right))
    }

    fn parts(self) -> (f64, Pair) {
        (f64::from_bits((self.0 >> 64) as u64), (!(self.0 >> 32) as u32, !self.0 as u32))
    }

    fn level(self) -> u32 {
        (self.0 >> (64 + f64::MANTISSA_DIGITS - 1 - LEVEL_BITS)) as u32
    }
}

pub struct PairHeap {
    /// The pairs of `level` and above.
    top: BinaryHeap<Queued>,
    level: u32,
    waiting: BTreeMap<u32, Vec<Queued>>,
    len: usize,
}

impl PairHeap {
    pub fn new() -> Self {
        Self { top: BinaryHeap::new(), level: u32::MAX, waiting: BTreeMap::new(), len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, bound: f64, pair: Pair) {
        let queued = Queued::new(bound, pair);
        if queued.level() >= self.level {
            self.top.push(queued);
        } else {
            self.waiting.entry(queued.level()).or_default().push(queued);
        }
        self.len += 1;
    }

    /// The highest bound and its pair. Entries that are not `current` may be dropped on the way.
    pub fn peek(&mut self, current: impl Fn(f64, Pair) -> bool) -> Option<(f64, Pair)> {
        while self.top.is_empty() {
            let (level, mut entries) = self.waiting.pop_last()?;
            self.len -= entries.len();
            entries.retain(|queued| current(queued.parts().0, queued.parts().1));
            self.len += entries.len();
            (self.level, self.top) = (level, entries.into());
        }
        self.top.peek().map(|queued| queued.parts())
    }

    /// Removes what `peek` gave.
    pub fn pop(&mut self) {
        self.len -= usize::from(self.top.pop().is_some());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_highest_bound_first_and_then_the_lowest_pair() {
        let mut heap = PairHeap::new();
        let next = |heap: &mut PairHeap| heap.peek(|_, pair| pair.0 != 9).inspect(|_| heap.pop());
        for (bound, left) in [(2.0, 5), (90.0, 1), (7.0, 9), (2.0, 3), (91.0, 2)] {
            heap.push(bound, (left, 0));
        }
        assert_eq!(next(&mut heap), Some((91.0, (2, 0))));
        heap.push(500.0, (4, 0));
        heap.push(2.1, (6, 0));
        let rest = Vec::from_iter(std::iter::from_fn(|| Some(next(&mut heap)?.1.0)));
        assert_eq!((rest, heap.len()), (vec![4, 1, 6, 3, 5], 0));
    }
}
