//! Turns pre-tokens into IDs: looks each one up in the cache, and runs the model on the misses.

use crate::cache::local::LocalCache;
use crate::cache::shared::{Cache, CacheHandle, INLINE_IDS, Value};
use crate::model::{Model, Token, Workspace};
use crate::pipeline::Sink;
use crate::pre_tokenize::batch::Batch;
use crate::sys::simd::with_vectors;
use crate::text::{Span, Text};

/// A reusable buffer of IDs. Its initialized spare capacity lets loops write past the end.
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
        fill(self.spare(count), ids);
        self.length += count;
    }

    /// The spare capacity, grown to at least `count` IDs.
    #[inline(always)]
    fn spare(&mut self, count: usize) -> &mut [u32] {
        if self.buffer.len() < self.length + count {
            self.buffer.resize(self.length + count + 4096, 0);
        }
        &mut self.buffer[self.length..]
    }
}

#[inline(always)]
fn fill(spare: &mut [u32], ids: impl Iterator<Item = u32>) {
    spare.iter_mut().zip(ids).for_each(|(slot, id)| *slot = id);
}

/// Numbers a text's pre-tokens and added tokens, which `tokenizers` calls its words.
#[derive(Default)]
pub struct Words {
    /// The word of each token.
    pub ids: Vec<u32>,
    count: u32,
}

/// One thread's buffers and caches for encoding. The engine pools workers between calls.
pub struct Worker {
    pub ids: Ids,
    /// Each token's span in the input, if offsets were requested.
    pub spans: Option<Vec<Span>>,
    /// Each token's word, if that was requested as well.
    pub words: Option<Words>,
    /// How often the unknown token was matched in the text, as in a literal "[UNK]". That is no
    /// loss, so it is not reported as one.
    pub literal_unks: usize,
    pub work: Workspace,
    handle: CacheHandle,
    local: LocalCache,
    misses: Vec<Span>,
}

impl Worker {
    pub fn new(cache: &Cache, allow_special: bool) -> Self {
        let mut work = Workspace::default();
        work.allow_special = allow_special;
        Self {
            ids: Ids::default(),
            spans: None,
            words: None,
            literal_unks: 0,
            work,
            handle: cache.handle(),
            local: LocalCache::new(),
            misses: Vec::new(),
        }
    }

    /// The fast path. Looks up a batch, runs the model on all its misses at once, writes the inline
    /// hits, and then fills the gaps left for the other pre-tokens.
    #[inline(always)]
    fn encode_cached(&mut self, model: &Model, bytes: &[u8], pretokens: &[Span]) {
        let Self { local, misses, handle, work, .. } = self;
        local.find(&handle.table, bytes, pretokens);
        misses.clear();
        let missed = local.slow_entries.iter().filter(|entry| entry.value.is_miss());
        misses.extend(missed.map(|entry| pretokens[entry.index]));
        let may_store = run_model(model, bytes, misses, work);

        // Reserve a gap for each slow entry. One too long for a `Value` to count gets none, and the
        // IDs after it are shifted below.
        let gap = |count: usize| if count <= Value::MAX_COUNT { count } else { 0 };
        let (mut missed, mut max_ids) = (0, INLINE_IDS * (pretokens.len() + 1));
        for entry in &local.slow_entries {
            let is_miss = entry.value.is_miss();
            let count = if is_miss { work.tokens_of(missed).len() } else { entry.value.count() };
            local.values[entry.index] = Value::new([0; INLINE_IDS], gap(count));
            (missed, max_ids) = (missed + usize::from(is_miss), max_ids + count);
        }
        let spare = self.ids.spare(max_ids);
        let length = local.write_ids(pretokens.len(), spare);
        let (mut missed, mut moved) = (0, 0);
        for entry in &local.slow_entries {
            let start = local.starts[entry.index] as usize + moved;
            if !entry.value.is_miss() {
                fill(&mut spare[start..], handle.table.spilled(entry.value));
                continue;
            }
            let ids = work.tokens_of(missed).iter().map(|token| token.id);
            missed += 1;
            if gap(ids.len()) < ids.len() {
                spare.copy_within(start..length + moved, start + ids.len());
                moved += ids.len();
            }
            fill(&mut spare[start..], ids.clone());
            if may_store {
                handle.insert(entry.key, ids.len(), ids);
            }
        }
        self.ids.length += length + moved;
    }

    /// The path for offsets and for sampling. The cache holds no offsets, so only hits of a single
    /// token are used, and none when sampling. Each of `pretokens` lies in one of `whole_words`.
    fn encode_detailed(
        &mut self,
        model: &Model,
        text: Text,
        pretokens: &[Span],
        whole_words: &[Span],
    ) {
        let Self { local, misses, handle, work, .. } = self;
        let is_sample = work.sampler.is_some();
        local.find(&handle.table, text.bytes, pretokens);
        let is_hit = |index: usize| local.values[index].count() == 1 && !is_sample;
        misses.clear();
        misses.extend((0..pretokens.len()).filter(|&index| !is_hit(index)).map(|at| pretokens[at]));
        let may_store = run_model(model, text.bytes, misses, work) && !is_sample;

        let (mut missed, mut word) = (0, 0);
        let mut slow_entries = local.slow_entries.iter().peekable();
        for (index, &pretoken) in pretokens.iter().enumerate() {
            let single = [Token { id: local.values[index].ids()[0], start: 0 }];
            let tokens = if is_hit(index) { &single } else { work.tokens_of(missed) };
            missed += usize::from(!is_hit(index));
            let ids = tokens.iter().map(|token| token.id);
            self.ids.extend(ids.clone());
            if let Some(entry) = slow_entries.next_if(|entry| entry.index == index)
                && entry.value.is_miss()
                && may_store
            {
                handle.insert(entry.key, ids.len(), ids);
            }
            if let Some(Words { ids, count }) = &mut self.words {
                word +=
                    whole_words[word..].iter().take_while(|it| it.end <= pretoken.start).count();
                ids.resize(ids.len() + tokens.len(), *count + word as u32);
            }
            let Some(spans) = &mut self.spans else { continue };
            let mut start = pretoken.start;
            for next in 1..=tokens.len() {
                let end =
                    tokens.get(next).map_or(pretoken.end, |token| pretoken.start + token.start);
                let end = end.clamp(start, pretoken.end);
                spans.push(text.source(Span { start, end }));
                start = end;
            }
        }
    }
}

/// Runs the model, and returns whether its results may be cached. A batch with dropped bytes or a
/// missing unknown token is not, because a cache hit would hide the loss the next time.
fn run_model(model: &Model, bytes: &[u8], pretokens: &[Span], work: &mut Workspace) -> bool {
    let dropped = work.dropped;
    if !pretokens.is_empty() {
        model.encode(bytes, pretokens, work);
    }
    work.dropped == dropped && !work.missing_unk
}

/// The pipeline's sink for encoding: appends IDs to `worker`.
pub struct Encoder<'a> {
    pub model: &'a Model,
    pub cache: &'a Cache,
    pub worker: &'a mut Worker,
}

impl Sink for Encoder<'_> {
    fn pretokens(&mut self, text: Text, spans: &[Span]) {
        let Self { model, cache, worker } = self;
        let mut encode = |pretokens: &[Span]| {
            if worker.spans.is_none() && worker.work.sampler.is_none() {
                with_vectors!(|_| worker.encode_cached(model, text.bytes, pretokens));
            } else {
                worker.encode_detailed(model, text, pretokens, spans);
            }
            cache.maybe_grow(&mut worker.handle);
        };
        match &model.boundaries {
            None => encode(spans),
            Some(boundaries) => Batch::feed(&mut encode, |batch| {
                spans.iter().for_each(|&span| boundaries.split(text.bytes, span, batch));
            }),
        }
        worker.words.iter_mut().for_each(|words| words.count += spans.len() as u32);
    }

    fn added(&mut self, id: u32, source: Span) {
        self.worker.literal_unks += usize::from(Some(id) == self.model.vocab.settings.unk);
        self.worker.ids.push_all(&[id]);
        self.worker.spans.iter_mut().for_each(|spans| spans.push(source));
        if let Some(Words { ids, count }) = &mut self.worker.words {
            ids.push(*count);
            *count += 1;
        }
    }
}
