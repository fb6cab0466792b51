//! The sharded hash table in which all threads count pre-tokens.
//!
//! A thread groups a batch of pre-tokens by shard, and then takes each shard's lock once. A shard
//! is an index over records in the format of `Pretokens`, so the finished table converts without a
//! copy.

use std::hash::BuildHasher;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::quality::RandomState;

use super::pretokens::{Pretokens, next_record, push_record};
use crate::sys::pages::prefetch;

const SHARDS: usize = 64;

#[derive(Default)]
struct Shard {
    /// A pre-token's hash in the high half and its record's offset plus one in the low; 0 is empty.
    index: Vec<u64>,
    records: Vec<u8>,
    len: usize,
}

impl Shard {
    /// Makes room for `more` pre-tokens, and keeps the index at most three quarters full.
    fn reserve(&mut self, more: usize) {
        let slots = ((self.len + more) * 4 / 3 + 1).next_power_of_two();
        if slots <= self.index.len() {
            return;
        }
        for entry in std::mem::replace(&mut self.index, vec![0; slots]) {
            if entry != 0 {
                let mut slot = (entry >> 32) as usize & (slots - 1);
                while self.index[slot] != 0 {
                    slot = (slot + 1) & (slots - 1);
                }
                self.index[slot] = entry;
            }
        }
    }

    fn add(&mut self, hash: u32, pretoken: &[u8], count: u64) {
        let mask = self.index.len() - 1;
        let mut slot = hash as usize & mask;
        while self.index[slot] != 0 {
            let entry = self.index[slot];
            if (entry >> 32) as u32 == hash {
                let record = &mut self.records[entry as u32 as usize - 1..];
                if let Some((_, old)) = next_record(&mut &record[..]).filter(|r| r.0 == pretoken) {
                    return record[..8].copy_from_slice(&old.saturating_add(count).to_le_bytes());
                }
            }
            slot = (slot + 1) & mask;
        }
        let offset = u32::try_from(self.records.len() + 1).expect("under 256 GB of pre-tokens");
        self.index[slot] = u64::from(hash) << 32 | u64::from(offset);
        push_record(&mut self.records, pretoken, count);
        self.len += 1;
    }

    fn add_all(&mut self, shard_batch: &ShardBatch) {
        self.reserve(shard_batch.hashes.len());
        let mask = self.index.len() - 1;
        for &hash in &shard_batch.hashes {
            prefetch(&self.index[hash as usize & mask]);
        }
        for &hash in &shard_batch.hashes {
            if let Some(record) = self.records.get(self.index[hash as usize & mask] as u32 as usize)
            {
                prefetch(record);
            }
        }
        let mut records = &shard_batch.records[..];
        for &hash in &shard_batch.hashes {
            let (pretoken, count) = next_record(&mut records).expect("a record for each hash");
            self.add(hash, pretoken, count);
        }
    }
}

/// Pre-tokens on their way to one shard.
#[derive(Default, Clone)]
struct ShardBatch {
    hashes: Vec<u32>,
    records: Vec<u8>,
}

/// One thread's pre-tokens that are not in the table yet.
pub struct Batch(Vec<ShardBatch>);

impl Default for Batch {
    fn default() -> Self {
        Self(vec![ShardBatch::default(); SHARDS])
    }
}

pub struct PretokenCounts {
    shards: Vec<Mutex<Shard>>,
    hasher: RandomState,
    /// The shard at which the next commit starts, so that threads do not queue for the same locks.
    next_shard: AtomicUsize,
}

impl Default for PretokenCounts {
    fn default() -> Self {
        let shards = (0..SHARDS).map(|_| Mutex::default()).collect();
        Self { shards, hasher: RandomState::default(), next_shard: AtomicUsize::new(0) }
    }
}

impl PretokenCounts {
    #[inline]
    pub fn stage(&self, batch: &mut Batch, pretoken: &[u8], count: u64) {
        let hash = self.hasher.hash_one(pretoken);
        let shard_batch = &mut batch.0[hash as usize % SHARDS];
        shard_batch.hashes.push((hash >> 32) as u32);
        push_record(&mut shard_batch.records, pretoken, count);
    }

    pub fn commit(&self, batch: &mut Batch) {
        let first = self.next_shard.fetch_add(SHARDS / 3, Relaxed);
        for shard in (0..SHARDS).map(|step| first.wrapping_add(step) % SHARDS) {
            let shard_batch = &mut batch.0[shard];
            if !shard_batch.hashes.is_empty() {
                self.shards[shard].lock().unwrap().add_all(shard_batch);
                shard_batch.hashes.clear();
                shard_batch.records.clear();
            }
        }
    }

    /// Adds pre-tokens that were counted elsewhere, each `factor` times.
    pub fn add_scaled(&self, pretokens: &Pretokens, factor: u64) {
        let mut batch = Batch::default();
        for (index, (pretoken, count)) in pretokens.iter().enumerate() {
            self.stage(&mut batch, pretoken, count.saturating_mul(factor));
            if index % (SHARDS * 256) == 0 {
                self.commit(&mut batch);
            }
        }
        self.commit(&mut batch);
    }

    /// The bytes that the table takes, with what sorting it would take.
    pub fn size(&self) -> usize {
        let size = |shard: &Shard| shard.records.len() + shard.index.len() * 8 + shard.len * 24;
        self.shards.iter().map(|shard| size(&shard.lock().unwrap())).sum()
    }

    /// Empties the table.
    pub fn take(&self) -> Pretokens {
        let mut pretokens = Pretokens::default();
        for shard in &self.shards {
            let Shard { records, len, .. } = std::mem::take(&mut *shard.lock().unwrap());
            pretokens.chunks.push(records);
            pretokens.len += len;
        }
        pretokens
    }
}
