//! Memoizes Unigram's result for segments of pre-tokens, since a new pre-token is mostly made of
//! segments seen before.
//!
//! If no token holds the bytes "e(", every path through "parse(x" has a boundary there, so "parse"
//! can be solved alone. One dependency remains: a floating-point sum rounds differently after a
//! different prefix, which can flip a near-tie. So a segment is stored only if each choice in it
//! won by more than rounding could change.

use crate::cache::key::Key;
use crate::error::Result;
use crate::image::{Image, Table, Writer, corrupt};
use crate::model::{ID_BITS, Token};
use crate::sys::pages::{Pages, prefetch};
use crate::sys::simd::bits;
use crate::text::Span;
use crate::text::unicode::is_continuation;

/// A pre-token is split only if no addition of its scores can be off by more than this.
const MAX_ROUNDING_ERROR: f64 = 0.001;
const BITS: u32 = 17;
const MAX_TOKENS: usize = 4;

/// Where pre-tokens may be split into segments.
pub struct SplitPoints {
    /// For each pair of bytes, 1 if no token spans them.
    open: Table<[[u8; 256]; 256]>,
    max_pretoken_bytes: usize,
}

impl SplitPoints {
    /// `error` is the most that each byte of a pre-token can add to the rounding of one addition.
    pub fn write(image: &mut Writer, tokens: &[&[u8]], error: f64) {
        let mut open = [std::array::from_fn(|right| u8::from(!is_continuation(right as u8))); 256];
        for pair in tokens.iter().flat_map(|token| token.windows(2)) {
            open[usize::from(pair[0])][usize::from(pair[1])] = 0;
        }
        image.add::<[u8; 256]>("split_points", &open);
        image.add("split_points.max_bytes", &[(MAX_ROUNDING_ERROR / error) as u32]);
    }

    pub fn open(image: &Image) -> Result<Self> {
        let max_bytes =
            *image.table::<u32>("split_points.max_bytes")?.first().ok_or(()).map_err(corrupt)?;
        Ok(Self { open: image.table("split_points")?, max_pretoken_bytes: max_bytes as usize })
    }

    pub fn can_split(&self, pretoken: &[u8]) -> bool {
        pretoken.len() <= self.max_pretoken_bytes
    }
}

/// Each entry is `start << ID_BITS | id`. Only the first token starts at 0, so a later 0 is unused.
type Tokens = [u32; MAX_TOKENS];

#[derive(Default)]
pub struct Memo {
    slots: Option<Pages<(Key, Tokens)>>,
    /// The segments of the current batch, each as its key and its end within its pre-token.
    pub segments: Vec<(Key, usize)>,
}

fn slot_index(key: Key) -> usize {
    (key.hash() >> (64 - BITS)) as usize
}

impl Memo {
    #[inline(always)]
    fn slots(&mut self) -> &mut [(Key, Tokens)] {
        self.slots.get_or_insert_with(|| Pages::zeroed(1 << BITS))
    }

    /// Appends the segments of a pre-token to `segments`, and prefetches their slots.
    pub fn push_segments(&mut self, split_points: &SplitPoints, bytes: &[u8], pretoken: Span) {
        let (open, slots, base) =
            (&split_points.open[0], self.slots().as_ptr(), pretoken.start as usize);
        let mut start = 0;
        let mut list = |end: usize| {
            let key = Key::of(bytes, Span::new(base + start, base + end));
            prefetch(slots.wrapping_add(slot_index(key)));
            self.segments.push((key, end));
            start = end;
        };
        let pretoken = &bytes[pretoken.range()];
        for at in (0..pretoken.len() - 1).step_by(64) {
            let pairs = pretoken[at..pretoken.len().min(at + 65)].windows(2).rev();
            let can_split_at = |pair: &[u8]| open[usize::from(pair[0])][usize::from(pair[1])];
            let ends = pairs.fold(0, |ends, pair| 2 * ends + u64::from(can_split_at(pair)));
            bits(ends).for_each(|bit| list(at + bit + 1));
        }
        list(pretoken.len());
    }

    /// Appends the tokens of the segment at `offset`, or returns false if it is not stored.
    #[inline(always)]
    pub fn get(&mut self, key: Key, offset: u32, tokens: &mut Vec<Token>) -> bool {
        let (known, words) = self.slots()[slot_index(key)];
        if known != key {
            return false;
        }
        let unused = words[1..].iter().filter(|&&word| word == 0).count();
        let token =
            |word: u32| Token { id: word % (1 << ID_BITS), start: offset + (word >> ID_BITS) };
        // Always copy four, to avoid a branch on the count.
        tokens.extend(words.iter().copied().map(token));
        tokens.truncate(tokens.len() - unused);
        true
    }

    /// Stores a segment's tokens if `margin`, the least that any choice won by, exceeds the
    /// rounding error. A path has at most one addition for each byte, and the factor 4 is for two
    /// paths compared on two occasions: now, and when the segment recurs.
    pub fn insert(&mut self, key: Key, segment: Span, tokens: &[Token], margin: f64) {
        let (offset, length) = (segment.start, segment.end - segment.start);
        let fits = tokens.len() <= MAX_TOKENS && length <= u32::MAX >> ID_BITS;
        if fits && margin > 4.0 * MAX_ROUNDING_ERROR * f64::from(length) {
            let word = |token: &Token| (token.start - offset) << ID_BITS | token.id;
            self.slots()[slot_index(key)] =
                (key, std::array::from_fn(|at| tokens.get(at).map_or(0, word)));
        }
    }
}
