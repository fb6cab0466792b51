// Character classes as bit flags. The build script includes this file to fill their table.

/// Matches the uppercase part of o200k's word pattern. Caseless letters and marks match both parts.
pub const UPPER: u8 = 1;
/// Matches the lowercase part of o200k's word pattern.
pub const LOWER: u8 = 2;
pub const LETTER: u8 = 4;
pub const NUMBER: u8 = 8;
pub const SPACE: u8 = 16;
/// Neither a letter, a number nor whitespace.
pub const SYMBOL: u8 = 32;
pub const WORD: u8 = 64;
/// Punctuation as BERT defines it: the Unicode category, and every ASCII symbol.
pub const PUNCTUATION: u8 = 128;

/// The code given to a byte of invalid UTF-8. It splits like punctuation.
pub const INVALID: u32 = 0x11_0000;
