//! Replaces spaces and prepends one to a pre-token: Metaspace, which turns "a b" into "▁a▁b", and
//! ByteLevel's `add_prefix_space`.

use serde::Deserialize;

use super::{Context, Cut};
use crate::text::{Span, Text, TextBuilder};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scheme {
    Always,
    /// Only the pre-token that starts the document.
    First,
    Never,
}

#[derive(Deserialize)]
pub struct Prefix {
    /// Replaces each space, and is prepended to a pre-token that does not start with one.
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
        // After another pre-tokenizer, a continued pre-token looks like a new one, and would
        // wrongly get a prefix.
        if self.scheme == Scheme::Always && !is_first && right != self.replacement {
            return Cut::Unsafe;
        }
        Cut::Inside(left, right)
    }
}
