//! The distinct pre-tokens that wait for the model, which then encodes them together.

use super::ids::Ids;
use crate::cache::key::{Key, MAX_INLINE_BYTES};
use crate::cache::local::LocalCache;
use crate::cache::shared::CacheHandle;
use crate::model::{Model, Workspace};
use crate::text::Span;

const SEEN_BITS: u32 = 11;
const MAX_MISSES: usize = 1 << 12;
const MAX_BYTES: usize = 1 << 17;
/// Misses are sorted by their length up to this.
const MAX_SORTED_BYTES: usize = 31;
/// How many inserts ahead the cache's index is prefetched.
const AHEAD: usize = 12;

struct Miss {
    key: Key,
    /// Its bytes in `Misses::text`, and once it is encoded, its IDs.
    span: Span,
    /// How many of its bytes got no token.
    dropped: u32,
}

pub struct Misses {
    misses: Vec<Miss>,
    text: Vec<u8>,
    /// By hash, the index of a miss and 16 more bits of its hash. It is never cleared, since the key
    /// is compared.
    seen: Box<[[u16; 2]; 1 << SEEN_BITS]>,
    /// The misses as the model gets them: their indices, and their spans.
    order: Vec<u16>,
    spans: Vec<Span>,
}

impl Default for Misses {
    fn default() -> Self {
        let (misses, text, order, spans) = Default::default();
        Self { misses, text, seen: Box::new([[0; 2]; 1 << SEEN_BITS]), order, spans }
    }
}

impl Misses {
    pub fn is_full(&self) -> bool {
        self.misses.len() >= MAX_MISSES || self.text.len() >= MAX_BYTES
    }

    /// Adds a pre-token unless it is known to be here, and returns its index. `long_text` is its
    /// bytes, if its key does not hold them.
    #[inline(always)]
    pub fn add(&mut self, key: Key, long_text: &[u8]) -> u32 {
        let hash = key.hash();
        let [index, tag] = &mut self.seen[(hash >> (64 - SEEN_BITS)) as usize];
        let known = self.misses.get(usize::from(*index)).filter(|_| *tag == hash as u16);
        if known.is_none_or(|miss| miss.key != key) {
            let start = self.text.len();
            if key.length() <= MAX_INLINE_BYTES {
                self.text
                    .extend_from_slice([key.low, key.high].map(u64::to_le_bytes).as_flattened());
                self.text.truncate(start + key.length());
            } else {
                self.text.extend_from_slice(long_text);
            }
            (*index, *tag) = (self.misses.len() as u16, hash as u16);
            self.misses.push(Miss { key, span: Span::new(start, self.text.len()), dropped: 0 });
        }
        u32::from(*index)
    }

    /// Runs the model, appends the IDs to `ids`, and caches them.
    #[inline(always)]
    pub fn encode(
        &mut self,
        model: &Model,
        work: &mut Workspace,
        local: &mut LocalCache,
        shared: &mut CacheHandle,
        ids: &mut Ids,
    ) {
        self.sort();
        model.encode(&self.text, &self.spans, work);
        for (at, &index) in self.order.iter().enumerate() {
            if let Some(&ahead) = self.order.get(at + AHEAD) {
                shared.table.locate(self.misses[usize::from(ahead)].key);
            }
            let (miss, start) = (&mut self.misses[usize::from(index)], ids.len());
            ids.extend(work.tokens_of(at).iter().map(|token| token.id));
            (miss.span, miss.dropped) = (Span::new(start, ids.len()), work.dropped_of(at) as u32);
            if work.is_cacheable(at) {
                let found = &ids.padded()[start..];
                shared.insert(miss.key, found, miss.span.len());
                local.offer(miss.key, miss.span.len(), found[0]);
            }
        }
    }

    /// A counting sort by length. It makes the model's loops over a pre-token predictable.
    fn sort(&mut self) {
        let bucket = |miss: &Miss| miss.span.len().min(MAX_SORTED_BYTES);
        let mut starts = [0u16; MAX_SORTED_BYTES + 2];
        self.misses.iter().for_each(|miss| starts[bucket(miss) + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        self.order.resize(self.misses.len(), 0);
        self.spans.resize(self.misses.len(), Span::default());
        for (index, miss) in (0..).zip(&self.misses) {
            let at = &mut starts[bucket(miss)];
            (self.order[usize::from(*at)], self.spans[usize::from(*at)]) = (index, miss.span);
            *at += 1;
        }
    }

    /// Where `encode` put the IDs of a miss, and how many of its bytes were dropped.
    #[inline(always)]
    pub fn result(&self, index: u32) -> (Span, usize) {
        let miss = &self.misses[index as usize];
        (miss.span, miss.dropped as usize)
    }

    pub fn clear(&mut self) {
        self.misses.clear();
        self.text.clear();
    }
}
