//! Remembers how parts of words were cut, since a new word is mostly made of old parts.
//!
//! Where no token spans, every path passes, so the parts between are independent, but for one
//! thing: sums round differently after different beginnings, and that settles near-ties. So a part
//! is remembered only if each choice in it won by more than rounding could change.

use crate::cache::key::Key;
use crate::error::Result;
use crate::image::{Image, Table, Writer, damaged};
use crate::model::{ID_BITS, Token};
use crate::sys::pages::{Pages, prefetch};
use crate::sys::simd::bits;
use crate::text::Span;
use crate::text::unicode::is_continuation;

/// Only pieces in which no addition can be off by more than this are parted.
const ROUNDING: f64 = 0.001;
const BITS: u32 = 17;
const MOST_TOKENS: usize = 4;

/// Where pieces may be parted.
pub struct Seams {
    /// For each pair of bytes, 1 if no token spans them.
    open: Table<[[u8; 256]; 256]>,
    longest_piece: usize,
}

impl Seams {
    /// `error` is the most that each byte of a piece can add to the rounding of one addition.
    pub fn write(image: &mut Writer, tokens: &[&[u8]], error: f64) {
        let mut open = [std::array::from_fn(|right| u8::from(!is_continuation(right as u8))); 256];
        for pair in tokens.iter().flat_map(|token| token.windows(2)) {
            open[usize::from(pair[0])][usize::from(pair[1])] = 0;
        }
        image.add::<[u8; 256]>("seams", &open);
        image.add("seams.longest", &[(ROUNDING / error) as u32]);
    }

    pub fn open(image: &Image) -> Result<Self> {
        let longest = *image.table::<u32>("seams.longest")?.first().ok_or(()).map_err(damaged)?;
        Ok(Self { open: image.table("seams")?, longest_piece: longest as usize })
    }

    pub fn may_part(&self, piece: &[u8]) -> bool {
        piece.len() <= self.longest_piece
    }
}

/// Each word is a token's start above its ID. Only the first starts at 0, so 0 ends the others.
type Tokens = [u32; MOST_TOKENS];

#[derive(Default)]
pub struct Memo {
    slots: Option<Pages<(Key, Tokens)>>,
    /// The parts of the pieces at hand, each as its key and its end within its piece.
    pub parts: Vec<(Key, usize)>,
}

fn place(key: Key) -> usize {
    (key.hash() >> (64 - BITS)) as usize
}

impl Memo {
    #[inline(always)]
    fn slots(&mut self) -> &mut [(Key, Tokens)] {
        self.slots.get_or_insert_with(|| Pages::zeroed(1 << BITS))
    }

    /// Adds the parts of a piece to `parts`, and starts loading their slots.
    pub fn list_parts(&mut self, seams: &Seams, bytes: &[u8], piece: Span) {
        let (open, slots, base) = (&seams.open[0], self.slots().as_ptr(), piece.start as usize);
        let mut start = 0;
        let mut list = |end: usize| {
            let key = Key::of(bytes, Span::new(base + start, base + end));
            prefetch(slots.wrapping_add(place(key)));
            self.parts.push((key, end));
            start = end;
        };
        let piece = &bytes[piece.range()];
        for at in (0..piece.len() - 1).step_by(64) {
            let pairs = piece[at..piece.len().min(at + 65)].windows(2).rev();
            let is_open = |pair: &[u8]| open[usize::from(pair[0])][usize::from(pair[1])];
            let ends = pairs.fold(0, |ends, pair| 2 * ends + u64::from(is_open(pair)));
            bits(ends).for_each(|bit| list(at + bit + 1));
        }
        list(piece.len());
    }

    /// Appends the tokens of the part at `offset`, and tells if it was known.
    #[inline(always)]
    pub fn recall(&mut self, key: Key, offset: u32, tokens: &mut Vec<Token>) -> bool {
        let (known, words) = self.slots()[place(key)];
        if known != key {
            return false;
        }
        let unused = words[1..].iter().filter(|&&word| word == 0).count();
        let token =
            |word: u32| Token { id: word % (1 << ID_BITS), start: offset + (word >> ID_BITS) };
        // Always all four, so that their number costs no branch.
        tokens.extend(words.iter().copied().map(token));
        tokens.truncate(tokens.len() - unused);
        true
    }

    /// `lead` is the least that a choice won by. A path has at most one addition for each byte,
    /// and two paths are compared, both now and when the part comes again.
    pub fn remember(&mut self, key: Key, part: Span, tokens: &[Token], lead: f64) {
        let (offset, length) = (part.start, part.end - part.start);
        let fits = tokens.len() <= MOST_TOKENS && length <= u32::MAX >> ID_BITS;
        if fits && lead > 4.0 * ROUNDING * f64::from(length) {
            let word = |token: &Token| (token.start - offset) << ID_BITS | token.id;
            self.slots()[place(key)] =
                (key, std::array::from_fn(|at| tokens.get(at).map_or(0, word)));
        }
    }
}
