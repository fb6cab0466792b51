//! Finds where pre-tokens start in 64 bytes of ASCII, by arithmetic on masks with one bit for each
//! byte. For GPT-2, a word starts at a space or at a run of letters that no space precedes:
//!
//! ```text
//! text                 to be,or
//! run_starts(letter)   1..1..1.
//! blank << 1           ...1....
//! starts               1.1..11.    "to", " be", ",", "or"
//! ```

use super::Scanner;
use super::scalar::contraction;
use crate::sys::simd::{Window, bits};

#[inline(always)]
fn run_starts(mask: u64) -> u64 {
    mask & !(mask << 1)
}

/// The mask of the pre-token ends that are certain, given that a pre-token starts at byte 0.
///
/// `window` is ASCII up to the first bit of `uncertain`. `continuations` marks the bytes that were
/// UTF-8 continuation bytes before `to_ascii_classes`. `end_bit` marks the text's end, if only tabs
/// follow it.
#[inline(always)]
pub fn pretoken_ends(
    scanner: Scanner,
    chunk: &[u8; 64],
    window: impl Window,
    continuations: u64,
    uncertain: u64,
    end_bit: u64,
) -> u64 {
    let (lower, upper) = (window.between(b'a', b'z'), window.between(b'A', b'Z'));
    let (letter, digit, blank) = (lower | upper, window.between(b'0', b'9'), window.equal(b' '));
    let space = blank | window.between(b'\t', b'\r');
    let symbol = !(letter | digit | space);

    let certain = if end_bit != 0 && uncertain == 0 {
        (end_bit - 1) << 1
    } else {
        // A start depends on two more bytes, and on how its run of whitespace ends.
        let known = uncertain.trailing_zeros().saturating_sub(2);
        let Some(last_non_space) = (!space & ((1 << known) - 1)).checked_ilog2() else { return 0 };
        (2 << last_non_space) - 2
    };

    let mut starts = if scanner == Scanner::Gpt2 {
        let non_space = run_starts(letter) | run_starts(digit) | run_starts(symbol);
        non_space & !(blank << 1) | run_starts(space) | space & !(space >> 1)
    } else {
        let line_end = window.equal(b'\n') | window.equal(b'\r');
        // Symbols take the line ends after them. Adding a run's first bit carries through it.
        let trailing = line_end | if scanner.is_cased() { window.equal(b'/') } else { 0 };
        let first_taken = line_end & symbol << 1;
        let taken = (trailing.wrapping_add(first_taken) ^ trailing) & trailing | first_taken;

        let symbols = run_starts(symbol & !taken) & !(blank << 1);
        let leads_word = symbols
            | symbols << 1 & continuations
            | symbols << 2 & continuations & continuations << 1
            | space & !line_end;
        let case_changes = if scanner.is_cased() { upper & lower << 1 } else { 0 };
        let words = run_starts(letter) & !(leads_word << 1) | case_changes;
        let spaces = space_starts(space & !taken, line_end & !taken);
        words | symbols | spaces | number_starts(digit, scanner.max_digits())
    };

    // o200k ends a word with a contraction; the others make it a pre-token where one starts.
    let ends_word = scanner == Scanner::O200k;
    let candidates = if ends_word { letter << 1 } else { starts };
    let mut previous_end = 0;
    for at in bits(window.equal(b'\'') & candidates & (certain | 1)) {
        if !(ends_word && at == previous_end)
            && let Some(length) = contraction(scanner, &chunk[at..])
        {
            let inside = ((1 << length) - 1 - u64::from(!ends_word)) << at;
            starts = starts & !inside | 1 << at << length;
            previous_end = at + length;
        }
    }
    (starts | end_bit) & certain
}

#[inline(always)]
fn number_starts(digit: u64, max_digits: usize) -> u64 {
    if max_digits == 1 {
        return digit;
    }
    let fourth = digit & digit << 1 & digit << 2 & digit << 3;
    let (mut starts, mut newest) = (0, run_starts(digit));
    while newest != 0 {
        starts |= newest;
        newest = newest << 3 & fourth;
    }
    starts
}

/// A run of whitespace splits after its last line end, and before its last character if that is not
/// a line end.
#[inline(always)]
fn space_starts(space: u64, line_end: u64) -> u64 {
    let indent = space & !line_end;
    let mut after_line = indent & line_end << 1;
    for later_line_end in bits(indent.wrapping_add(after_line) & line_end) {
        after_line ^= 1 << (after_line & ((1 << later_line_end) - 1)).ilog2();
    }
    run_starts(space) | after_line | indent & !(space >> 1)
}
