//! Decodes IDs to bytes with a table lookup for each.
//!
//! Python runs the tokenizer's decoders once for every token, as if it stood in the middle of a
//! text, and stores the results here. `decode_stream` corrects the two ends of a document.

use std::fmt::Display;
use std::mem::MaybeUninit;

use crate::error::{Error, Result};
use crate::image::{Image, Table, Writer};
use crate::sys::pages::prefetch;

/// Tokens of up to this many bytes are decoded with one fixed-size copy.
const WINDOW: usize = 16;
const SPECIAL: u32 = 1 << 31;
const GAP: u32 = u32::MAX;
const MAX_WINDOW_BYTES: u8 = WINDOW as u8;
/// In `lengths`: the token is long, special or missing, so its `Entry` must be read.
const SLOW_PATH: u8 = u8::MAX;

/// Where a token's text lies in `DecodeTable::bytes`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Entry {
    start: u32,
    /// With `SPECIAL` set for a special token, or `GAP` for an ID that names no token.
    length: u32,
}

impl Entry {
    #[inline(always)]
    fn length(self, skip_special: bool) -> usize {
        if skip_special && self.length & SPECIAL != 0 {
            0
        } else {
            (self.length & !SPECIAL) as usize
        }
    }
}

pub fn unknown_id(id: impl Display, position: usize) -> Error {
    Error(format!(
        "ID {id} at position {position} is not in this tokenizer; \
         decode with the tokenizer that made the IDs"
    ))
}

pub struct DecodeTable {
    entries: Table<Entry>,
    bytes: Table<u8>,
    /// The fast path: the first `WINDOW` bytes of each token's text.
    windows: Table<[u8; WINDOW]>,
    /// How many bytes of each window are the token's, or `SLOW_PATH`.
    lengths: Table<u8>,
}

impl DecodeTable {
    pub fn write(image: &mut Writer, texts: &[Option<&[u8]>], special: &[u32]) {
        let mut bytes = Vec::new();
        let mut entries = Vec::from_iter(texts.iter().map(|text| {
            let start = bytes.len() as u32;
            bytes.extend_from_slice(text.unwrap_or_default());
            Entry { start, length: text.map_or(GAP, |text| text.len() as u32) }
        }));
        special.iter().for_each(|&id| entries[id as usize].length |= SPECIAL);
        bytes.extend([0; WINDOW]);
        let windows =
            entries.iter().flat_map(|entry| bytes[entry.start as usize..].first_chunk::<WINDOW>());
        let length = |entry: &Entry| {
            if entry.length as usize <= WINDOW { entry.length as u8 } else { SLOW_PATH }
        };
        image.add("decode_table.windows", &Vec::from_iter(windows.copied()));
        image.add("decode_table.lengths", &Vec::from_iter(entries.iter().map(length)));
        image.add("decode_table", &entries);
        image.add("decode_table.bytes", &bytes);
    }

    pub fn open(image: &Image) -> Result<Self> {
        Ok(Self {
            entries: image.table("decode_table")?,
            bytes: image.table("decode_table.bytes")?,
            windows: image.table("decode_table.windows")?,
            lengths: image.table("decode_table.lengths")?,
        })
    }

    pub fn is_special(&self, id: u32) -> bool {
        self.entries
            .get(id as usize)
            .is_some_and(|entry| entry.length != GAP && entry.length & SPECIAL != 0)
    }

    /// The text of an ID that is known to exist.
    #[inline]
    pub fn text(&self, id: u32) -> &[u8] {
        let entry = self.entries[id as usize];
        &self.bytes[entry.start as usize..][..entry.length(false)]
    }

    /// The decoded length of `ids`, or an error for an unknown ID. The error numbers the IDs from
    /// `position`.
    pub fn decoded_len(&self, ids: &[u32], position: usize, skip_special: bool) -> Result<usize> {
        let (entries, lengths) = (&*self.entries, &*self.lengths);
        ids.iter().zip(position..).try_fold(0, |total, (&id, position)| {
            if let Some(&length @ ..=MAX_WINDOW_BYTES) = lengths.get(id as usize) {
                return Ok(total + usize::from(length));
            }
            match entries.get(id as usize).filter(|entry| entry.length != GAP) {
                Some(entry) => Ok(total + entry.length(skip_special)),
                None => Err(unknown_id(id, position)),
            }
        })
    }

    /// The text of the documents between neighbouring `bounds`, each followed by `ending`.
    pub fn join_documents(
        &self,
        ids: &[u32],
        bounds: &[u32],
        ending: &[u8],
        skip_special: bool,
    ) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        for pair in bounds.windows(2) {
            let ids = &ids[pair[0] as usize..pair[1] as usize];
            self.extend(ids, self.decoded_len(ids, 1, skip_special)?, skip_special, &mut text);
            text.extend_from_slice(ending);
        }
        Ok(text)
    }

    /// Appends the text of IDs that are known to exist.
    #[inline]
    pub fn append(&self, ids: &[u32], skip_special: bool, out: &mut Vec<u8>) {
        let length = self.decoded_len(ids, 1, skip_special).expect("the caller checked the IDs");
        self.extend(ids, length, skip_special, out);
    }

    #[inline]
    fn extend(&self, ids: &[u32], length: usize, skip_special: bool, out: &mut Vec<u8>) {
        out.reserve(length);
        self.gather(ids, skip_special, &mut out.spare_capacity_mut()[..length]);
        // SAFETY: `gather` filled that many bytes past the end.
        unsafe { out.set_len(out.len() + length) };
    }

    /// Decodes `ids` in one pass, with no allocation. None if one is unknown, or `out` is too short.
    #[inline]
    pub fn gather_few<'a>(
        &self,
        ids: &[u32],
        skip_special: bool,
        out: &'a mut [MaybeUninit<u8>],
    ) -> Option<&'a [u8]> {
        let (windows, lengths, mut done) = (&*self.windows, &*self.lengths, 0);
        for &id in ids {
            let length = *lengths.get(id as usize)?;
            done += if length <= MAX_WINDOW_BYTES {
                *out[done..].first_chunk_mut()? = windows[id as usize].map(MaybeUninit::new);
                length.into()
            } else {
                let length = self.decoded_len(&[id], 1, skip_special).ok()?;
                self.copy(id, skip_special, out[done..].get_mut(..length)?)
            };
        }
        // SAFETY: that many bytes were written.
        Some(unsafe { std::slice::from_raw_parts(out.as_ptr().cast(), done) })
    }

    /// Decodes `ids` into `out`, which must have the length that `decoded_len` gave.
    pub fn gather(&self, ids: &[u32], skip_special: bool, out: &mut [MaybeUninit<u8>]) {
        let (windows, lengths, mut done) = (&*self.windows, &*self.lengths, 0);
        let (groups, rest) = ids.as_chunks::<8>();
        for (index, group) in groups.iter().enumerate() {
            for &id in groups.get(index + 4).unwrap_or(group) {
                prefetch(windows.as_ptr().wrapping_add(id as usize));
            }
            // Load eight lengths before any store. Otherwise each load would wait until the address
            // of the previous store is known.
            let pack = |packed: u64, &id: &u32| packed << 8 | u64::from(lengths[id as usize]);
            let mut packed = group.iter().rfold(0, pack);
            for &id in group {
                done += match (packed as u8, out.get_mut(done..done + WINDOW)) {
                    // A fixed-size copy is two instructions. The next token overwrites the excess.
                    (length @ ..=MAX_WINDOW_BYTES, Some(window)) => {
                        window.copy_from_slice(&windows[id as usize].map(MaybeUninit::new));
                        length.into()
                    }
                    _ => self.copy(id, skip_special, &mut out[done..]),
                };
                packed >>= 8;
            }
        }
        rest.iter().for_each(|&id| done += self.copy(id, skip_special, &mut out[done..]));
        assert_eq!(done, out.len(), "the IDs changed while they were decoded");
    }

    /// Writes a token's text at the start of `out`, and returns its length.
    #[inline(never)]
    fn copy(&self, id: u32, skip_special: bool, out: &mut [MaybeUninit<u8>]) -> usize {
        let text = &self.text(id)[..self.entries[id as usize].length(skip_special)];
        out[..text.len()].iter_mut().zip(text).for_each(|(to, &from)| _ = to.write(from));
        text.len()
    }
}
