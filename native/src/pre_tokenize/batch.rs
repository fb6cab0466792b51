//! Collects pre-tokens and passes them on a few hundred at a time, so that the memory accesses of
//! their cache lookups can overlap.

use std::cell::RefCell;
use std::hint::select_unpredictable;

use crate::sys::simd::{self, Vectors};
use crate::text::Span;
use crate::text::unicode;

const FLUSH_AT: usize = 432;
/// The most spans that one window writes: 64, and some excess from writing eight at a time.
const WINDOW_SPANS: usize = 80;
/// No batch is longer: one that is not yet full still has room for a whole window.
pub const CAPACITY: usize = FLUSH_AT + WINDOW_SPANS;

/// For each 8-bit mask, the positions of its set bits, each twice: as the end of one span and the
/// start of the next. `0b0010_0100` gives `[2, 2, 5, 5, ...]`.
static BIT_POSITIONS: [[u8; 16]; 256] = {
    let mut offsets = [[0; 16]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        let (byte, bit) = (index / 8, index % 8);
        let place = 2 * (byte % (1 << bit) as usize).count_ones() as usize;
        (offsets[byte][place], offsets[byte][place + 1]) = (bit as u8, bit as u8);
        index += 1;
    }
    offsets
};

thread_local! {
    /// Reused buffers, since zeroing a new one would be a visible share of a short call.
    static POOL: RefCell<Vec<Box<[Span; CAPACITY]>>> = const { RefCell::new(Vec::new()) };
}

pub struct Batch<'a> {
    spans: &'a mut [Span; CAPACITY],
    length: usize,
    next: &'a mut dyn FnMut(&[Span]),
}

impl Batch<'_> {
    /// Lets `fill` push pre-tokens, all of which go to `next`.
    #[inline(always)]
    pub fn feed<T>(next: &mut dyn FnMut(&[Span]), fill: impl FnOnce(&mut Batch) -> T) -> T {
        let mut spans =
            POOL.with_borrow_mut(Vec::pop).unwrap_or_else(|| Box::new([Span::default(); CAPACITY]));
        let mut batch = Batch { spans: &mut spans, length: 0, next };
        let result = fill(&mut batch);
        batch.flush();
        POOL.with_borrow_mut(|pool| pool.push(spans));
        result
    }

    #[inline(never)]
    fn flush(&mut self) {
        (self.next)(&self.spans[..self.length]);
        self.length = 0;
    }

    #[inline(always)]
    fn advance(&mut self, count: usize) {
        self.length += count;
        if self.length >= FLUSH_AT {
            self.flush();
        }
    }

    /// The index that the next pre-token will have in its batch.
    pub fn next_index(&self) -> usize {
        self.length
    }

    /// Adds a pre-token, unless it is empty.
    #[inline(always)]
    pub fn push(&mut self, span: Span) {
        self.spans[self.length] = span;
        self.advance(usize::from(span.start < span.end));
    }

    /// Adds pre-tokens from `base` on, pairing the set bits of `starts` with those of `ends`.
    #[inline(always)]
    pub fn push_window(&mut self, base: u32, mut starts: u64, mut ends: u64) {
        let count = ends.count_ones() as usize;
        let next = |mask: &mut u64| {
            let bit = mask.trailing_zeros();
            *mask &= mask.wrapping_sub(1);
            base.wrapping_add(bit)
        };
        // Write eight at a time, needed or not: a branch on the count would mispredict.
        for group in self.spans[self.length..][..64].as_chunks_mut::<8>().0 {
            for span in group {
                *span = Span { start: next(&mut starts), end: next(&mut ends) };
            }
            if ends == 0 {
                break;
            }
        }
        self.advance(count);
    }

    /// Adds pre-tokens that follow each other from `start`, and end at the set bits past `base`.
    #[inline(always)]
    pub fn push_ends(&mut self, vectors: impl Vectors, start: u32, base: u32, ends: u64) {
        let spare = &mut self.spans[self.length..][..WINDOW_SPANS];
        let offsets: &mut [u32] = bytemuck::cast_slice_mut(spare);
        offsets[0] = start;
        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = vectors.avx512() {
            let rest = offsets[1..].first_chunk_mut().expect("a window has room");
            avx512.write_positions_twice(ends, base, rest);
            return self.advance(ends.count_ones() as usize);
        }
        let _ = vectors;
        let mut count = 0;
        // Write eight at a time, needed or not: a branch on the count would mispredict.
        for (index, byte) in (0..).zip(ends.to_le_bytes()) {
            let found = BIT_POSITIONS[usize::from(byte)];
            for (offset, bit) in offsets[1 + 2 * count..][..16].iter_mut().zip(found) {
                *offset = base + 8 * index + u32::from(bit);
            }
            count += byte.count_ones() as usize;
        }
        self.advance(count);
    }

    /// Splits `span` at the mask that `boundaries` returns for each window, given its offset and
    /// bytes. Windows overlap, so that each bit used has four bytes of context on both sides, or
    /// the span's end.
    #[inline(always)]
    pub fn push_boundaries(
        &mut self,
        vectors: impl Vectors,
        bytes: &[u8],
        span: Span,
        mut boundaries: impl FnMut(usize, &[u8; 64]) -> u64,
    ) {
        const STEP: usize = 56;
        let (mut at, mut start, mut seen) = (span.start as usize, span.start, 1);
        let mut padding = [0; 64];
        while at + seen < span.end as usize {
            let left = span.end as usize - at;
            let chunk = simd::chunk(&bytes[at..], &mut padding);
            let ends = boundaries(at, chunk) & simd::first(left.min(STEP + 4)) & !simd::first(seen);
            if ends != 0 {
                self.push_ends(vectors, start, at as u32, ends);
                start = at as u32 + ends.ilog2();
            }
            (at, seen) = (at + STEP, 4);
        }
        self.push(Span { start, ..span });
    }

    /// Splits `span` a character at a time. For each, `classify` returns whether a pre-token starts
    /// there, and whether that pre-token is kept.
    #[inline(always)]
    pub fn push_runs(
        &mut self,
        bytes: &[u8],
        span: Span,
        mut classify: impl FnMut(u32) -> (bool, bool),
    ) {
        let bytes = &bytes[..span.end as usize];
        let (mut at, mut start, mut kept) = (span.start as usize, span.start, false);
        let mut length = self.length;
        while at < bytes.len() {
            let (code, width) = unicode::decode(bytes, at);
            let (starts, keeps) = classify(code);
            self.spans[length] = Span { start, end: at as u32 };
            length += usize::from(starts & kept);
            start = select_unpredictable(starts, at as u32, start);
            kept = keeps;
            at += width;
            if length >= FLUSH_AT {
                self.length = std::mem::take(&mut length);
                self.flush();
            }
        }
        self.length = length;
        if kept {
            self.push(Span { start, ..span });
        }
    }
}
