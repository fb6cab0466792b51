//! Turns pre-tokens into IDs: looks each one up in the cache, and runs the model on the misses.
//!
//! `deferred` is the fast path, and `detailed` the one for offsets and for sampling.

mod deferred;
mod detailed;
mod ids;
mod misses;

use crate::cache::local::LocalCache;
use crate::cache::shared::{Cache, CacheHandle};
use crate::model::{Model, Workspace};
use crate::pipeline::{Sink, unmix};
use crate::pre_tokenize::batch::Batch;
use crate::sys::simd::with_widest_vectors;
use crate::text::{Span, Text};
use deferred::Deferred;
use detailed::Detailed;
pub use detailed::Words;
use ids::Ids;

/// A batch of more bytes has very long pre-tokens, which the fast path would copy twice.
const MAX_DEFERRED_BYTES: u32 = 1 << 16;

/// One thread's buffers and caches for encoding. The engine pools workers between calls.
pub struct Worker {
    /// The IDs so far. They are complete after `flush`.
    pub ids: Ids,
    /// For each call of `end_document`, the number of IDs before it.
    pub ends: Vec<u32>,
    /// Each token's span in the input, if offsets were requested.
    pub spans: Option<Vec<Span>>,
    /// Each token's word, if that was requested as well.
    pub words: Option<Words>,
    /// How often the unknown token was matched in the text, as in a literal "[UNK]". That is no
    /// loss, so it is not reported as one.
    pub literal_unks: usize,
    pub work: Workspace,
    pub shared: CacheHandle,
    local: LocalCache,
    deferred: Deferred,
    detailed: Detailed,
}

impl Worker {
    pub fn new(cache: &Cache, allow_special: bool) -> Self {
        let mut work = Workspace::default();
        work.allow_special = allow_special;
        Self {
            ids: Ids::default(),
            ends: Vec::new(),
            spans: None,
            words: None,
            literal_unks: 0,
            work,
            shared: cache.handle(),
            local: LocalCache::new(),
            deferred: Deferred::default(),
            detailed: Detailed::default(),
        }
    }

    /// Empties it, and returns whether it can take another job: an error may leave one half done.
    pub fn reset(&mut self) -> bool {
        self.ids.clear();
        self.ends.clear();
        (self.spans, self.words, self.work.sampler) = (None, None, None);
        (self.work.dropped, self.literal_unks, self.work.missing_unk) = (0, 0, false);
        self.deferred.is_empty()
    }

    fn is_detailed(&self) -> bool {
        self.spans.is_some() || self.work.sampler.is_some()
    }

    /// Appends IDs that need no model, such as BOS.
    #[inline]
    pub fn push_ids(&mut self, ids: &[u32]) {
        if self.is_detailed() { self.ids.push_all(ids) } else { self.deferred.push_ids(ids) }
    }

    pub fn end_document(&mut self) {
        if self.is_detailed() {
            self.ends.push(self.ids.len() as u32);
        } else {
            self.deferred.end_document();
        }
    }

    /// Finishes the work that was put off.
    pub fn flush(&mut self, model: &Model) {
        let Self { ids, ends, work, shared, local, deferred, .. } = self;
        with_widest_vectors!(|_| {
            deferred.resolve(model, work, local, shared);
            deferred.splice(ids, ends);
        });
    }

    /// Encodes a batch. Each of `pretokens` lies in one of `whole_words`.
    fn push(&mut self, model: &Model, text: Text, pretokens: &[Span], whole_words: &[Span]) {
        if !self.can_defer(pretokens) {
            if !self.deferred.is_empty() {
                self.flush(model);
            }
            return with_widest_vectors!(|vectors| self.encode_detailed(
                vectors,
                model,
                text,
                pretokens,
                whole_words
            ));
        }
        self.defer(model, text, pretokens, &[]);
    }

    fn can_defer(&self, pretokens: &[Span]) -> bool {
        let extent = pretokens.first().zip(pretokens.last());
        let is_long =
            extent.is_some_and(|(first, last)| last.end.abs_diff(first.start) > MAX_DEFERRED_BYTES);
        !self.is_detailed() && !is_long
    }

    fn defer(&mut self, model: &Model, text: Text, pretokens: &[Span], added: &[(usize, u32)]) {
        let Self { shared, local, deferred, .. } = self;
        with_widest_vectors!(|vectors| deferred.push(
            vectors,
            text.bytes,
            pretokens,
            added,
            local,
            &shared.table
        ));
        if deferred.is_full() {
            self.flush(model);
        }
    }
}

/// The pipeline's sink for encoding: appends IDs to `worker`.
pub struct Encoder<'a> {
    pub model: &'a Model,
    pub worker: &'a mut Worker,
}

impl Sink for Encoder<'_> {
    fn pretokens(&mut self, text: Text, spans: &[Span]) {
        let Self { model, worker } = self;
        let mut encode = |pretokens: &[Span]| worker.push(model, text, pretokens, spans);
        match &model.boundaries {
            None => encode(spans),
            Some(boundaries) => Batch::feed(&mut encode, |batch| {
                spans.iter().for_each(|&span| boundaries.split(text.bytes, span, batch));
            }),
        }
        worker.words.iter_mut().for_each(|words| words.count += spans.len() as u32);
    }

    fn mixed(&mut self, text: Text, spans: &[Span], added: &[(usize, u32)]) {
        let Self { model, worker } = self;
        if model.boundaries.is_some() || !worker.can_defer(spans) {
            return unmix(self, text, spans, added);
        }
        let unk = model.vocab.settings.unk;
        worker.literal_unks += added.iter().filter(|&&(_, id)| Some(id) == unk).count();
        worker.defer(model, text, spans, added);
    }

    fn added(&mut self, id: u32, source: Span) {
        self.worker.literal_unks += usize::from(Some(id) == self.model.vocab.settings.unk);
        self.worker.push_ids(&[id]);
        self.worker.spans.iter_mut().for_each(|spans| spans.push(source));
        if let Some(Words { ids, count }) = &mut self.worker.words {
            ids.push(*count);
            *count += 1;
        }
    }
}
