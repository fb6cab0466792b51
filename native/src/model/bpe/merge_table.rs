//! The merges of a model while it is compiled.
//!
//! Deriving them takes millions of lookups, of which about half find nothing. A general hash map
//! mispredicts that branch, so here a lookup compares all the slots of one cache line instead.

use std::hint::select_unpredictable;

use super::merge::{Merge, NO_MERGE, Pairs};
use super::pair_key;
use crate::model::perfect_hash::{NONE, VALUE_BITS, hash, scale};
use crate::sys::pages::{Pages, prefetch};

type Pair = (u32, u32);
/// Each slot holds a pair's key and then its index in `entries`, or 0. They fill from the left.
type Bucket = [u64; 8];

/// On average, so that about one bucket in a hundred is full.
const PAIRS_PER_BUCKET: usize = 3;

pub struct MergeTable {
    /// A pair whose bucket is full goes to the next one.
    buckets: Pages<Bucket>,
    /// The first is `NO_MERGE`, which is what a missing pair gives.
    entries: Vec<(Pair, Merge)>,
}

impl MergeTable {
    /// The table does not grow past `capacity` merges.
    pub fn new(capacity: usize) -> Self {
        let mut entries = Vec::with_capacity(capacity + 1);
        entries.push(((0, 0), NO_MERGE));
        Self { buckets: Pages::zeroed(capacity / PAIRS_PER_BUCKET + 1), entries }
    }

    /// Adds the merge of `pair`, or replaces it.
    pub fn insert(&mut self, pair: Pair, merge: Merge) {
        let key = pair_key(pair.0, pair.1);
        match self.find(self.locate(key), key) {
            (bucket, 0) => {
                let free = self.buckets[bucket].iter().filter(|&&slot| slot != 0).count();
                self.buckets[bucket][free] = key << VALUE_BITS | self.entries.len() as u64;
                self.entries.push((pair, merge));
            }
            (_, index) => self.entries[index].1 = merge,
        }
    }

    pub fn get(&self, (left, right): Pair) -> Option<Merge> {
        let key = pair_key(left, right);
        Some(self.read(self.locate(key), key)).filter(|&merge| merge != NO_MERGE)
    }

    pub fn entries(&self) -> &[(Pair, Merge)] {
        &self.entries[1..]
    }

    /// The bucket where the search for `key` ends, and the index of its entry, or 0.
    #[inline(always)]
    fn find(&self, mut bucket: usize, key: u64) -> (usize, usize) {
        loop {
            let slots = &self.buckets[bucket];
            let if_equal = |&slot: &u64| select_unpredictable(slot >> VALUE_BITS == key, slot, 0);
            let found = slots.iter().map(if_equal).fold(0, |found, slot| found | slot);
            if slots[slots.len() - 1] == 0 || found != 0 {
                return (bucket, (found as u32 & NONE) as usize);
            }
            bucket = (bucket + 1) % self.buckets.len();
        }
    }
}

impl Pairs for &MergeTable {
    #[inline(always)]
    fn locate(self, pair: u64) -> usize {
        let bucket = scale(hash(pair), self.buckets.len());
        prefetch(self.buckets.as_ptr().wrapping_add(bucket));
        bucket
    }

    #[inline(always)]
    fn read(self, bucket: usize, pair: u64) -> Merge {
        self.entries[self.find(bucket, pair).1].1
    }
}

#[cfg(test)]
impl FromIterator<(Pair, Merge)> for MergeTable {
    fn from_iter<Entries: IntoIterator<Item = (Pair, Merge)>>(entries: Entries) -> Self {
        let entries = Vec::from_iter(entries);
        let mut table = Self::new(entries.len());
        entries.into_iter().for_each(|(pair, merge)| table.insert(pair, merge));
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_that_overflow_the_last_bucket_are_found_and_replaced() {
        let mut table = MergeTable::new(30);
        let last = table.buckets.len() - 1;
        let in_last = (0..).map(|id| (id, 0)).filter(|p| table.locate(pair_key(p.0, p.1)) == last);
        let pairs = Vec::from_iter(in_last.take(30));
        let (missing, pairs) = pairs.split_last().unwrap();
        for priority in [1, 2] {
            pairs.iter().for_each(|&pair| table.insert(pair, Merge { priority, id: pair.0 }));
        }
        assert!(pairs.iter().all(|&p| table.get(p) == Some(Merge { priority: 2, id: p.0 })));
        assert!(table.get(*missing).is_none());
        assert_eq!(table.entries().len(), pairs.len());
    }
}
