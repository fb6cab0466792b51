//! Splits text into cacheable pre-tokens, for models with no pre-tokenizer (SentencePiece).
//!
//! Such a model is given whole paragraphs, which never repeat. But if no token in the vocabulary
//! holds the character pair (a, b), no token can cross between them, so both sides encode
//! independently. If no token holds "o▁", "▁hello▁world" splits after the "o".

use super::token_table::present_tokens;
use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::pre_tokenize::batch::Batch;
use crate::pre_tokenize::words;
use crate::sys::simd::{self, Vectors, Window, with_vectors};
use crate::text::Span;
use crate::text::unicode;

pub const METASPACE: u32 = '▁' as u32;

pub enum TokenBoundaries {
    /// Split between any two characters that no token holds. The table is a hashed bit set of the
    /// pairs that tokens do hold; a collision only loses a split.
    Anywhere(Table<u8>),
    /// Split only before `▁`, and not after these characters, which precede it in some token.
    BeforeWords(Table<u32>),
}

fn pairs<'a>(tokens: &[&'a [u8]]) -> impl Iterator<Item = (u32, u32)> {
    let codes = |token: &'a [u8]| unicode::characters(token).map(|(_, code, _)| code);
    present_tokens(tokens).flat_map(move |(_, token)| codes(token).zip(codes(token).skip(1)))
}

/// The table starts with one byte for each pair of ASCII characters. Hashed bits follow.
const ASCII_PAIRS: usize = 128 * 128;
/// `▁` is looked up as this control character, so that it stays in the ASCII table.
const METASPACE_CODE: u8 = 0x1F;

#[inline(always)]
fn bit(left: u32, right: u32, size: usize) -> usize {
    let [left, right] =
        [left, right].map(|code| if code == METASPACE { METASPACE_CODE.into() } else { code });
    let hash = (left << 11 ^ right).wrapping_mul(0x9E37_79B1);
    let hashed =
        8 * ASCII_PAIRS + ((u64::from(hash) * (8 * (size - ASCII_PAIRS)) as u64) >> 32) as usize;
    if (left | right) < 128 { 8 * (left * 128 + right) as usize } else { hashed }
}

impl TokenBoundaries {
    pub fn write_anywhere(image: &mut Writer, tokens: &[&[u8]]) {
        let pairs = hashbrown::HashSet::<_>::from_iter(pairs(tokens));
        let mut pair_bits = vec![0u8; ASCII_PAIRS + 2048 + 4 * pairs.len()];
        for (left, right) in pairs {
            let bit = bit(left, right, pair_bits.len());
            pair_bits[bit / 8] |= 1 << (bit % 8);
        }
        image.add("boundaries.anywhere", &pair_bits);
    }

    pub fn write_before_words(image: &mut Writer, tokens: &[&[u8]]) {
        let before = pairs(tokens).filter(|pair| pair.1 == METASPACE).map(|pair| pair.0);
        // The last entry is no character. It keeps the table from being empty.
        let before = std::collections::BTreeSet::from_iter(before.chain([u32::MAX]));
        image.add("boundaries.before_words", &Vec::from_iter(before));
    }

    pub fn open(image: &Image) -> Result<Option<Self>> {
        let (pair_bits, before) =
            (image.table("boundaries.anywhere")?, image.table("boundaries.before_words")?);
        let anywhere = (!pair_bits.is_empty()).then_some(Self::Anywhere(pair_bits));
        Ok(anywhere.or((!before.is_empty()).then_some(Self::BeforeWords(before))))
    }

    /// True if no token holds `left` followed by `right`, and a split is allowed there.
    #[inline(always)]
    pub fn is_boundary(&self, left: u32, right: u32) -> bool {
        match self {
            Self::Anywhere(pair_bits) => {
                let bit = bit(left, right, pair_bits.len());
                pair_bits[bit / 8] >> (bit % 8) & 1 == 0
            }
            Self::BeforeWords(before) => right == METASPACE && before.binary_search(&left).is_err(),
        }
    }

    /// Pushes the parts of `span` between its boundaries.
    pub fn split(&self, bytes: &[u8], span: Span, batch: &mut Batch) {
        let pretoken = &bytes[..span.end as usize];
        let is_boundary_at = |at: usize| {
            let left = unicode::decode_last(&pretoken[span.start as usize..at]).0;
            self.is_boundary(left, unicode::decode(pretoken, at).0)
        };
        // Checks the `uncertain` offsets one by one, and keeps those that are boundaries.
        let check_scalar = |at: usize, uncertain: u64| {
            let inside =
                simd::bits(uncertain & !1).take_while(|offset| at + offset < pretoken.len());
            inside.fold(0, |found, offset| found | u64::from(is_boundary_at(at + offset)) << offset)
        };
        with_vectors!(|vectors| batch.push_boundaries(
            vectors,
            bytes,
            span,
            #[inline(always)]
            |at, chunk| {
                let window = vectors.load(chunk);
                let metaspaces = words::find_char(window, "▁".as_bytes());
                let pair_bits = match self {
                    Self::BeforeWords(before) if before.len() == 1 => return metaspaces,
                    Self::BeforeWords(_) => return check_scalar(at, metaspaces),
                    Self::Anywhere(pair_bits) => pair_bits,
                };
                // Map `▁` into the ASCII table, so that ASCII words need no scalar check.
                let mut codes = chunk.map(|byte| byte & 0x7F);
                for metaspace in simd::bits(metaspaces) {
                    (codes[metaspace], codes[(metaspace + 2) % 64]) =
                        (METASPACE_CODE, METASPACE_CODE);
                }
                let table: &[u8; ASCII_PAIRS] =
                    pair_bits.first_chunk().expect("it is written first");
                let joined = std::array::from_fn(|index| {
                    table[(usize::from(codes[index.saturating_sub(1)]) << 7
                        | usize::from(codes[index]))
                        % ASCII_PAIRS]
                });
                let ascii_boundaries = vectors.load(&joined).equal(0);
                let (high, leads) = (window.high(), window.between(0xC0, 0xFF));
                let others = high & !(metaspaces | metaspaces << 1 | metaspaces << 2);
                let uncertain = (others | others << 1) & (leads | !high);
                ascii_boundaries & (metaspaces | !high) & !uncertain
                    | check_scalar(at, uncertain & simd::first(60))
            }
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::test_image;

    fn split<'a>(write: fn(&mut Writer, &[&[u8]]), tokens: &[&str], text: &'a str) -> Vec<&'a str> {
        let tokens = Vec::from_iter(tokens.iter().map(|token| token.as_bytes()));
        let image = test_image(|image| write(image, &tokens));
        let boundaries = TokenBoundaries::open(&image).unwrap().unwrap();
        let mut found = Vec::new();
        let mut keep = |spans: &[Span]| found.extend(spans.iter().map(|span| &text[span.range()]));
        Batch::feed(&mut keep, |batch| {
            boundaries.split(text.as_bytes(), Span::new(0, text.len()), batch);
        });
        found
    }

    #[test]
    fn splits_between_characters_that_no_token_holds() {
        let found = split(TokenBoundaries::write_anywhere, &["▁he", "llo", "éé"], "▁hello▁hééé");
        assert_eq!(found, ["▁he", "llo", "▁h", "ééé"]);
    }

    #[test]
    fn splits_before_a_word_unless_a_token_spans_the_space() {
        let found = split(TokenBoundaries::write_before_words, &["of▁the"], "▁one▁of▁them");
        assert_eq!(found, ["▁one", "▁of▁them"]);
    }
}
