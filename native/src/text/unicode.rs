//! Decodes and classifies characters in bytes that need not be valid UTF-8.
//!
//! Each invalid byte reads as one character with the code `INVALID`.

pub use crate::text::classes::*;

static CLASSES: &[u8; INVALID as usize + 1] =
    include_bytes!(concat!(env!("OUT_DIR"), "/classes.bin"));

#[inline(always)]
pub fn class(code: u32) -> u8 {
    CLASSES[code.min(INVALID) as usize]
}

/// The code and length of the character at `at`.
#[inline(always)]
pub fn decode(bytes: &[u8], at: usize) -> (u32, usize) {
    let lead = u32::from(bytes[at]);
    if lead < 0x80 {
        return (lead, 1);
    }
    // Below 0x40 for a continuation byte.
    let tail = |offset: usize| bytes.get(at + offset).map_or(0xFF, |&byte| u32::from(byte ^ 0x80));
    let second = tail(1);
    if lead < 0xE0 {
        if lead >= 0xC2 && second < 0x40 {
            return ((lead & 0x1F) << 6 | second, 2);
        }
    } else if lead < 0xF0 {
        let code = (lead & 0x0F) << 12 | second << 6 | tail(2);
        if (second | tail(2)) < 0x40 && takes_three_bytes(code) {
            return (code, 3);
        }
    } else {
        let code = (lead & 0x0F) << 18 | second << 12 | tail(2) << 6 | tail(3);
        if (second | tail(2) | tail(3)) < 0x40 && (0x1_0000..INVALID).contains(&code) {
            return (code, 4);
        }
    }
    (INVALID, 1)
}

/// The code point of the `LENGTH` bytes at `at`, which are a lead byte and its continuation bytes.
/// It has no branch, for loops that have found those by a window's masks.
#[inline(always)]
pub fn code_in_window<const LENGTH: usize>(chunk: &[u8; 64], at: usize) -> u32 {
    let byte = |offset: usize| u32::from(chunk[(at + offset) % 64]);
    (1..LENGTH).fold(byte(0) & (0x7F >> LENGTH), |code, offset| code << 6 | byte(offset) & 0x3F)
}

/// Whether 16 bits are neither a surrogate nor a character with a shorter form.
#[inline(always)]
pub fn takes_three_bytes(code: u32) -> bool {
    code >= 0x800 && code >> 11 != 0xD800 >> 11
}

/// The code and length of the character that ends `bytes`.
#[inline]
pub fn decode_last(bytes: &[u8]) -> (u32, usize) {
    let length = 1 + bytes.iter().rev().take(3).take_while(|&&byte| is_continuation(byte)).count();
    match bytes.len().checked_sub(length).map(|at| decode(bytes, at)) {
        Some((code, found)) if found == length => (code, length),
        _ => (INVALID, 1),
    }
}

#[inline(always)]
pub fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// Each character of `bytes` as its offset, code and length.
#[inline(always)]
pub fn characters(bytes: &[u8]) -> impl Iterator<Item = (usize, u32, usize)> {
    Characters { bytes, at: 0 }
}

/// A type of its own, because the closure of `from_fn` is not always inlined.
struct Characters<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Iterator for Characters<'_> {
    type Item = (usize, u32, usize);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let at = self.at;
        if at >= self.bytes.len() {
            return None;
        }
        let (code, length) = decode(self.bytes, at);
        self.at += length;
        Some((at, code, length))
    }
}

/// Where the run of characters in `classes` that starts at `at` ends.
#[inline(always)]
pub fn run_end(bytes: &[u8], mut at: usize, classes: u8) -> usize {
    while at < bytes.len() {
        let (code, length) = decode(bytes, at);
        if class(code) & classes == 0 {
            break;
        }
        at += length;
    }
    at
}

/// The start of the trailing run of characters in `classes`, no lower than `floor`.
pub fn run_start(bytes: &[u8], floor: usize, classes: u8) -> usize {
    let mut at = bytes.len();
    while at > floor {
        let (code, length) = decode_last(&bytes[floor..at]);
        if class(code) & classes == 0 {
            break;
        }
        at -= length;
    }
    at
}

/// GPT-2's printable character for a byte: a space is 'Ġ', and 'a' is itself.
pub fn to_byte_level(byte: u8) -> char {
    let code = match u32::from(byte) {
        low @ 0..=0x20 => 0x100 + low,
        high @ 0x7F..=0xA0 => 0x121 + (high - 0x7F),
        0xAD => 0x143,
        printable => printable,
    };
    char::from_u32(code).expect("all are below the surrogates")
}
