//! A perfect hash map: it has no collisions, so a lookup is two loads and no branch.
//!
//! As in PTHash, keys are hashed into buckets of about three. Each bucket stores a pilot, a number
//! found by trial that, mixed into the hash, sends each of its keys to a free slot.

use std::cmp::Reverse;

use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::sys::pages::prefetch;
use crate::sys::simd::bits;

pub const VALUE_BITS: u32 = 22;
/// What a missing key gives. It is above every ID and priority.
pub const NONE: u32 = (1 << VALUE_BITS) - 1;
const PILOTS_AT_ONCE: u16 = 4;
const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;

pub struct PerfectMap {
    pilots: Table<u16>,
    /// A 42-bit key, then its value.
    slots: Table<u64>,
}

/// Maps a hash to `0..size` without a division.
#[inline(always)]
pub fn scale(hash: u64, size: usize) -> usize {
    ((hash >> 32).wrapping_mul(size as u64) >> 32) as usize
}

#[inline(always)]
pub fn hash(key: u64) -> u64 {
    key.wrapping_mul(MIXER)
}

#[inline(always)]
fn slot(hash: u64, pilot: u16, size: usize) -> usize {
    scale((hash.rotate_left(32) ^ u64::from(pilot)).wrapping_mul(MIXER), size)
}

/// Entries, each a key and then its value, in the order of their buckets.
struct Buckets {
    entries: Vec<u64>,
    /// Where each bucket starts in `entries`, and where the last one ends.
    starts: Vec<u32>,
}

impl Buckets {
    /// A counting sort.
    fn new(unsorted: &[u64], count: usize) -> Self {
        let bucket = |entry: u64| scale(hash(entry >> VALUE_BITS), count);
        let mut starts = vec![0u32; count + 1];
        unsorted.iter().for_each(|&entry| starts[bucket(entry)] += 1);
        (0..count).for_each(|index| starts[index + 1] += starts[index]);
        let mut entries = vec![0; unsorted.len()];
        for &entry in unsorted {
            let start = &mut starts[bucket(entry)];
            *start -= 1;
            entries[*start as usize] = entry;
        }
        Self { entries, starts }
    }

    fn get(&self, bucket: usize) -> &[u64] {
        &self.entries[self.starts[bucket] as usize..self.starts[bucket + 1] as usize]
    }
}

/// Finds the first pilot that sends `hashes` to distinct free slots, and sets their bits in `taken`.
fn claim_slots(hashes: &[u64], taken: &mut [u64], size: usize) -> Option<u16> {
    for first in (0..=u16::MAX).step_by(PILOTS_AT_ONCE.into()) {
        // A bit for each pilot that hits a taken slot. Most do, and this finds them with no branch.
        let mut blocked = 0;
        for &hash in hashes {
            for offset in 0..PILOTS_AT_ONCE {
                let at = slot(hash, first + offset, size);
                blocked |= (taken[at / 64] >> (at % 64) & 1) << offset;
            }
        }
        for offset in bits(!blocked & ((1 << PILOTS_AT_ONCE) - 1)) {
            let pilot = first + offset as u16;
            let places = hashes.iter().map(|&hash| slot(hash, pilot, size));
            let mut flip = |at: usize| {
                taken[at / 64] ^= 1 << (at % 64);
                taken[at / 64] >> (at % 64) & 1
            };
            // Two keys that share a slot would clear its bit again.
            if places.clone().map(&mut flip).fold(1, |all, bit| all & bit) == 1 {
                return Some(pilot);
            }
            places.for_each(|at| _ = flip(at));
        }
    }
    None
}

impl PerfectMap {
    /// Writes the map of `entries`, whose keys are distinct.
    pub fn write(image: &mut Writer, name: &str, entries: impl Iterator<Item = (u64, u32)>) {
        let entries =
            Vec::from_iter(entries.map(|(key, value)| key << VALUE_BITS | u64::from(value)));
        let (mut pilots, mut size) = (vec![0; entries.len() / 3 + 1], entries.len() + 16);
        let buckets = Buckets::new(&entries, pilots.len());
        drop(entries);
        let mut largest_first = Vec::from_iter(0..pilots.len());
        largest_first.sort_by_key(|&bucket| Reverse(buckets.get(bucket).len()));

        let mut hashes = Vec::new();
        'sizes: loop {
            size += size / 6;
            let (mut slots, mut taken) = (vec![u64::MAX; size], vec![0; size.div_ceil(64)]);
            for &bucket in &largest_first {
                let entries = buckets.get(bucket);
                hashes.clear();
                hashes.extend(entries.iter().map(|entry| hash(entry >> VALUE_BITS)));
                let Some(pilot) = claim_slots(&hashes, &mut taken, size) else { continue 'sizes };
                pilots[bucket] = pilot;
                for (&hash, &entry) in hashes.iter().zip(entries) {
                    slots[slot(hash, pilot, size)] = entry;
                }
            }
            image.add(&format!("{name}.pilots"), &pilots);
            return image.add(&format!("{name}.slots"), &slots);
        }
    }

    pub fn open(image: &Image, name: &str) -> Result<Self> {
        let pilots = image.table(&format!("{name}.pilots"))?;
        Ok(Self { pilots, slots: image.table(&format!("{name}.slots"))? })
    }

    /// The tables as plain slices, which a loop can keep in registers.
    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        assert!(!self.pilots.is_empty());
        View { pilots: &self.pilots, slots: &self.slots }
    }

    pub fn entries(&self) -> impl Iterator<Item = (u64, u32)> {
        let filled = self.slots.iter().filter(|&&slot| slot != u64::MAX);
        filled.map(|&slot| (slot >> VALUE_BITS, slot as u32 & NONE))
    }
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pilots: &'a [u16],
    slots: &'a [u64],
}

impl View<'_> {
    /// The first half of a lookup. It starts loading the slot, which `read` then finds ready.
    #[inline(always)]
    pub fn locate(self, key: u64) -> usize {
        let hash = hash(key);
        // SAFETY: `view` saw that there are pilots, so `scale` is below their number.
        let pilot = unsafe { *self.pilots.get_unchecked(scale(hash, self.pilots.len())) };
        let index = slot(hash, pilot, self.slots.len());
        prefetch(self.slots.as_ptr().wrapping_add(index));
        index
    }

    #[inline(always)]
    pub fn read(self, index: usize, key: u64) -> u32 {
        let difference = self.slots[index] ^ key << VALUE_BITS;
        std::hint::select_unpredictable(difference >> VALUE_BITS == 0, difference as u32, NONE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::test_image;

    #[test]
    fn finds_each_key_and_no_other() {
        for count in [0, 1, 2, 5000] {
            let entries = (0..count).map(|value| (3 * u64::from(value), value));
            let image = test_image(|image| PerfectMap::write(image, "map", entries));
            let tables = PerfectMap::open(&image, "map").unwrap();
            let map = tables.view();
            for key in 0..3 * count + 3 {
                let is_present = key % 3 == 0 && key < 3 * count;
                assert_eq!(
                    map.read(map.locate(key.into()), key.into()),
                    if is_present { key / 3 } else { NONE }
                );
            }
        }
    }
}
