//! The first level of the cache, one for each thread, and the batched lookup through both levels.
//!
//! A lookup runs in passes over the batch (make keys, prefetch, compare), so that memory latencies
//! overlap. With speculative store bypass disabled, a Spectre mitigation, a store whose address
//! depends on a load stalls every later load. So the passes record misses in bit masks instead of
//! lists, and load IDs before they store any.

use crate::cache::key::Key;
use crate::cache::shared::{INLINE_IDS, Table, Value};
use crate::pre_tokenize::batch::CAPACITY;
use crate::sys::pages::{Pages, prefetch};
use crate::sys::simd::bits;
use crate::text::Span;

const RECENT_BITS: u32 = 15;
/// Pre-tokens whose IDs are loaded together.
const GROUP: usize = 4;

/// A pre-token whose IDs are not inline in its value: they are spilled, or it is a miss.
#[derive(Clone, Copy)]
pub struct SlowEntry {
    pub index: usize,
    pub key: Key,
    pub value: Value,
}

pub struct LocalCache {
    /// A direct-mapped table of the pre-tokens that this thread saw last. The shared table spreads
    /// even the commonest ones over more pages than the TLB covers.
    recent: Pages<(Key, Value)>,
    /// For 64 pre-tokens at a time, their keys and their slots in `recent`.
    keys: [Key; 64],
    slots: [u32; 64],
    /// The pre-tokens that `recent` lacks, by index.
    pending: Vec<(usize, Key)>,
    pub values: [Value; CAPACITY],
    /// Where `write_ids` put each pre-token's IDs.
    pub starts: [u32; CAPACITY],
    pub slow_entries: Vec<SlowEntry>,
}

#[inline(always)]
fn recent_slot(key: Key) -> usize {
    (key.low.wrapping_add(key.high).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - RECENT_BITS)) as _
}

impl LocalCache {
    pub fn new() -> Self {
        Self {
            recent: Pages::zeroed(1 << RECENT_BITS),
            pending: Vec::new(),
            keys: [Key::default(); 64],
            slots: [0; 64],
            values: [Value::default(); CAPACITY],
            starts: [0; CAPACITY],
            slow_entries: Vec::new(),
        }
    }

    /// Looks up a batch, and fills `values` and `slow_entries`.
    #[inline(always)]
    pub fn find(&mut self, table: &Table, bytes: &[u8], pretokens: &[Span]) {
        let recent = &mut self.recent[..1 << RECENT_BITS];
        for (group, pretokens) in pretokens.chunks(64).enumerate() {
            let (keys, slots) = (&mut self.keys, &mut self.slots);
            for ((&pretoken, key), slot) in pretokens.iter().zip(keys).zip(slots) {
                *key = Key::if_inline(bytes, pretoken);
                *slot = recent_slot(*key) as u32;
                prefetch(&recent[*slot as usize]);
            }
            let (values, mut absent) = (&mut self.values.as_chunks_mut::<64>().0[group], 0);
            for index in 0..pretokens.len().min(64) {
                let (known, value) = &recent[self.slots[index] as usize % (1 << RECENT_BITS)];
                values[index] = *value;
                let differs = bytemuck::bytes_of(known) != bytemuck::bytes_of(&self.keys[index]);
                absent = 2 * absent + u64::from(differs);
            }
            let absent = absent.reverse_bits() >> (64 - pretokens.len());
            // Prefetch all the shared slots before reading any.
            for index in bits(absent) {
                let key = Key::of(bytes, pretokens[index]);
                table.prefetch(key);
                self.pending.push((64 * group + index, key));
            }
        }
        self.slow_entries.clear();
        for (index, key) in self.pending.drain(..) {
            let value = table.get(key).unwrap_or(Value::MISS);
            self.values[index] = value;
            if !value.is_inline() {
                self.slow_entries.push(SlowEntry { index, key, value });
            } else if key.is_inline() {
                recent[recent_slot(key)] = (key, value);
            }
        }
    }

    /// Writes the IDs of the first `pretokens` values, and returns their number. A value with more
    /// than `INLINE_IDS` leaves a gap for the caller to fill.
    #[inline(always)]
    pub fn write_ids(&mut self, pretokens: usize, spare: &mut [u32]) -> usize {
        let padded = pretokens.next_multiple_of(GROUP);
        self.values[pretokens..padded].fill(Value::default());
        let groups = self.values[..padded].as_chunks::<GROUP>().0;
        let mut length = 0;
        for (&[a, b, c, d], starts) in groups.iter().zip(self.starts.as_chunks_mut::<GROUP>().0) {
            for (value, start) in [a, b, c, d].into_iter().zip(starts) {
                // Always copy four, to avoid a branch on the count.
                spare[length as usize..length as usize + INLINE_IDS].copy_from_slice(&value.ids());
                (*start, length) = (length, length + value.count() as u32);
            }
        }
        length as usize
    }
}
