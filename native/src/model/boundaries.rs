//! Cuts a piece where no token can span, for models that are given whole paragraphs.
//!
//! The parts are short enough to repeat, so the cache finds them.

use super::token_table::listed;
use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::pre_tokenize::batch::Batch;
use crate::pre_tokenize::words;
use crate::sys::simd::{self, Vectors, Window, with_vectors};
use crate::text::Span;
use crate::text::unicode;

pub const SPACE_MARK: u32 = '▁' as u32;

pub enum Joints {
    /// A bit for each pair of characters in some token. A false hit only forgoes a cut.
    Anywhere(Table<u8>),
    /// The characters that some token has in front of `▁`.
    BeforeWords(Table<u32>),
}

fn pairs<'a>(tokens: &[&'a [u8]]) -> impl Iterator<Item = (u32, u32)> {
    let codes = |token: &'a [u8]| unicode::characters(token).map(|(_, code, _)| code);
    listed(tokens).flat_map(move |(_, token)| codes(token).zip(codes(token).skip(1)))
}

/// Pairs of ASCII come first, and have a byte each.
const ASCII_PAIRS: usize = 128 * 128;
/// `▁` shares the place of this control code.
const MARK_PLACE: u8 = 0x1F;

#[inline(always)]
fn bit(left: u32, right: u32, size: usize) -> usize {
    let [left, right] =
        [left, right].map(|code| if code == SPACE_MARK { MARK_PLACE.into() } else { code });
    let hash = (left << 11 ^ right).wrapping_mul(0x9E37_79B1);
    let hashed =
        8 * ASCII_PAIRS + ((u64::from(hash) * (8 * (size - ASCII_PAIRS)) as u64) >> 32) as usize;
    if (left | right) < 128 { 8 * (left * 128 + right) as usize } else { hashed }
}

impl Joints {
    pub fn write_anywhere(image: &mut Writer, tokens: &[&[u8]]) {
        let pairs = hashbrown::HashSet::<_>::from_iter(pairs(tokens));
        let mut joins = vec![0u8; ASCII_PAIRS + 2048 + 4 * pairs.len()];
        for (left, right) in pairs {
            let bit = bit(left, right, joins.len());
            joins[bit / 8] |= 1 << (bit % 8);
        }
        image.add("joints.anywhere", &joins);
    }

    pub fn write_before_words(image: &mut Writer, tokens: &[&[u8]]) {
        let before = pairs(tokens).filter(|pair| pair.1 == SPACE_MARK).map(|pair| pair.0);
        // The last entry is no character. It keeps the table from being empty.
        let before = std::collections::BTreeSet::from_iter(before.chain([u32::MAX]));
        image.add("joints.before_words", &Vec::from_iter(before));
    }

    pub fn open(image: &Image) -> Result<Option<Self>> {
        let (joins, before) =
            (image.table("joints.anywhere")?, image.table("joints.before_words")?);
        let anywhere = (!joins.is_empty()).then_some(Self::Anywhere(joins));
        Ok(anywhere.or((!before.is_empty()).then_some(Self::BeforeWords(before))))
    }

    #[inline(always)]
    pub fn parts(&self, left: u32, right: u32) -> bool {
        match self {
            Self::Anywhere(joins) => {
                let bit = bit(left, right, joins.len());
                joins[bit / 8] >> (bit % 8) & 1 == 0
            }
            Self::BeforeWords(before) => {
                right == SPACE_MARK && before.binary_search(&left).is_err()
            }
        }
    }

    pub fn divide(&self, bytes: &[u8], span: Span, batch: &mut Batch) {
        let piece = &bytes[..span.end as usize];
        let parts_at = |at: usize| {
            let left = unicode::decode_last(&piece[span.start as usize..at]).0;
            self.parts(left, unicode::decode(piece, at).0)
        };
        // Of the places in `doubts`, those where a closer look allows a cut.
        let settle = |at: usize, doubts: u64| {
            let inside = simd::bits(doubts & !1).take_while(|offset| at + offset < piece.len());
            inside.fold(0, |seams, offset| seams | u64::from(parts_at(at + offset)) << offset)
        };
        with_vectors!(|vectors| batch.push_seams(
            bytes,
            span,
            #[inline(always)]
            |at, chunk| {
                let window = vectors.load(chunk);
                let marks = words::marks(window, "▁".as_bytes());
                let joins = match self {
                    Self::BeforeWords(before) if before.len() == 1 => return marks,
                    Self::BeforeWords(_) => return settle(at, marks),
                    Self::Anywhere(joins) => joins,
                };
                // `▁` has a place in the table of ASCII pairs, so that words need no closer look.
                let mut codes = chunk.map(|byte| byte & 0x7F);
                for mark in simd::bits(marks) {
                    (codes[mark], codes[(mark + 2) % 64]) = (MARK_PLACE, MARK_PLACE);
                }
                let table: &[u8; ASCII_PAIRS] = joins.first_chunk().expect("it is written first");
                let joined = std::array::from_fn(|place| {
                    table[(usize::from(codes[place.saturating_sub(1)]) << 7
                        | usize::from(codes[place]))
                        % ASCII_PAIRS]
                });
                let parted = vectors.load(&joined).equal(0);
                let (high, leads) = (window.high(), window.between(0xC0, 0xFF));
                let others = high & !(marks | marks << 1 | marks << 2);
                let doubts = (others | others << 1) & (leads | !high);
                parted & (marks | !high) & !doubts | settle(at, doubts & simd::first(60))
            }
        ));
    }
}
