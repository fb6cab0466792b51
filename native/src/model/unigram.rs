//! Unigram: the segmentation whose scores add up best, found by Viterbi's algorithm.

use std::hint::select_unpredictable;

use super::joints::{Joints, SPACE_MARK};
use super::perfect::NONE;
use super::trie::Trie;
use super::{Lexicon, Sampler, Settings, Source, Token, Workspace};
use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::unicode;

/// The chosen way to reach an offset: its total score, and its last token.
#[derive(Clone, Copy)]
pub struct Best {
    score: f64,
    last: Token,
}

pub struct Unigram {
    trie: Trie,
    scores: Table<f64>,
}

impl Unigram {
    pub fn write(image: &mut Writer, settings: &Settings, source: &Source) {
        Trie::write(image, &source.tokens);
        image.add("scores", &source.scores);
        // A cut changes how sums round, which settles ties, so `tokenizers` allows none.
        let mark = String::from_iter(char::from_u32(SPACE_MARK));
        if settings.like_sentencepiece && source.tokens.contains(&mark.as_bytes()) {
            Joints::write_before_words(image, &source.tokens);
        }
    }

    pub fn open(image: &Image) -> Result<Self> {
        Ok(Self { trie: Trie::open(image)?, scores: image.table("scores")? })
    }

    pub fn encode(&self, lexicon: &Lexicon, piece: &[u8], work: &mut Workspace) {
        let mut lattice = std::mem::take(&mut work.lattice);
        lattice.clear();
        lattice.resize(piece.len() + 1, Best { score: f64::NEG_INFINITY, last: Token::default() });
        lattice[0].score = 0.0;

        let allow = work.allow_special;
        match &mut work.sampler {
            Some(sampler) => {
                self.fill(lexicon, piece, allow, &mut lattice, |best, so_far, score, last| {
                    draw(best, so_far + sampler.strength * score, last, sampler);
                })
            }
            None if lexicon.settings.like_sentencepiece => {
                self.fill(lexicon, piece, allow, &mut lattice, |best, so_far, score, last| {
                    keep_better(best, f64::from(so_far as f32 + score as f32), last);
                });
            }
            None => self.fill(lexicon, piece, allow, &mut lattice, |best, so_far, score, last| {
                keep_better(best, so_far + score, last);
            }),
        }
        trace_back(lexicon, piece, &lattice, work);
        work.lattice = lattice;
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

#[inline(always)]
fn keep_better(best: &mut Best, score: f64, last: Token) {
    best.last = select_unpredictable(score > best.score, last, best.last);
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
    let is_unknown = |end: usize| lattice[end].last.id == NONE || Some(lattice[end].last.id) == unk;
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
