//! Encoding with each token's offsets and word, or with sampling.
//!
//! The cache holds no offsets. But where a pre-token is one token, or its tokens spell it, their
//! lengths give them. Only the other pre-tokens go to the model, or all of them when sampling.

use super::Worker;
use super::ids::Ids;
use crate::cache::key::Key;
use crate::cache::shared::FIRST_IDS;
use crate::model::{Model, Token};
use crate::sys::simd::{Vectors, bits};
use crate::text::{Span, Text};

/// Numbers a text's pre-tokens and added tokens, which `tokenizers` calls its words.
#[derive(Default)]
pub struct Words {
    /// The word of each token.
    pub ids: Vec<u32>,
    pub(super) count: u32,
}

/// Where a pre-token's tokens are.
#[derive(Clone, Copy)]
enum Found {
    Single(u32),
    /// In `Detailed::tokens`.
    Cached(Span),
    /// The model has to say. If the cache lacks it too, this is its key.
    Missed(Option<Key>),
}

/// Scratch space for one batch.
#[derive(Default)]
pub struct Detailed {
    found: Vec<Found>,
    /// The pre-tokens that the local cache lacks: their indices, keys and cells in the shared one.
    lookups: Vec<(usize, Key, u32)>,
    ids: Ids,
    tokens: Vec<Token>,
    misses: Vec<Span>,
}

impl Detailed {
    /// The first `count` of the spare IDs as tokens, if they spell `pretoken`.
    fn spell(&mut self, model: &Model, count: usize, pretoken: &[u8]) -> Option<Span> {
        let (first, mut rest) = (self.tokens.len(), pretoken);
        for &id in &self.ids.padded()[..count] {
            self.tokens.push(Token { id, start: (pretoken.len() - rest.len()) as u32 });
            rest = rest.strip_prefix(model.vocab.token(id)).filter(|it| it.len() < rest.len())?;
        }
        rest.is_empty().then_some(Span::new(first, self.tokens.len()))
    }
}

impl Worker {
    /// Encodes a batch. Each of `pretokens` lies in one of `whole_words`.
    #[inline(always)]
    pub(super) fn encode_detailed(
        &mut self,
        vectors: impl Vectors,
        model: &Model,
        text: Text,
        pretokens: &[Span],
        whole_words: &[Span],
    ) {
        let Detailed { found, misses, .. } = &mut self.detailed;
        found.clear();
        misses.clear();
        if self.work.sampler.is_some() {
            found.resize(pretokens.len(), Found::Missed(None));
            misses.extend(pretokens);
        } else {
            self.ask_local(vectors, text.bytes, pretokens);
            self.ask_shared(model, text.bytes, pretokens);
        }
        if !self.detailed.misses.is_empty() {
            model.encode(text.bytes, &self.detailed.misses, &mut self.work);
        }
        self.write_tokens(text, pretokens, whole_words);
        self.work.trim();
    }

    #[inline(always)]
    fn ask_local(&mut self, vectors: impl Vectors, bytes: &[u8], pretokens: &[Span]) {
        let (Detailed { found, lookups, .. }, mut ids) = (&mut self.detailed, [0; 64]);
        lookups.clear();
        self.local.start(vectors, bytes, pretokens);
        for (index, group) in pretokens.chunks(64).enumerate() {
            for at in bits(self.local.find(vectors, index, group.len(), &mut ids)) {
                let key = Key::of(bytes, group[at]);
                self.shared.table.locate(key);
                lookups.push((64 * index + at, key, 0));
            }
            found.extend(ids[..group.len()].iter().map(|&id| Found::Single(id)));
        }
    }

    fn ask_shared(&mut self, model: &Model, bytes: &[u8], pretokens: &[Span]) {
        let (scratch, table) = (&mut self.detailed, &*self.shared.table);
        for (_, key, cell) in &mut scratch.lookups {
            *cell = table.find(table.locate(*key));
        }
        scratch.tokens.clear();
        for at in 0..scratch.lookups.len() {
            let (index, key, cell) = scratch.lookups[at];
            let ids = scratch.ids.spare(FIRST_IDS).first_chunk_mut().expect("it has room");
            let (count, first) = (table.read(cell, key, ids), ids[0]);
            self.local.offer(key, count, first);
            scratch.found[index] = match count {
                0 => Found::Missed(Some(key)),
                1 => Found::Single(first),
                _ => {
                    table.read_rest(cell, count, scratch.ids.spare(count));
                    let tokens = scratch.spell(model, count, &bytes[pretokens[index].range()]);
                    tokens.map_or(Found::Missed(None), Found::Cached)
                }
            };
            if let Found::Missed(_) = scratch.found[index] {
                scratch.misses.push(pretokens[index]);
            }
        }
    }

    fn write_tokens(&mut self, text: Text, pretokens: &[Span], whole_words: &[Span]) {
        let (mut missed, mut word) = (0, 0);
        for (&found, &pretoken) in self.detailed.found.iter().zip(pretokens) {
            let tokens = match found {
                Found::Single(id) => &[Token { id, start: 0 }],
                Found::Cached(tokens) => &self.detailed.tokens[tokens.range()],
                Found::Missed(_) => self.work.tokens_of(missed),
            };
            let first = self.ids.len();
            self.ids.extend(tokens.iter().map(|token| token.id));
            if let Found::Missed(key) = found {
                if let Some(key) = key.filter(|_| self.work.is_cacheable(missed)) {
                    self.shared.insert(key, &self.ids.padded()[first..], tokens.len());
                }
                missed += 1;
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
