//! The first level of the cache: a small direct-mapped table for each thread.
//!
//! It holds only pre-tokens of up to 13 bytes that are one token, which in English and code are
//! nine in ten. So an entry takes 16 bytes, and a lookup has no branch. A batch is looked up in two
//! passes, the first of which prefetches its slots, so that their memory latencies overlap.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

use std::hint::select_unpredictable;

use crate::cache::key::Key;
use crate::model::ID_BITS;
use crate::pre_tokenize::batch::CAPACITY;
use crate::sys::pages::{Pages, prefetch};
use crate::sys::simd::Vectors;
use crate::text::Span;

const BITS: u32 = 15;
const MAX_BYTES: usize = 13;
const ID_SHIFT: u32 = 64 - ID_BITS;
const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;
/// In an entry: all 13 bytes are in use. In a shorter pre-token the last byte is the length.
const FULL: u64 = 1 << 40;
/// In what is looked up, and in no entry: the pre-token has over 13 bytes.
const TOO_LONG: u64 = 1 << 41;

/// The first eight bytes, and then five more bytes, three flags and the ID.
type Entry = [u64; 2];

/// For each length: the masks of its bytes in an entry's two words, the bits that tell that length,
/// and padding. The last row is for all longer pre-tokens.
static MASKS: [[u64; 4]; MAX_BYTES + 2] = {
    let mut masks = [[0, 0, TOO_LONG, 0]; MAX_BYTES + 2];
    let mut length = 0;
    while length <= MAX_BYTES {
        let kept = (1u128 << (8 * length)) - 1;
        let tag = if length < MAX_BYTES { (length as u64) << 32 } else { FULL };
        masks[length] = [kept as u64, (kept >> 64) as u64, tag, 0];
        length += 1;
    }
    masks
};

/// An entry without its ID, for the first `length` bytes of `words`.
#[inline(always)]
fn entry(words: [u64; 2], length: usize) -> Entry {
    let [low, high, tag, _] = MASKS[length.min(MAX_BYTES + 1)];
    [words[0] & low, words[1] & high | tag]
}

#[inline(always)]
fn slot([low, high]: Entry) -> u16 {
    (low.wrapping_add(high).wrapping_mul(MIXER) >> (64 - BITS)) as u16
}

/// For each pre-token of a batch, the two words of the entry that would match it, and its slot.
#[repr(C, align(64))]
struct Wanted {
    low: [u64; CAPACITY],
    high: [u64; CAPACITY],
    slots: [u16; CAPACITY],
}

pub struct LocalCache {
    /// The slot past the table's end takes what is not to be stored.
    entries: Pages<Entry>,
    wanted: Wanted,
}

impl LocalCache {
    pub fn new() -> Self {
        let wanted = Wanted { low: [0; CAPACITY], high: [0; CAPACITY], slots: [0; CAPACITY] };
        Self { entries: Pages::zeroed((1 << BITS) + 1), wanted }
    }

    /// Starts the lookups of a batch.
    #[inline(always)]
    pub fn start(&mut self, vectors: impl Vectors, bytes: &[u8], pretokens: &[Span]) {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = vectors.avx512() {
            return self.start_avx512(avx512, bytes, pretokens);
        } else if let Some(avx2) = vectors.avx2() {
            return self.start_avx2(avx2, bytes, pretokens);
        }
        let _ = vectors;
        self.start_from(0, bytes, pretokens);
    }

    /// As `start`, one pre-token at a time, for the part of a batch from its index `first` on.
    #[inline(always)]
    fn start_from(&mut self, first: usize, bytes: &[u8], pretokens: &[Span]) {
        let (Wanted { low, high, slots }, entries) = (&mut self.wanted, self.entries.as_ptr());
        let wanted = low[first..].iter_mut().zip(&mut high[first..]).zip(&mut slots[first..]);
        for (&pretoken, ((low, high), at)) in pretokens.iter().zip(wanted) {
            [*low, *high] = entry(Key::words(bytes, pretoken.start), pretoken.len());
            *at = slot([*low, *high]);
            prefetch(entries.wrapping_add(usize::from(*at)));
        }
    }

    /// Finishes the lookups of the batch's `group`th 64 pre-tokens, of which it has `count`. Writes
    /// their IDs, and returns a mask of those that the cache lacks, whose IDs are arbitrary.
    #[inline(always)]
    pub fn find(
        &self,
        vectors: impl Vectors,
        group: usize,
        count: usize,
        ids: &mut [u32; 64],
    ) -> u64 {
        let entries: &[Entry; 1 << BITS] = self.entries.first_chunk().expect("it is longer");
        let [low, high] =
            [&self.wanted.low, &self.wanted.high].map(|all| &all.as_chunks::<64>().0[group]);
        let slots: &[u16; 64] = &self.wanted.slots.as_chunks().0[group];
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = vectors.avx512() {
            return avx512::find(avx512, entries, [low, high], slots, count, ids);
        } else if let Some(avx2) = vectors.avx2() {
            return avx2::find(avx2, entries, [low, high], slots, count, ids);
        }
        let (_, mut absent) = (vectors, 0);
        for at in (0..count.min(64)).rev() {
            let entry = entries[usize::from(slots[at]) % (1 << BITS)];
            ids[at] = (entry[1] >> ID_SHIFT) as u32;
            let difference = (entry[0] ^ low[at]) | (entry[1] ^ high[at]) << ID_BITS;
            absent = 2 * absent + u64::from(difference != 0);
        }
        absent
    }

    /// Stores a pre-token of `count` IDs that start with `id`, if it is short and one token.
    #[inline(always)]
    pub fn offer(&mut self, key: Key, count: usize, id: u32) {
        let [low, high] = entry([key.low, key.high], key.length());
        let fits = (count == 1) & (key.length() <= MAX_BYTES);
        let slot = select_unpredictable(fits, slot([low, high]).into(), 1 << BITS);
        self.entries[slot] = [low, high | u64::from(id) << ID_SHIFT];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::simd::{Portable, with_vectors, with_widest_vectors};

    /// Pre-tokens of every length that differ in little, with zero bytes and lengths among their
    /// bytes, and with gaps between them. The short ones are stored, each with its index as its ID.
    fn check(vectors: impl Vectors) {
        for count in 1..=200 {
            let (mut bytes, mut pretokens) = (Vec::new(), Vec::new());
            for index in 0..count {
                bytes.resize(bytes.len() + if index % 37 == 36 { 150 } else { index % 2 }, b'-');
                let length = 1 + index * 7 % 19;
                pretokens.push(Span::new(bytes.len(), bytes.len() + length));
                bytes.extend((0..length).map(|at| [0, 12, 13, 0xFF][(index / 19) >> (at % 3) & 3]));
            }
            let mut cache = LocalCache::new();
            for (id, &pretoken) in (0..).zip(&pretokens).step_by(2) {
                cache.offer(Key::of(&bytes, pretoken), 1, id);
            }
            cache.start(vectors, &bytes, &pretokens);
            for (group, spans) in pretokens.chunks(64).enumerate() {
                let mut ids = [0; 64];
                let absent = cache.find(vectors, group, spans.len(), &mut ids);
                assert_eq!(absent >> 1 >> (spans.len() - 1), 0);
                for (at, span) in spans.iter().enumerate() {
                    let is_same = |id: &usize| bytes[pretokens[*id].range()] == bytes[span.range()];
                    let stored = (0..count).step_by(2).rfind(is_same);
                    let found = (absent >> at & 1 == 0).then_some(ids[at] as usize);
                    assert_eq!(found, stored.filter(|_| span.len() <= MAX_BYTES));
                }
            }
        }
    }

    #[test]
    fn every_path_finds_what_was_stored_and_nothing_else() {
        check(Portable);
        with_vectors!(|vectors| check(vectors));
        with_widest_vectors!(|vectors| check(vectors));
    }
}
