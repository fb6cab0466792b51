//! The pre-tokenizers that drop whitespace (WhitespaceSplit, Whitespace and BERT's), and the split
//! before each "▁" that Metaspace makes.

use serde::Deserialize;

use super::batch::Batch;
use crate::sys::simd::{self, Vectors, Window, with_vectors};
use crate::text::Span;
use crate::text::unicode::{self, PUNCTUATION, SPACE, WORD};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Words {
    /// Splits at whitespace only.
    WhitespaceSplit,
    /// Also splits between word characters and the rest: `\w+|[^\w\s]+`.
    Whitespace,
    /// Also isolates each punctuation character.
    Bert,
}

impl Words {
    /// The bits of a character's class whose change ends a pre-token.
    #[inline(always)]
    fn class(self, code: u32) -> u8 {
        unicode::class(code) & [SPACE, SPACE | WORD, SPACE | PUNCTUATION][self as usize]
    }

    pub fn is_boundary(self, left: char, right: char) -> bool {
        let class = self.class(left.into());
        class != self.class(right.into()) || class & (SPACE | PUNCTUATION) != 0
    }

    pub fn split(self, bytes: &[u8], span: Span, batch: &mut Batch) {
        let (bytes, mut at) = (&bytes[..span.end as usize], span.start as usize);
        let mut padding = [0; 64];
        with_vectors!(|vectors| while at < bytes.len() {
            if bytes[at..].first_chunk::<8>().is_some_and(|near| near.is_ascii())
                && let chunk = simd::chunk(&bytes[at..], &mut padding)
                && let (starts, ends @ 1..) = self.pretoken_bounds(vectors.load(chunk))
            {
                batch.push_window(at as u32, starts, ends);
                at += ends.ilog2() as usize;
                continue;
            }
            // Other scripts go a character at a time, until ASCII comes again.
            let ascii = bytes[at..].chunks(16).skip(1).position(<[u8]>::is_ascii);
            let from = ascii.map_or(bytes.len(), |chunks| at + 16 * chunks + 16);
            let space = bytes[from..].iter().position(|&byte| byte == b' ' || byte == b'\n');
            let end = space.map_or(bytes.len(), |offset| from + offset + 1);
            let mut previous = SPACE;
            batch.push_runs(bytes, Span::new(at, end), |code| {
                let class = self.class(code);
                let changed = class != std::mem::replace(&mut previous, class);
                (changed | (class & PUNCTUATION != 0), class & SPACE == 0)
            });
            at = end;
        });
    }

    /// Masks of the starts and ends of pre-tokens. Only ends within the window's leading ASCII are
    /// given. The window must not start inside a pre-token.
    #[inline(always)]
    fn pretoken_bounds(self, window: impl Window) -> (u64, u64) {
        let non_space = !(window.equal(b' ') | window.between(b'\t', b'\r'));
        let alphanumeric =
            window.between(b'a', b'z') | window.between(b'A', b'Z') | window.between(b'0', b'9');
        let changes = |mask: u64| mask ^ mask << 1;
        let boundaries = changes(non_space)
            | match self {
                Self::WhitespaceSplit => 0,
                Self::Whitespace => changes(alphanumeric | window.equal(b'_')),
                Self::Bert => {
                    let punctuation = window.between(b'!', b'~') & !alphanumeric;
                    punctuation | punctuation << 1
                }
            };
        let known = simd::first(window.high().trailing_zeros().min(63) as usize);
        (boundaries & non_space, boundaries & non_space << 1 & known)
    }
}

/// The mask of the offsets where `delimiter` starts and lies wholly inside the window.
#[inline(always)]
pub fn find_char(window: impl Window, delimiter: &[u8]) -> u64 {
    (0..).zip(delimiter).fold(u64::MAX, |mask, (offset, &byte)| mask & window.equal(byte) >> offset)
}

/// Starts a pre-token at each `delimiter`.
pub fn split_before(delimiter: char, bytes: &[u8], span: Span, batch: &mut Batch) {
    let mut buffer = [0; 4];
    let utf8 = delimiter.encode_utf8(&mut buffer).as_bytes();
    with_vectors!(|vectors| batch.push_boundaries(
        vectors,
        bytes,
        span,
        #[inline(always)]
        |_, chunk| find_char(vectors.load(chunk), utf8)
    ));
}
