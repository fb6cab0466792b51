// Character classes as bit flags. The build script includes this file to fill their table.

/// May stand in the capital part of an o200k word. Caseless letters and marks are both.
pub const UPPER: u8 = 1;
/// May stand in the small part of an o200k word.
pub const LOWER: u8 = 2;
pub const LETTER: u8 = 4;
pub const NUMBER: u8 = 8;
pub const SPACE: u8 = 16;
/// Neither a letter, a number nor whitespace.
pub const SYMBOL: u8 = 32;
pub const WORD: u8 = 64;
/// Punctuation as BERT has it: the Unicode category, and every ASCII sign.
pub const PUNCTUATION: u8 = 128;

/// The code of a byte that is no part of a character. It splits like punctuation.
pub const INVALID: u32 = 0x11_0000;
