//! The lattice for Unigram training: every segmentation of every pre-token, as a graph whose edges
//! are tokens. It is built once, and loses edges as tokens are pruned.

use super::pretokens::{Pretokens, sorted};
use crate::error::{Error, Result};
use crate::model::trie::{MAX_TOKENS, Node, Trie};

/// Longer pre-tokens are cut into windows of this many characters, which keeps sums within range.
pub const WINDOW: usize = 64;
/// Each character multiplies a probability by e to this power. All paths through a window are
/// scaled alike, and with log-probabilities of at least -20 the products stay within an f64, so the
/// inner loops need no logarithms.
const LOG_SCALE: f64 = 10.0;

/// A token that covers the characters from `start` to `end` of a window.
#[derive(Clone, Copy)]
struct Edge {
    token: u32,
    start: u8,
    end: u8,
}

struct Window {
    count: f64,
    /// How many of the edges are this window's. They are in order of their starts, and then ends.
    edges: u32,
}

#[derive(Default)]
struct Graph {
    windows: Vec<Window>,
    edges: Vec<Edge>,
}

impl Graph {
    fn add(&mut self, text: &str, count: u64, trie: &Trie<Vec<Node>>) {
        let mut characters_before = [0u8; WINDOW * 4 + 1];
        for (index, (at, character)) in text.char_indices().enumerate() {
            characters_before[at + character.len_utf8()] = index as u8 + 1;
        }
        let first = self.edges.len();
        for (at, _) in text.char_indices() {
            trie.prefixes(trie.root(), &text.as_bytes()[at..], |token, length| {
                let (start, end) = (characters_before[at], characters_before[at + length]);
                self.edges.push(Edge { token, start, end });
            });
        }
        self.windows.push(Window { count: count as f64, edges: (self.edges.len() - first) as u32 });
    }

    fn iter(&self) -> impl Iterator<Item = (f64, &[Edge])> {
        let mut rest = &self.edges[..];
        self.windows.iter().map(move |window| {
            (window.count, rest.split_off(..window.edges as usize).expect("its own edges"))
        })
    }

    fn retain(&mut self, keep: &[u8]) {
        let (mut read, mut kept) = (0, 0);
        for window in &mut self.windows {
            let first = kept;
            for index in read..read + window.edges as usize {
                let edge = self.edges[index];
                self.edges[kept] = edge;
                kept += usize::from(keep[edge.token as usize] != 0);
            }
            read += window.edges as usize;
            window.edges = (kept - first) as u32;
        }
        self.edges.truncate(kept);
    }
}

pub struct Lattice {
    corpus: Graph,
    /// One window for each token: its own text.
    own_text: Graph,
    lengths: Vec<f64>,
}

impl Lattice {
    /// Characters that are not among `tokens` are left out, and cut the pre-token that they are in.
    pub fn new(pretokens: &Pretokens, tokens: &[String]) -> Result<Self> {
        let lengths: Vec<_> = tokens.iter().map(|token| token.chars().count() as f64).collect();
        if lengths.iter().any(|&length| length == 0.0 || length > WINDOW as f64) {
            return Err(Error(format!("Unigram tokens have 1 to {WINDOW} characters")));
        }
        if tokens.len() > MAX_TOKENS {
            return Err(Error(format!("the seed vocabulary is limited to {MAX_TOKENS} tokens")));
        }
        let trie = Trie::new(&Vec::from_iter(tokens.iter().map(String::as_bytes)));
        let mut known = vec![false; char::MAX as usize + 1];
        let mut own_text = Graph::default();
        for token in tokens {
            own_text.add(token, 1, &trie);
            if let Ok(character) = token.parse::<char>() {
                known[character as usize] = true;
            }
        }
        // Sorted, because the order of a sum changes its last bits.
        let mut corpus = Graph::default();
        for (pretoken, count) in sorted(pretokens.iter()) {
            let valid = pretoken.utf8_chunks().map(|chunk| chunk.valid());
            for mut rest in valid.flat_map(|text| text.split(|c| !known[c as usize])) {
                while !rest.is_empty() {
                    let end = rest.char_indices().nth(WINDOW).map_or(rest.len(), |(at, _)| at);
                    corpus.add(&rest[..end], count, &trie);
                    rest = &rest[end..];
                }
            }
        }
        Ok(Self { corpus, own_text, lengths })
    }

    /// The E-step, by the forward-backward algorithm: each token's expected count, and the corpus's
    /// log-likelihood.
    pub fn expect(&self, scores: &[f64]) -> (Vec<f64>, f64) {
        // A token's scaled probability and its expected count share a cache line.
        let scaled = |(score, length): (&f64, &f64)| ((score + LOG_SCALE * length).exp(), 0.0);
        let mut tokens: Vec<(f64, f64)> = scores.iter().zip(&self.lengths).map(scaled).collect();
        let mut likelihood = 0.0;
        let (mut forward, mut backward) = ([0.0; 256], [0.0; 256]);
        for (count, edges) in self.corpus.iter() {
            let Some(length) = edges.last().map(|edge| edge.end as usize) else { continue };
            forward[..=length].fill(0.0);
            backward[..=length].fill(0.0);
            forward[0] = 1.0;
            for edge in edges {
                forward[edge.end as usize] +=
                    forward[edge.start as usize] * tokens[edge.token as usize].0;
            }
            backward[length] = 1.0;
            let share = count / forward[length];
            for edge in edges.iter().rev() {
                let (probability, expected) = &mut tokens[edge.token as usize];
                let onward = *probability * backward[edge.end as usize];
                backward[edge.start as usize] += onward;
                *expected += forward[edge.start as usize] * onward * share;
            }
            likelihood += count * (forward[length].ln() - LOG_SCALE * length as f64);
        }
        (tokens.into_iter().map(|(_, expected)| expected).collect(), likelihood)
    }

    /// For each token, the best score of its text without it; minus infinity for a character.
    pub fn alternatives(&self, scores: &[f64]) -> Vec<f64> {
        let alternative = |(token, (_, edges)): (usize, (f64, &[Edge]))| {
            let mut best = [f64::NEG_INFINITY; WINDOW + 1];
            best[0] = 0.0;
            for edge in edges.iter().filter(|edge| edge.token as usize != token) {
                let score = best[edge.start as usize] + scores[edge.token as usize];
                best[edge.end as usize] = best[edge.end as usize].max(score);
            }
            best[self.lengths[token] as usize]
        };
        self.own_text.iter().enumerate().map(alternative).collect()
    }

    /// Drops the tokens whose flag is 0. Characters must stay.
    pub fn retain(&mut self, keep: &[u8]) {
        self.corpus.retain(keep);
        self.own_text.retain(keep);
    }
}
