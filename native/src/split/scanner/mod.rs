//! The well-known split patterns, without a regex engine.
//!
//! `scalar` finds one piece of any text. `window` finds a dozen at once in ASCII, from the
//! masks of `crate::vector`. A window always starts where a piece does, so nothing is
//! carried from one to the next, and `scalar` settles whatever a window leaves unclear.

mod scalar;
mod window;

use serde::Deserialize;

use super::batch::Batch;
use crate::text::Span;
use crate::vector::{self, Vectors, with_vectors};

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
    /// A word ends where a capital follows a small letter, and symbols take slashes after line ends.
    fn is_cased(self) -> bool {
        matches!(self, Self::O200k | Self::Tekken)
    }

    fn most_digits(self) -> usize {
        if matches!(self, Self::Qwen | Self::Tekken) { 1 } else { 3 }
    }

    pub fn scan(self, bytes: &[u8], span: Span, batch: &mut Batch) {
        let (bytes, mut at) = (&bytes[..span.end as usize], span.start as usize);
        let mut spare = [0; 64];
        with_vectors!(|vectors| while at < bytes.len() {
            // With other characters this near, a window would settle too little to pay.
            if bytes[at..].first_chunk::<8>().is_some_and(|near| near.is_ascii())
                && let chunk = vector::chunk(&bytes[at..], &mut spare)
                && let ends @ 1.. = window::piece_ends(self, chunk, vectors.load(chunk))
            {
                batch.push_window(at as u32, ends | 1, ends);
                at += ends.ilog2() as usize;
            } else {
                let end = scalar::piece_end(self, bytes, at);
                batch.push(Span::new(at, end));
                at = end;
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::{Scanner::*, *};

    #[test]
    fn windows_agree_with_the_scalar_scanner() {
        let parts =
            "a|b|Z|s|T|re|lL|ve|'|'|'|1|23| | | |\n|\r|\t|\x0b|/|.|(|\0|word|é|ſ|中|\u{a0}|\u{301}";
        let parts = Vec::from_iter(parts.split('|'));
        let mut state = 1u64;
        for round in 0..3000 {
            let choices = if round % 3 == 0 { parts.len() } else { parts.len() - 5 };
            let text = String::from_iter((0..200).map(|_| {
                state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
                parts[(state >> 40) as usize % choices].repeat(1 + (state >> 60 == 0) as usize * 9)
            }));
            let (bytes, span) = (text.as_bytes(), Span::new(0, text.len()));
            for scanner in [Gpt2, Cl100k, Llama3, Qwen, O200k, Tekken] {
                let mut ends = vec![0];
                let mut keep =
                    |spans: &[Span]| ends.extend(spans.iter().map(|span| span.end as usize));
                Batch::feed(&mut keep, |batch| scanner.scan(bytes, span, batch));
                let next =
                    |&at: &usize| (at < bytes.len()).then(|| scalar::piece_end(scanner, bytes, at));
                assert_eq!(
                    ends,
                    Vec::from_iter(std::iter::successors(Some(0), next)),
                    "{scanner:?} on {text:?}"
                );
            }
        }
    }
}
