//! The normalizers that work on one character or one short cluster at a time: the Unicode forms,
//! lowercasing, BERT's and others. They are written for clarity, and `clusters` makes them fast.

use serde::Deserialize;
use unicode_categories::UnicodeCategories;
use unicode_normalization_alignments::char::{canonical_combining_class, is_combining_mark};
use unicode_normalization_alignments::{IsNormalized, UnicodeNormalization, is_nfc_quick};
use unicode_segmentation::UnicodeSegmentation;

use super::charmap::CharMap;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Nfc,
    Nfd,
    Nfkc,
    Nfkd,
    Lowercase,
    StripAccents,
    Nmt,
    Bert { clean_text: bool, pad_chinese: bool, strip_accents: bool, lowercase: bool },
    Precompiled(CharMap),
}

impl Rule {
    /// Whether a character may change together with the one before it.
    pub fn joins_previous(&self, character: char) -> bool {
        let is_mark = |(first, _)| canonical_combining_class(first) != 0;
        let composes = |(first, _)| may_compose(first);
        let alone = || [character].into_iter();
        match self {
            Self::Nfd => alone().nfd().take(1).any(is_mark),
            Self::Nfkd => alone().nfkd().take(1).any(is_mark),
            Self::Nfc => alone().nfd().take(1).any(|first| is_mark(first) || composes(first)),
            Self::Nfkc => alone().nfkd().take(1).any(|first| is_mark(first) || composes(first)),
            Self::Bert { strip_accents: true, clean_text, .. } => {
                Self::Nfd.joins_previous(character) || *clean_text && bert_removes(character)
            }
            Self::Precompiled(_) => is_one_grapheme('가', character),
            _ => false,
        }
    }

    /// Whether a character may change together with the one after it.
    pub fn joins_next(&self, character: char) -> bool {
        matches!(self, Self::Precompiled(_))
            && (is_one_grapheme(character, '\n') || is_one_grapheme(character, character))
    }

    /// Normalizes a cluster, calling `emit` with each result and the length that it replaces.
    pub fn rewrite(&self, cluster: &str, mut emit: impl FnMut(&[u8], usize)) {
        let characters = cluster.chars();
        let rewritten: String = match self {
            Self::Nfc => cluster.nfc().map(first).collect(),
            Self::Nfd => cluster.nfd().map(first).collect(),
            Self::Nfkc => cluster.nfkc().map(first).collect(),
            Self::Nfkd => cluster.nfkd().map(first).collect(),
            Self::Lowercase => characters.flat_map(char::to_lowercase).collect(),
            Self::StripAccents => characters.filter(|&one| !is_combining_mark(one)).collect(),
            Self::Nmt => characters.filter_map(nmt).collect(),
            &Self::Bert { clean_text, pad_chinese, strip_accents, lowercase } => {
                let mut text = String::new();
                for one in characters.filter(|&one| !(clean_text && bert_removes(one))) {
                    if pad_chinese && is_chinese(one) {
                        text.extend([' ', one, ' ']);
                    } else {
                        text.push(if clean_text && one.is_whitespace() { ' ' } else { one });
                    }
                }
                if strip_accents {
                    text = text.nfd().map(first).filter(|one| !one.is_mark_nonspacing()).collect();
                }
                if lowercase { text.chars().flat_map(char::to_lowercase).collect() } else { text }
            }
            Self::Precompiled(charmap) => return map_graphemes(charmap, cluster, emit),
        };
        emit(rewritten.as_bytes(), cluster.len());
    }
}

/// Whether a character composes with any that may come before it.
pub fn may_compose(character: char) -> bool {
    is_nfc_quick([character].into_iter()) == IsNormalized::Maybe
}

fn first((character, _): (char, isize)) -> char {
    character
}

fn is_one_grapheme(left: char, right: char) -> bool {
    String::from_iter([left, right]).graphemes(true).count() == 1
}

/// As in `tokenizers`, a grapheme of under six bytes is replaced whole by the mapping of its
/// shortest mapped prefix.
fn map_graphemes(charmap: &CharMap, cluster: &str, mut emit: impl FnMut(&[u8], usize)) {
    let mapped = |text: &str| charmap.prefixes(text.as_bytes()).next().map(|(_, value)| value);
    for grapheme in cluster.graphemes(true) {
        match (grapheme.len() < 6).then(|| mapped(grapheme)).flatten() {
            Some(value) => emit(charmap.replacement(value), grapheme.len()),
            None => {
                for one in grapheme.split_inclusive(|_| true) {
                    let replacement = mapped(one).map(|value| charmap.replacement(value));
                    emit(replacement.unwrap_or(one.as_bytes()), one.len());
                }
            }
        }
    }
}

fn bert_removes(character: char) -> bool {
    character == '\u{FFFD}' || character.is_other() && !"\t\n\r".contains(character)
}

fn is_chinese(character: char) -> bool {
    matches!(
        u32::from(character),
        0x3400..=0x4DBF
            | 0x4E00..=0x9FFF
            | 0xF900..=0xFAFF
            | 0x2_0000..=0x2_A6DF
            | 0x2_A700..=0x2_B81F
            | 0x2_B920..=0x2_CEAF
            | 0x2_F800..=0x2_FA1F
    )
}

fn nmt(character: char) -> Option<char> {
    match u32::from(character) {
        0x01..=0x08 | 0x0B | 0x0E..=0x1F | 0x7F | 0x8F | 0x9F => None,
        0x09..=0x0D | 0x1680 | 0x200B..=0x200F | 0x2028 | 0x2029 | 0x2581 | 0xFEFF | 0xFFFD => {
            Some(' ')
        }
        _ => Some(character),
    }
}
