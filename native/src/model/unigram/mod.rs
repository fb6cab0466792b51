//! Unigram: the segmentation whose scores add up best, found by Viterbi's algorithm.

mod memo;

use std::hint::select_unpredictable;

use super::boundaries::{Joints, SPACE_MARK};
use super::perfect_hash::NONE;
use super::trie::Trie;
use super::{Lexicon, Sampler, Settings, Source, Token, Workspace};
use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::text::Span;
use crate::text::unicode;
pub use memo::Memo;
use memo::Seams;

/// The chosen way to reach an offset: its total score, the next best, and its last token.
#[derive(Clone, Copy)]
pub struct Best {
    score: f64,
    rival: f64,
    last: Token,
}

pub struct Unigram {
    trie: Trie,
    scores: Table<f64>,
    seams: Seams,
}

impl Unigram {
    pub fn write(image: &mut Writer, settings: &Settings, source: &Source) {
        Trie::write(image, &source.tokens);
        image.add("scores", &source.scores);
        let scores = source.scores.iter().chain([&settings.unk_score]);
        let largest = scores.fold(0.0, |largest, score| score.abs().max(largest));
        let epsilon = if settings.like_sentencepiece { f32::EPSILON.into() } else { f64::EPSILON };
        Seams::write(image, &source.tokens, largest * epsilon / 2.0);
        // A cut changes how sums round, which settles ties, so `tokenizers` allows none.
        let mark = String::from_iter(char::from_u32(SPACE_MARK));
        if settings.like_sentencepiece && source.tokens.contains(&mark.as_bytes()) {
            Joints::write_before_words(image, &source.tokens);
        }
    }

    pub fn open(image: &Image) -> Result<Self> {
        Ok(Self {
            trie: Trie::open(image)?,
            scores: image.table("scores")?,
            seams: Seams::open(image)?,
        })
    }

    pub fn encode(&self, lexicon: &Lexicon, bytes: &[u8], pieces: &[Span], work: &mut Workspace) {
        let is_sample = work.sampler.is_some();
        let is_parted = |piece: &[u8]| self.seams.may_part(piece) && !is_sample;
        work.memo.parts.clear();
        for &piece in pieces.iter().filter(|piece| is_parted(&bytes[piece.range()])) {
            work.memo.list_parts(&self.seams, bytes, piece);
        }
        let mut next_part = 0;
        work.each(bytes, pieces, |piece, work| {
            let first = work.tokens.len();
            if !(is_parted(piece) && self.encode_parts(lexicon, piece, &mut next_part, work)) {
                work.tokens.truncate(first);
                self.search(lexicon, piece, 0.0, work);
                let lattice = std::mem::take(&mut work.lattice);
                trace_back(lexicon, piece, &lattice, work);
                work.lattice = lattice;
            }
        });
    }

    /// Fails if a character is unknown, since it may fuse with one in another part.
    #[inline(always)]
    fn encode_parts(
        &self,
        lexicon: &Lexicon,
        piece: &[u8],
        next_part: &mut usize,
        work: &mut Workspace,
    ) -> bool {
        let (mut sum, mut summed) = (0.0, work.tokens.len());
        let (mut part, mut is_known) = (Span::default(), true);
        while (part.end as usize) < piece.len() {
            let (key, end) = work.memo.parts[*next_part];
            (part, *next_part) = (Span { start: part.end, end: end as u32 }, *next_part + 1);
            if !is_known || work.memo.recall(key, part.start, &mut work.tokens) {
                continue;
            }
            for token in &work.tokens[summed..] {
                sum = add(&lexicon.settings, sum, self.scores[token.id as usize]);
            }
            summed = work.tokens.len();
            self.search(lexicon, &piece[part.range()], sum, work);
            let (mut end, mut lead) = (part.range().len(), f64::INFINITY);
            while end > 0 {
                let Best { score, rival, last } = work.lattice[end];
                is_known &= !is_unknown(lexicon, last);
                work.tokens.push(Token { start: part.start + last.start, ..last });
                (end, lead) = (last.start as usize, lead.min(score - rival));
            }
            work.tokens[summed..].reverse();
            if is_known {
                work.memo.remember(key, part, &work.tokens[summed..], lead);
            }
        }
        is_known
    }

    /// Fills the lattice for a text that follows tokens whose scores make `sum`.
    fn search(&self, lexicon: &Lexicon, text: &[u8], sum: f64, work: &mut Workspace) {
        let (lattice, allow, never) = (&mut work.lattice, work.allow_special, f64::NEG_INFINITY);
        lattice.clear();
        lattice.resize(text.len() + 1, Best { score: never, rival: never, last: Token::default() });
        lattice[0].score = sum;
        match &mut work.sampler {
            Some(sampler) => {
                self.fill(lexicon, text, allow, lattice, |best, so_far, score, last| {
                    draw(best, so_far + sampler.strength * score, last, sampler);
                })
            }
            None => self.fill(lexicon, text, allow, lattice, |best, so_far, score, last| {
                keep_better(best, add(&lexicon.settings, so_far, score), last);
            }),
        }
    }

    /// Offers each token of the piece to the offset where it ends. An unknown character is NONE.
    #[inline(always)]
    fn fill(
        &self,
        lexicon: &Lexicon,
        piece: &[u8],
        allow_special: bool,
        lattice: &mut [Best],
        mut offer: impl FnMut(&mut Best, f64, f64, Token),
    ) {
        for (at, _, width) in unicode::characters(piece) {
            let (so_far, start, mut is_known) = (lattice[at].score, at as u32, false);
            self.trie.prefixes(self.trie.root(), &piece[at..], |id, length| {
                if lexicon.allows(id, allow_special) {
                    is_known |= length == width;
                    let score = self.scores[id as usize];
                    offer(&mut lattice[at + length], so_far, score, Token { id, start });
                }
            });
            if !is_known {
                let score = lexicon.settings.unk_score;
                offer(&mut lattice[at + width], so_far, score, Token { id: NONE, start });
            }
        }
    }
}

/// `sentencepiece` adds in single precision.
#[inline(always)]
fn add(settings: &Settings, sum: f64, score: f64) -> f64 {
    if settings.like_sentencepiece { f64::from(sum as f32 + score as f32) } else { sum + score }
}

fn is_unknown(lexicon: &Lexicon, token: Token) -> bool {
    token.id == NONE || Some(token.id) == lexicon.settings.unk
}

#[inline(always)]
fn keep_better(best: &mut Best, score: f64, last: Token) {
    best.last = select_unpredictable(score > best.score, last, best.last);
    let loser = if score < best.score { score } else { best.score };
    best.rival = if loser > best.rival { loser } else { best.rival };
    best.score = if score > best.score { score } else { best.score };
}

/// Adds a way to the total, and keeps it with the odds of its share, so a whole path is a sample.
fn draw(best: &mut Best, score: f64, last: Token, sampler: &mut Sampler) {
    let total = best.score.max(score) + (-(best.score - score).abs()).exp().ln_1p();
    if sampler.uniform() < (score - total).exp() {
        best.last = last;
    }
    best.score = total;
}

/// Reads the tokens from the end. Neighbouring unknown characters count as one.
fn trace_back(lexicon: &Lexicon, piece: &[u8], lattice: &[Best], work: &mut Workspace) {
    let unk = lexicon.settings.unk;
    let is_unknown = |end: usize| is_unknown(lexicon, lattice[end].last);
    let (mut end, first) = (piece.len(), work.tokens.len());
    while end > 0 {
        let mut start = lattice[end].last.start as usize;
        if is_unknown(end) {
            while start > 0 && is_unknown(start) {
                start = lattice[start].last.start as usize;
            }
            let (text, first) = (&piece[start..end], work.tokens.len());
            if let Some(id) = lexicon.id(text, work.allow_special) {
                work.push(id, start);
            } else if !lexicon.push_bytes(text, start, end, work) {
                work.push_unk(unk, start);
            }
            work.tokens[first..].reverse();
        } else {
            work.tokens.push(lattice[end].last);
        }
        end = start;
    }
    work.tokens[first..].reverse();
}
