//! Turns the places that tokens came from into the spans that users see.

use crate::text::Span;
use crate::text::unicode;

/// Byte spans tile: where tokens share their source, it goes to the first.
pub fn tile(spans: &mut [Span]) {
    let mut done = 0;
    for span in spans {
        span.start = span.start.max(done);
        span.end = span.end.max(span.start);
        done = span.end;
    }
}

/// Counts in characters instead. Tokens that share a character share its span.
pub fn count_characters(bytes: &[u8], spans: &mut [Span]) {
    // Each cursor is a byte offset at the start of a character, with the characters before it.
    let (mut starts, mut ends) = ((0, 0), (0, 0));
    let advance = |cursor: &mut (usize, u32), offset: u32| {
        while cursor.0 < offset as usize {
            *cursor = (cursor.0 + unicode::decode(bytes, cursor.0).1, cursor.1 + 1);
        }
    };
    for span in spans {
        advance(&mut starts, span.start);
        advance(&mut ends, span.end);
        let inside = starts.0 > span.start as usize;
        *span = Span { start: starts.1 - u32::from(inside), end: ends.1.max(starts.1) };
    }
}
