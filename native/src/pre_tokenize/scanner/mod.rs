//! Runs the well-known split patterns, such as GPT-2's and o200k's, without a regex engine.
//!
//! `scalar` finds one pre-token in any text. `window` finds a dozen at once, from the SIMD masks of
//! 64 bytes. A window always starts where a pre-token does, so no state is carried between windows,
//! and `scalar` takes over wherever a window is uncertain.

mod ascii_classes;
mod scalar;
mod window;

use serde::Deserialize;

use super::batch::Batch;
use crate::sys::simd::{self, Vectors, Window, with_widest_vectors};
use crate::text::Span;

#[derive(Clone, Copy, PartialEq, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scanner {
    Gpt2,
    Cl100k,
    Llama3,
    Qwen,
    O200k,
    Tekken,
}

impl Scanner {
    /// Whether the pattern is in o200k's style: a word ends where uppercase follows lowercase, and
    /// a run of symbols takes trailing slashes as well as line ends.
    fn is_cased(self) -> bool {
        matches!(self, Self::O200k | Self::Tekken)
    }

    fn max_digits(self) -> usize {
        if matches!(self, Self::Qwen | Self::Tekken) { 1 } else { 3 }
    }

    pub fn scan(self, bytes: &[u8], span: Span, batch: &mut Batch) {
        let (mut at, end) = (span.start as usize, span.end as usize);
        let mut padding = [0; 64];
        with_widest_vectors!(|vectors| while at < end {
            let (mut chunk, mut end_bit) = (simd::chunk(&bytes[at..], &mut padding), 0);
            let last_chunk;
            if end - at < 64 {
                // Whitespace that never ends splits the text before it as the text's end does. Only
                // cl100k has a branch for whitespace at the end.
                last_chunk = tabs_from(chunk, (end - at) as u8);
                chunk = &last_chunk;
                end_bit = u64::from(self != Self::Cl100k || bytes[end - 1] > b' ') << (end - at);
            }
            if let ends @ 1.. = self.pretoken_ends(vectors, chunk, end_bit) {
                batch.push_ends(vectors, at as u32, at as u32, ends);
                at += ends.ilog2() as usize;
            } else {
                let next = scalar::pretoken_end(self, &bytes[..end], at);
                batch.push(Span::new(at, next));
                at = next;
            }
        });
    }

    #[inline(always)]
    fn pretoken_ends(self, vectors: impl Vectors, chunk: &[u8; 64], end_bit: u64) -> u64 {
        let window = vectors.load(chunk);
        let non_ascii = window.high();
        if non_ascii == 0 {
            return window::pretoken_ends(self, chunk, window, 0, 0, end_bit);
        }
        let mapped = ascii_classes::to_ascii_classes(self, chunk, window);
        let mapped = vectors.load(&mapped);
        let uncertain =
            if self.is_cased() { ascii_classes::uncertain(mapped, non_ascii) } else { 0 };
        let continuations = window.between(0x80, 0xBF);
        window::pretoken_ends(
            self,
            chunk,
            mapped,
            continuations,
            uncertain | mapped.high(),
            end_bit,
        )
    }
}

/// `chunk` with tabs in place of its bytes from `start` on.
#[inline(always)]
fn tabs_from(chunk: &[u8; 64], start: u8) -> [u8; 64] {
    let mut padded = *chunk;
    for (at, byte) in padded.iter_mut().enumerate() {
        *byte = if (at as u8) < start { *byte } else { b'\t' };
    }
    padded
}

#[cfg(test)]
mod tests {
    use super::{Scanner::*, *};
    use crate::random::Random;
    use crate::text::unicode::is_continuation;

    #[test]
    fn windows_agree_with_the_scalar_scanner() {
        let ascii = "a|b|Z|s|T|re|lL|ve|'|'|'|1|23| | | |\n|\r|\t|\x0b|/|.|(|\0|word";
        let non_ascii = "é|É|ſ|ǅ|ʰ|中|ก|\u{301}|\u{93e}|«|。|Ḁ|ḁ";
        let rare = "\u{a0}|\u{3000}|٣|३|🦜|𝐀";
        let mut parts = Vec::from_iter(
            [ascii, non_ascii, rare].iter().flat_map(|all| all.split('|').map(str::as_bytes)),
        );
        parts.extend::<[&[u8]; 5]>([
            b"\x80",
            b"\xE4\xB8",
            b"\xC1\x81",
            b"\xE0\x83\xA9",
            b"\xED\xA0\x80",
        ]);
        let mut random = Random::default();
        for round in 0..9000 {
            let choices = [25, 38, parts.len()][round % 3];
            let text = Vec::from_iter((0..200).flat_map(|_| {
                random.pick(&parts[..choices]).repeat(if random.below(16) == 0 { 10 } else { 1 })
            }));
            // The text goes on past the span, which may be shorter than a window.
            let length = if round % 2 == 0 { text.len() } else { round % 90 };
            let end = (length..text.len()).find(|&at| !is_continuation(text[at]));
            let span = Span::new(0, end.unwrap_or(text.len()));
            let bytes = &text[span.range()];
            for scanner in [Gpt2, Cl100k, Llama3, Qwen, O200k, Tekken] {
                let mut ends = vec![0];
                let mut keep =
                    |spans: &[Span]| ends.extend(spans.iter().map(|span| span.end as usize));
                Batch::feed(&mut keep, |batch| scanner.scan(&text, span, batch));
                let next = |&at: &usize| {
                    (at < bytes.len()).then(|| scalar::pretoken_end(scanner, bytes, at))
                };
                assert_eq!(
                    ends,
                    Vec::from_iter(std::iter::successors(Some(0), next)),
                    "{scanner:?} on {}",
                    text.escape_ascii()
                );
            }
        }
    }
}
