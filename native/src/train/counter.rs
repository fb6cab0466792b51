//! Counts one block's pieces in a table small enough for the processor's cache.
//!
//! Nine pieces in ten repeat one of the same block, so only the tenth reaches the shared `Tally`.

use super::tally::{Batch, Tally};
use crate::error::Result;
use crate::key::Key;
use crate::memory::{Pages, prefetch};
use crate::pipeline::{Mode, Pipeline, Sink};
use crate::split::batch::CAPACITY;
use crate::text::{Span, Text};

const SLOT_BITS: u32 = 16;
const SLOTS: usize = 1 << SLOT_BITS;
/// Past this many pieces or bytes the table is emptied, which keeps probes short.
const MOST_PIECES: usize = SLOTS / 2;
const MOST_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
#[repr(align(32))]
struct Slot {
    key: Key,
    count: u64,
}

/// A thread's memory for counting, which is reused from block to block.
pub struct Scratch {
    slots: Pages<Slot>,
    /// The pieces in the table: each one's slot, and its end in `text`.
    firsts: Vec<(u32, u32)>,
    text: Vec<u8>,
    batch: Batch,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { slots: Pages::zeroed(SLOTS), firsts: vec![], text: vec![], batch: Batch::default() }
    }
}

pub struct Counter<'a> {
    tally: &'a Tally,
    scratch: &'a mut Scratch,
    weight: u64,
    keys: [(Key, usize); CAPACITY],
}

impl<'a> Counter<'a> {
    pub fn new(tally: &'a Tally, scratch: &'a mut Scratch) -> Self {
        Self { tally, scratch, weight: 1, keys: [Default::default(); CAPACITY] }
    }

    /// Counts a text `weight` times. `flush` must follow the last one.
    pub fn count(
        &mut self,
        pipeline: &Pipeline,
        text: &[u8],
        mode: Mode,
        weight: u64,
    ) -> Result<()> {
        self.weight = weight;
        pipeline.run(text, mode, self)
    }

    pub fn flush(&mut self) {
        let Scratch { slots, firsts, text, batch } = &mut *self.scratch;
        let mut start = 0;
        for (slot, end) in firsts.drain(..) {
            let count = std::mem::take(&mut slots[slot as usize]).count;
            self.tally.stage(batch, &text[start..end as usize], count);
            start = end as usize;
        }
        text.clear();
        self.tally.commit(batch);
    }
}

impl Sink for Counter<'_> {
    fn pieces(&mut self, source: Text, spans: &[Span]) {
        let Scratch { slots, firsts, text, .. } = &mut *self.scratch;
        let slots = slots.first_chunk_mut::<SLOTS>().expect("made so");
        for (entry, &span) in self.keys.iter_mut().zip(spans) {
            let key = Key::of(source.bytes, span);
            *entry = (key, (key.hash() >> (64 - SLOT_BITS)) as usize);
            prefetch(&slots[entry.1]);
        }
        for (&(key, mut index), span) in self.keys.iter().zip(spans) {
            loop {
                let slot = &mut slots[index % SLOTS];
                if slot.key == key {
                    break slot.count += self.weight;
                }
                if slot.count == 0 {
                    *slot = Slot { key, count: self.weight };
                    text.extend_from_slice(&source.bytes[span.range()]);
                    break firsts.push(((index % SLOTS) as u32, text.len() as u32));
                }
                index += 1;
            }
        }
        if firsts.len() > MOST_PIECES || text.len() > MOST_BYTES {
            self.flush();
        }
    }

    /// A special token is a boundary, and is not learned from.
    fn added(&mut self, _: u32, _: Span) {}
}
