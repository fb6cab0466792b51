//! Unigram: the segmentation with the highest total score, found by the Viterbi algorithm.
//!
//! With a sampler, a segmentation is drawn from the lattice instead (subword regularization).

mod lines;
mod memo;

use std::hint::select_unpredictable;

use super::boundaries::{METASPACE, TokenBoundaries};
use super::perfect_hash::NONE;
use super::trie::Trie;
use super::{ModelVocab, Sampler, Settings, Source, Token, Workspace};
use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::text::Span;
use crate::text::unicode;
pub use lines::Buffers;
use lines::Lines;
pub use memo::Memo;
use memo::SplitPoints;

/// The best path to an offset: its total score, the runner-up's, and its last token.
#[derive(Clone, Copy)]
pub struct Best {
    score: f64,
    runner_up: f64,
    last: Token,
}

const UNREACHED: Best = Best {
    score: f64::NEG_INFINITY,
    runner_up: f64::NEG_INFINITY,
    last: Token { id: 0, start: 0 },
};
/// How many offsets of a long pre-token are solved at a time.
const WINDOW_BYTES: usize = 1 << 16;
/// More than any token has, since Python refuses one of over 4,096 characters.
const MAX_TOKEN_BYTES: usize = 1 << 15;
/// The largest sum of scores that `sentencepiece` goes on adding to.
const MAX_SINGLE_SUM: f64 = 100_000.0;

pub struct Unigram {
    trie: Trie,
    scores: Table<f64>,
    split_points: SplitPoints,
    lines: Option<Lines>,
}

impl Unigram {
    pub fn write(image: &mut Writer, settings: &Settings, source: &Source) {
        Trie::write(image, &source.tokens);
        image.add("scores", &source.scores);
        if settings.counts_tokens {
            Lines::write(image, &source.tokens, &source.scores, settings.unk_score);
        }
        let scores = source.scores.iter().chain([&settings.unk_score]);
        let max_score = scores.fold(0.0, |max_score, score| score.abs().max(max_score));
        let epsilon = if settings.like_sentencepiece { f32::EPSILON.into() } else { f64::EPSILON };
        SplitPoints::write(image, &source.tokens, max_score * epsilon / 2.0);
        // Splitting changes how sums round, which can break a tie differently. So a model that must
        // match `tokenizers` gets no boundaries.
        let metaspace = String::from_iter(char::from_u32(METASPACE));
        if settings.like_sentencepiece && source.tokens.contains(&metaspace.as_bytes()) {
            TokenBoundaries::write_before_words(image, &source.tokens);
        }
    }

    pub fn open(image: &Image) -> Result<Self> {
        Ok(Self {
            trie: Trie::open(image)?,
            scores: image.table("scores")?,
            split_points: SplitPoints::open(image)?,
            lines: Lines::open(image)?,
        })
    }

    pub fn encode(
        &self,
        vocab: &ModelVocab,
        bytes: &[u8],
        pretokens: &[Span],
        work: &mut Workspace,
    ) {
        let is_sample = work.sampler.is_some();
        if let Some(lines) = self.lines.as_ref().filter(|_| !is_sample) {
            let otherwise =
                |text: &[u8], work: &mut Workspace| self.encode_whole(vocab, text, work);
            return lines.encode(vocab, bytes, pretokens, work, otherwise);
        }
        let uses_memo = |pretoken: &[u8]| {
            self.split_points.can_split(pretoken) && pretoken.len() <= WINDOW_BYTES && !is_sample
        };
        work.memo.segments.clear();
        for &pretoken in pretokens.iter().filter(|pretoken| uses_memo(&bytes[pretoken.range()])) {
            work.memo.push_segments(&self.split_points, bytes, pretoken);
        }
        let mut next_segment = 0;
        work.for_each_pretoken(bytes, pretokens, |pretoken, work| {
            let first = work.tokens.len();
            if !(uses_memo(pretoken)
                && self.encode_segments(vocab, pretoken, &mut next_segment, work))
            {
                work.tokens.truncate(first);
                self.encode_whole(vocab, pretoken, work);
            }
        });
    }

    fn encode_whole(&self, vocab: &ModelVocab, pretoken: &[u8], work: &mut Workspace) {
        if pretoken.len() > WINDOW_BYTES {
            return self.encode_long(vocab, pretoken, work);
        }
        self.viterbi(vocab, pretoken, 0.0, work);
        let lattice = std::mem::take(&mut work.lattice);
        backtrack(vocab, pretoken, |end| lattice[end].last, work);
        work.lattice = lattice;
    }

    /// Slides the lattice along the pre-token. Of each offset that it leaves behind, only the last
    /// token's length is kept, which is 2 bytes in place of 24.
    #[cold]
    fn encode_long(&self, vocab: &ModelVocab, pretoken: &[u8], work: &mut Workspace) {
        let mut lengths = Vec::<u16>::with_capacity(pretoken.len() + 1);
        work.lattice.clear();
        work.lattice.push(Best { score: 0.0, ..UNREACHED });
        while lengths.len() <= pretoken.len() {
            let base = lengths.len();
            let text = &pretoken[base..pretoken.len().min(base + WINDOW_BYTES + MAX_TOKEN_BYTES)];
            let mut starts = unicode::characters(text).map(|(at, ..)| at);
            let stop = starts.find(|&at| at >= WINDOW_BYTES).unwrap_or(text.len() + 1);
            work.lattice.resize(text.len() + 1, UNREACHED);
            self.relax_edges(vocab, text, base, stop, work);
            let solved = (base as u32..).zip(work.lattice.drain(..stop));
            lengths.extend(solved.map(|(end, best)| (end - best.last.start) as u16));
        }
        let allow_special = work.allow_special;
        let last = |end: usize| {
            let (start, mut id) = (end - usize::from(lengths[end]), NONE);
            self.trie.prefixes(self.trie.root(), &pretoken[start..end], |found, length| {
                if start + length == end && vocab.allows(found, allow_special) {
                    id = found;
                }
            });
            Token { id, start: start as u32 }
        };
        backtrack(vocab, pretoken, last, work);
    }

    /// Encodes a pre-token segment by segment, through the memo. Returns false if a character is
    /// unknown, since it may fuse with one in another segment.
    #[inline(always)]
    fn encode_segments(
        &self,
        vocab: &ModelVocab,
        pretoken: &[u8],
        next_segment: &mut usize,
        work: &mut Workspace,
    ) -> bool {
        let (mut sum, mut summed) = (0.0, work.tokens.len());
        let (mut segment, mut is_known) = (Span::default(), true);
        while (segment.end as usize) < pretoken.len() {
            let (key, end) = work.memo.segments[*next_segment];
            (segment, *next_segment) =
                (Span { start: segment.end, end: end as u32 }, *next_segment + 1);
            if !is_known || work.memo.get(key, segment.start, &mut work.tokens) {
                continue;
            }
            for token in &work.tokens[summed..] {
                sum = add(&vocab.settings, sum, self.scores[token.id as usize]);
            }
            summed = work.tokens.len();
            self.viterbi(vocab, &pretoken[segment.range()], sum, work);
            let (mut end, mut margin) = (segment.range().len(), f64::INFINITY);
            while end > 0 {
                let Best { score, runner_up, last } = work.lattice[end];
                is_known &= !is_unknown(vocab, last);
                work.tokens.push(Token { start: segment.start + last.start, ..last });
                (end, margin) = (last.start as usize, margin.min(score - runner_up));
            }
            work.tokens[summed..].reverse();
            if is_known {
                work.memo.insert(key, segment, &work.tokens[summed..], margin);
            }
        }
        is_known
    }

    /// Fills the lattice for `text`. `sum` is the score of the tokens before it, which affects
    /// rounding.
    fn viterbi(&self, vocab: &ModelVocab, text: &[u8], sum: f64, work: &mut Workspace) {
        work.lattice.clear();
        work.lattice.resize(text.len() + 1, UNREACHED);
        work.lattice[0].score = sum;
        self.relax_edges(vocab, text, 0, usize::MAX, work);
    }

    /// Extends the paths by each token that starts before `stop` in `text`, which lies at the offset
    /// `base` of its pre-token.
    #[inline(always)]
    fn relax_edges(
        &self,
        vocab: &ModelVocab,
        text: &[u8],
        base: usize,
        stop: usize,
        work: &mut Workspace,
    ) {
        let (lattice, allow) = (&mut work.lattice, work.allow_special);
        let token = |id, at: usize| Token { id, start: (base + at) as u32 };
        match &mut work.sampler {
            Some(sampler) => self.edges(vocab, text, stop, allow, |at, end, id, score| {
                let score = lattice[at].score + sampler.strength * score;
                sample_edge(&mut lattice[end], score, token(id, at), sampler);
            }),
            None => {
                let lattice = &mut lattice[..];
                let is_single = vocab.settings.like_sentencepiece;
                self.edges(vocab, text, stop, allow, |at, end, id, score| {
                    if is_single && lattice[at].score.abs() > MAX_SINGLE_SUM {
                        restart_sums(&mut lattice[at..]);
                    }
                    let score = add(&vocab.settings, lattice[at].score, score);
                    keep_better(&mut lattice[end], score, token(id, at));
                })
            }
        }
    }

    /// Calls `visit` with the start, end, ID and score of every token that matches before `stop`.
    /// An unknown character has the ID `NONE`.
    #[inline(always)]
    fn edges(
        &self,
        vocab: &ModelVocab,
        text: &[u8],
        stop: usize,
        allow_special: bool,
        mut visit: impl FnMut(usize, usize, u32, f64),
    ) {
        for (at, _, width) in unicode::characters(text).take_while(|&(at, ..)| at < stop) {
            let mut is_known = false;
            self.trie.prefixes(self.trie.root(), &text[at..], |id, length| {
                if vocab.allows(id, allow_special) {
                    is_known |= length == width;
                    visit(at, at + length, id, self.scores[id as usize]);
                }
            });
            if !is_known {
                visit(at, at + width, NONE, vocab.settings.unk_score);
            }
        }
    }
}

/// `sentencepiece` adds in single precision.
#[inline(always)]
fn add(settings: &Settings, sum: f64, score: f64) -> f64 {
    if settings.like_sentencepiece { f64::from(sum as f32 + score as f32) } else { sum + score }
}

/// Subtracts the first path's score from all that are open, as `sentencepiece` does before single
/// precision gets too coarse to compare them.
#[cold]
fn restart_sums(lattice: &mut [Best]) {
    let first = lattice[0].score as f32;
    for best in lattice.iter_mut().take(MAX_TOKEN_BYTES) {
        best.score = f64::from(best.score as f32 - first);
    }
}

fn is_unknown(vocab: &ModelVocab, token: Token) -> bool {
    token.id == NONE || Some(token.id) == vocab.settings.unk
}

#[inline(always)]
fn keep_better(best: &mut Best, score: f64, last: Token) {
    best.last = select_unpredictable(score > best.score, last, best.last);
    let loser = if score < best.score { score } else { best.score };
    best.runner_up = if loser > best.runner_up { loser } else { best.runner_up };
    best.score = if score > best.score { score } else { best.score };
}

/// Adds a path's probability to the total, and keeps its last token with that share of the total.
/// Backtracking then gives a sample from all paths.
fn sample_edge(best: &mut Best, score: f64, last: Token, sampler: &mut Sampler) {
    let total = best.score.max(score) + (-(best.score - score).abs()).exp().ln_1p();
    if sampler.uniform() < (score - total).exp() {
        best.last = last;
    }
    best.score = total;
}

/// Follows the chosen path back from the end. Consecutive unknown characters count as one.
/// `last` gives the last token of the path to an offset.
fn backtrack(
    vocab: &ModelVocab,
    pretoken: &[u8],
    last: impl Fn(usize) -> Token,
    work: &mut Workspace,
) {
    let unk = vocab.settings.unk;
    let (mut end, first) = (pretoken.len(), work.tokens.len());
    while end > 0 {
        let token = last(end);
        let mut start = token.start as usize;
        if is_unknown(vocab, token) {
            while start > 0 && is_unknown(vocab, last(start)) {
                start = last(start).start as usize;
            }
            let (text, first) = (&pretoken[start..end], work.tokens.len());
            if let Some(id) = vocab.id(text, work.allow_special) {
                work.push(id, start);
            } else if !vocab.push_bytes(text, start, end, work) {
                work.push_unk(unk, start);
            }
            work.tokens[first..].reverse();
        } else {
            work.tokens.push(token);
        }
        end = start;
    }
    work.tokens[first..].reverse();
}
