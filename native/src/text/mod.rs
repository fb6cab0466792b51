//! Text on its way through the pipeline, and the helpers that read it.
//!
//! A step that changes text writes a `TextBuilder`. If offsets are requested, each byte keeps its
//! alignment, the span of the input that it came from, like `NormalizedString` in `tokenizers`.

mod classes;
pub mod offsets;
pub mod unicode;
pub mod word_stats;

use std::ops::Range;

use crate::sys::simd::{self, Vectors, Window, with_vectors};

/// A half-open range of offsets.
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
    pub fn len(self) -> usize {
        self.end.wrapping_sub(self.start) as usize
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Which ends of a text are safe cuts, and not the ends of its document.
#[derive(Clone, Copy, Default)]
pub struct OpenEnds {
    pub open_start: bool,
    pub open_end: bool,
}

impl OpenEnds {
    /// The open ends of `segment`, given that these are the open ends of `whole`.
    pub fn of_segment(self, segment: Span, whole: Span) -> Self {
        Self {
            open_start: self.open_start && segment.start == whole.start,
            open_end: self.open_end && segment.end == whole.end,
        }
    }
}

/// Whether each byte keeps its alignment to the input, and by which rule.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tracking {
    #[default]
    Off,
    /// A result covers all the characters that were normalized together, and a prefix covers none.
    Clusters,
    /// As in `tokenizers`: a result covers one character, and a prefix covers the one after it.
    Characters,
}

#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    /// Each byte's span in the input. Empty for the input itself, and if offsets are not tracked.
    alignments: &'a [Span],
}

impl<'a> Text<'a> {
    pub fn input(bytes: &'a [u8]) -> Self {
        Self { bytes, alignments: &[] }
    }

    pub fn whole(self) -> Span {
        Span::new(0, self.bytes.len())
    }

    /// The span of the input that `span` came from.
    pub fn source(self, span: Span) -> Span {
        let Some(last) = self.alignments.last() else { return span };
        let start =
            self.alignments.get(span.start as usize).map_or(last.end, |alignment| alignment.start);
        let end = self.alignments[span.range()].last().map_or(start, |alignment| alignment.end);
        Span { start, end }
    }
}

/// Builds the output of a step from its input, with alignments if offsets are tracked.
pub struct TextBuilder {
    /// Longer than the text, so that loops may write whole windows past its end.
    buffer: Vec<u8>,
    length: usize,
    alignments: Option<Vec<Span>>,
    pub tracking: Tracking,
}

impl TextBuilder {
    pub fn new(capacity: usize, tracking: Tracking) -> Self {
        let buffer = Vec::with_capacity(capacity + 512);
        let alignments = (tracking != Tracking::Off).then(|| Vec::with_capacity(capacity));
        Self { buffer, length: 0, alignments, tracking }
    }

    pub fn tracks_offsets(&self) -> bool {
        self.alignments.is_some()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub fn text(&self) -> Text<'_> {
        Text { bytes: self.bytes(), alignments: self.alignments.as_deref().unwrap_or_default() }
    }

    /// The spare capacity, grown to at least `size` bytes. `advance` commits what is written there.
    #[inline(always)]
    pub fn spare(&mut self, size: usize) -> &mut [u8] {
        if self.buffer.len() < self.length + size {
            self.buffer.resize(self.length + size + self.length.min(4096), 0);
        }
        &mut self.buffer[self.length..]
    }

    /// Commits bytes written to `spare`. They get no alignments, so offsets must not be tracked.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.length += length;
    }

    #[inline(always)]
    fn append(&mut self, bytes: &[u8]) {
        self.spare(bytes.len())[..bytes.len()].copy_from_slice(bytes);
        self.length += bytes.len();
    }

    /// Copies a span unchanged.
    #[inline]
    pub fn keep(&mut self, from: Text, span: Span) {
        self.append(&from.bytes[span.range()]);
        if let Some(alignments) = &mut self.alignments {
            alignments.extend(span.range().map(|at| from.source(Span::new(at, at + 1))));
        }
    }

    /// Writes `bytes` in place of a span, which is empty for an insertion.
    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8], from: Text, span: Span) {
        self.append(bytes);
        if let Some(alignments) = &mut self.alignments {
            alignments.resize(self.length, from.source(span));
        }
    }

    /// Writes `prefix`, which goes before `span`.
    #[inline(always)]
    pub fn prepend(&mut self, prefix: &[u8], from: Text, span: Span) {
        let mut end = span.start;
        if self.tracking == Tracking::Characters {
            end += unicode::decode(from.bytes, span.start as usize).1 as u32;
        }
        self.put(prefix, from, Span { end, ..span });
    }

    /// Copies the first `length` bytes of `ahead`, at most 64. Each byte in the mask `spaces`
    /// becomes `replacement`, or nothing if it is also in `dropped`. Fixed-size copies avoid a
    /// branch for each word.
    #[inline(always)]
    pub fn replace_spaces_in_window(
        &mut self,
        ahead: &[u8; 128],
        length: usize,
        spaces: u64,
        dropped: u64,
        replacement: char,
    ) {
        let mut utf8 = [0; 4];
        let width = replacement.encode_utf8(&mut utf8).len();
        let spare = self.spare(64 * 5);
        let (mut from, mut to) = (0, 0);
        // One iteration handles a space and the dropped spaces after it.
        let skipped = spaces & dropped & spaces << 1;
        for space in simd::bits(spaces & !skipped) {
            spare[to..to + 64].copy_from_slice(&ahead[from..from + 64]);
            to += space - from;
            spare[to..to + 4].copy_from_slice(&utf8);
            to += width * usize::from(dropped >> space & 1 == 0);
            from = space + 1 + (skipped >> space >> 1).trailing_ones() as usize;
        }
        spare[to..to + 64].copy_from_slice(&ahead[from..from + 64]);
        self.length += to + length - from;
    }

    pub fn truncate(&mut self, length: usize) {
        self.length = length;
        if let Some(alignments) = &mut self.alignments {
            alignments.truncate(length);
        }
    }

    /// Copies a span with `replacement` in place of each space.
    #[inline]
    pub fn replace_spaces(&mut self, from: Text, span: Span, replacement: char) {
        let (mut at, end) = (span.start as usize, span.end as usize);
        if !self.tracks_offsets() {
            with_vectors!(|vectors| while at < end
                && let Some(ahead) = from.bytes[at..].first_chunk::<128>()
            {
                let length = (end - at).min(63);
                let spaces = vectors.load(&ahead.as_chunks().0[0]).equal(b' ');
                self.replace_spaces_in_window(
                    ahead,
                    length,
                    spaces & simd::first(length),
                    0,
                    replacement,
                );
                at += length;
            });
        }
        let mut utf8 = [0; 4];
        let replacement = replacement.encode_utf8(&mut utf8).as_bytes();
        for (index, word) in from.bytes[at..end].split(|&byte| byte == b' ').enumerate() {
            if index > 0 {
                self.put(replacement, from, Span::new(at - 1, at));
            }
            self.keep(from, Span::new(at, at + word.len()));
            at += word.len() + 1;
        }
    }
}
