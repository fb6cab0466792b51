//! Turns the source spans of tokens into the byte or character offsets that users see.

use crate::text::Span;
use crate::text::unicode;

/// Removes overlaps between byte spans. Where tokens share their source, the first gets it:
/// `0..3, 0..3` becomes `0..3, 3..3`.
pub fn tile(spans: &mut [Span]) {
    let mut done = 0;
    for span in spans {
        span.start = span.start.max(done);
        span.end = span.end.max(span.start);
        done = span.end;
    }
}

/// Converts byte spans to character spans. Tokens that share a character all cover it.
pub fn count_characters(bytes: &[u8], spans: &mut [Span]) {
    // A cursor is the byte offset of a character, and the number of characters before it.
    let (mut starts, mut ends) = ((0, 0), (0, 0));
    let is_ascii = bytes.is_ascii(); // then a cursor can jump
    let advance = |cursor: &mut (usize, u32), offset: u32| {
        if is_ascii {
            let offset = offset.max(cursor.1);
            *cursor = (offset as usize, offset);
        }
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
