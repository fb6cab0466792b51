//! The normalizer of `sentencepiece`: longest matches in its character map, then whitespace.

use once_cell::race::OnceBox;
use serde::Deserialize;

use super::charmap::CharMap;
use crate::text::{Edges, Rewrite, Span, Text};
use crate::unicode;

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
    starts: OnceBox<Starts>,
}

/// What each byte may start.
struct Starts {
    protected: [bool; 256],
    /// An ASCII character that stays itself, as long as another one follows.
    plain: [bool; 256],
}

impl SentencePiece {
    fn starts(&self) -> &Starts {
        self.starts.get_or_init(|| {
            let mut protected = [false; 256];
            for first in self.protected.iter().filter_map(|piece| piece.bytes().next()) {
                protected[usize::from(first)] = true;
            }
            let is_mapped = |byte: u8| {
                self.charmap.prefixes(&[byte]).next().is_some()
                    || (0..128).any(|next| self.charmap.has_path(&[byte, next]))
            };
            let plain = |byte: usize| byte < 128 && !protected[byte] && !is_mapped(byte as u8);
            Box::new(Starts { plain: std::array::from_fn(plain), protected })
        })
    }

    /// What the start of `bytes` becomes, and how long that start is.
    #[inline]
    fn next<'a>(&'a self, bytes: &'a [u8], starts: &Starts) -> (&'a [u8], usize) {
        if starts.protected[usize::from(bytes[0])] {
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

    pub fn apply(&self, text: Text, span: Span, edges: Edges, out: &mut Rewrite) {
        let (bytes, starts) = (&text.bytes[..span.end as usize], self.starts());
        let (collapse, mut at) = (self.remove_extra_whitespaces, span.start as usize);
        let mut window = [0; 4];
        let width = self.space.encode_utf8(&mut window).len();
        let space = &window[..width];

        let mut after_space = collapse && !edges.open_start;
        while after_space && let (b" ", length) = self.next(&bytes[at..], starts) {
            at += length;
            if at == bytes.len() {
                return;
            }
        }
        if self.add_dummy_prefix && !self.whitespace_as_suffix && !edges.open_start {
            out.put(space, text, Span::new(at, at));
        }
        while at < bytes.len() {
            while !out.tracks()
                && let Some(&[byte, next]) = bytes[at..].first_chunk()
                && starts.plain[usize::from(byte)] & next.is_ascii()
            {
                // Spaces come at random, so they are handled without a branch.
                let is_space = byte == b' ';
                let spelt = std::hint::select_unpredictable(is_space, window, [byte; 4]);
                let spaces = width * usize::from(!after_space);
                out.append(&spelt, std::hint::select_unpredictable(is_space, spaces, 1));
                after_space = is_space & collapse;
                at += 1;
            }
            let (result, length) = self.next(&bytes[at..], starts);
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
        while collapse && !edges.open_end && out.bytes.ends_with(space) {
            out.truncate(out.bytes.len() - width);
        }
        if self.add_dummy_prefix && self.whitespace_as_suffix && !edges.open_end {
            out.put(space, text, Span::new(at, at));
        }
    }

    pub fn separable(&self, left: char, right: char) -> bool {
        let pair = String::from_iter([left, right]);
        !self.charmap.holds(pair.as_bytes())
            && !self.protected.iter().any(|piece| piece.contains(&pair))
    }

    pub fn may_trim(&self, character: char) -> bool {
        self.remove_extra_whitespaces && character == self.space
    }
}
