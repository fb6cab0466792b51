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

/// Where the text of a token on the slow path lies in `DecodeTable::bytes`.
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
    bytes: Table<u8>,
    /// Each token's text, or on the slow path its `Entry`.
    windows: Table<[u8; WINDOW]>,
    /// How many bytes of each window are the token's, or `SLOW_PATH`.
    lengths: Table<u8>,
}

impl DecodeTable {
    pub fn write<'a>(
        image: &mut Writer,
        texts: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
        special: &[u32],
    ) {
        let (mut windows, mut lengths) = (vec![[0; WINDOW]; texts.len()], vec![0; texts.len()]);
        special.iter().for_each(|&id| lengths[id as usize] = SLOW_PATH);
        let mut bytes = Vec::new();
        for ((text, window), length) in texts.zip(&mut windows).zip(&mut lengths) {
            let flag = if *length == SLOW_PATH { SPECIAL } else { 0 };
            if let Some(text) = text.filter(|text| text.len() <= WINDOW && flag == 0) {
                window[..text.len()].copy_from_slice(text);
                *length = text.len() as u8;
            } else {
                let start = bytes.len() as u32;
                let entry =
                    Entry { start, length: text.map_or(GAP, |text| text.len() as u32 | flag) };
                window[..size_of::<Entry>()].copy_from_slice(bytemuck::bytes_of(&entry));
                bytes.extend_from_slice(text.unwrap_or_default());
                *length = SLOW_PATH;
            }
        }
        image.add("decode_table.windows", &windows);
        image.add("decode_table.lengths", &lengths);
        image.add("decode_table.bytes", &bytes);
    }

    pub fn open(image: &Image) -> Result<Self> {
        Ok(Self {
            bytes: image.table("decode_table.bytes")?,
            windows: image.table("decode_table.windows")?,
            lengths: image.table("decode_table.lengths")?,
        })
    }

    /// None for a token on the fast path, and for an ID past the last.
    #[inline]
    fn entry(&self, id: u32) -> Option<Entry> {
        let read =
            || bytemuck::pod_read_unaligned(&self.windows[id as usize][..size_of::<Entry>()]);
        (self.lengths.get(id as usize) == Some(&SLOW_PATH)).then(read)
    }

    pub fn is_special(&self, id: u32) -> bool {
        self.entry(id).is_some_and(|entry| entry.length != GAP && entry.length & SPECIAL != 0)
    }

    /// The text of an ID that is known to exist.
    #[inline]
    pub fn text(&self, id: u32) -> &[u8] {
        match self.entry(id) {
            Some(entry) => &self.bytes[entry.start as usize..][..entry.length(false)],
            None => &self.windows[id as usize][..self.lengths[id as usize].into()],
        }
    }

    /// The decoded length of `ids`, or an error for an unknown ID. The error numbers the IDs from
    /// `position`.
    pub fn decoded_len(&self, ids: &[u32], position: usize, skip_special: bool) -> Result<usize> {
        let lengths = &*self.lengths;
        ids.iter().zip(position..).try_fold(0, |total, (&id, position)| {
            if let Some(&length @ ..=MAX_WINDOW_BYTES) = lengths.get(id as usize) {
                return Ok(total + usize::from(length));
            }
            match self.entry(id).filter(|entry| entry.length != GAP) {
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
        let text = if skip_special && self.is_special(id) { &[] } else { self.text(id) };
        out[..text.len()].iter_mut().zip(text).for_each(|(to, &from)| _ = to.write(from));
        text.len()
    }
}
