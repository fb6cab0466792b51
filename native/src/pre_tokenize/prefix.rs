//! Marks spaces and the start of a piece: Metaspace, and ByteLevel's prefix space.

use serde::Deserialize;

use super::{Context, Cut};
use crate::text::{Span, Text, TextBuilder};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scheme {
    Always,
    /// Only the piece that starts the document.
    First,
    Never,
}

#[derive(Deserialize)]
pub struct Prefix {
    /// Stands for each space, and in front of a piece that does not start with one.
    replacement: char,
    scheme: Scheme,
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
            Scheme::Never => false,
        };
        if wanted
            && pretoken[0] != b' '
            && !(pretoken[0] == replacement[0] && pretoken.starts_with(replacement))
        {
            out.put(replacement, text, Span { end: span.start, ..span });
        }
        out.replace_spaces(text, span, self.replacement);
    }

    pub fn cut(&self, left: char, right: char, is_first: bool) -> Cut {
        let [left, right] =
            [left, right].map(|one| if one == ' ' { self.replacement } else { one });
        // After another splitter, a piece that goes on cannot be told from one that starts.
        if self.scheme == Scheme::Always && !is_first && right != self.replacement {
            return Cut::Unsafe;
        }
        Cut::Inside(left, right)
    }
}
