//! The script of a character, as the UnicodeScripts pre-tokenizer of `tokenizers` has it.

use once_cell::race::OnceBox;
use regex_syntax::hir::{Class, HirKind};

/// Unicode 9's scripts, by their ISO 15924 codes. Japanese counts as one, with Han.
const SCRIPTS: &str = "Adlm Aghb Ahom Arab Armi Armn Avst Bali Bamu Bass Batk Beng Bhks Bopo Brah \
    Brai Bugi Buhd Cakm Cans Cari Cham Cher Copt Cprt Cyrl Deva Dsrt Dupl Egyp Elba Ethi Geor Glag \
    Goth Gran Grek Gujr Guru Hang Hani Hano Hatr Hebr Hluw Hmng Hung Ital Java Kali Khar Khmr Khoj \
    Knda Kthi Lana Laoo Latn Lepc Limb Lina Linb Lisu Lyci Lydi Mahj Mand Mani Marc Mend Merc Mero \
    Mlym Modi Mong Mroo Mtei Mult Mymr Narb Nbat Newa Nkoo Ogam Olck Orkh Orya Osge Osma Palm Pauc \
    Perm Phag Phli Phlp Phnx Plrd Prti Rjng Runr Samr Sarb Saur Sgnw Shaw Shrd Sidd Sind Sinh Sora \
    Sund Sylo Syrc Tagb Takr Tale Talu Taml Tang Tavt Telu Tfng Tglg Thaa Thai Tibt Tirh Ugar Vaii \
    Wara Xpeo Xsux Yiii Zinh Zyyy";

/// Characters that were given to another script later, and the Japanese long vowel mark.
const EXCEPTIONS: [(char, char, &str); 5] = [
    ('\u{589}', '\u{589}', "Zyyy"),
    ('\u{61C}', '\u{61C}', "Zyyy"),
    ('\u{953}', '\u{954}', "Deva"),
    ('\u{30FC}', '\u{30FC}', "Hani"),
    (' ', ' ', ""),
];

/// None for a space or an unassigned character, which go with any script.
pub fn script(code: u32) -> Option<&'static str> {
    static RANGES: OnceBox<Vec<(char, char, &str)>> = OnceBox::new();
    let character = char::from_u32(code).unwrap_or('!');
    let ranges = RANGES.get_or_init(|| Box::new(ranges()));
    let nearest = ranges.get(ranges.partition_point(|range| range.1 < character));
    let found =
        EXCEPTIONS.iter().chain(nearest).find(|range| (range.0..=range.1).contains(&character));
    found.map(|range| range.2).filter(|name| !name.is_empty())
}

fn ranges() -> Vec<(char, char, &'static str)> {
    let mut ranges = Vec::new();
    for name in SCRIPTS.split(' ') {
        let kana = if name == "Hani" { r"\p{Hira}\p{Kana}" } else { "" };
        let parsed = regex_syntax::parse(&format!(r"[\p{{sc={name}}}{kana}&&\p{{Age=9.0}}]"));
        if let HirKind::Class(Class::Unicode(class)) = parsed.expect("a script's code").kind() {
            ranges.extend(class.iter().map(|range| (range.start(), range.end(), name)));
        }
    }
    ranges.sort_unstable();
    ranges
}
