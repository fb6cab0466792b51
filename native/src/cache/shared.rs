//! The second level of the cache: one lock-free table for all threads.
//!
//! Entries are appended to a log and never change. An index of four-way buckets points into the
//! log. A writer fills its entry and then stores its slot, so a reader that follows a slot finds a
//! whole entry, and trusts it only if it has the reader's key. That lets writers overwrite slots
//! freely: losing one costs a miss, and never a wrong ID.
//!
//! When the log is full, an empty table replaces it, so the cache never stops learning. A thread
//! that still holds the old one can go on reading it.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::key::Key;
use super::storage::{
    AtomicU32, AtomicU64, AtomicUsize, BLOCK_CELLS, FIRST_CELLS, MAX_CELLS, Mutex, Pages,
};
use crate::model::ID_BITS;
use crate::sys::pages::prefetch;

/// The log is counted in cells of four words. An entry starts a cell with the two words of its key,
/// and goes on with its IDs, two to a word. The first ID has their count in its top bits.
const CELL_WORDS: usize = 4;
/// How many IDs an entry's first cell holds.
pub const FIRST_IDS: usize = 4;
/// A pre-token of more IDs is not cached, since its entry would not fit one reservation.
const MAX_IDS: usize = BLOCK_CELLS * 2 * CELL_WORDS - FIRST_IDS;
/// A slot holds a cell's number in this many bits, and above them a tag from its key's hash.
const CELL_BITS: u32 = 21;
const WAYS: usize = 4;

/// A key's bucket and tag. It holds for one table.
#[derive(Clone, Copy, Default)]
pub struct Place {
    bucket: u32,
    tag: u32,
}

pub struct Table {
    /// A slot of 0 is empty, and no entry has cell 0.
    index: Pages<AtomicU32>,
    log: Pages<AtomicU64>,
    reserved_cells: AtomicUsize,
}

impl Table {
    fn new(cells: usize) -> Self {
        Self {
            index: Pages::zeroed(cells.next_multiple_of(WAYS)),
            log: Pages::zeroed(cells * CELL_WORDS),
            reserved_cells: AtomicUsize::new(1),
        }
    }

    /// The first of a lookup's three steps. Each prefetches what the next one reads.
    #[inline(always)]
    pub fn locate(&self, key: Key) -> Place {
        let hash = key.hash();
        let bucket = (((hash >> 32) * (self.index.len() / WAYS) as u64) >> 32) as u32;
        prefetch(self.index.as_ptr().wrapping_add(bucket as usize * WAYS));
        Place { bucket, tag: hash as u32 >> CELL_BITS << CELL_BITS }
    }

    #[inline(always)]
    fn bucket(&self, place: Place) -> &[AtomicU32; WAYS] {
        &self.index.as_chunks().0[place.bucket as usize]
    }

    /// The second step: the cell of the one entry that may have the key.
    #[inline(always)]
    pub fn find(&self, place: Place) -> u32 {
        // With its tag taken out, a matching slot is below any other. Subtracting 1 keeps out the
        // empty slots, which match a tag of 0.
        let untagged = |slot: &AtomicU32| (slot.load(Acquire) ^ place.tag).wrapping_sub(1);
        let least = self.bucket(place).iter().map(untagged).fold(u32::MAX, u32::min);
        let cell = select_unpredictable(least < (1 << CELL_BITS) - 1, least.wrapping_add(1), 0);
        prefetch(self.log.as_ptr().wrapping_add(cell as usize * CELL_WORDS));
        cell
    }

    /// The third step: writes the first IDs of the key's entry, and returns how many it has in all.
    /// That is 0 if the entry at `cell` is another's.
    #[inline(always)]
    pub fn read(&self, cell: u32, key: Key, ids: &mut [u32; FIRST_IDS]) -> usize {
        let words: &[_; CELL_WORDS] = &self.log.as_chunks().0[cell as usize];
        let [low, high, first, second] = words.each_ref().map(|word| word.load(Relaxed));
        let count = first as u32 >> ID_BITS;
        *ids = bytemuck::cast([first ^ u64::from(count << ID_BITS), second]);
        select_unpredictable((low ^ key.low) | (high ^ key.high) == 0, count as usize, 0)
    }

    /// Writes the rest of an entry's `count` IDs, and up to seven values more.
    #[inline(always)]
    pub fn read_rest(&self, cell: u32, count: usize, ids: &mut [u32]) {
        let cells = &self.log.as_chunks::<CELL_WORDS>().0[cell as usize..][1..cells_for(count)];
        for (words, ids) in cells.iter().zip(ids[FIRST_IDS..].as_chunks_mut::<8>().0) {
            *ids = bytemuck::cast(words.each_ref().map(|word| word.load(Relaxed)));
        }
    }

    /// Writes an entry into cells that this thread has reserved, and then points a slot at it.
    #[inline(always)]
    fn write(&self, cell: usize, key: Key, ids: &[u32], count: usize) {
        let pair = |at: usize| u64::from(ids[at]) | u64::from(ids[at + 1]) << 32;
        let words = &self.log[cell * CELL_WORDS..][..cells_for(count) * CELL_WORDS];
        let first = [key.low, key.high, pair(0) | (count as u64) << ID_BITS, pair(2)];
        words.iter().zip(first).for_each(|(word, bits)| word.store(bits, Relaxed));
        for (word, at) in words[CELL_WORDS..].iter().zip((FIRST_IDS..count).step_by(2)) {
            word.store(pair(at), Relaxed);
        }

        // Take the slot with the same tag, since `find` sees only one of them, or else the oldest.
        let place = self.locate(key);
        let bucket = self.bucket(place);
        let rank = |way: usize| {
            let slot = bucket[way].load(Relaxed);
            let has_tag = (slot ^ place.tag) >> CELL_BITS == 0;
            let age = select_unpredictable(has_tag & (slot != 0), 0, slot % (1 << CELL_BITS) + 1);
            age as usize * WAYS + way
        };
        let way = (0..WAYS).map(rank).fold(usize::MAX, usize::min) % WAYS;
        bucket[way].store(place.tag | cell as u32, Release);
    }

    fn reserve(&self) -> Option<Range<usize>> {
        let start = self.reserved_cells.fetch_add(BLOCK_CELLS, Relaxed);
        let cells = start..start + BLOCK_CELLS;
        (cells.end * CELL_WORDS <= self.log.len()).then_some(cells)
    }
}

#[inline(always)]
fn cells_for(count: usize) -> usize {
    (FIRST_IDS + count).div_ceil(2 * CELL_WORDS)
}

/// The newest table. Only `try_lock` is used, so the child of a fork cannot deadlock on it.
#[derive(Clone, Default)]
pub struct Cache(Arc<Mutex<Option<Arc<Table>>>>);

/// One thread's reference to a table, with the cells that it has reserved there.
pub struct CacheHandle {
    pub table: Arc<Table>,
    cells: Range<usize>,
    cache: Cache,
}

impl Cache {
    pub fn handle(&self) -> CacheHandle {
        let fresh = || Arc::new(Table::new(FIRST_CELLS));
        let newest = self.0.try_lock().map(|mut newest| newest.get_or_insert_with(fresh).clone());
        CacheHandle { table: newest.unwrap_or_else(|_| fresh()), cells: 0..0, cache: self.clone() }
    }
}

impl CacheHandle {
    /// Stores the first `count` of `ids`, which go on for at least `FIRST_IDS` more. It may move to
    /// a new table, which ends any lookup that is under way.
    #[inline(always)]
    pub fn insert(&mut self, key: Key, ids: &[u32], count: usize) {
        if (1..=MAX_IDS).contains(&count)
            && (cells_for(count) <= self.cells.len() || self.reserve())
        {
            self.table.write(self.cells.start, key, ids, count);
            self.cells.start += cells_for(count);
        }
    }

    /// Reserves more cells. If the table is full, moves to the next, creating that if no other
    /// thread has.
    #[cold]
    fn reserve(&mut self) -> bool {
        let mut cells = self.table.reserve();
        if cells.is_none()
            && let Ok(mut newest) = self.cache.0.try_lock()
        {
            cells = newest.as_ref().and_then(|newest| newest.reserve());
            if cells.is_none() {
                cells = newest.insert(Arc::new(Table::new(MAX_CELLS))).reserve();
            }
            self.table = newest.clone().expect("it had room, or was just made");
        }
        self.cells = cells.unwrap_or_default();
        !self.cells.is_empty()
    }
}
