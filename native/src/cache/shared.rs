//! The second level of the cache: one lock-free hash table, with linear probing, for all threads.
//!
//! A slot is written once and never changed, so a reader that finds its key may trust the value.
//! Nothing is evicted. A full table is replaced by a copy four times its size or, at the maximum
//! size, by an empty one once it misses too often. A thread that still holds the old table can go
//! on using it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

use crate::cache::key::Key;
use crate::model::ID_BITS;
use crate::sys::pages::{Pages, prefetch};

const MIN_TABLE_BITS: u32 = 10;
/// 32 MB of slots, and 16 MB of spilled IDs.
const MAX_TABLE_BITS: u32 = 20;
pub const INLINE_IDS: usize = 4;
/// A pre-token of more IDs is not cached.
const MAX_CACHED_IDS: usize = 254;
const MAX_PROBES: usize = 16;
/// A thread reserves this much of the spill area at a time, so that threads rarely contend.
const SPILL_BLOCK_IDS: usize = 512;
/// In `Slot::high`: a thread has claimed the slot, and has not finished writing it.
const BEING_WRITTEN: u64 = 1;

/// Half a cache line. `high` is written last, and is 0 while the slot is free.
#[repr(C, align(32))]
struct Slot {
    high: AtomicU64,
    low: AtomicU64,
    value: [AtomicU64; 2],
}

// SAFETY: it holds only integers.
unsafe impl bytemuck::Zeroable for Slot {}

impl Slot {
    #[inline(always)]
    fn get(&self, key: Key) -> Option<Value> {
        let found = (self.high.load(Acquire) ^ key.high) | (self.low.load(Relaxed) ^ key.low) == 0;
        found.then(|| Value([self.value[0].load(Relaxed), self.value[1].load(Relaxed)]))
    }
}

/// Up to four IDs inline, or the offset of more in the spill area. The count is in the top bits.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Value([u64; 2]);

impl Value {
    const COUNT_SHIFT: u32 = 32 + ID_BITS;
    pub const MAX_COUNT: usize = (u64::MAX >> Self::COUNT_SHIFT) as usize;
    /// The value of a pre-token that is not cached.
    pub const MISS: Self = Self([0, u64::MAX]);

    #[inline(always)]
    pub fn new(ids: [u32; INLINE_IDS], count: usize) -> Self {
        let [first, second, third, fourth] = ids.map(u64::from);
        Self([first | second << 32, third | fourth << 32 | (count as u64) << Self::COUNT_SHIFT])
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        (self.0[1] >> Self::COUNT_SHIFT) as usize
    }

    #[inline(always)]
    pub fn is_inline(self) -> bool {
        self.count() <= INLINE_IDS
    }

    pub fn is_miss(self) -> bool {
        self.count() > MAX_CACHED_IDS
    }

    /// The inline IDs, padded to four.
    #[inline(always)]
    pub fn ids(self) -> [u32; INLINE_IDS] {
        let words = [self.0[0], self.0[1] & ((1 << Self::COUNT_SHIFT) - 1)];
        bytemuck::cast(words)
    }

    fn spill_offset(self) -> usize {
        self.0[0] as u32 as usize
    }
}

#[repr(transparent)]
struct Spilled(AtomicU32);

// SAFETY: it is an integer.
unsafe impl bytemuck::Zeroable for Spilled {}

pub struct Table {
    bits: u32,
    slots: Pages<Slot>,
    /// The IDs of pre-tokens that have more than `INLINE_IDS`.
    spill: Pages<Spilled>,
    spill_used: AtomicUsize,
    /// How many inserts were attempted, whether or not they found a slot.
    inserts: AtomicUsize,
}

impl Table {
    fn new(bits: u32) -> Self {
        Self {
            bits,
            slots: Pages::zeroed((1 << bits) + MAX_PROBES),
            spill: Pages::zeroed(INLINE_IDS << bits),
            spill_used: AtomicUsize::new(0),
            inserts: AtomicUsize::new(0),
        }
    }

    #[inline(always)]
    fn home(&self, key: Key) -> usize {
        (key.hash() >> (64 - self.bits)) as usize
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Key) {
        prefetch(self.slots.as_ptr().wrapping_add(self.home(key)));
    }

    #[inline(always)]
    fn probes(&self, key: Key) -> &[Slot] {
        &self.slots[self.home(key)..][..MAX_PROBES]
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<Value> {
        for slot in self.probes(key) {
            if let Some(value) = slot.get(key) {
                if !value.is_inline() {
                    prefetch(self.spill.as_ptr().wrapping_add(value.spill_offset()));
                }
                return Some(value);
            }
            if slot.high.load(Relaxed) == 0 {
                break;
            }
        }
        None
    }

    pub fn spilled(&self, value: Value) -> impl Iterator<Item = u32> {
        self.spill[value.spill_offset()..][..value.count()].iter().map(|id| id.0.load(Relaxed))
    }

    /// Stores an entry, unless the key is present or all its probed slots are taken.
    fn publish(&self, key: Key, value: Value) {
        let is_claimed = |slot: &&Slot| {
            slot.high.load(Relaxed) == 0
                && slot.high.compare_exchange(0, BEING_WRITTEN, Relaxed, Relaxed).is_ok()
        };
        let mut others = self.probes(key).iter().take_while(|slot| slot.get(key).is_none());
        if let Some(slot) = others.find(is_claimed) {
            slot.low.store(key.low, Relaxed);
            slot.value.iter().zip(value.0).for_each(|(word, bits)| word.store(bits, Relaxed));
            slot.high.store(key.high, Release);
        }
    }

    /// Whether to replace the table. The largest is kept until it has missed four times its size.
    fn is_full(&self) -> bool {
        let limit =
            if self.bits < MAX_TABLE_BITS { self.slots.len() / 2 } else { self.slots.len() * 4 };
        self.inserts.load(Relaxed) > limit
    }

    fn successor(&self) -> Self {
        if self.bits == MAX_TABLE_BITS {
            return Self::new(MIN_TABLE_BITS);
        }
        let mut larger = CacheHandle::new(Arc::new(Self::new(self.bits + 2)));
        for slot in self.slots.iter() {
            let key = Key { high: slot.high.load(Acquire), low: slot.low.load(Relaxed) };
            match slot.get(key).filter(|_| key.high > BEING_WRITTEN) {
                Some(value) if value.is_inline() => larger.table.publish(key, value),
                Some(value) => larger.insert(key, value.count(), self.spilled(value)),
                None => {}
            }
        }
        larger.table.inserts.store(self.inserts.load(Relaxed), Relaxed);
        Arc::into_inner(larger.table).expect("nobody else has seen it")
    }
}

/// The newest table. Only `try_lock` is used, so the child of a fork cannot deadlock on it.
#[derive(Default)]
pub struct Cache(Mutex<Option<Arc<Table>>>);

/// One thread's reference to a table, with its own part of the spill area.
pub struct CacheHandle {
    pub table: Arc<Table>,
    spill_block: std::ops::Range<usize>,
    /// Inserts not yet added to `Table::inserts`. They are batched to keep that counter
    /// uncontended.
    unreported_inserts: usize,
    /// The value of `Table::inserts` at the last report.
    known_inserts: usize,
}

impl Cache {
    pub fn handle(&self) -> CacheHandle {
        let fresh = || Arc::new(Table::new(MIN_TABLE_BITS));
        let newest = self.0.try_lock().map(|mut newest| newest.get_or_insert_with(fresh).clone());
        CacheHandle::new(newest.unwrap_or_else(|_| fresh()))
    }

    /// Reports a handle's inserts. If its table is full, moves it to the next, creating that if no
    /// other thread has.
    #[inline]
    pub fn maybe_grow(&self, handle: &mut CacheHandle) {
        if handle.unreported_inserts < 64 {
            return;
        }
        handle.known_inserts =
            handle.table.inserts.fetch_add(std::mem::take(&mut handle.unreported_inserts), Relaxed);
        if handle.table.is_full()
            && let Ok(mut newest) = self.0.try_lock()
        {
            let newest = newest.get_or_insert_with(|| handle.table.clone());
            if newest.is_full() {
                *newest = Arc::new(newest.successor());
            }
            *handle = CacheHandle::new(newest.clone());
        }
    }
}

impl CacheHandle {
    fn new(table: Arc<Table>) -> Self {
        Self { table, spill_block: 0..0, unreported_inserts: 0, known_inserts: 0 }
    }

    /// Stores a pre-token's IDs, if there is room.
    #[inline]
    pub fn insert(&mut self, key: Key, count: usize, ids: impl Iterator<Item = u32>) {
        self.unreported_inserts += 1;
        let table = &*self.table;
        if count > MAX_CACHED_IDS || self.known_inserts > table.slots.len() / 4 * 3 {
            return;
        }
        let mut words = [0; INLINE_IDS];
        if count <= INLINE_IDS {
            words.iter_mut().zip(ids).for_each(|(word, id)| *word = id);
        } else {
            if self.spill_block.len() < count {
                if table.spill_used.load(Relaxed) >= table.spill.len() {
                    return;
                }
                let start = table.spill_used.fetch_add(SPILL_BLOCK_IDS, Relaxed);
                self.spill_block = start..start + SPILL_BLOCK_IDS;
            }
            let Some(spare) = table.spill.get(self.spill_block.clone()) else { return };
            spare.iter().zip(ids).for_each(|(word, id)| word.0.store(id, Relaxed));
            words[0] = self.spill_block.start as u32;
            self.spill_block.start += count;
        }
        table.publish(key, Value::new(words, count));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Span;

    fn key(text: &str) -> Key {
        Key::of(text.as_bytes(), Span::new(0, text.len()))
    }

    fn get(handle: &CacheHandle, text: &str) -> Option<Vec<u32>> {
        let value = handle.table.get(key(text))?;
        Some(match value.is_inline() {
            true => value.ids()[..value.count()].to_vec(),
            false => handle.table.spilled(value).collect(),
        })
    }

    #[test]
    fn handles_share_inline_and_spilled_ids() {
        let cache = Cache::default();
        let (mut writer, reader) = (cache.handle(), cache.handle());
        writer.insert(key("short"), 2, 7..9);
        writer.insert(key("longer than fifteen bytes"), 6, 0..6);
        assert_eq!(get(&reader, "short"), Some(vec![7, 8]));
        assert_eq!(get(&reader, "longer than fifteen bytes"), Some(vec![0, 1, 2, 3, 4, 5]));
        assert_eq!(get(&reader, "short\0"), None);
    }

    #[test]
    fn growing_keeps_the_entries_and_leaves_the_old_table_readable() {
        let cache = Cache::default();
        let (mut handle, stale) = (cache.handle(), cache.handle());
        handle.insert(key("first"), 5, 0..5);
        for id in 0..1 << MIN_TABLE_BITS {
            handle.insert(key(&id.to_string()), 1, id..id + 1);
            cache.maybe_grow(&mut handle);
        }
        assert!(handle.table.bits > stale.table.bits);
        assert_eq!(get(&handle, "first"), Some(vec![0, 1, 2, 3, 4]));
        assert_eq!(get(&stale, "first"), get(&handle, "first"));
    }
}
