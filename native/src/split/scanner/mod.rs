//! The well-known split patterns, without a regex engine.
//!
//! `scalar` finds one piece of any text. `window` finds a dozen at once in ASCII, from the
//! bit masks that `vector` makes. A window always starts where a piece does, so nothing is
//! carried from one to the next, and `scalar` settles whatever a window leaves unclear.

mod scalar;
mod vector;
mod window;

use serde::Deserialize;

use super::batch::Batch;
use crate::text::Span;
use vector::Window;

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
        #[cfg(target_arch = "x86_64")]
        if crate::cpu::has_avx2() {
            // SAFETY: the processor has the features, as just checked.
            return unsafe { self.scan_avx2(bytes, span, batch) };
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: every 64-bit Arm processor has NEON.
        return unsafe { self.scan_windows::<vector::Neon>(bytes, span, batch) };
        #[cfg(not(target_arch = "aarch64"))]
        self.scan_portably(bytes, span, batch);
    }

    #[cfg(any(test, not(target_arch = "aarch64")))]
    fn scan_portably(self, bytes: &[u8], span: Span, batch: &mut Batch) {
        let (bytes, mut at) = (&bytes[..span.end as usize], span.start as usize);
        while at < bytes.len() {
            let end = scalar::piece_end(self, bytes, at);
            batch.push(Span::new(at, end));
            at = end;
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
    fn scan_avx2(self, bytes: &[u8], span: Span, batch: &mut Batch) {
        // SAFETY: this function runs only with AVX2.
        unsafe { self.scan_windows::<vector::Avx2>(bytes, span, batch) }
    }

    /// # Safety
    /// The processor must have the instructions that `W` uses.
    #[inline(always)]
    unsafe fn scan_windows<W: Window>(self, bytes: &[u8], span: Span, batch: &mut Batch) {
        let (bytes, mut at) = (&bytes[..span.end as usize], span.start as usize);
        while at < bytes.len() {
            // With other characters this near, a window would settle too little to pay.
            if let Some(chunk) = bytes[at..].first_chunk::<64>()
                && chunk[..8].is_ascii()
            {
                // SAFETY: the caller vouches for the processor.
                let ends = window::piece_ends(self, chunk, unsafe { W::load(chunk) });
                if ends != 0 {
                    batch.push_window(at as u32, ends);
                    at += ends.ilog2() as usize;
                    continue;
                }
            }
            let end = scalar::piece_end(self, bytes, at);
            batch.push(Span::new(at, end));
            at = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Scanner::*, *};

    fn pieces(scan: impl FnOnce(&mut Batch)) -> Vec<Span> {
        let mut found = Vec::new();
        Batch::feed(&mut |spans| found.extend_from_slice(spans), scan);
        found
    }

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
                assert_eq!(
                    pieces(|batch| scanner.scan(bytes, span, batch)),
                    pieces(|batch| scanner.scan_portably(bytes, span, batch)),
                    "{scanner:?} on {text:?}"
                );
            }
        }
    }
}
