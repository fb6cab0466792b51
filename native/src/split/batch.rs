//! Hands pieces on a few hundred at a time, so that their lookups can overlap.

use std::hint::select_unpredictable;

use crate::text::Span;
use crate::unicode;

const FULL: usize = 256;
/// No batch is longer: one that is not yet full still has room for a whole window.
pub const CAPACITY: usize = FULL + 72;

pub struct Batch<'a> {
    spans: [Span; CAPACITY],
    length: usize,
    next: &'a mut dyn FnMut(&[Span]),
}

impl Batch<'_> {
    /// Lets `fill` push pieces, all of which go to `next`.
    #[inline(always)]
    pub fn feed<T>(next: &mut dyn FnMut(&[Span]), fill: impl FnOnce(&mut Batch) -> T) -> T {
        let mut batch = Batch { spans: [Span::default(); CAPACITY], length: 0, next };
        let result = fill(&mut batch);
        batch.flush();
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
        if self.length >= FULL {
            self.flush();
        }
    }

    /// Adds a piece, unless it is empty.
    #[inline(always)]
    pub fn push(&mut self, span: Span) {
        self.spans[self.length] = span;
        self.advance(usize::from(span.start < span.end));
    }

    /// Adds the pieces from `base` on that end at the set bits of `ends`.
    #[inline(always)]
    pub fn push_window(&mut self, base: u32, mut ends: u64) {
        let count = ends.count_ones() as usize;
        let mut start = base;
        // Eight at a time, wanted or not, because their number cannot be predicted.
        for group in self.spans[self.length..][..64].as_chunks_mut::<8>().0 {
            for span in group {
                let end = base.wrapping_add(ends.trailing_zeros());
                *span = Span { start, end };
                start = end;
                ends &= ends.wrapping_sub(1);
            }
            if ends == 0 {
                break;
            }
        }
        self.advance(count);
    }

    /// Cuts `span` wherever `judge` says of a character: (a piece starts here, that piece is kept).
    #[inline(always)]
    pub fn push_runs(
        &mut self,
        bytes: &[u8],
        span: Span,
        mut judge: impl FnMut(u32) -> (bool, bool),
    ) {
        let bytes = &bytes[..span.end as usize];
        let (mut at, mut start, mut kept) = (span.start as usize, span.start, false);
        let mut length = self.length;
        while at < bytes.len() {
            let (code, width) = unicode::decode(bytes, at);
            let (starts, keeps) = judge(code);
            self.spans[length] = Span { start, end: at as u32 };
            length += usize::from(starts & kept);
            start = select_unpredictable(starts, at as u32, start);
            kept = keeps;
            at += width;
            if length >= FULL {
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
