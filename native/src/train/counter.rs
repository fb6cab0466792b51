//! Counts pre-tokens in a thread-local table that fits in the processor's cache.
//!
//! Nearly every pre-token repeats a recent one, so few reach the shared `PretokenCounts`. Entries
//! are stored in order of first occurrence, which keeps the common ones together, behind a hash
//! index of 16-bit entry numbers.

use super::counts::{Batch, PretokenCounts};
use crate::cache::key::{Key, MAX_INLINE_BYTES};
use crate::pipeline::Sink;
use crate::pre_tokenize::batch::CAPACITY;
use crate::sys::pages::prefetch;
use crate::text::{Span, Text};

const SLOT_BITS: u32 = 17;
const SLOTS: usize = 1 << SLOT_BITS;
/// Past this many entries, or bytes of long pre-tokens, the table is flushed.
const MAX_ENTRIES: usize = 40_000;
const MAX_LONG_TEXT_BYTES: usize = 1 << 20;

/// A thread's table, which it keeps from block to block.
pub struct LocalCounts {
    /// Where each key is among the entries; 0 is empty, and entry 0 matches no key.
    index: Box<[u16; SLOTS]>,
    entries: Vec<(Key, u64)>,
    /// For each entry too long for its key, in order, its length and its bytes.
    long_lengths: Vec<u32>,
    long_text: Vec<u8>,
    batch: Batch,
    keys: [(Key, usize); CAPACITY],
}

impl Default for LocalCounts {
    fn default() -> Self {
        Self {
            index: vec![0; SLOTS].try_into().expect("made so"),
            entries: vec![Default::default()],
            long_lengths: Vec::new(),
            long_text: Vec::new(),
            batch: Batch::default(),
            keys: [Default::default(); CAPACITY],
        }
    }
}

impl LocalCounts {
    pub fn flush(&mut self, shared: &PretokenCounts) {
        let (mut lengths, mut text) = (self.long_lengths.drain(..), &self.long_text[..]);
        for (key, count) in self.entries.drain(1..) {
            let bytes = (u128::from(key.high) << 64 | u128::from(key.low)).to_le_bytes();
            let pretoken = match bytes[15] as usize {
                length @ ..=MAX_INLINE_BYTES => Some(&bytes[..length]),
                _ => lengths.next().and_then(|length| text.split_off(..length as usize)),
            };
            shared.stage(&mut self.batch, pretoken.expect("long pre-tokens are stored"), count);
        }
        self.long_text.clear();
        self.index.fill(0);
        shared.commit(&mut self.batch);
    }

    #[inline]
    fn count(&mut self, bytes: &[u8], spans: &[Span], weight: u64) {
        for (entry, &span) in self.keys.iter_mut().zip(spans) {
            let key = Key::of(bytes, span);
            *entry = (key, (key.hash() >> (64 - SLOT_BITS)) as usize);
            prefetch(&self.index[entry.1]);
        }
        for &(_, slot) in &self.keys[..spans.len()] {
            prefetch(&self.entries[self.index[slot % SLOTS] as usize]);
        }
        for (&(key, mut slot), span) in self.keys.iter().zip(spans) {
            loop {
                let number = self.index[slot % SLOTS] as usize;
                let (known, count) = &mut self.entries[number];
                if *known == key {
                    break *count += weight;
                }
                if number == 0 {
                    self.index[slot % SLOTS] = self.entries.len() as u16;
                    if span.range().len() > MAX_INLINE_BYTES {
                        self.long_lengths.push(span.end - span.start);
                        self.long_text.extend_from_slice(&bytes[span.range()]);
                    }
                    break self.entries.push((key, weight));
                }
                slot += 1;
            }
        }
    }
}

/// The pipeline's sink for counting: adds to `local`, and flushes that to `shared` when it is full.
/// The caller must do the last flush.
pub struct Counter<'a> {
    pub shared: &'a PretokenCounts,
    pub local: &'a mut LocalCounts,
    /// How often each text counts.
    pub weight: u64,
}

impl Sink for Counter<'_> {
    fn pretokens(&mut self, text: Text, spans: &[Span]) {
        self.local.count(text.bytes, spans, self.weight);
        if self.local.entries.len() > MAX_ENTRIES
            || self.local.long_text.len() > MAX_LONG_TEXT_BYTES
        {
            self.local.flush(self.shared);
        }
    }

    /// A special token is a boundary, and is not learned from.
    fn added(&mut self, _: u32, _: Span) {}
}
