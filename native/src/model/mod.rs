//! The models: BPE, WordPiece, Unigram and word-level. Each turns one pre-token into tokens, and
//! runs only when the cache misses.
//!
//! A model's `write` compiles its tables into the image, and its `open` maps them.

mod boundaries;
pub mod bpe;
mod perfect_hash;
mod token_table;
pub mod trie;
mod unigram;
mod wordpiece;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::image::{Image, Table, Writer, corrupt};
use crate::text::Span;
pub use boundaries::TokenBoundaries;
use bpe::Bpe;
pub use token_table::repeated_tokens;
use token_table::{TokenTable, present_tokens};
use trie::Trie;
use unigram::Unigram;
use wordpiece::WordPiece;

/// IDs have 21 bits, so that two of them and a priority fit in one word.
pub const ID_BITS: u32 = 21;
const MAX_TOKENS: usize = (1 << ID_BITS) - 1;
const MAX_KEPT_TOKENS: usize = 1 << 19;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// BPE that starts from bytes.
    ByteBpe,
    /// BPE that starts from characters.
    CharBpe,
    Wordpiece,
    Unigram,
    Word,
}

/// Deserialized from the JSON that `tokcli/engine/compiler/image.py` writes.
#[derive(Deserialize)]
pub struct Settings {
    kind: Kind,
    pub unk: Option<u32>,
    /// Consecutive unknown characters become one unknown token.
    #[serde(default)]
    fuse_unk: bool,
    /// Byte fallback: the ID of each byte's token, such as `<0x41>`. Empty if there is none.
    #[serde(default)]
    byte_ids: Vec<Option<u32>>,
    /// A pre-token that is in the vocabulary is one token, whatever the merges would give.
    #[serde(default)]
    ignore_merges: bool,
    /// Marks a token that continues a word, such as "##".
    #[serde(default)]
    prefix: String,
    /// Marks a token that ends a word, such as "</w>".
    #[serde(default)]
    suffix: String,
    #[serde(default)]
    max_word_chars: usize,
    #[serde(default)]
    unk_score: f64,
    /// Add Unigram's scores in single precision, as `sentencepiece` does.
    #[serde(default)]
    like_sentencepiece: bool,
    /// Each Unigram token costs about 1, as in a vocabulary of phrases that is cut into the fewest.
    #[serde(default)]
    counts_tokens: bool,
    /// The special tokens, which the model gives only with `allow_special`.
    control: Vec<u32>,
    /// Sorted IDs that may take part in merges but are never output, such as unused pieces.
    #[serde(default)]
    hidden: Vec<u32>,
}

/// What a model is compiled from.
pub struct Source<'a> {
    pub settings: &'a str,
    /// Empty for an ID that the model cannot match.
    pub tokens: Vec<&'a [u8]>,
    /// BPE has either its merges in order, or each token's priority. Past the end of that list, a
    /// token's priority is its ID.
    pub merges: Vec<(u32, u32)>,
    pub priorities: Option<Vec<u32>>,
    pub scores: Vec<f64>,
}

#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub struct Token {
    pub id: u32,
    /// Its offset in the pre-token. It ends where the next one starts.
    pub start: u32,
}

/// The model's output for a batch of pre-tokens, and its reusable scratch space.
#[derive(Default)]
pub struct Workspace {
    tokens: Vec<Token>,
    /// Where each pre-token's tokens are.
    results: Vec<Span>,
    /// Bytes that got no token, so far.
    pub dropped: usize,
    /// The pre-tokens of this batch that lost bytes, by index, and how many each lost.
    lossy: Vec<(usize, usize)>,
    /// Some pre-token needed an unknown token, and there is none.
    pub missing_unk: bool,
    pub allow_special: bool,
    pub sampler: Option<Sampler>,
    lattice: Vec<unigram::Best>,
    memo: unigram::Memo,
    lines: unigram::Buffers,
    merger: bpe::Merger,
}

impl Workspace {
    #[inline]
    pub fn tokens_of(&self, pretoken: usize) -> &[Token] {
        &self.tokens[self.results[pretoken].range()]
    }

    /// How many bytes of a pre-token got no token.
    #[inline]
    pub fn dropped_of(&self, pretoken: usize) -> usize {
        let found = self.lossy.binary_search_by_key(&pretoken, |lossy| lossy.0);
        found.map_or(0, |at| self.lossy[at].1)
    }

    /// Whether a pre-token's tokens may be cached. They may not if it lost text, because a hit
    /// would hide the loss the next time.
    #[inline]
    pub fn is_cacheable(&self, pretoken: usize) -> bool {
        !self.missing_unk && self.dropped_of(pretoken) == 0
    }

    /// Frees the buffers that a very long pre-token has grown, which the pool would otherwise keep.
    pub fn trim(&mut self) {
        if self.tokens.capacity() > MAX_KEPT_TOKENS {
            (self.tokens, self.lines) = Default::default();
        }
    }

    /// Lets `encode` push the tokens of each pre-token in turn.
    #[inline(always)]
    fn for_each_pretoken(
        &mut self,
        bytes: &[u8],
        pretokens: &[Span],
        mut encode: impl FnMut(&[u8], &mut Self),
    ) {
        self.tokens.clear();
        self.results.clear();
        self.lossy.clear();
        for pretoken in pretokens {
            let (first, dropped) = (self.tokens.len(), self.dropped);
            encode(&bytes[pretoken.range()], self);
            if self.dropped > dropped {
                self.lossy.push((self.results.len(), self.dropped - dropped));
            }
            self.results.push(Span::new(first, self.tokens.len()));
        }
    }

    #[inline(always)]
    fn push(&mut self, id: u32, start: usize) {
        self.tokens.push(Token { id, start: start as u32 });
    }

    fn push_unk(&mut self, unk: Option<u32>, start: usize) {
        match unk {
            Some(unk) => self.push(unk, start),
            None => self.missing_unk = true,
        }
    }
}

/// The random source for sampling segmentations. It is SplitMix64, so a seed gives the same result
/// in every release.
pub struct Sampler {
    /// BPE's dropout, or Unigram's smoothing.
    pub strength: f64,
    pub state: u64,
}

impl Sampler {
    fn uniform(&mut self) -> f64 {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ mixed >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// The vocabulary and settings, which every algorithm uses.
pub struct ModelVocab {
    pub settings: Settings,
    table: TokenTable,
    /// A bit for each control token.
    control: Table<u8>,
}

impl ModelVocab {
    /// The bytes that the model matches for `id`. They are empty if it matches none.
    pub fn token(&self, id: u32) -> &[u8] {
        if (id as usize) < self.table.len() { self.table.token(id) } else { &[] }
    }

    /// Plain text never gives a control token.
    #[inline(always)]
    fn allows(&self, id: u32, allow_special: bool) -> bool {
        let is_control = |bits: &u8| bits >> (id % 8) & 1 != 0;
        allow_special || !self.control.get(id as usize / 8).is_some_and(is_control)
    }

    pub fn id(&self, token: &[u8], allow_special: bool) -> Option<u32> {
        self.table.id(token).filter(|&id| self.allows(id, allow_special))
    }

    /// Byte fallback: pushes a token for each of `bytes`, or returns false if one has none. Their
    /// offsets count up from `start`, and stop at `last`.
    fn push_bytes(&self, bytes: &[u8], start: usize, last: usize, work: &mut Workspace) -> bool {
        let id = |&byte: &u8| self.settings.byte_ids.get(usize::from(byte)).copied().flatten();
        let complete = bytes.iter().all(|byte| id(byte).is_some());
        if complete {
            (start..)
                .zip(bytes.iter().flat_map(id))
                .for_each(|(at, id)| work.push(id, at.min(last)));
        }
        complete
    }
}

enum Algorithm {
    Bpe(Box<Bpe>),
    WordPiece(WordPiece),
    Unigram(Unigram),
    Word,
}

pub struct Model {
    pub vocab: ModelVocab,
    pub boundaries: Option<TokenBoundaries>,
    algorithm: Algorithm,
}

pub fn check_size(tokens: usize, merges: usize) -> Result<()> {
    if tokens > MAX_TOKENS || merges >= perfect_hash::NONE as usize {
        return Err(Error("the limit is 2,097,151 tokens and 4,194,302 merges".into()));
    }
    Ok(())
}

impl Model {
    pub fn write(image: &mut Writer, source: &Source) -> Result<()> {
        let settings: Settings = serde_json::from_str(source.settings)
            .map_err(|error| Error(format!("the tokenizer's model is not valid: {error}")))?;
        check_size(source.tokens.len(), source.merges.len())?;
        image.add("settings", source.settings.as_bytes());
        TokenTable::write(image, &source.tokens)?;
        let mut control = vec![0u8; settings.control.iter().max().map_or(0, |id| id / 8 + 1) as _];
        settings.control.iter().for_each(|&id| control[id as usize / 8] |= 1 << (id % 8));
        image.add("control", &control);
        match settings.kind {
            Kind::ByteBpe | Kind::CharBpe => Bpe::write(image, &settings, source)?,
            Kind::Wordpiece => Trie::write(image, &source.tokens),
            Kind::Unigram => Unigram::write(image, &settings, source),
            Kind::Word => {}
        }
        Ok(())
    }

    pub fn open(image: &Image) -> Result<Self> {
        let settings: Settings =
            serde_json::from_slice(&image.table("settings")?).map_err(corrupt)?;
        let algorithm = match settings.kind {
            Kind::ByteBpe | Kind::CharBpe => Algorithm::Bpe(Bpe::open(image, &settings)?.into()),
            Kind::Wordpiece => Algorithm::WordPiece(WordPiece::open(image, &settings)?),
            Kind::Unigram => Algorithm::Unigram(Unigram::open(image)?),
            Kind::Word => Algorithm::Word,
        };
        let (table, control) = (TokenTable::open(image)?, image.table("control")?);
        let vocab = ModelVocab { settings, table, control };
        Ok(Self { vocab, boundaries: TokenBoundaries::open(image)?, algorithm })
    }

    /// Leaves the tokens of each pre-token in `work`.
    pub fn encode(&self, bytes: &[u8], pretokens: &[Span], work: &mut Workspace) {
        let vocab = &self.vocab;
        match &self.algorithm {
            Algorithm::Bpe(bpe) => bpe.encode(vocab, bytes, pretokens, work),
            Algorithm::WordPiece(model) => {
                work.for_each_pretoken(bytes, pretokens, |pretoken, work| {
                    model.encode(vocab, pretoken, work)
                })
            }
            Algorithm::Unigram(model) => model.encode(vocab, bytes, pretokens, work),
            Algorithm::Word => {
                work.for_each_pretoken(bytes, pretokens, |pretoken, work| {
                    match vocab.id(pretoken, work.allow_special) {
                        Some(id) => work.push(id, 0),
                        None => work.push_unk(vocab.settings.unk, 0),
                    }
                })
            }
        }
    }

    pub fn merges(&self) -> Vec<(u32, u32, u32)> {
        if let Algorithm::Bpe(bpe) = &self.algorithm { bpe.merges() } else { Vec::new() }
    }

    /// The tokens that the model does not give for their own text.
    pub fn unreachable(&self) -> Vec<u32> {
        let settings = &self.vocab.settings;
        let (prefix, suffix) = (settings.prefix.as_bytes(), settings.suffix.as_bytes());
        let merged = hashbrown::HashSet::<_>::from_iter(self.merges().iter().map(|merge| merge.2));
        let mut work = Workspace { allow_special: true, ..Workspace::default() };
        let mut is_reachable = |&(id, token): &(u32, &[u8])| {
            if settings.kind == Kind::Wordpiece || settings.byte_ids.contains(&Some(id)) {
                return true;
            }
            if prefix.is_empty() && suffix.is_empty() {
                self.encode(token, &[Span::new(0, token.len())], &mut work);
                return work.tokens_of(0) == [Token { id, start: 0 }];
            }
            // A piece with a prefix or suffix is not literal text, so check that a merge makes it.
            let bare = token.strip_prefix(prefix).unwrap_or(token);
            let bare = bare.strip_suffix(suffix).unwrap_or(bare);
            merged.contains(&id) || crate::text::unicode::characters(bare).count() == 1
        };
        let tokens = self.vocab.table.tokens();
        present_tokens(&tokens).filter(|entry| !is_reachable(entry)).map(|(id, _)| id).collect()
    }
}

/// An image of just the tables that `write` adds.
#[cfg(test)]
fn test_image(write: impl FnOnce(&mut Writer)) -> Image {
    let mut writer = Writer::with_capacity(0);
    write(&mut writer);
    Image::copy_of(&writer.finish()).unwrap()
}
