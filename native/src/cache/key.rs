//! A pre-token as a 128-bit key, so that comparing two takes two integer comparisons.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;

use once_cell::race::OnceNonZeroUsize;

use crate::text::Span;

/// A pre-token of up to 15 bytes is stored inline, with its length in the top byte. A longer one is
/// identified by 120 bits of a hash with a secret seed: among a billion distinct pre-tokens, the
/// odds of any collision are below one in 10^18. `high` is never 0 or 1, so tables may use those as
/// sentinels.
#[derive(Clone, Copy, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Key {
    pub low: u64,
    pub high: u64,
}

pub const MAX_INLINE_BYTES: usize = 15;

/// For each length: the masks of its bytes in `low` and `high`, a word of padding, and the length
/// as `high` holds it. The last row is for all longer pre-tokens, and gives `Key::NONE`.
static MASKS: [[u64; 4]; MAX_INLINE_BYTES + 2] = {
    let mut masks = [[0, 0, 0, Key::NONE.high]; MAX_INLINE_BYTES + 2];
    let mut length = 0;
    while length <= MAX_INLINE_BYTES {
        let kept = (1u128 << (8 * length)) - 1;
        masks[length] = [kept as u64, (kept >> 64) as u64, 0, (length as u64) << 56];
        length += 1;
    }
    masks
};

impl Key {
    /// Matches no pre-token.
    const NONE: Self = Self { low: 0, high: 0x80 << 56 };

    /// As `of`, but with no branch on the length: a long pre-token gives a key that matches
    /// nothing.
    #[inline(always)]
    pub fn if_inline(bytes: &[u8], span: Span) -> Self {
        let (start, length) = (span.start as usize, span.end.wrapping_sub(span.start) as usize);
        let Some(window) = bytes.get(start..start + 16) else { return Self::near_end(bytes, span) };
        Self::inline(window.try_into().expect("it has 16 bytes"), length.min(MAX_INLINE_BYTES + 1))
    }

    /// For a pre-token too near the end of `bytes` for a 16-byte load. It is always inline.
    #[cold]
    fn near_end(bytes: &[u8], span: Span) -> Self {
        Self::of_any(&bytes[span.range()])
    }

    #[inline(always)]
    pub fn is_inline(self) -> bool {
        self.high >> 56 <= MAX_INLINE_BYTES as u64
    }

    /// The key of a span that is not empty.
    #[inline(always)]
    pub fn of(bytes: &[u8], span: Span) -> Self {
        let (start, length) = (span.start as usize, span.end.wrapping_sub(span.start) as usize);
        match bytes.get(start..start + 16) {
            Some(window) if length <= MAX_INLINE_BYTES => {
                Self::inline(window.try_into().expect("it has 16 bytes"), length)
            }
            _ => Self::of_any(&bytes[span.range()]),
        }
    }

    #[inline(always)]
    fn inline(window: [u8; 16], length: usize) -> Self {
        let (bits, mask) = (u128::from_le_bytes(window), &MASKS[length]);
        Self { low: bits as u64 & mask[0], high: (bits >> 64) as u64 & mask[1] | mask[3] }
    }

    #[inline(never)]
    fn of_any(pretoken: &[u8]) -> Self {
        static SEED: OnceNonZeroUsize = OnceNonZeroUsize::new();
        if pretoken.len() <= MAX_INLINE_BYTES {
            let bits = pretoken.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
            return Self::inline(bits.to_le_bytes(), pretoken.len());
        }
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
