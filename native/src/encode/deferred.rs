//! The fast path of encoding. It puts off slow work until there is enough to overlap its memory
//! accesses, also across added tokens and documents.
//!
//! Each pre-token gets one place in a draft, and the local cache fills most places with their ID.
//! The shared cache is asked about the rest some dozens at a time, and the model gets all the
//! misses together. Where a pre-token is not one token, its place is a gap. One last pass copies
//! the draft to the output, and splices in the IDs of its gaps.

use super::ids::{Ids, SLACK, copy_past};
use super::misses::Misses;
use crate::cache::key::{Key, MAX_INLINE_BYTES};
use crate::cache::local::LocalCache;
use crate::cache::shared::{CacheHandle, FIRST_IDS, Place, Table};
use crate::model::{Model, Workspace};
use crate::sys::simd::{Vectors, bits};
use crate::text::Span;

/// The shared cache is asked once this many pre-tokens wait for it.
const MIN_LOOKUPS: usize = 32;
/// The draft is finished at this size, so that it stays in the processor's cache.
const MAX_PLACES: usize = 1 << 15;

/// A place in the draft, and the `count` IDs from `start` in `Deferred::fillings` that go there.
#[derive(Clone, Copy, Default)]
struct Gap {
    place: u32,
    start: u32,
    count: u32,
}

/// A pre-token that the local cache lacks.
#[derive(Clone, Copy)]
struct Lookup {
    key: Key,
    place: u32,
    /// How far the shared cache has got with it.
    bucket: Place,
    cell: u32,
    /// Its bytes in `Deferred::long_text`, if its key does not hold them.
    text: Span,
}

#[derive(Default)]
pub struct Deferred {
    draft: Ids,
    gaps: Vec<Gap>,
    fillings: Ids,
    lookups: Vec<Lookup>,
    long_text: Vec<u8>,
    misses: Misses,
    /// The gaps that wait for the model. Until then, the `start` of each is the index of its miss.
    waiting: Vec<u32>,
    /// The places at which documents end.
    ends: Vec<u32>,
}

impl Deferred {
    pub fn is_empty(&self) -> bool {
        self.draft.len() == 0 && self.ends.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.draft.len() >= MAX_PLACES || self.misses.is_full()
    }

    pub fn push_ids(&mut self, ids: &[u32]) {
        self.draft.push_all(ids);
    }

    pub fn end_document(&mut self) {
        self.ends.push(self.draft.len() as u32);
    }

    /// Adds a batch of pre-tokens to the draft. `added` has the index and ID of its added tokens.
    #[inline(always)]
    pub fn push(
        &mut self,
        vectors: impl Vectors,
        bytes: &[u8],
        pretokens: &[Span],
        mut added: &[(usize, u32)],
        local: &mut LocalCache,
        table: &Table,
    ) {
        // The steps of the two caches alternate, which gives each one's prefetches time.
        let asks_shared = self.lookups.len() >= MIN_LOOKUPS;
        if asks_shared {
            self.find_cells(table);
        }
        local.start(vectors, bytes, pretokens);
        if asks_shared {
            self.read_cells(local, table);
        }
        let first = self.draft.len() as u32;
        let places = self.draft.spare(pretokens.len().next_multiple_of(64)).as_chunks_mut().0;
        for (index, (group, ids)) in pretokens.chunks(64).zip(places).enumerate() {
            let mut absent = local.find(vectors, index, group.len(), ids);
            while let [(at, id), later @ ..] = added
                && at / 64 == index
            {
                (ids[at % 64], added) = (*id, later);
                absent &= !(1 << (at % 64));
            }
            for at in bits(absent) {
                let (pretoken, mut text) = (group[at], Span::default());
                let key = Key::of(bytes, pretoken);
                if pretoken.len() > MAX_INLINE_BYTES {
                    text = Span::new(self.long_text.len(), self.long_text.len() + pretoken.len());
                    self.long_text.extend_from_slice(&bytes[pretoken.range()]);
                }
                let place = first + (64 * index + at) as u32;
                self.lookups.push(Lookup { key, place, bucket: table.locate(key), cell: 0, text });
            }
        }
        self.draft.advance(pretokens.len());
    }

    #[inline(always)]
    fn find_cells(&mut self, table: &Table) {
        for lookup in &mut self.lookups {
            lookup.cell = table.find(lookup.bucket);
        }
    }

    /// Gives each waiting lookup its ID in the draft, or a gap.
    #[inline(always)]
    fn read_cells(&mut self, local: &mut LocalCache, table: &Table) {
        let (draft, mut gap_count) = (self.draft.as_mut_slice(), self.gaps.len());
        self.gaps.resize(gap_count + self.lookups.len(), Gap::default());
        for &Lookup { key, place, cell, text, .. } in &self.lookups {
            let mut start = self.fillings.len() as u32;
            let ids = self.fillings.spare(FIRST_IDS).first_chunk_mut().expect("it has room");
            let count = table.read(cell, key, ids);
            draft[place as usize] = ids[0];
            local.offer(key, count, ids[0]);
            if count == 0 {
                start = self.misses.add(key, &self.long_text[text.range()]);
                self.waiting.push(gap_count as u32);
            } else if count > FIRST_IDS {
                table.read_rest(cell, count, self.fillings.spare(count));
            }
            // The gap is always written, and kept only if it is needed.
            self.gaps[gap_count] = Gap { place, start, count: count as u32 };
            gap_count += usize::from(count != 1);
            self.fillings.advance(count - usize::from(count == 1));
        }
        self.gaps.truncate(gap_count);
        self.lookups.clear();
        self.long_text.clear();
    }

    /// Finds the IDs of all gaps.
    #[inline(always)]
    pub fn resolve(
        &mut self,
        model: &Model,
        work: &mut Workspace,
        local: &mut LocalCache,
        shared: &mut CacheHandle,
    ) {
        if !self.lookups.is_empty() {
            self.find_cells(&shared.table);
            self.read_cells(local, &shared.table);
        }
        if self.waiting.is_empty() {
            return;
        }
        // The model sees each miss once, but a loss counts each time.
        let dropped = work.dropped;
        self.misses.encode(model, work, local, shared, &mut self.fillings);
        work.dropped = dropped;
        for gap in self.waiting.drain(..) {
            let gap = &mut self.gaps[gap as usize];
            let (ids, dropped) = self.misses.result(gap.start);
            (gap.start, gap.count) = (ids.start, ids.len() as u32);
            work.dropped += dropped;
        }
        self.misses.clear();
    }

    /// Appends the resolved draft to `ids`, and its documents' ends among them to `ends`.
    #[inline(always)]
    pub fn splice(&mut self, ids: &mut Ids, ends: &mut Vec<u32>) {
        let (mut shift, mut gaps) = (ids.len() as u32, self.gaps.iter().peekable());
        for end in self.ends.drain(..) {
            while let Some(gap) = gaps.next_if(|gap| gap.place < end) {
                shift = shift.wrapping_add(gap.count).wrapping_sub(1);
            }
            ends.push(end.wrapping_add(shift));
        }

        let grown = self.gaps.iter().map(|gap| gap.count as usize).sum::<usize>();
        let (draft, fillings) = (self.draft.padded(), self.fillings.padded());
        let out = ids.spare(self.draft.len() + grown);
        let (mut from, mut to) = (0, 0);
        for &Gap { place, start, count } in &self.gaps {
            copy_past::<SLACK>(&draft[from..], &mut out[to..], place as usize - from);
            to += place as usize - from;
            copy_past::<8>(&fillings[start as usize..], &mut out[to..], count as usize);
            (from, to) = (place as usize + 1, to + count as usize);
        }
        let rest = &self.draft.as_slice()[from..];
        out[to..][..rest.len()].copy_from_slice(rest);
        ids.advance(to + rest.len());
        self.draft.clear();
        self.gaps.clear();
        self.fillings.clear();
    }
}
