//! The normalizer of `sentencepiece`: replaces the longest matches of its character map, then
//! collapses and escapes whitespace. Typically, "a  ﬁ" becomes "▁a▁fi".

use once_cell::race::OnceBox;
use serde::Deserialize;

use super::charmap::CharMap;
use crate::sys::simd::{self, Vectors, Window, with_vectors};
use crate::text::unicode;
use crate::text::{OpenEnds, Span, Text, TextBuilder};

#[derive(Deserialize)]
pub struct SentencePiece {
    charmap: CharMap,
    /// The user-defined pieces, in byte order. They pass unchanged.
    protected: Vec<String>,
    add_dummy_prefix: bool,
    remove_extra_whitespaces: bool,
    whitespace_as_suffix: bool,
    /// What a space is written as.
    space: char,
    #[serde(skip)]
    first_bytes: OnceBox<FirstBytes>,
}

/// What a match that starts with each byte could be. It lets `copy_unmapped` skip most lookups.
struct FirstBytes {
    protected: [bool; 256],
    /// Ranges of bytes that may start a mapped or protected sequence. Other ASCII bytes can too,
    /// but only before a non-ASCII character.
    maybe_mapped: Vec<(u8, u8)>,
    /// Ranges of bytes that become a space whatever follows them, such as line ends.
    to_space: Vec<(u8, u8)>,
}

impl SentencePiece {
    fn first_bytes(&self) -> &FirstBytes {
        self.first_bytes.get_or_init(|| {
            let mut protected = [false; 256];
            for first in self.protected.iter().filter_map(|piece| piece.bytes().next()) {
                protected[usize::from(first)] = true;
            }
            let is_mapped = |byte: u8| {
                self.charmap.prefixes(&[byte]).next().is_some()
                    || (0..if byte < 128 { 128 } else { 256 })
                        .any(|next| self.charmap.has_path(&[byte, next as u8]))
            };
            let maps_to_space = |&byte: &u8| {
                let key = self.charmap.prefixes(&[byte]).next();
                key.is_some_and(|(_, value)| self.charmap.replacement(value) == b" ")
                    && !protected[usize::from(byte)]
                    && !(0..=255).any(|next| self.charmap.has_path(&[byte, next]))
            };
            let space_bytes = Vec::from_iter((0..128).filter(maps_to_space));
            let candidates =
                (0..=255).filter(|&byte| protected[usize::from(byte)] || is_mapped(byte));
            let candidates = Vec::from_iter(candidates.filter(|byte| !space_bytes.contains(byte)));
            // UTF-8 lead bytes are many and scattered, so one range covers them all.
            let ranges = |bytes: &[u8]| {
                let ranges = bytes.chunk_by(|&a, &b| a + 1 == b || a >= 0x80);
                ranges.map(|range| (range[0], range[range.len() - 1])).collect()
            };
            Box::new(FirstBytes {
                protected,
                maybe_mapped: ranges(&candidates),
                to_space: ranges(&space_bytes),
            })
        })
    }

    /// The fast path: copies text in which only spaces change, a window at a time, and returns
    /// where it stopped.
    #[inline(always)]
    fn copy_unmapped(
        &self,
        vectors: impl Vectors,
        text: Text,
        mut at: usize,
        end: usize,
        after_space: &mut bool,
        out: &mut TextBuilder,
    ) -> usize {
        let first_bytes = self.first_bytes();
        while at < end
            && let Some(ahead) = text.bytes[at..].first_chunk::<128>()
        {
            let window = vectors.load(&ahead.as_chunks().0[0]);
            let whole = (end - at).min((!window.between(0x80, 0xBF) | 1).ilog2() as usize);
            let mut candidates =
                if self.charmap.is_empty() { 0 } else { !window.high() & window.high() >> 1 };
            for &(first, last) in &first_bytes.maybe_mapped {
                candidates |= window.between(first, last);
            }
            let changes = |&offset: &usize| {
                let rest = &text.bytes[at + offset..end];
                first_bytes.protected[usize::from(rest[0])]
                    || self.charmap.prefixes(rest).next().is_some()
            };
            let change = simd::bits(candidates & simd::first(whole)).find(changes);
            let length = change.unwrap_or(whole);
            if length == 0 {
                break;
            }
            let mut spaces = window.equal(b' ');
            for &(first, last) in &first_bytes.to_space {
                spaces |= window.between(first, last);
            }
            let spaces = spaces & simd::first(length);
            let collapsed = if self.remove_extra_whitespaces { spaces } else { 0 };
            out.replace_spaces_in_window(
                ahead,
                length,
                spaces,
                collapsed << 1 | u64::from(*after_space),
                self.space,
            );
            *after_space = collapsed >> (length - 1) != 0;
            at += length;
            if change.is_some() {
                break;
            }
        }
        at
    }

    /// The replacement for the next match in `bytes`, and the length of that match.
    #[inline]
    fn next<'a>(&'a self, bytes: &'a [u8], first_bytes: &FirstBytes) -> (&'a [u8], usize) {
        if first_bytes.protected[usize::from(bytes[0])] {
            let not_after = self.protected.partition_point(|piece| piece.as_bytes() <= bytes);
            let candidates = self.protected[..not_after].iter().rev().map(String::as_bytes);
            let mut candidates = candidates.take_while(|piece| piece.first() == bytes.first());
            if let Some(piece) = candidates.find(|piece| bytes.starts_with(piece)) {
                return (piece, piece.len());
            }
        }
        if let Some((length, value)) = self.charmap.prefixes(bytes).last() {
            return (self.charmap.replacement(value), length);
        }
        let length = unicode::decode(bytes, 0).1;
        (&bytes[..length], length)
    }

    pub fn apply(&self, text: Text, span: Span, open_ends: OpenEnds, out: &mut TextBuilder) {
        let (bytes, first_bytes) = (&text.bytes[..span.end as usize], self.first_bytes());
        let (collapse, mut at) = (self.remove_extra_whitespaces, span.start as usize);
        let mut window = [0; 4];
        let width = self.space.encode_utf8(&mut window).len();
        let space = &window[..width];

        let mut after_space = collapse && !open_ends.open_start;
        while after_space && let (b" ", length) = self.next(&bytes[at..], first_bytes) {
            at += length;
            if at == bytes.len() {
                return;
            }
        }
        if self.add_dummy_prefix && !self.whitespace_as_suffix && !open_ends.open_start {
            out.put(space, text, Span::new(at, at));
        }
        while at < bytes.len() {
            if !out.tracks_offsets() {
                at = with_vectors!(|vectors| self.copy_unmapped(
                    vectors,
                    text,
                    at,
                    bytes.len(),
                    &mut after_space,
                    out
                ));
                if at == bytes.len() {
                    break;
                }
            }
            let (result, length) = self.next(&bytes[at..], first_bytes);
            let source = Span::new(at, at + length);
            at += length;
            if std::ptr::eq(result, &bytes[source.range()]) && result != b" " {
                out.keep(text, source);
                after_space = false;
                continue;
            }
            let extra = result.iter().take_while(|&&byte| after_space && byte == b' ').count();
            for byte in &result[extra..] {
                out.put(
                    if *byte == b' ' { space } else { std::slice::from_ref(byte) },
                    text,
                    source,
                );
                after_space = collapse && *byte == b' ';
            }
        }
        while collapse && !open_ends.open_end && out.bytes().ends_with(space) {
            out.truncate(out.bytes().len() - width);
        }
        if self.add_dummy_prefix && self.whitespace_as_suffix && !open_ends.open_end {
            out.put(space, text, Span::new(at, at));
        }
    }

    pub fn can_cut_between(&self, left: char, right: char) -> bool {
        let pair = String::from_iter([left, right]);
        !self.charmap.holds(pair.as_bytes())
            && !self.protected.iter().any(|piece| piece.contains(&pair))
    }

    pub fn may_trim(&self, character: char) -> bool {
        self.remove_extra_whitespaces && character == self.space
    }
}
