//! Text on its way through the pipeline, which remembers where it came from if asked to.

use std::ops::Range;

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
    pub bytes: Vec<u8>,
    origins: Option<Vec<Span>>,
}

impl Rewrite {
    pub fn new(capacity: usize, track: bool) -> Self {
        Self { bytes: Vec::with_capacity(capacity + 32), origins: track.then(Vec::new) }
    }

    pub fn tracks(&self) -> bool {
        self.origins.is_some()
    }

    pub fn text(&self) -> Text<'_> {
        Text { bytes: &self.bytes, origins: self.origins.as_deref().unwrap_or_default() }
    }

    /// Copies a span unchanged.
    #[inline]
    pub fn keep(&mut self, from: Text, span: Span) {
        match from.bytes[span.start as usize..].first_chunk::<16>() {
            Some(window) if span.range().len() <= 16 => self.append(window, span.range().len()),
            _ => self.bytes.extend_from_slice(&from.bytes[span.range()]),
        }
        if let Some(origins) = &mut self.origins {
            origins.extend(span.range().map(|at| from.source(Span::new(at, at + 1))));
        }
    }

    /// Writes `bytes` in place of a span, which is empty for an insertion.
    #[inline]
    pub fn put(&mut self, bytes: &[u8], from: Text, span: Span) {
        self.bytes.extend_from_slice(bytes);
        if let Some(origins) = &mut self.origins {
            origins.resize(self.bytes.len(), from.source(span));
        }
    }

    /// Appends the start of `window`, with no origins. A copy of fixed size needs no branch.
    #[inline(always)]
    pub fn append<const N: usize>(&mut self, window: &[u8; N], length: usize) {
        let end = self.bytes.len() + length;
        self.bytes.extend_from_slice(window);
        self.bytes.truncate(end);
    }

    pub fn truncate(&mut self, length: usize) {
        self.bytes.truncate(length);
        if let Some(origins) = &mut self.origins {
            origins.truncate(length);
        }
    }
}
