//! Groups the characters that a chain's patterns cannot tell apart into classes, and rewrites text
//! as one symbol for each byte.
//!
//! An ASCII byte is its own symbol. Any other character is `0x80` plus its class, and then
//! `CONTINUATION` for each further byte.

use regex_syntax::hir::ClassUnicode;

use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::sys::simd::{self, Vectors, Window};
use crate::text::unicode;

pub const CONTINUATION: u8 = 0xFF;
const MAX_CLASSES: usize = 127;
/// The code points below this have a table, and the rest are searched for.
const TABLED: usize = 0x1_0000;

pub struct Classes {
    /// For each class, the mask of the sets that hold its characters.
    pub masks: Vec<u128>,
    /// For each range of code points in order, its start shifted left by 8, and its class.
    ranges: Vec<u32>,
}

impl Classes {
    /// None if there are too many.
    pub fn new(sets: &[ClassUnicode]) -> Option<Self> {
        let mut edges = vec![(0, 0)];
        for (index, set) in (0..).zip(sets) {
            let bit = 1u128.checked_shl(index)?;
            let ends = set.iter().flat_map(|it| [u32::from(it.start()), u32::from(it.end()) + 1]);
            edges.extend(ends.map(|code| (code, bit)));
        }
        edges.sort_unstable();
        let (mut masks, mut ranges, mut mask) = (Vec::new(), Vec::new(), 0);
        for same_code in edges.chunk_by(|one, other| one.0 == other.0) {
            mask = same_code.iter().fold(mask, |mask, (_, bit)| mask ^ bit);
            if !masks.contains(&mask) {
                masks.push(mask);
            }
            let class = masks.iter().take(MAX_CLASSES).position(|&other| other == mask)?;
            ranges.push(same_code[0].0 << 8 | class as u32);
        }
        Some(Self { masks, ranges })
    }

    /// The class that a symbol stands for, if any.
    pub fn of_symbol(&self, symbol: u8) -> Option<usize> {
        let class = symbol.checked_sub(0x80).unwrap_or_else(|| class(&self.ranges, symbol.into()));
        Some(class.into()).filter(|&class| class < self.masks.len())
    }

    pub fn write(&self, image: &mut Writer, name: &str) {
        let mut table = Vec::new();
        let ends = self.ranges.iter().skip(1).map(|range| range >> 8).chain([u32::MAX]);
        for (&range, end) in self.ranges.iter().zip(ends) {
            table.resize(TABLED.min(end as usize), 0x80 + range as u8);
        }
        image.add(&format!("{name}.symbols"), &table);
        image.add(&format!("{name}.ranges"), &self.ranges);
    }
}

fn class(ranges: &[u32], code: u32) -> u8 {
    ranges[ranges.partition_point(|range| range >> 8 <= code) - 1] as u8
}

pub struct Alphabet {
    /// The symbol of each code point from 0x80 to `TABLED`.
    symbols: Table<u8>,
    ranges: Table<u32>,
}

impl Alphabet {
    pub fn open(image: &Image, name: &str) -> Result<Self> {
        let symbols = image.table(&format!("{name}.symbols"))?;
        Ok(Self { symbols, ranges: image.table(&format!("{name}.ranges"))? })
    }

    /// Writes the symbols of the first `length` bytes, and up to 63 more. An invalid byte becomes
    /// "!", as it does for a regular expression.
    #[inline(always)]
    pub fn translate(&self, vectors: impl Vectors, bytes: &[u8], length: usize, out: &mut [u8]) {
        let table: &[u8; TABLED] = self.symbols.first_chunk().expect("it is written whole");
        let (mut start, mut padding) = (0, [0; 64]);
        while start < length {
            let chunk = simd::chunk(&bytes[start..], &mut padding);
            let out: &mut [u8; 64] = out[start..].first_chunk_mut().expect("it has room");
            *out = *chunk;
            let window = vectors.load(chunk);
            if window.high() == 0 {
                start += 64;
                continue;
            }
            *out = chunk.map(|byte| if byte.is_ascii() { byte } else { b'!' });
            // Characters that start in the last three bytes are left to the next window.
            let (own, continuations) = (simd::first(61), window.between(0x80, 0xBF));
            let two = window.between(0xC2, 0xDF) & continuations >> 1 & own;
            let three = window.between(0xE0, 0xEF) & continuations >> 1 & continuations >> 2 & own;
            for at in simd::bits(two) {
                let code = unicode::code_in_window::<2>(chunk, at);
                out[at..at + 2].copy_from_slice(&[table[code as usize], CONTINUATION]);
            }
            for at in simd::bits(three) {
                let code = unicode::code_in_window::<3>(chunk, at);
                if unicode::takes_three_bytes(code) {
                    out[at] = table[code as usize];
                    out[at + 1..at + 3].fill(CONTINUATION);
                }
            }
            for at in simd::bits(window.between(0xF0, 0xF4) & own) {
                if let (code, 4) = unicode::decode(chunk, at) {
                    out[at] = 0x80 + class(&self.ranges, code);
                    out[at + 1..at + 4].fill(CONTINUATION);
                }
            }
            // The continuation bytes after `own` are done, be they valid or not.
            start += 61 + (continuations >> 61).trailing_ones() as usize;
        }
    }
}
