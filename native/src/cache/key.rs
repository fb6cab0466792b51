//! A pre-token as a 128-bit key, so that comparing two takes two integer comparisons.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;

use once_cell::race::OnceNonZeroUsize;

use crate::text::Span;

/// A pre-token of up to 15 bytes is stored inline, with its length in the top byte. A longer one is
/// identified by 120 bits of a hash with a secret seed: among a billion distinct pre-tokens, the
/// odds of any collision are below one in 10^18. `high` is never 0, so a zeroed slot matches
/// no key.
#[derive(Clone, Copy, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Key {
    pub low: u64,
    pub high: u64,
}

pub const MAX_INLINE_BYTES: usize = 15;

/// For each length: the masks of its bytes in `low` and `high`, a word of padding, and the length
/// as `high` holds it.
static MASKS: [[u64; 4]; MAX_INLINE_BYTES + 1] = {
    let mut masks = [[0; 4]; MAX_INLINE_BYTES + 1];
    let mut length = 0;
    while length <= MAX_INLINE_BYTES {
        let kept = (1u128 << (8 * length)) - 1;
        masks[length] = [kept as u64, (kept >> 64) as u64, 0, (length as u64) << 56];
        length += 1;
    }
    masks
};

impl Key {
    /// The length of an inline pre-token, and 255 for any other.
    #[inline(always)]
    pub fn length(self) -> usize {
        (self.high >> 56) as usize
    }

    /// The 16 bytes from `start` as two words, with zeros past the end of `bytes`.
    #[inline(always)]
    pub fn words(bytes: &[u8], start: u32) -> [u64; 2] {
        let start = start as usize;
        let bits = match (bytes.get(start..start + 16), bytes.last_chunk()) {
            (Some(window), _) => u128::from_le_bytes(window.try_into().expect("it has 16 bytes")),
            (None, Some(&last)) => {
                u128::from_le_bytes(last) >> (8 * (start + 16 - bytes.len()) % 128)
            }
            (None, None) => {
                bytes[start..].iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte))
            }
        };
        [bits as u64, (bits >> 64) as u64]
    }

    /// The key of a span that is not empty.
    #[inline(always)]
    pub fn of(bytes: &[u8], span: Span) -> Self {
        let Some(mask) = MASKS.get(span.len()) else { return Self::hashed(&bytes[span.range()]) };
        let [low, high] = Self::words(bytes, span.start);
        Self { low: low & mask[0], high: high & mask[1] | mask[3] }
    }

    #[inline(never)]
    fn hashed(pretoken: &[u8]) -> Self {
        static SEED: OnceNonZeroUsize = OnceNonZeroUsize::new();
        let seed = SEED.get_or_init(|| NonZeroUsize::MIN | RandomState::new().hash_one(0) as usize);
        let hash = xxhash_rust::xxh3::xxh3_128_with_seed(pretoken, seed.get() as u64);
        Self { low: hash as u64, high: (hash >> 64) as u64 | 0xFF << 56 }
    }

    /// A hash whose top bits are well mixed. Index tables with those.
    #[inline(always)]
    pub fn hash(self) -> u64 {
        let product = u128::from(self.low ^ 0x9E37_79B9_7F4A_7C15)
            * u128::from(self.high ^ 0xD6E8_FEB8_6659_FD93);
        product as u64 ^ (product >> 64) as u64
    }
}
