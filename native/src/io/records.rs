//! Finds the documents in a block of input: whole files, lines, delimited records or JSON fields.
//!
//! A block joins the bytes of one or more sources, each a file or a range of one.

use memchr::{memchr, memchr_iter, memmem, memrchr};

use crate::io::json_field;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// How the sources of a block are divided into records, and validated.
pub struct RecordFormat<'a> {
    /// What ends a record. Without it, each source is one record.
    pub delimiter: Option<&'a [u8]>,
    /// Whether a carriage return before the delimiter belongs to the line end.
    pub lines: bool,
    /// The dotted path of the text, if records are JSON.
    pub field: Option<&'a str>,
    /// Whether a field's line ends become line feeds.
    pub crlf_to_lf: bool,
    /// Accept bytes that are not UTF-8.
    pub raw: bool,
    pub open_start: bool,
    pub open_end: bool,
}

/// The index of a source, the index of a record in it, and a byte offset in it.
pub type Origin = [u32; 3];

#[derive(Default)]
pub struct Documents {
    /// The text of the JSON fields. If records are plain, `spans` point into the block instead.
    pub fields: Vec<u8>,
    pub spans: Vec<[u32; 2]>,
    pub origins: Vec<Origin>,
    /// Each bad record, with what is wrong with it; `None` is a byte that is not UTF-8.
    pub errors: Vec<(Origin, Option<String>)>,
}

/// How many delimiters `data` holds, and where the last one ends.
pub fn complete_records(data: &[u8], delimiter: &[u8]) -> (usize, usize) {
    match *delimiter {
        [byte] => (memchr_iter(byte, data).count(), memrchr(byte, data).map_or(0, |at| at + 1)),
        // A delimiter can overlap itself, as "\n\n" does in "\n\n\n", so search from the left.
        _ => memmem::find_iter(data, delimiter)
            .fold((0, 0), |(count, _), at| (count + 1, at + delimiter.len())),
    }
}

/// Divides the sources in `data`, which end at the offsets `ends`, into documents.
pub fn documents(data: &[u8], ends: &[usize], format: &RecordFormat) -> Documents {
    let mut found = Documents::default();
    let finder = format.delimiter.map(memmem::Finder::new);
    let mut base = 0;
    for (index, &end) in ends.iter().enumerate() {
        let source = &data[base..end];
        let open_start = format.open_start && index == 0;
        let open_end = format.open_end && index + 1 == ends.len();
        // Validating the whole source is several times faster than validating each short line.
        let known_valid = format.raw || format.field.is_some() || utf8(source).is_ok();
        let (mut start, mut number) = (0, 0);
        loop {
            let stop = finder.as_ref().and_then(|finder| match *finder.needle() {
                [byte] => memchr(byte, &source[start..]),
                _ => finder.find(&source[start..]),
            });
            let open = (open_start && number == 0) || (open_end && stop.is_none());
            if finder.is_some() && start == source.len() && !open {
                break;
            }
            let mut record = &source[start..stop.map_or(source.len(), |length| start + length)];
            if format.lines && stop.is_some() {
                record = record.strip_suffix(b"\r").unwrap_or(record);
            }
            let origin = [index as u32, number, start as u32];
            match format.field {
                Some(path) => found.add_field(record, origin, path, format.crlf_to_lf),
                None => found.add_plain(record, origin, base + start, known_valid, open),
            }
            let Some(length) = stop else { break };
            start += length + format.delimiter.map_or(0, <[u8]>::len);
            number += 1;
        }
        base = end;
    }
    found
}

/// The text, or the offset of its first invalid byte.
fn utf8(data: &[u8]) -> Result<&str, usize> {
    simdutf8::compat::from_utf8(data).map_err(|error| error.valid_up_to())
}

impl Documents {
    fn add(&mut self, start: usize, end: usize, origin: Origin) {
        self.spans.push([start as u32, end as u32]);
        self.origins.push(origin);
    }

    fn add_invalid(&mut self, [source, number, offset]: Origin, at: usize) {
        self.errors.push(([source, number, offset + at as u32], None));
    }

    fn add_plain(
        &mut self,
        record: &[u8],
        origin: Origin,
        start: usize,
        known_valid: bool,
        open: bool,
    ) {
        match if known_valid { None } else { utf8(record).err() } {
            None => self.add(start, start + record.len(), origin),
            Some(at) => {
                self.add_invalid(origin, at);
                // The neighbouring block expects a document at this open end, so add an empty one.
                if open {
                    self.add(start, start, origin);
                }
            }
        }
    }

    fn add_field(&mut self, record: &[u8], origin: Origin, path: &str, crlf_to_lf: bool) {
        // Files joined by `cat` have byte-order marks in the middle.
        let json = match utf8(record) {
            Ok(text) => text.trim_start_matches(BYTE_ORDER_MARK),
            Err(at) => return self.add_invalid(origin, at),
        };
        if json.trim_start().is_empty() {
            return;
        }
        let start = self.fields.len();
        match json_field::extract(json, path, crlf_to_lf, &mut self.fields) {
            Ok(()) => self.add(start, self.fields.len(), origin),
            Err(reason) => self.errors.push((origin, Some(reason))),
        }
    }
}
