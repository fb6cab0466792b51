//! From pieces to IDs: look each piece up, and on a miss ask the model.

use crate::cache::{Cache, Table, Value, Visitor};
use crate::key::Key;
use crate::memory::{Pages, prefetch};
use crate::model::{Model, Token, Workspace};
use crate::pipeline::Sink;
use crate::split::batch::{Batch, CAPACITY};
use crate::text::{Span, Text};
use crate::vector::{bits, with_vectors};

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

    /// Appends the IDs of `values` as far as they are inline, and returns how many were.
    #[inline(always)]
    fn push_inline(&mut self, values: &[Value]) -> usize {
        let room = self.room(4 * values.len());
        let (mut length, mut done) = (0, 0);
        while let Some(value) = values.get(done).filter(|value| value.is_inline()) {
            // Always four, so that their number costs no branch.
            room[length..length + 4].copy_from_slice(&value.ids());
            (length, done) = (length + value.count(), done + 1);
        }
        self.length -= 4 * values.len() - length;
        done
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

/// A power of two, so that an index needs no check.
const PIECES: usize = CAPACITY.next_power_of_two();
const RECENT_BITS: u32 = 14;

/// A batch on its way through the caches.
struct Lookups {
    /// The pieces that this thread met last. The shared table spreads even the commonest ones
    /// over more pages than the processor keeps the addresses of.
    recent: Pages<(Key, Value)>,
    keys: [Key; PIECES],
    values: [Value; PIECES],
    /// Each key's place in `recent`.
    places: [u16; PIECES],
    pending: [u16; PIECES],
    misses: Vec<Span>,
}

#[inline(always)]
fn recent_place(key: Key) -> usize {
    (key.hash() >> (64 - RECENT_BITS)) as usize
}

impl Lookups {
    /// Fills `values` from the caches, and lists in `misses` what they lack.
    #[inline(always)]
    fn find(&mut self, table: &Table, bytes: &[u8], pieces: &[Span]) {
        let recent = &mut self.recent[..1 << RECENT_BITS];
        let count = pieces.len().min(PIECES);
        // Each table's slots are asked for before any is read, so that their loads overlap.
        for (index, &piece) in pieces[..count].iter().enumerate() {
            let key = Key::of(bytes, piece);
            (self.keys[index], self.places[index]) = (key, recent_place(key) as u16);
            prefetch(&recent[recent_place(key)]);
        }
        // A mask and not a list: a store whose address waits on a load would hold up the next.
        let mut pending = [0u64; PIECES / 64];
        for (group, mask) in pending[..count.div_ceil(64)].iter_mut().enumerate() {
            for index in (64 * group..count.min(64 * group + 64)).rev() {
                let (known, value) = &recent[usize::from(self.places[index]) % (1 << RECENT_BITS)];
                let key = self.keys[index];
                self.values[index] = *value;
                *mask =
                    *mask << 1 | u64::from((known.low ^ key.low) | (known.high ^ key.high) != 0);
            }
        }
        let mut count = 0;
        for (group, mask) in pending.into_iter().enumerate() {
            for index in bits(mask).map(|bit| 64 * group + bit) {
                table.prefetch(self.keys[index % PIECES]);
                self.pending[count % PIECES] = index as u16;
                count += 1;
            }
        }
        self.misses.clear();
        for index in self.pending[..count].iter().map(|&index| usize::from(index) % PIECES) {
            let key = self.keys[index];
            let value = table.get(key).unwrap_or(Value::ELSEWHERE);
            self.values[index] = value;
            if value.is_inline() {
                recent[usize::from(self.places[index])] = (key, value);
            } else if value.is_elsewhere() {
                self.misses.push(pieces[index]);
            }
        }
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
            recent: Pages::zeroed(1 << RECENT_BITS),
            keys: [Key::default(); PIECES],
            values: [Value::default(); PIECES],
            places: [0; PIECES],
            pending: [0; PIECES],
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
        self.lookups.find(&self.visitor.table, bytes, pieces);
        let is_sound = ask(model, bytes, &self.lookups.misses, &mut self.work);
        let (values, mut missed) = (&self.lookups.values[..pieces.len()], 0);
        let mut done = self.ids.push_inline(values);
        while let Some(value) = values.get(done) {
            if value.is_elsewhere() {
                let ids = self.work.tokens_of(missed).iter().map(|token| token.id);
                self.ids.extend(ids.len(), ids.clone());
                if is_sound {
                    self.visitor.insert(self.lookups.keys[done], ids.len(), ids);
                }
                missed += 1;
            } else {
                self.ids.extend(value.count(), self.visitor.table.spilled(*value));
            }
            done += 1 + self.ids.push_inline(&values[done + 1..]);
        }
    }

    /// Encodes pieces with their spans, or as samples. Here the caches serve only single tokens.
    fn trace(&mut self, model: &Model, text: Text, pieces: &[Span]) {
        let is_sample = self.work.sampler.is_some();
        self.lookups.find(&self.visitor.table, text.bytes, pieces);
        let Lookups { keys, values, misses, .. } = &mut *self.lookups;
        let is_served = |value: &Value| value.count() == 1 && !is_sample;
        misses.clear();
        misses.extend(
            pieces
                .iter()
                .zip(&*values)
                .filter(|(_, value)| !is_served(value))
                .map(|(piece, _)| piece),
        );
        let is_sound = ask(model, text.bytes, misses, &mut self.work);

        let mut missed = 0;
        for ((&piece, value), &key) in pieces.iter().zip(&*values).zip(&*keys) {
            let single = [Token { id: value.ids()[0], start: 0 }];
            let tokens = if is_served(value) { &single } else { self.work.tokens_of(missed) };
            missed += usize::from(!is_served(value));
            let ids = tokens.iter().map(|token| token.id);
            self.ids.extend(ids.len(), ids.clone());
            if value.is_elsewhere() && is_sound && !is_sample {
                self.visitor.insert(key, ids.len(), ids);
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
    if !pieces.is_empty() {
        model.encode(bytes, pieces, work);
    }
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
