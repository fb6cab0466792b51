//! Writes the table of character classes, one byte for each code point.

use regex_syntax::hir::{Class, HirKind};
use unicode_categories::UnicodeCategories;

include!("src/text/classes.rs");

fn main() {
    let mut table = vec![0u8; INVALID as usize + 1];
    for (flag, class) in [
        (UPPER, r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"),
        (LOWER, r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"),
        (LETTER, r"\p{L}"),
        (NUMBER, r"\p{N}"),
        (SPACE, r"\s"),
        (SYMBOL, r"[^\s\p{L}\p{N}]"),
        (WORD, r"\w"),
    ] {
        let HirKind::Class(Class::Unicode(class)) = regex_syntax::parse(class).unwrap().into_kind()
        else {
            unreachable!("each pattern above is one class")
        };
        for character in class.iter().flat_map(|range| range.start()..=range.end()) {
            table[character as usize] |= flag;
        }
    }
    for character in ('\0'..=char::MAX).filter(|c| c.is_ascii_punctuation() || c.is_punctuation()) {
        table[character as usize] |= PUNCTUATION;
    }
    table[INVALID as usize] = SYMBOL | PUNCTUATION;

    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/classes.bin", table).unwrap();
    println!("cargo::rerun-if-changed=src/text/classes.rs");
}
