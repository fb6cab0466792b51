//! Prints and parses IDs as decimal text, and converts them to and from 16 bits.

use crate::error::{Error, Result};

/// An ID as it crosses from Python: native-endian, at any alignment.
pub type Id = [u8; 4];

/// The three digits of each number below 1,000, the first in the lowest byte. Unlike a table of
/// whole IDs, it fits in the L1 cache and needs no building at start-up.
static DIGITS: [u32; 1000] = {
    let mut table = [0; 1000];
    let mut number = 0;
    while number < 1000 {
        table[number as usize] = (number / 100) | (number / 10 % 10) << 8 | (number % 10) << 16;
        number += 1;
    }
    table
};

/// Appends `ids` in decimal, with `separator`, which is one or two bytes, between them.
pub fn print(ids: &[Id], separator: &[u8], text: &mut Vec<u8>) {
    assert!(matches!(separator.len(), 1 | 2));
    let last = u64::from(separator[separator.len() - 1]);
    let to_text = 0x3030_3030_3030 | u64::from(separator[0]) << 48 | last << 56;
    for run in ids.chunks(4096) {
        text.reserve(run.len() * 12);
        let (start, mut length) = (text.as_mut_ptr(), text.len());
        for &id in run {
            let id = u32::from_ne_bytes(id);
            if id >= 1_000_000 {
                for &byte in itoa::Buffer::new().format(id).as_bytes().iter().chain(separator) {
                    // SAFETY: ten digits and a separator fit in the 12 bytes reserved for an ID.
                    unsafe { start.add(length).write(byte) };
                    length += 1;
                }
                continue;
            }
            let digits = u64::from(DIGITS[(id / 1000) as usize])
                | u64::from(DIGITS[(id % 1000) as usize]) << 24;
            // Always store six digits and the separator, shifted past the leading zeros.
            let zeros = (digits | 1 << 40).trailing_zeros() / 8;
            let word = (digits | to_text) >> (zeros * 8);
            // SAFETY: 12 bytes are reserved for each ID, and no ID advances by more.
            unsafe { start.add(length).cast::<[u8; 8]>().write(word.to_le_bytes()) };
            length += 6 - zeros as usize + separator.len();
        }
        // SAFETY: every byte below `length` has been written, within the reserved capacity.
        unsafe { text.set_len(length) };
    }
    if !ids.is_empty() {
        text.truncate(text.len() - separator.len());
    }
}

/// Little-endian 16-bit IDs, or nothing if one does not fit.
pub fn narrow(ids: &[Id]) -> Option<Vec<u8>> {
    let wide = ids.iter().map(|&id| u32::from_ne_bytes(id));
    let fits = wide.clone().fold(0, |bits, id| bits | id) <= u32::from(u16::MAX);
    fits.then(|| wide.map(|id| (id as u16).to_le_bytes()).collect::<Vec<_>>().into_flattened())
}

pub fn widen(ids: &[[u8; 2]]) -> Vec<u32> {
    ids.iter().map(|&id| u32::from(u16::from_le_bytes(id))).collect()
}

/// IDs, and how many of them come before each end of a document.
#[derive(Default)]
pub struct Parsed {
    pub ids: Vec<u32>,
    pub ends: Vec<u32>,
}

/// A streaming parser for IDs as people paste them, such as `1 2 3`, `[[1, 2], [3]]` or
/// `tensor([1, 2])`. A document is a line, or an innermost list in brackets.
#[derive(Default)]
pub struct Parser {
    /// The word being read, which may continue in the next block.
    word: Vec<u8>,
    depth: usize,
    in_document: bool,
    /// After a comma, a document continues on the next line.
    after_comma: bool,
    /// Between lists, an empty line is not an empty document.
    seen_list: bool,
    line: u64,
    position: u64,
}

const MAX_WORD_BYTES: usize = 24;

fn is_separator(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | b'[' | b']' | b'(' | b')')
}

/// The fast path: the value and length of a number of up to seven digits followed by a space. It
/// parses all the digits at once in a 64-bit word.
fn spaced_number(bytes: [u8; 8]) -> Option<(u32, usize)> {
    let word = u64::from_le_bytes(bytes) ^ 0x3030_3030_3030_3030;
    let not_digits = (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080;
    let length = not_digits.trailing_zeros() as usize / 8;
    if length == 0 || bytes.get(length) != Some(&b' ') {
        return None;
    }
    // Neighbouring digits join into pairs, the pairs into fours, and those into the number.
    let digits = word << (64 - 8 * length);
    let pairs = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some(((fours.wrapping_mul(10_000) + (fours >> 32)) as u32, length))
}

impl Parser {
    pub fn feed(&mut self, mut text: &[u8]) -> Result<Parsed> {
        let mut parsed = Parsed { ids: Vec::with_capacity(text.len() / 3), ends: Vec::new() };
        loop {
            if self.word.is_empty() {
                let before = parsed.ids.len();
                while let Some((id, length)) = text.first_chunk().and_then(|&at| spaced_number(at))
                {
                    parsed.ids.push(id);
                    text = &text[length + 1..];
                }
                self.count(parsed.ids.len() - before);
            }
            let length = text.iter().take_while(|&&byte| !is_separator(byte)).count();
            self.word.extend(&text[..length.min(MAX_WORD_BYTES + 1)]);
            if self.word.len() > MAX_WORD_BYTES {
                return Err(self.not_an_id());
            }
            let Some(&separator) = text.get(length) else { return Ok(parsed) };
            self.end_word(&mut parsed)?;
            self.handle_separator(separator, &mut parsed)?;
            text = &text[length + 1..];
        }
    }

    pub fn finish(&mut self) -> Result<Parsed> {
        let mut parsed = Parsed::default();
        self.end_word(&mut parsed)?;
        if self.depth > 0 {
            return Err(self.error("a list is never closed, so the input may be cut short"));
        }
        if self.in_document {
            self.end_document(&mut parsed);
        }
        Ok(parsed)
    }

    fn count(&mut self, ids: usize) {
        if ids > 0 {
            self.position += ids as u64;
            (self.in_document, self.after_comma) = (true, false);
        }
    }

    fn end_word(&mut self, parsed: &mut Parsed) -> Result<()> {
        // What PyTorch and NumPy print around a list.
        let is_annotation = self.word.starts_with(b"dtype=") || self.word.starts_with(b"device=");
        if !is_annotation && !matches!(&self.word[..], b"" | b"tensor" | b"array") {
            let id = self.word.iter().try_fold(0u32, |id, &byte| {
                id.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)?)
            });
            parsed.ids.push(id.ok_or_else(|| self.not_an_id())?);
            self.count(1);
        }
        self.word.clear();
        Ok(())
    }

    fn handle_separator(&mut self, separator: u8, parsed: &mut Parsed) -> Result<()> {
        match separator {
            b',' => self.after_comma = true,
            b'[' | b'(' => {
                self.depth += 1;
                (self.in_document, self.seen_list) = (true, true);
            }
            b']' | b')' if self.depth == 0 => return Err(self.error("a bracket closes no list")),
            b']' | b')' => {
                self.depth -= 1;
                if self.in_document {
                    self.end_document(parsed);
                }
            }
            b'\n' => {
                if self.depth == 0 && !self.after_comma && (self.in_document || !self.seen_list) {
                    self.end_document(parsed);
                }
                self.line += 1;
            }
            _ => {}
        }
        Ok(())
    }

    fn end_document(&mut self, parsed: &mut Parsed) {
        parsed.ends.push(parsed.ids.len() as u32);
        (self.in_document, self.position) = (false, 0);
    }

    fn not_an_id(&self) -> Error {
        let word = &self.word[..self.word.len().min(MAX_WORD_BYTES)];
        match str::from_utf8(word) {
            Ok(word) if !word.contains(char::is_control) => {
                let word = word.replace('\u{a0}', "\\xa0").replace('\u{feff}', "\\ufeff");
                self.error(&format!("{word} at position {} is not an ID", self.position + 1))
            }
            _ => self.error("this is not a list of IDs"),
        }
    }

    fn error(&self, reason: &str) -> Error {
        Error(format!("line {}: {reason}.", self.line + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The documents in `blocks`, which are fed one at a time.
    fn parse(blocks: &[&str]) -> Result<Vec<Vec<u32>>> {
        let (mut parser, mut ids, mut ends) = (Parser::default(), Vec::new(), vec![0]);
        let mut keep = |parsed: Parsed| {
            ends.extend(parsed.ends.iter().map(|&end| ids.len() + end as usize));
            ids.extend(parsed.ids);
        };
        for block in blocks {
            keep(parser.feed(block.as_bytes())?);
        }
        keep(parser.finish()?);
        Ok(ends.windows(2).map(|pair| ids[pair[0]..pair[1]].to_vec()).collect())
    }

    #[test]
    fn ids_of_every_length_print_and_parse_back() {
        let ids = [0, 7, 10, 999, 1000, 50_256, 999_999, 1_000_000, 12_345_678, u32::MAX];
        for separator in [" ", ", "] {
            let mut text = Vec::new();
            print(&ids.map(u32::to_ne_bytes), separator.as_bytes(), &mut text);
            let text = String::from_utf8(text).unwrap();
            assert_eq!(text, ids.map(|id| id.to_string()).join(separator));
            assert_eq!(parse(&[&text]).unwrap(), [ids]);
        }
    }

    #[test]
    fn a_document_is_a_line_or_an_innermost_list() {
        for text in ["1 23\n4\n", "[[1, 23], [4]]", "tensor([[1, 23],\n [4]], device='cpu')"] {
            for at in 0..text.len() {
                assert_eq!(parse(&[&text[..at], &text[at..]]).unwrap(), [vec![1, 23], vec![4]]);
            }
        }
    }

    #[test]
    fn an_error_gives_the_line_and_the_position() {
        let Error(message) = parse(&["1\n2 4294967296"]).unwrap_err();
        assert_eq!(message, "line 2: 4294967296 at position 2 is not an ID.");
    }
}
