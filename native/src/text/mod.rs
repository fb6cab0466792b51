//! Text on its way through the pipeline, which remembers where it came from if asked to.

mod classes;
pub mod offsets;
pub mod unicode;
pub mod word_stats;

use std::ops::Range;

use crate::sys::simd::{self, Vectors, Window, with_vectors};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Whether a text goes on past its ends, because a stream was cut there.
#[derive(Clone, Copy, Default)]
pub struct Edges {
    pub open_start: bool,
    pub open_end: bool,
}

impl Edges {
    /// The edges of `part`, given that these are the edges of `whole`.
    pub fn of_part(self, part: Span, whole: Span) -> Self {
        Self {
            open_start: self.open_start && part.start == whole.start,
            open_end: self.open_end && part.end == whole.end,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    /// Each byte's place in the input. Empty for the input itself, and when nobody asked.
    origins: &'a [Span],
}

impl<'a> Text<'a> {
    pub fn input(bytes: &'a [u8]) -> Self {
        Self { bytes, origins: &[] }
    }

    pub fn whole(self) -> Span {
        Span::new(0, self.bytes.len())
    }

    /// The span of the input that `span` came from.
    pub fn source(self, span: Span) -> Span {
        let Some(last) = self.origins.last() else { return span };
        let start = self.origins.get(span.start as usize).map_or(last.end, |origin| origin.start);
        let end = self.origins[span.range()].last().map_or(start, |origin| origin.end);
        Span { start, end }
    }
}

/// A text that is being written from another.
pub struct Rewrite {
    /// Longer than the text, so that loops may write whole windows past its end.
    buffer: Vec<u8>,
    length: usize,
    origins: Option<Vec<Span>>,
}

impl Rewrite {
    pub fn new(capacity: usize, track: bool) -> Self {
        let buffer = Vec::with_capacity(capacity + 512);
        Self { buffer, length: 0, origins: track.then(Vec::new) }
    }

    pub fn tracks(&self) -> bool {
        self.origins.is_some()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub fn text(&self) -> Text<'_> {
        Text { bytes: self.bytes(), origins: self.origins.as_deref().unwrap_or_default() }
    }

    /// At least `size` bytes past the end. What is written there counts after `advance`.
    #[inline(always)]
    pub fn room(&mut self, size: usize) -> &mut [u8] {
        if self.buffer.len() < self.length + size {
            self.buffer.resize(self.length + size + self.length.min(4096), 0);
        }
        &mut self.buffer[self.length..]
    }

    /// Takes in bytes that have no origins, so it is only for a text that is not tracked.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.length += length;
    }

    #[inline(always)]
    fn append(&mut self, bytes: &[u8]) {
        self.room(bytes.len())[..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
    }

    /// Copies a span unchanged.
    #[inline]
    pub fn keep(&mut self, from: Text, span: Span) {
        self.append(&from.bytes[span.range()]);
        if let Some(origins) = &mut self.origins {
            origins.extend(span.range().map(|at| from.source(Span::new(at, at + 1))));
        }
    }

    /// Writes `bytes` in place of a span, which is empty for an insertion.
    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8], from: Text, span: Span) {
        self.append(bytes);
        if let Some(origins) = &mut self.origins {
            origins.resize(self.length, from.source(span));
        }
    }

    /// Copies the start of `ahead`, at most 64 bytes, with `mark` for each of its `spaces` and
    /// nothing for those also in `dropped`. Copies of fixed size spare a branch for each word.
    #[inline(always)]
    pub fn mark_spaces(
        &mut self,
        ahead: &[u8; 128],
        length: usize,
        spaces: u64,
        dropped: u64,
        mark: char,
    ) {
        let mut spelt = [0; 4];
        let width = mark.encode_utf8(&mut spelt).len();
        let room = self.room(64 * 5);
        let (mut from, mut to) = (0, 0);
        // A space and the dropped ones after it take one turn.
        let skipped = spaces & dropped & spaces << 1;
        for space in simd::bits(spaces & !skipped) {
            room[to..to + 64].copy_from_slice(&ahead[from..from + 64]);
            to += space - from;
            room[to..to + 4].copy_from_slice(&spelt);
            to += width * usize::from(dropped >> space & 1 == 0);
            from = space + 1 + (skipped >> space >> 1).trailing_ones() as usize;
        }
        room[to..to + 64].copy_from_slice(&ahead[from..from + 64]);
        self.length += to + length - from;
    }

    pub fn truncate(&mut self, length: usize) {
        self.length = length;
        if let Some(origins) = &mut self.origins {
            origins.truncate(length);
        }
    }

    /// Copies a span with `mark` in place of each space.
    #[inline]
    pub fn swap_spaces(&mut self, from: Text, span: Span, mark: char) {
        let (mut at, end) = (span.start as usize, span.end as usize);
        if !self.tracks() {
            with_vectors!(|vectors| while at < end
                && let Some(ahead) = from.bytes[at..].first_chunk::<128>()
            {
                let length = (end - at).min(63);
                let spaces = vectors.load(&ahead.as_chunks().0[0]).equal(b' ');
                self.mark_spaces(ahead, length, spaces & simd::first(length), 0, mark);
                at += length;
            });
        }
        let mut spelt = [0; 4];
        let mark = mark.encode_utf8(&mut spelt).as_bytes();
        for (place, word) in from.bytes[at..end].split(|&byte| byte == b' ').enumerate() {
            if place > 0 {
                self.put(mark, from, Span::new(at - 1, at));
            }
            self.keep(from, Span::new(at, at + word.len()));
            at += word.len() + 1;
        }
    }
}
