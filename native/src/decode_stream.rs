//! Decodes a document whose IDs come a few at a time, to bytes or to text.
//!
//! `DecodeTable` has each token as it reads in the middle of a document. The streams here correct
//! the two ends, and hold back only the bytes that a later ID could still change.

use std::iter::repeat_n;

use crate::decode::DecodeTable;

const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;

/// The tokens that do more at one end of a document than lose a space.
pub struct Exceptions {
    /// Sorted by ID: an ID, and the start and the end of its text in `texts`.
    pub entries: Vec<[u32; 3]>,
    pub texts: Vec<u8>,
}

impl Exceptions {
    fn get(&self, id: u32) -> Option<&[u8]> {
        let index = self.entries.binary_search_by_key(&id, |entry| entry[0]).ok()?;
        let [_, start, end] = self.entries[index];
        Some(&self.texts[start as usize..end as usize])
    }
}

/// How a document's ends differ from its middle. `build_decode_tables` in Python works this out.
pub struct Rules {
    /// If given, the first token loses a leading space.
    pub first: Option<Exceptions>,
    /// While the text is still empty, the next token counts as the first too.
    pub first_repeats: bool,
    /// If given, the last token loses a trailing space.
    pub last: Option<Exceptions>,
    /// A byte, and how many of it to remove from the start.
    pub strip: (u8, usize),
    pub broken: Broken,
}

/// What gets one U+FFFD in invalid UTF-8.
pub enum Broken {
    /// Each broken character, as in tiktoken.
    Characters,
    /// Each byte of one, as in `sentencepiece`.
    Bytes,
    /// Each byte of the whole run of byte tokens, as in `tokenizers`. This marks them by ID.
    Runs(Vec<bool>),
}

#[derive(Clone, Copy)]
pub struct Decoder<'a> {
    pub table: &'a DecodeTable,
    pub rules: &'a Rules,
    pub skip_special: bool,
}

impl Decoder<'_> {
    pub fn skips(self, id: u32) -> bool {
        self.skip_special && self.table.is_special(id)
    }
}

/// Gives the first and the last token their own texts. Every ID must be in the table.
#[derive(Default)]
struct Ends {
    started: bool,
    /// The rest of the newest token's text: if another token follows, and if none does.
    held: (Vec<u8>, Vec<u8>),
}

impl Ends {
    fn feed(&mut self, decoder: Decoder, mut ids: &[u32], out: &mut Vec<u8>) {
        let Decoder { table, rules, skip_special } = decoder;
        while !self.started
            && let (Some(first), [id, rest @ ..]) = (&rules.first, ids)
        {
            if !decoder.skips(*id) {
                let usual = table.text(*id);
                let usual = usual.strip_prefix(b" ").unwrap_or(usual);
                let text = first.get(*id).unwrap_or(usual);
                out.extend_from_slice(text);
                self.started = !rules.first_repeats || !text.is_empty();
            }
            ids = rest;
        }
        let Some(last) = &rules.last else { return table.append(ids, skip_special, out) };
        let Some(newest) = ids.iter().rposition(|&id| !decoder.skips(id)) else { return };
        self.release(out);
        table.append(&ids[..newest], skip_special, out);
        let middle = table.text(ids[newest]);
        let usual = middle.strip_suffix(b" ").unwrap_or(middle);
        let at_end = last.get(ids[newest]).unwrap_or(usual);
        let common = middle.iter().zip(at_end).take_while(|(left, right)| left == right).count();
        out.extend_from_slice(&middle[..common]);
        self.held.0.extend_from_slice(&middle[common..]);
        self.held.1.extend_from_slice(&at_end[common..]);
    }

    /// Writes the rest of the newest token, now that another follows it.
    fn release(&mut self, out: &mut Vec<u8>) {
        out.append(&mut self.held.0);
        self.held.1.clear();
    }
}

/// Gives the same bytes however a document's IDs are divided among calls of `feed`.
#[derive(Default)]
pub struct ByteStream {
    ends: Ends,
    /// How much of `Rules::strip` is used up.
    stripped: usize,
}

impl ByteStream {
    /// Whether the table alone decodes the next IDs.
    pub fn only_joins(&self, rules: &Rules) -> bool {
        let has_started = self.ends.started || rules.first.is_none();
        has_started && rules.last.is_none() && self.stripped == rules.strip.1
    }

    pub fn feed(&mut self, decoder: Decoder, ids: &[u32], out: &mut Vec<u8>) {
        let start = out.len();
        self.ends.feed(decoder, ids, out);
        self.strip(decoder.rules, out, start);
    }

    /// Ends the document, and starts another.
    pub fn finish(&mut self, rules: &Rules, out: &mut Vec<u8>) {
        let start = out.len();
        out.append(&mut self.ends.held.1);
        self.strip(rules, out, start);
        *self = Self::default();
    }

    /// Applies `Rules::strip` to `out[start..]`.
    fn strip(&mut self, rules: &Rules, out: &mut Vec<u8>, start: usize) {
        let (byte, limit) = rules.strip;
        if self.stripped < limit {
            let leading = out[start..].iter().take(limit - self.stripped);
            let count = leading.take_while(|&&found| found == byte).count();
            out.drain(start..start + count);
            self.stripped = if out.len() > start { limit } else { self.stripped + count };
        }
    }
}

/// As `ByteStream`, but gives whole characters, with U+FFFD for broken ones.
#[derive(Default)]
pub struct TextStream {
    bytes: ByteStream,
    /// Decoded bytes that are not yet given. Between calls, they are the start of a character.
    decoded: Vec<u8>,
    run: ByteRun,
}

impl TextStream {
    /// Whether the next IDs' text is the table's bytes, with a U+FFFD for each broken character.
    #[inline]
    pub fn only_joins(&self, rules: &Rules) -> bool {
        let marks_characters = matches!(rules.broken, Broken::Characters);
        marks_characters && self.decoded.is_empty() && self.bytes.only_joins(rules)
    }

    /// Decodes `ids` for `take`. If `is_last`, they end the document.
    pub fn feed(&mut self, decoder: Decoder, ids: &[u32], is_last: bool) {
        let Self { bytes, decoded, run } = self;
        let start = decoded.len();
        if let Broken::Runs(is_byte) = &decoder.rules.broken {
            let is_byte = |id: u32| is_byte.get(id as usize) == Some(&true);
            let kind = |&id: &u32| (!decoder.skips(id)).then(|| is_byte(id));
            for group in ids.chunk_by(|left, right| kind(left) == kind(right)) {
                match kind(&group[0]) {
                    Some(true) => {
                        bytes.ends.release(decoded);
                        bytes.ends.feed(decoder, group, &mut run.bytes);
                        run.check(decoded);
                    }
                    Some(false) => {
                        run.end(decoded);
                        bytes.ends.feed(decoder, group, decoded);
                    }
                    None => {}
                }
            }
        } else {
            bytes.ends.feed(decoder, ids, decoded);
        }
        if is_last {
            run.end(decoded);
        }
        bytes.strip(decoder.rules, decoded, start);
        if is_last {
            bytes.finish(decoder.rules, decoded);
        }
    }

    /// Calls `read` with the text that is now certain. If `is_last`, that is all the rest.
    pub fn take<T>(&mut self, rules: &Rules, is_last: bool, read: impl FnOnce(&str) -> T) -> T {
        let decoded = &mut self.decoded;
        let certain = decoded.len() - if is_last { 0 } else { unfinished_len(decoded) };
        let result = match simdutf8::basic::from_utf8(&decoded[..certain]) {
            Ok(text) => read(text),
            Err(_) => read(&mark_broken(&decoded[..certain], &rules.broken)),
        };
        decoded.drain(..certain);
        result
    }
}

/// Neighbouring byte tokens. One bad byte turns them all to U+FFFD, so they wait for the run's end.
#[derive(Default)]
struct ByteRun {
    bytes: Vec<u8>,
    /// How many of `bytes` are known to be whole characters.
    valid: usize,
    is_broken: bool,
}

impl ByteRun {
    /// Writes the run's bytes as U+FFFD, if no later byte can make it valid.
    fn check(&mut self, out: &mut Vec<u8>) {
        match str::from_utf8(&self.bytes[self.valid..]) {
            Ok(_) => self.valid = self.bytes.len(),
            Err(error) if error.error_len().is_none() => self.valid += error.valid_up_to(),
            Err(_) => self.is_broken = true,
        }
        if self.is_broken {
            self.replace(out);
        }
    }

    fn end(&mut self, out: &mut Vec<u8>) {
        if self.valid < self.bytes.len() {
            self.replace(out);
        }
        out.append(&mut self.bytes);
        (self.valid, self.is_broken) = (0, false);
    }

    fn replace(&mut self, out: &mut Vec<u8>) {
        out.extend(String::from_iter(repeat_n(REPLACEMENT, self.bytes.len())).bytes());
        self.bytes.clear();
        self.valid = 0;
    }
}

/// How many bytes at the end begin a character that more bytes could complete.
#[inline]
pub fn unfinished_len(bytes: &[u8]) -> usize {
    let tail = &bytes[bytes.len().saturating_sub(3)..];
    let Some(lead) = tail.iter().rposition(|&byte| byte >= 0xC0) else { return 0 };
    match str::from_utf8(&tail[lead..]) {
        Err(error) if error.error_len().is_none() => tail.len() - lead,
        _ => 0,
    }
}

fn mark_broken(bytes: &[u8], broken: &Broken) -> String {
    let max_marks = if matches!(broken, Broken::Bytes) { usize::MAX } else { 1 };
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(repeat_n(REPLACEMENT, chunk.invalid().len().min(max_marks)));
    }
    text
}
