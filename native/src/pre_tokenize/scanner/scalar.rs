//! Finds where one pre-token ends, a character at a time. Comments quote the patterns' branches.

use super::Scanner;
use crate::text::unicode::{self, LETTER, LOWER, NUMBER, SPACE, SYMBOL, UPPER, run_end};

#[inline(always)]
fn class_at(bytes: &[u8], at: usize) -> (u8, usize) {
    if at >= bytes.len() {
        return (0, at);
    }
    let (code, length) = unicode::decode(bytes, at);
    (unicode::class(code), at + length)
}

#[inline(always)]
pub fn pretoken_end(scanner: Scanner, bytes: &[u8], at: usize) -> usize {
    let (class, next) = class_at(bytes, at);
    // `'s|'t|'re|'ve|'m|'ll|'d`
    if !scanner.is_cased()
        && let Some(length) = contraction(scanner, &bytes[at..])
    {
        return at + length;
    }
    if scanner == Scanner::Gpt2 {
        // ` ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+`
        let (class, next) = if bytes[at] == b' ' { class_at(bytes, next) } else { (class, next) };
        return match class & (LETTER | NUMBER | SYMBOL) {
            0 => spaces_end(scanner, bytes, at),
            kind => run_end(bytes, next, kind),
        };
    }
    // `\p{N}{1,3}`
    if class & NUMBER != 0 {
        return (1..scanner.max_digits()).fold(next, |end, _| match class_at(bytes, end) {
            (class, after) if class & NUMBER != 0 => after,
            _ => end,
        });
    }
    // A word, with `[^\r\n\p{L}\p{N}]?` in front.
    let letters = if scanner.is_cased() { UPPER | LOWER } else { LETTER };
    let (mut first, mut after) = (class, next);
    if class & letters == 0 && !is_line_end(bytes[at]) {
        (first, after) = class_at(bytes, next);
    }
    if first & letters != 0 {
        if !scanner.is_cased() {
            return run_end(bytes, after, LETTER);
        }
        let end = cased_word_end(bytes, first, after);
        return end + contraction(scanner, &bytes[end..]).unwrap_or(0);
    }
    // ` ?[^\s\p{L}\p{N}]+[\r\n]*`
    if class & SYMBOL != 0 || bytes[at] == b' ' && first & SYMBOL != 0 {
        let end = run_end(bytes, next, SYMBOL);
        let trails = |&&byte: &&u8| is_line_end(byte) || byte == b'/' && scanner.is_cased();
        return end + bytes[end..].iter().take_while(trails).count();
    }
    spaces_end(scanner, bytes, at)
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// The length of the English contraction that starts `bytes`.
#[inline(always)]
pub fn contraction(scanner: Scanner, bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(b"'").filter(|_| scanner != Scanner::Tekken)?;
    let any_case = scanner != Scanner::Gpt2;
    let letter = |at: usize| {
        rest.get(at).map(|byte| if any_case { byte.to_ascii_lowercase() } else { *byte })
    };
    match (letter(0)?, letter(1)) {
        (b's' | b't' | b'm' | b'd', _) => Some(2),
        (b'r' | b'v', Some(b'e')) | (b'l', Some(b'l')) => Some(3),
        // Unicode folds the long s to `s`.
        _ => (any_case && rest.starts_with("ſ".as_bytes())).then_some(3),
    }
}

/// `UPPER*LOWER+|UPPER+LOWER*`, given the class and the end of the first character.
#[inline(always)]
fn cased_word_end(bytes: &[u8], mut class: u8, mut next: usize) -> usize {
    let (mut upper_end, mut caseless_end) = (next, None);
    while class & UPPER != 0 {
        upper_end = next;
        if class & LOWER != 0 {
            caseless_end = Some(next);
        }
        (class, next) = class_at(bytes, next);
    }
    // With no lowercase letter, the first branch backtracks to the last caseless character.
    if class & LOWER != 0 { run_end(bytes, next, LOWER) } else { caseless_end.unwrap_or(upper_end) }
}

/// `\s*[\r\n]+|\s+(?!\S)|\s+`
fn spaces_end(scanner: Scanner, bytes: &[u8], at: usize) -> usize {
    let end = run_end(bytes, at, SPACE);
    let ends_text = end == bytes.len();
    if scanner != Scanner::Gpt2
        && !(scanner == Scanner::Cl100k && ends_text)
        && let Some(line_end) = bytes[at..end].iter().rposition(|&byte| is_line_end(byte))
    {
        return at + line_end + 1;
    }
    let last = end - unicode::decode_last(&bytes[at..end]).1;
    if ends_text || last == at { end } else { last }
}
