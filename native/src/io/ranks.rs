//! The loops over every token of a rank file: decoding its lines, and writing them for the
//! fingerprint.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memchr_iter;

/// Calls `found` with the rank and the token of each line. Gives None at the first line that is not
/// exactly a token in base64, a space, a rank and a line feed.
pub fn parse(data: &[u8], mut found: impl FnMut(usize, &[u8]) -> Option<()>) -> Option<()> {
    let (mut start, mut token) = (0, Vec::new());
    for end in memchr_iter(b'\n', data) {
        let line = &data[start..end];
        let space = line
            .iter()
            .rposition(|&byte| byte == b' ')
            .filter(|&at| at > 0 && at + 1 < line.len())?;
        let rank = line[space + 1..].iter().try_fold(0usize, |rank, &digit| {
            rank.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)? as usize)
        })?;
        token.resize(token.len().max(space), 0);
        let length = STANDARD.decode_slice(&line[..space], &mut token).ok()?;
        found(rank, &token[..length])?;
        start = end + 1;
    }
    (start == data.len()).then_some(())
}

/// A JSON array of the tokens in hex, such as `["6869",null]`.
pub fn hex_array<'a>(tokens: impl Iterator<Item = Option<&'a [u8]>> + Clone) -> Vec<u8> {
    let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
    let length: usize = tokens.clone().map(|token| 2 * token.map_or(1, <[u8]>::len) + 3).sum();
    let mut json = Vec::with_capacity(length + 2);
    json.push(b'[');
    for (index, token) in tokens.enumerate() {
        if index > 0 {
            json.push(b',');
        }
        match token {
            Some(token) => {
                json.push(b'"');
                let start = json.len();
                json.resize(start + 2 * token.len(), 0);
                for (digits, byte) in json[start..].as_chunks_mut().0.iter_mut().zip(token) {
                    *digits = [digit(byte >> 4), digit(byte & 15)];
                }
                json.push(b'"');
            }
            None => json.extend(b"null"),
        }
    }
    json.push(b']');
    json
}
