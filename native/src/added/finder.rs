//! Finds the leftmost of a set of texts, and the longest of those that start there.
//!
//! Added tokens start with few different bytes, such as `<` or a space. A SIMD filter tests that
//! byte and one later byte, so that one space is no candidate for a token of two, and a trie checks
//! what passes. Sets that the filter does not suit go to Aho-Corasick.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use crate::model::trie::{Node, Trie};
use crate::sys::simd::{self, Vectors, Window, with_vectors};

const MAX_PROBES: usize = 8;
/// The trie may read this far from each offset, where Aho-Corasick would read a byte once.
const MAX_TEXT_BYTES: usize = 128;
const MAX_TEXTS: usize = 1 << 16;
/// Windows overlap, so that each offset tested has its probe's later byte in the window.
const STEP: usize = 56;

pub enum Finder {
    Filtered(Vec<Probe>, Trie<Vec<Node>>),
    General(AhoCorasick),
}

/// What the texts that start with `first` have in common: a byte from `low` to `high` at `offset`.
pub struct Probe {
    first: u8,
    offset: usize,
    low: u8,
    high: u8,
}

impl Probe {
    /// Takes the narrowest range, and the last of equals, which is past a first character.
    fn of(texts: &[&[u8]]) -> Self {
        let shortest = texts.iter().map(|text| text.len()).fold(64 - STEP, usize::min);
        let at = |offset: usize| {
            let bytes = texts.iter().map(|text| text[offset]);
            let (low, high) = (bytes.clone().fold(u8::MAX, u8::min), bytes.fold(0, u8::max));
            Self { first: texts[0][0], offset, low, high }
        };
        (1..shortest).rev().map(at).min_by_key(|it| it.high - it.low).unwrap_or_else(|| at(0))
    }

    #[inline(always)]
    fn candidates(&self, window: impl Window) -> u64 {
        window.equal(self.first) & window.between(self.low, self.high) >> self.offset
    }
}

impl Finder {
    /// No text is empty.
    pub fn new(texts: &[&[u8]]) -> Self {
        let mut sorted = texts.to_vec();
        sorted.sort_unstable_by_key(|text| text[0]);
        let probes =
            Vec::from_iter(sorted.chunk_by(|one, other| one[0] == other[0]).map(Probe::of));
        if probes.len() <= MAX_PROBES
            && texts.len() <= MAX_TEXTS
            && texts.iter().all(|text| text.len() <= MAX_TEXT_BYTES)
        {
            return Self::Filtered(probes, Trie::new(texts));
        }
        Self::general(texts)
    }

    fn general(texts: &[&[u8]]) -> Self {
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(texts);
        Self::General(automaton.expect("a tokenizer file's size bounds the automaton's"))
    }

    /// The index of the first text in `bytes`, and where it starts.
    #[inline]
    pub fn find(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        let (probes, trie) = match self {
            Self::Filtered(probes, trie) => (probes, trie),
            Self::General(automaton) => {
                return automaton.find(bytes).map(|it| (it.pattern().as_usize(), it.start()));
            }
        };
        let (mut base, mut padding) = (0, [0; 64]);
        with_vectors!(|vectors| {
            while base < bytes.len() {
                let window = vectors.load(simd::chunk(&bytes[base..], &mut padding));
                let mut candidates = 0;
                for probe in probes {
                    candidates |= probe.candidates(window);
                }
                for start in simd::bits(candidates & simd::first(STEP)).map(|at| base + at) {
                    let mut longest = None;
                    trie.prefixes(trie.root(), &bytes[start..], |index, _| longest = Some(index));
                    if let Some(index) = longest {
                        return Some((index as usize, start));
                    }
                }
                base += STEP;
            }
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn the_filter_agrees_with_aho_corasick() {
        let mut random = Random::default();
        let parts = [" ", "  ", "\n", "<", "|", "a", "▁", "▁▁▁", "<|im_", "plain words in between"];
        for _ in 0..3000 {
            let (count, length) = (1 + random.below(6), 1 + random.below(4));
            let texts = Vec::from_iter((0..count).map(|_| random.join(&parts[..9], length)));
            let texts = Vec::from_iter(texts.iter().map(String::as_bytes));
            let (filtered, general) = (Finder::new(&texts), Finder::general(&texts));
            assert!(matches!(filtered, Finder::Filtered(..)));
            let text = random.join(&parts, 40);
            for rest in (0..text.len()).map(|start| &text.as_bytes()[start..]) {
                assert_eq!(filtered.find(rest), general.find(rest), "{texts:?} in {text:?}");
            }
        }
    }
}
