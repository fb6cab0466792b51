//! From pieces to IDs: look each piece up, and on a miss ask the model.

use crate::cache::local::Lookups;
use crate::cache::shared::{Cache, INLINE_IDS, Value, Visitor};
use crate::model::{Model, Token, Workspace};
use crate::pipeline::Sink;
use crate::pre_tokenize::batch::Batch;
use crate::sys::simd::with_vectors;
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

    pub fn push_all(&mut self, ids: &[u32]) {
        self.extend(ids.iter().copied());
    }

    #[inline(always)]
    fn extend(&mut self, ids: impl ExactSizeIterator<Item = u32>) {
        let count = ids.len();
        fill(self.room(count), ids);
        self.length += count;
    }

    /// At least `count` places past the end.
    #[inline(always)]
    fn room(&mut self, count: usize) -> &mut [u32] {
        if self.buffer.len() < self.length + count {
            self.buffer.resize(self.length + count + 4096, 0);
        }
        &mut self.buffer[self.length..]
    }
}

#[inline(always)]
fn fill(room: &mut [u32], ids: impl Iterator<Item = u32>) {
    room.iter_mut().zip(ids).for_each(|(place, id)| *place = id);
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
    lookups: Lookups,
    misses: Vec<Span>,
}

impl Worker {
    pub fn new(cache: &Cache, allow_special: bool) -> Self {
        let mut work = Workspace::default();
        work.allow_special = allow_special;
        Self {
            ids: Ids::default(),
            spans: None,
            typed_unks: 0,
            work,
            visitor: cache.visit(),
            lookups: Lookups::new(),
            misses: Vec::new(),
        }
    }

    /// Takes what the cache has, gives all misses to the model at once, and puts both in order.
    #[inline(always)]
    fn look_up(&mut self, model: &Model, bytes: &[u8], pieces: &[Span]) {
        let Self { lookups, misses, visitor, work, .. } = self;
        lookups.find(&visitor.table, bytes, pieces);
        misses.clear();
        let missed = lookups.outliers.iter().filter(|outlier| outlier.value.is_elsewhere());
        misses.extend(missed.map(|outlier| pieces[outlier.index]));
        let is_sound = ask(model, bytes, misses, work);

        // Each outlier gets a gap, unless a value cannot count that far.
        let gap = |count: usize| if count <= Value::MOST_COUNTED { count } else { 0 };
        let (mut missed, mut most) = (0, INLINE_IDS * (pieces.len() + 1));
        for outlier in &lookups.outliers {
            let is_miss = outlier.value.is_elsewhere();
            let count = if is_miss { work.tokens_of(missed).len() } else { outlier.value.count() };
            lookups.values[outlier.index] = Value::new([0; INLINE_IDS], gap(count));
            (missed, most) = (missed + usize::from(is_miss), most + count);
        }
        let room = self.ids.room(most);
        let length = lookups.lay_out(pieces.len(), room);
        let (mut missed, mut moved) = (0, 0);
        for outlier in &lookups.outliers {
            let start = lookups.starts[outlier.index] as usize + moved;
            if !outlier.value.is_elsewhere() {
                fill(&mut room[start..], visitor.table.spilled(outlier.value));
                continue;
            }
            let ids = work.tokens_of(missed).iter().map(|token| token.id);
            missed += 1;
            if gap(ids.len()) < ids.len() {
                room.copy_within(start..length + moved, start + ids.len());
                moved += ids.len();
            }
            fill(&mut room[start..], ids.clone());
            if is_sound {
                visitor.insert(outlier.key, ids.len(), ids);
            }
        }
        self.ids.length += length + moved;
    }

    /// Encodes pieces with their spans, or as samples. Here the caches serve only single tokens.
    fn trace(&mut self, model: &Model, text: Text, pieces: &[Span]) {
        let Self { lookups, misses, visitor, work, .. } = self;
        let is_sample = work.sampler.is_some();
        lookups.find(&visitor.table, text.bytes, pieces);
        let is_served = |index: usize| lookups.values[index].count() == 1 && !is_sample;
        misses.clear();
        misses.extend((0..pieces.len()).filter(|&index| !is_served(index)).map(|at| pieces[at]));
        let may_store = ask(model, text.bytes, misses, work) && !is_sample;

        let (mut missed, mut outliers) = (0, lookups.outliers.iter().peekable());
        for (index, &piece) in pieces.iter().enumerate() {
            let single = [Token { id: lookups.values[index].ids()[0], start: 0 }];
            let tokens = if is_served(index) { &single } else { work.tokens_of(missed) };
            missed += usize::from(!is_served(index));
            let ids = tokens.iter().map(|token| token.id);
            self.ids.extend(ids.clone());
            if let Some(outlier) = outliers.next_if(|outlier| outlier.index == index)
                && outlier.value.is_elsewhere()
                && may_store
            {
                visitor.insert(outlier.key, ids.len(), ids);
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
