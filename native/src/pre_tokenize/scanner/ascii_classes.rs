//! Lets a window scan other scripts, by respelling each character in ASCII that splits alike.

use super::Scanner;
use crate::sys::simd::{Window, bits};
use crate::text::unicode::{self, LETTER, LOWER, SYMBOL, UPPER};

const SMALL: u8 = b'a';
const CAPITAL: u8 = b'A';
const CASELESS: u8 = b'b';
const MARK: u8 = b'c';
const SIGN: u8 = b'#';
/// Digits and spaces are counted one by one, so wide ones are left to the scalar scanner.
const NONE: u8 = 0xFF;

/// By a character's class, for the patterns that disregard case and for those that heed it.
static STAND_INS: [[u8; 256]; 2] = {
    let mut table = [[NONE; 256]; 2];
    let mut index = 0;
    while index < 256 {
        let class = index as u8;
        let (is_upper, is_lower) = (class & UPPER != 0, class & LOWER != 0);
        [table[0][index], table[1][index]] = match (class & (LETTER | SYMBOL), is_upper, is_lower) {
            (LETTER, true, true) => [SMALL, CASELESS],
            (LETTER, true, false) => [SMALL, CAPITAL],
            (LETTER, false, _) => [SMALL, SMALL],
            (SYMBOL, true, _) => [SIGN, MARK],
            (SYMBOL, false, _) => [SIGN, SIGN],
            _ => [NONE, NONE],
        };
        index += 1;
    }
    table
};

/// `chunk` with a stand-in for each byte of its two- and three-byte characters, as far as that goes.
#[inline(always)]
pub fn respell(scanner: Scanner, chunk: &[u8; 64], window: impl Window) -> [u8; 64] {
    let stand_ins = &STAND_INS[usize::from(scanner.is_cased())];
    let tails = window.between(0x80, 0xBF);
    let tail = |at: usize| u32::from(chunk[at % 64] & 0x3F);
    let mut respelt = [0; 66];
    respelt[..64].copy_from_slice(chunk);
    for at in bits(window.between(0xC2, 0xDF) & tails >> 1) {
        let code = (tail(at) & 0x1F) << 6 | tail(at + 1);
        respelt[at..at + 2].fill(stand_ins[usize::from(unicode::class(code))]);
    }
    for at in bits(window.between(0xE0, 0xEF) & tails >> 1 & tails >> 2) {
        let code = (tail(at) & 0x0F) << 12 | tail(at + 1) << 6 | tail(at + 2);
        if !unicode::takes_three_bytes(code) {
            break;
        }
        respelt[at..at + 3].fill(stand_ins[usize::from(unicode::class(code))]);
    }
    *respelt.first_chunk().expect("it is longer")
}

/// Where a stand-in may not split as its character does. A caseless letter acts as a small one
/// unless a capital follows, and a mark as a caseless letter if a letter is before it.
#[inline(always)]
pub fn doubts(respelt: impl Window, wide: u64) -> u64 {
    let (mark, caseless) = (respelt.equal(MARK) & wide, respelt.between(CASELESS, MARK) & wide);
    let capital = respelt.between(b'A', b'Z');
    capital & caseless << 1 | mark & !((capital | respelt.between(b'a', b'z')) << 1)
}
