//! Cuts a piece where no token can span, for models that are given whole paragraphs.
//!
//! The parts are short enough to repeat, so the cache finds them.

use super::vocabulary::listed;
use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::split::batch::Batch;
use crate::text::Span;
use crate::unicode;

pub const SPACE_MARK: u32 = '▁' as u32;

pub enum Joints {
    /// A bit for each pair of characters in some token. A false hit only forgoes a cut.
    Anywhere(Table<u64>),
    /// The characters that some token has in front of `▁`.
    BeforeWords(Table<u32>),
}

fn pairs<'a>(tokens: &[&'a [u8]]) -> impl Iterator<Item = (u32, u32)> {
    let codes = |token: &'a [u8]| unicode::characters(token).map(|(_, code, _)| code);
    listed(tokens).flat_map(move |(_, token)| codes(token).zip(codes(token).skip(1)))
}

/// Pairs of ASCII come first and have bits of their own.
#[inline(always)]
fn bit(left: u32, right: u32, words: usize) -> usize {
    const ASCII_PAIRS: usize = 128 * 128;
    let hash = (left << 11 ^ right).wrapping_mul(0x9E37_79B1);
    let hashed =
        ASCII_PAIRS + ((u64::from(hash) * (64 * words - ASCII_PAIRS) as u64) >> 32) as usize;
    if (left | right) < 128 { (left * 128 + right) as usize } else { hashed }
}

impl Joints {
    pub fn write_anywhere(image: &mut Writer, tokens: &[&[u8]]) {
        let pairs = hashbrown::HashSet::<_>::from_iter(pairs(tokens));
        let mut words = vec![0u64; 512 + pairs.len() / 2];
        for (left, right) in pairs {
            let bit = bit(left, right, words.len());
            words[bit / 64] |= 1 << (bit % 64);
        }
        image.add("joints.anywhere", &words);
    }

    pub fn write_before_words(image: &mut Writer, tokens: &[&[u8]]) {
        let before = pairs(tokens).filter(|pair| pair.1 == SPACE_MARK).map(|pair| pair.0);
        // The last entry is no character. It keeps the table from being empty.
        let before = std::collections::BTreeSet::from_iter(before.chain([u32::MAX]));
        image.add("joints.before_words", &Vec::from_iter(before));
    }

    pub fn open(image: &Image) -> Result<Option<Self>> {
        let (words, before) =
            (image.table("joints.anywhere")?, image.table("joints.before_words")?);
        let anywhere = (!words.is_empty()).then_some(Self::Anywhere(words));
        Ok(anywhere.or((!before.is_empty()).then_some(Self::BeforeWords(before))))
    }

    #[inline(always)]
    pub fn parts(&self, left: u32, right: u32) -> bool {
        match self {
            Self::Anywhere(words) => {
                let bit = bit(left, right, words.len());
                words[bit / 64] >> (bit % 64) & 1 == 0
            }
            Self::BeforeWords(before) => {
                right == SPACE_MARK && before.binary_search(&left).is_err()
            }
        }
    }

    pub fn divide(&self, bytes: &[u8], span: Span, batch: &mut Batch) {
        let mut previous = unicode::INVALID;
        batch.push_runs(bytes, span, |code| {
            (self.parts(std::mem::replace(&mut previous, code), code), true)
        });
    }
}
