//! Lets the ASCII window scanner handle other scripts, by replacing each byte of a character with
//! an ASCII byte of the same class.
//!
//! Under o200k, "Éa«" (2 + 1 + 2 bytes) becomes "AAa##", which splits at the same offsets.

use super::Scanner;
use crate::sys::simd::{Window, bits};
use crate::text::unicode::{self, LETTER, LOWER, SYMBOL, UPPER};

const LOWERCASE: u8 = b'a';
const UPPERCASE: u8 = b'A';
const CASELESS: u8 = b'b';
const MARK: u8 = b'c';
const PUNCTUATION: u8 = b'#';
/// Not mapped. Patterns count digits and spaces, so multi-byte ones go to the scalar scanner.
const NONE: u8 = 0xFF;

/// The ASCII byte for each character class: first for patterns that ignore case, then for the rest.
static ASCII_CLASSES: [[u8; 256]; 2] = {
    let mut table = [[NONE; 256]; 2];
    let mut index = 0;
    while index < 256 {
        let class = index as u8;
        let (is_upper, is_lower) = (class & UPPER != 0, class & LOWER != 0);
        [table[0][index], table[1][index]] = match (class & (LETTER | SYMBOL), is_upper, is_lower) {
            (LETTER, true, true) => [LOWERCASE, CASELESS],
            (LETTER, true, false) => [LOWERCASE, UPPERCASE],
            (LETTER, false, _) => [LOWERCASE, LOWERCASE],
            (SYMBOL, true, _) => [PUNCTUATION, MARK],
            (SYMBOL, false, _) => [PUNCTUATION, PUNCTUATION],
            _ => [NONE, NONE],
        };
        index += 1;
    }
    table
};

/// `chunk` with the bytes of its two- and three-byte characters mapped. The others stay non-ASCII.
#[inline(always)]
pub fn to_ascii_classes(scanner: Scanner, chunk: &[u8; 64], window: impl Window) -> [u8; 64] {
    let classes = &ASCII_CLASSES[usize::from(scanner.is_cased())];
    let continuations = window.between(0x80, 0xBF);
    let mut mapped = [0; 66];
    mapped[..64].copy_from_slice(chunk);
    for at in bits(window.between(0xC2, 0xDF) & continuations >> 1) {
        let code = unicode::code_in_window::<2>(chunk, at);
        mapped[at..at + 2].fill(classes[usize::from(unicode::class(code))]);
    }
    for at in bits(window.between(0xE0, 0xEF) & continuations >> 1 & continuations >> 2) {
        let code = unicode::code_in_window::<3>(chunk, at);
        if !unicode::takes_three_bytes(code) {
            break;
        }
        mapped[at..at + 3].fill(classes[usize::from(unicode::class(code))]);
    }
    *mapped.first_chunk().expect("it is longer")
}

/// The offsets where the mapped text may split differently from the original. A caseless letter
/// acts as lowercase unless uppercase follows, and a mark as a caseless letter only after a letter.
#[inline(always)]
pub fn uncertain(mapped: impl Window, non_ascii: u64) -> u64 {
    let (mark, caseless) =
        (mapped.equal(MARK) & non_ascii, mapped.between(CASELESS, MARK) & non_ascii);
    let upper = mapped.between(b'A', b'Z');
    upper & caseless << 1 | mark & !((upper | mapped.between(b'a', b'z')) << 1)
}
