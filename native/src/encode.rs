//! From pieces to IDs: look each piece up, and on a miss ask the model.

use std::hint::select_unpredictable;

use crate::cache::{Cache, Table, Value, Visitor};
use crate::key::Key;
use crate::memory::prefetch;
use crate::model::{Model, Token, Workspace};
use crate::pipeline::Sink;
use crate::split::batch::{Batch, CAPACITY};
use crate::text::{Span, Text};
use crate::vector::with_vectors;

/// IDs in a buffer that is used again, and that always has room past its end.
#[derive(Default)]
pub struct Ids {
    buffer: Vec<u32>,
    length: usize,
}

impl Ids {
    pub fn as_slice(&self) -> &[u32] {
        &self.buffer[..self.length]
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }

    #[inline(always)]
    pub fn push_all(&mut self, ids: &[u32]) {
        self.room(ids.len()).copy_from_slice(ids);
    }

    /// Appends `count` IDs from the start of `ids`. A short copy of fixed size needs no call.
    #[inline(always)]
    fn push_some<const N: usize>(&mut self, ids: &[u32], count: usize) {
        if count > N {
            return self.push_all(&ids[..count]);
        }
        self.room(N).copy_from_slice(&ids[..N]);
        self.length -= N - count;
    }

    #[inline(always)]
    fn extend(&mut self, count: usize, ids: impl Iterator<Item = u32>) {
        self.room(count).iter_mut().zip(ids).for_each(|(place, id)| *place = id);
    }

    /// Appends `count` IDs, for the caller to fill in.
    #[inline(always)]
    fn room(&mut self, count: usize) -> &mut [u32] {
        self.length += count;
        if self.buffer.len() < self.length {
            self.buffer.resize(self.length + 4096, 0);
        }
        &mut self.buffer[self.length - count..self.length]
    }
}

/// Powers of two, so that an index needs no check.
const PIECES: usize = CAPACITY.next_power_of_two();
const HITS: usize = 4 * PIECES;

/// A batch on its way through the cache.
struct Lookups {
    /// Each piece's key and home slot.
    probes: [(Key, usize); PIECES],
    /// The IDs of the pieces that were simply in their slots.
    hits: [u32; HITS + 32],
    /// Each other piece, and how many of `hits` come before it.
    others: [(u32, u32); PIECES],
    /// What a closer look found for each of `others`.
    values: Vec<Option<Value>>,
    misses: Vec<Span>,
}

impl Lookups {
    /// The hot loop, which has no branch that depends on the text. All slots are asked for first,
    /// so that their loads overlap. Returns the numbers of `hits` and `others`.
    #[inline(always)]
    fn probe(&mut self, table: &Table, bytes: &[u8], pieces: &[Span]) -> (usize, usize) {
        let slots = table.slots();
        for (probe, &piece) in self.probes.iter_mut().zip(pieces) {
            let key = Key::of(bytes, piece);
            *probe = (key, table.home(key));
            prefetch(slots.as_ptr().wrapping_add(probe.1));
        }
        let (mut hits, mut others) = (0, 0);
        for (index, &(key, home)) in self.probes[..pieces.len()].iter().enumerate() {
            let (found, value) = slots[home].peek(key);
            let is_hit = found & value.is_inline();
            self.hits[hits % HITS..][..4].copy_from_slice(&value.ids());
            self.others[others % PIECES] = (index as u32, hits as u32);
            hits += select_unpredictable(is_hit, value.count(), 0);
            others += usize::from(!is_hit);
        }
        (hits, others)
    }
}

/// What one thread needs to encode. It is kept between calls.
pub struct Worker {
    pub ids: Ids,
    /// Each token's place in the input, if that was asked for.
    pub spans: Option<Vec<Span>>,
    /// Unknown tokens that stood in the text as such.
    pub typed_unks: usize,
    pub work: Workspace,
    visitor: Visitor,
    lookups: Box<Lookups>,
}

impl Worker {
    pub fn new(cache: &Cache, allow_special: bool) -> Self {
        let mut work = Workspace::default();
        work.allow_special = allow_special;
        let lookups = Box::new(Lookups {
            probes: [Default::default(); PIECES],
            hits: [0; HITS + 32],
            others: [(0, 0); PIECES],
            values: Vec::new(),
            misses: Vec::new(),
        });
        Self {
            ids: Ids::default(),
            spans: None,
            typed_unks: 0,
            work,
            visitor: cache.visit(),
            lookups,
        }
    }

    /// Takes what the cache has, gives all misses to the model at once, and puts both in order.
    #[inline(always)]
    fn look_up(&mut self, model: &Model, bytes: &[u8], pieces: &[Span]) {
        let (hit_count, other_count) = self.lookups.probe(&self.visitor.table, bytes, pieces);
        let Lookups { probes, hits, others, values, misses } = &mut *self.lookups;
        let others = &others[..other_count];
        values.clear();
        misses.clear();
        for &(index, _) in others {
            let value = self.visitor.table.get(probes[index as usize].0);
            values.push(value);
            misses.extend(value.is_none().then_some(pieces[index as usize]));
        }
        let is_sound = ask(model, bytes, misses, &mut self.work);

        let (mut done, mut missed) = (0, 0);
        for (&(index, before), value) in others.iter().zip(&*values) {
            self.ids.push_some::<32>(&hits[done..], before as usize - done);
            done = before as usize;
            match *value {
                Some(value) if value.is_inline() => {
                    self.ids.push_some::<4>(&value.ids(), value.count())
                }
                Some(value) => self.ids.extend(value.count(), self.visitor.table.spilled(value)),
                None => {
                    let ids = self.work.tokens_of(missed).iter().map(|token| token.id);
                    self.ids.extend(ids.len(), ids.clone());
                    if is_sound {
                        self.visitor.insert(probes[index as usize].0, ids.len(), ids);
                    }
                    missed += 1;
                }
            }
        }
        self.ids.push_all(&hits[done..hit_count]);
    }

    /// Encodes pieces with their spans, or as samples. Here the cache serves only single tokens.
    fn trace(&mut self, model: &Model, text: Text, pieces: &[Span]) {
        let is_sample = self.work.sampler.is_some();
        let Lookups { values, misses, .. } = &mut *self.lookups;
        values.clear();
        misses.clear();
        for &piece in pieces {
            let value = self.visitor.table.get(Key::of(text.bytes, piece));
            let single = value.filter(|value| value.count() == 1 && !is_sample);
            values.push(single);
            misses.extend(single.is_none().then_some(piece));
        }
        let is_sound = ask(model, text.bytes, misses, &mut self.work);

        let mut results = (0..).map(|miss| self.work.tokens_of(miss));
        for (&piece, value) in pieces.iter().zip(&*values) {
            let single = value.map(|value| [Token { id: value.ids()[0], start: 0 }]);
            let tokens = single
                .as_ref()
                .map(|single| &single[..])
                .or_else(|| results.next())
                .unwrap_or_default();
            self.ids.extend(tokens.len(), tokens.iter().map(|token| token.id));
            if let (None, [token], true) = (value, tokens, is_sound && !is_sample) {
                self.visitor.insert(Key::of(text.bytes, piece), 1, [token.id].into_iter());
            }
            let Some(spans) = &mut self.spans else { continue };
            let mut start = piece.start;
            for next in 1..=tokens.len() {
                let end = tokens.get(next).map_or(piece.end, |token| piece.start + token.start);
                let end = end.clamp(start, piece.end);
                spans.push(text.source(Span { start, end }));
                start = end;
            }
        }
    }
}

/// Runs the model, and tells if its results may be stored. Those with a fault may not, so that
/// the fault is counted each time.
fn ask(model: &Model, bytes: &[u8], pieces: &[Span], work: &mut Workspace) -> bool {
    let dropped = work.dropped;
    model.encode(bytes, pieces, work);
    work.dropped == dropped && !work.lacks_unk
}

pub struct Encoder<'a> {
    pub model: &'a Model,
    pub cache: &'a Cache,
    pub worker: &'a mut Worker,
}

impl Sink for Encoder<'_> {
    fn pieces(&mut self, text: Text, spans: &[Span]) {
        let Self { model, cache, worker } = self;
        let mut encode = |pieces: &[Span]| {
            if worker.spans.is_none() && worker.work.sampler.is_none() {
                with_vectors!(|_| worker.look_up(model, text.bytes, pieces));
            } else {
                worker.trace(model, text, pieces);
            }
            cache.tend(&mut worker.visitor);
        };
        match &model.joints {
            None => encode(spans),
            Some(joints) => Batch::feed(&mut encode, |batch| {
                spans.iter().for_each(|&span| joints.divide(text.bytes, span, batch));
            }),
        }
    }

    fn added(&mut self, id: u32, source: Span) {
        self.worker.typed_unks += usize::from(Some(id) == self.model.lexicon.settings.unk);
        self.worker.ids.push_all(&[id]);
        self.worker.spans.iter_mut().for_each(|spans| spans.push(source));
    }
}
