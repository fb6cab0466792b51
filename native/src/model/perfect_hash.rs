//! A perfect hash map: it has no collisions, so a lookup is two loads and no branch.
//!
//! As in PTHash, keys are hashed into buckets of about three. Each bucket stores a pilot, a number
//! found by trial that, mixed into the hash, sends each of its keys to a free slot.

use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::sys::pages::prefetch;

pub const VALUE_BITS: u32 = 22;
/// What a missing key gives. It is above every ID and priority.
pub const NONE: u32 = (1 << VALUE_BITS) - 1;
const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;

pub struct PerfectMap {
    pilots: Table<u16>,
    /// A 42-bit key, then its value.
    slots: Table<u64>,
}

/// Maps a hash to `0..size` without a division.
#[inline(always)]
fn scale(hash: u64, size: usize) -> usize {
    ((hash >> 32).wrapping_mul(size as u64) >> 32) as usize
}

#[inline(always)]
fn hash(key: u64) -> u64 {
    key.wrapping_mul(MIXER)
}

#[inline(always)]
fn slot(hash: u64, pilot: u16, size: usize) -> usize {
    scale((hash.rotate_left(32) ^ u64::from(pilot)).wrapping_mul(MIXER), size)
}

impl PerfectMap {
    /// Writes the map of `entries`, whose keys are distinct.
    pub fn write(image: &mut Writer, name: &str, entries: impl Iterator<Item = (u64, u32)>) {
        let mut entries = Vec::from_iter(
            entries.map(|(key, value)| (hash(key), key << VALUE_BITS | u64::from(value))),
        );
        entries.sort_unstable();
        let bucket_count = entries.len() / 3 + 1;
        let bucket = |entry: &(u64, u64)| scale(entry.0, bucket_count);
        let mut buckets = Vec::from_iter(entries.chunk_by(|a, b| bucket(a) == bucket(b)));
        buckets.sort_by_key(|entries| std::cmp::Reverse(entries.len()));

        let mut pilots = vec![0; bucket_count];
        let mut size = entries.len() + 16;
        'sizes: loop {
            size += size / 6;
            let (mut slots, mut taken) = (vec![u64::MAX; size], vec![false; size]);
            for entries in &buckets {
                let mut claim = |pilot: &u16| {
                    let mut places = entries.iter().map(|entry| slot(entry.0, *pilot, size));
                    let clash =
                        places.clone().position(|at| std::mem::replace(&mut taken[at], true));
                    places.by_ref().take(clash.unwrap_or(0)).for_each(|at| taken[at] = false);
                    clash.is_none()
                };
                let Some(pilot) = (0..=u16::MAX).find(&mut claim) else { continue 'sizes };
                pilots[bucket(&entries[0])] = pilot;
                entries.iter().for_each(|entry| slots[slot(entry.0, pilot, size)] = entry.1);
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

    #[inline(always)]
    pub fn get(&self, key: u64) -> u32 {
        self.view().read(self.view().locate(key), key)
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
    /// The first half of `get`. It starts loading the slot, which `read` then finds ready.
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
