//! From pieces to IDs: look each piece up, and on a miss ask the model.

use crate::cache::{Cache, Slot, Visitor};
use crate::key::Key;
use crate::memory::prefetch;
use crate::model::{Model, Workspace};
use crate::pipeline::Sink;
use crate::split::batch::{Batch, CAPACITY};
use crate::text::{Span, Text};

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

    #[inline]
    fn reserve(&mut self, count: usize) {
        if self.buffer.len() < self.length + count {
            self.buffer.resize(self.length + count + 4096, 0);
        }
    }

    pub fn push_all(&mut self, ids: &[u32]) {
        self.extend(ids.len(), ids.iter().copied());
    }

    #[inline]
    fn extend(&mut self, count: usize, ids: impl Iterator<Item = u32>) {
        self.reserve(count);
        self.buffer[self.length..].iter_mut().zip(ids).for_each(|(place, id)| *place = id);
        self.length += count;
    }
}

/// What one thread needs to encode. It is kept between calls.
pub struct Worker {
    pub ids: Ids,
    /// Each token's place in the input, if that was asked for.
    pub spans: Option<Vec<Span>>,
    pub dropped: usize,
    /// Unknown tokens that stood in the text as such.
    pub typed_unks: usize,
    pub work: Workspace,
    visitor: Visitor,
    probes: Box<[(Key, usize); CAPACITY]>,
}

impl Worker {
    pub fn new(cache: &Cache, allow_special: bool) -> Self {
        let mut work = Workspace::default();
        work.allow_special = allow_special;
        let (visitor, probes) = (cache.visit(), Box::new([Default::default(); CAPACITY]));
        Self { ids: Ids::default(), spans: None, dropped: 0, typed_unks: 0, work, visitor, probes }
    }

    /// The hot loop. All slots are asked for first, so that their loads overlap.
    fn look_up(&mut self, model: &Model, bytes: &[u8], pieces: &[Span]) {
        let table = &*self.visitor.table;
        for (probe, &piece) in self.probes.iter_mut().zip(pieces) {
            let key = Key::of(bytes, piece);
            *probe = (key, table.home(key));
            prefetch(table.slots().as_ptr().wrapping_add(probe.1));
        }
        let mut done = 0;
        loop {
            let probes = &self.probes[done..pieces.len()];
            self.ids.reserve(4 * probes.len());
            done += copy_hits(self.visitor.table.slots(), probes, &mut self.ids);
            let Some(piece) = pieces.get(done) else { return };
            self.settle(model, self.probes[done].0, &bytes[piece.range()]);
            done += 1;
        }
    }

    /// Handles a piece that is not in its home slot, or has many IDs.
    #[inline]
    fn settle(&mut self, model: &Model, key: Key, piece: &[u8]) {
        let table = &*self.visitor.table;
        match table.get(key).map(|value| (value, value.inline())) {
            Some((value, Some(ids))) => self.ids.extend(value.count(), ids.into_iter()),
            Some((value, None)) => self.ids.extend(value.count(), table.spilled(value)),
            None => self.ask(model, Some(key), piece),
        }
    }

    /// Runs the model, and stores the result under `key`.
    fn ask(&mut self, model: &Model, key: Option<Key>, piece: &[u8]) {
        model.encode(piece, &mut self.work);
        let (count, ids) = (self.work.tokens.len(), self.work.tokens.iter().map(|token| token.id));
        self.ids.extend(count, ids.clone());
        self.dropped += self.work.dropped;
        // A piece with a fault is not stored, so that the fault is counted each time.
        if let Some(key) = key.filter(|_| self.work.dropped == 0 && !self.work.lacks_unk) {
            self.visitor.insert(key, count, ids);
        }
    }

    /// Encodes one piece with its spans, or as a sample. The cache serves only single tokens.
    fn trace(&mut self, model: &Model, text: Text, piece: Span) {
        let key = self.work.sampler.is_none().then(|| Key::of(text.bytes, piece));
        let known = key.and_then(|key| self.visitor.table.get(key));
        if let Some(ids) = known.filter(|value| value.count() == 1).and_then(|value| value.inline())
        {
            return self.push(ids[0], text.source(piece));
        }
        self.ask(model, key.filter(|_| known.is_none()), &text.bytes[piece.range()]);
        let Some(spans) = &mut self.spans else { return };
        let mut start = piece.start;
        for next in 1..=self.work.tokens.len() {
            let end =
                self.work.tokens.get(next).map_or(piece.end, |token| piece.start + token.start);
            let end = end.clamp(start, piece.end);
            spans.push(text.source(Span { start, end }));
            start = end;
        }
    }

    fn push(&mut self, id: u32, source: Span) {
        self.ids.push_all(&[id]);
        self.spans.iter_mut().for_each(|spans| spans.push(source));
    }
}

/// Copies the IDs of pieces until one is not simply in its slot, and returns how many were.
#[inline(always)]
fn copy_hits(slots: &[Slot], probes: &[(Key, usize)], ids: &mut Ids) -> usize {
    let (buffer, mut length) = (&mut ids.buffer[..], ids.length);
    let mut done = 0;
    while let Some(&(key, home)) = probes.get(done)
        && let Some(value) = slots[home].get(key)
        && let Some(inline) = value.inline()
    {
        // Always four, so that their number costs no branch.
        buffer[length..length + 4].copy_from_slice(&inline);
        length += value.count();
        done += 1;
    }
    ids.length = length;
    done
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
                worker.look_up(model, text.bytes, pieces);
            } else {
                pieces.iter().for_each(|&piece| worker.trace(model, text, piece));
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
        self.worker.push(id, source);
    }
}
