//! Skips the text that NFC or NFKC leaves as it is, which is nearly all text.
//!
//! This is the quick check of Unicode's Annex 15: each character is normalized alone, none may
//! compose with an earlier one, and combining marks are in order. ASCII is skipped 64 bytes at a
//! time.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use once_cell::race::OnceBox;
use unicode_normalization_alignments::char::{canonical_combining_class, compose};

use super::rules::{Rule, may_compose};
use crate::sys::simd::{self, Vectors, Window, with_vectors};
use crate::text::unicode;

// A character's kind is one of these, or else one more than its combining class.
const UNKNOWN: u8 = 0;
const STARTER: u8 = 1;
/// A starter that composes with some characters directly before it, as many Indic vowel signs do.
const COMPOSING: u8 = 254;
const DOUBTFUL: u8 = 255;

/// The ranges of first bytes that only plain starters have: those of accented Latin letters,
/// Cyrillic, Han and most of Hangul.
const STARTER_LEADS: [(u8, u8); 4] = [(0xC3, 0xC3), (0xD0, 0xD1), (0xE4, 0xE9), (0xEB, 0xED)];
/// The emoji are below this.
const CACHED_CODE_POINTS: usize = 0x2_0000;

#[derive(Default)]
pub struct QuickCheck {
    /// By code point, filled as characters are met.
    kinds: OnceBox<Box<[AtomicU8]>>,
}

impl QuickCheck {
    /// The first character from `start` that `rule` might change.
    pub fn first_doubt(&self, rule: &Rule, bytes: &[u8], start: usize) -> Option<usize> {
        let mut padding = [0; 64];
        // The end and the kind of the last character that was no plain starter.
        let mut last = (start, STARTER);
        with_vectors!(|vectors| {
            for base in (start..bytes.len()).step_by(64) {
                let window = vectors.load(simd::chunk(&bytes[base..], &mut padding));
                if window.high() == 0 {
                    continue;
                }
                let (mut leads, kinds) = (window.between(0xC2, 0xF4), self.kinds());
                for (first, last) in STARTER_LEADS {
                    leads &= !window.between(first, last);
                }
                for at in simd::bits(leads).map(|offset| base + offset) {
                    let (code, length) = unicode::decode(bytes, at);
                    let cached = kinds.get(code as usize);
                    let kind = match cached.map_or(UNKNOWN, |kind| kind.load(Relaxed)) {
                        STARTER => continue,
                        UNKNOWN => learn(rule, code, cached),
                        kind => kind,
                    };
                    let is_in_doubt = match kind {
                        STARTER => false,
                        DOUBTFUL => true,
                        COMPOSING => composes(unicode::decode_last(&bytes[start..at]).0, code),
                        _ => last.0 == at && last.1 > kind && last.1 != COMPOSING,
                    };
                    if is_in_doubt {
                        return Some(at);
                    }
                    last = (at + length, kind);
                }
            }
            None
        })
    }

    #[inline(always)]
    fn kinds(&self) -> &[AtomicU8] {
        let unknown = || (0..CACHED_CODE_POINTS).map(|_| AtomicU8::new(UNKNOWN)).collect();
        self.kinds.get_or_init(|| Box::new(unknown()))
    }
}

#[cold]
fn learn(rule: &Rule, code: u32, cached: Option<&AtomicU8>) -> u8 {
    let Some(character) = char::from_u32(code) else { return STARTER };
    let (mut buffer, mut changes) = ([0; 4], false);
    let alone = character.encode_utf8(&mut buffer);
    rule.rewrite(alone, |result, _| changes = result != alone.as_bytes());
    let kind = match (changes, may_compose(character), canonical_combining_class(character)) {
        (false, false, class) => class + 1,
        (false, true, 0) => COMPOSING,
        _ => DOUBTFUL,
    };
    cached.inspect(|cached| cached.store(kind, Relaxed));
    kind
}

fn composes(first: u32, second: u32) -> bool {
    let pair = char::from_u32(first).zip(char::from_u32(second));
    pair.is_some_and(|(first, second)| compose(first, second).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::normalize::clusters::Clusters;
    use crate::random::Random;
    use crate::text::{Text, TextBuilder, Tracking};

    #[test]
    fn the_skipped_first_bytes_are_those_of_plain_starters() {
        for character in '\u{80}'..='\u{FFFF}' {
            let lead = character.encode_utf8(&mut [0; 4]).as_bytes()[0];
            if STARTER_LEADS.iter().any(|&(first, last)| (first..=last).contains(&lead)) {
                let kinds =
                    [Rule::Nfc, Rule::Nfkc].map(|rule| learn(&rule, character.into(), None));
                assert_eq!(kinds, [STARTER; 2], "{character:?}");
            }
        }
    }

    #[test]
    fn skipping_gives_what_the_rule_gives() {
        let parts = "a|e|<|é|ạ|и|世|가|ᄀ|\u{1161}|\u{11A8}|\u{301}|\u{306}|\u{316}|\u{323}|\u{334}|\
            \u{338}|\u{344}|\u{5B0}|न|\u{93C}|\u{94D}|\u{958}|\u{9BE}|\u{9C7}|\u{CC2}|\u{CC6}|\u{CD5}|\
            \u{F73}|\u{212B}|ﬁ|ｶ|ﾞ|🦜|\u{1D165}|\u{2F800}|words that nearly fill a window of bytes";
        let (parts, mut random) = (Vec::from_iter(parts.split('|')), Random::default());
        for rule in [|| Rule::Nfc, || Rule::Nfkc] {
            let clusters = Clusters::from(rule());
            for round in 0..20_000 {
                let source = random.join(&parts, 2 + round % 20);
                let text = Text::input(source.as_bytes());
                let rewrite = clusters.apply(text, text.whole(), Tracking::Off);
                let found = rewrite.as_ref().map_or(text.bytes, TextBuilder::bytes);
                rule().rewrite(&source, |expected, _| assert_eq!(found, expected, "{source:?}"));
            }
        }
    }
}
