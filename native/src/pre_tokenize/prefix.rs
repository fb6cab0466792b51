//! Replaces spaces and prepends one to a pre-token: Metaspace, which turns "a b" into "▁a▁b", and
//! ByteLevel's `add_prefix_space`.

use serde::Deserialize;

use super::{Context, Cut};
use crate::text::unicode::{self, SPACE};
use crate::text::{Span, Text, TextBuilder};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scheme {
    Always,
    /// Only the pre-token that starts the document.
    First,
    /// Only the text before any added token, even if normalizers removed its first character.
    FirstSegment,
    Never,
}

#[derive(Deserialize)]
pub struct Prefix {
    /// Replaces each space, and is prepended to a pre-token that does not start with one.
    replacement: char,
    scheme: Scheme,
    /// Drops whitespace of every kind, and puts `replacement` between the words.
    #[serde(default)]
    any_whitespace: bool,
}

impl Prefix {
    pub fn needs_alignments(&self) -> bool {
        self.scheme == Scheme::First
    }

    #[inline]
    pub fn apply(&self, text: Text, span: Span, context: Context, out: &mut TextBuilder) {
        let mut window = [0; 4];
        let width = self.replacement.encode_utf8(&mut window).len();
        let (replacement, pretoken) = (&window[..width], &text.bytes[span.range()]);
        let wanted = match self.scheme {
            Scheme::Always => !context.open_start,
            Scheme::First => text.source(span).start < context.first_char_end,
            Scheme::FirstSegment => context.is_first_segment,
            Scheme::Never => false,
        };
        if self.any_whitespace {
            return mark_words(text, span, replacement, wanted, out);
        }
        if wanted
            && pretoken[0] != b' '
            && !(pretoken[0] == replacement[0] && pretoken.starts_with(replacement))
        {
            out.prepend(replacement, text, span);
        }
        out.replace_spaces(text, span, self.replacement);
    }

    pub fn cut(&self, left: char, right: char, is_first: bool) -> Cut {
        if self.any_whitespace && (left.is_whitespace() || right.is_whitespace()) {
            // Each half would drop the whitespace, and the next word would get no mark.
            return Cut::Unsafe;
        }
        let [left, right] =
            [left, right].map(|one| if one == ' ' { self.replacement } else { one });
        // After another pre-tokenizer, a continued pre-token looks like a new one, and would
        // wrongly get a prefix.
        if self.scheme == Scheme::Always && !is_first && right != self.replacement {
            return Cut::Unsafe;
        }
        Cut::Inside(left, right)
    }
}

/// Writes the words of `span`, with `mark` before each that does not start with it.
#[cold]
fn mark_words(text: Text, span: Span, mark: &[u8], mark_first: bool, out: &mut TextBuilder) {
    let bytes = &text.bytes[..span.end as usize];
    let mut start = unicode::run_end(bytes, span.start as usize, SPACE);
    let mut wanted = mark_first;
    while start < bytes.len() {
        let end = unicode::characters(&bytes[start..])
            .find(|&(_, code, _)| unicode::class(code) & SPACE != 0)
            .map_or(bytes.len(), |(at, ..)| start + at);
        if wanted && !bytes[start..end].starts_with(mark) {
            out.prepend(mark, text, Span::new(start, end));
        }
        out.keep(text, Span::new(start, end));
        (start, wanted) = (unicode::run_end(bytes, end, SPACE), true);
    }
}
