//! The image: a compiled tokenizer as named flat tables, which are memory-mapped and used in place.
//!
//! ```text
//! checksum of the rest: u64 | offset of the directory: u64 | tables | directory, in JSON
//! ```
//!
//! It is a private cache, tied to the build that wrote it. Every index into a table is checked, so
//! even an image with a forged checksum cannot break memory safety.

use std::collections::BTreeMap;
use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::{Mmap, MmapMut, MmapOptions};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};
use crate::sys::pages::prefer_huge_pages;

const HEADER: usize = 16;
const ALIGNMENT: usize = 64;

type Directory = BTreeMap<String, Range<usize>>;

pub struct Writer {
    bytes: Vec<u8>,
    directory: Directory,
}

impl Writer {
    pub fn with_capacity(capacity: usize) -> Self {
        let mut bytes = Vec::with_capacity(capacity);
        prefer_huge_pages(bytes.spare_capacity_mut());
        bytes.resize(HEADER, 0);
        Self { bytes, directory: Directory::new() }
    }

    pub fn add<T: Pod>(&mut self, name: &str, table: &[T]) {
        let start = self.bytes.len().next_multiple_of(ALIGNMENT);
        self.bytes.resize(start, 0);
        self.bytes.extend_from_slice(bytemuck::cast_slice(table));
        self.directory.insert(name.to_owned(), start..self.bytes.len());
    }

    pub fn finish(mut self) -> Vec<u8> {
        let offset = self.bytes.len() as u64;
        self.bytes[8..HEADER].copy_from_slice(&offset.to_le_bytes());
        serde_json::to_writer(&mut self.bytes, &self.directory).expect("names and numbers");
        let checksum = xxh3_64(&self.bytes[8..]);
        self.bytes[..8].copy_from_slice(&checksum.to_le_bytes());
        self.bytes
    }
}

pub struct Image {
    map: Arc<Mmap>,
    directory: Directory,
}

pub fn corrupt<Cause>(_: Cause) -> Error {
    Error("the compiled tokenizer is damaged".into())
}

impl Image {
    pub fn open(path: &std::path::Path) -> Result<Self> {
        let file = std::fs::File::open(path).map_err(corrupt)?;
        // SAFETY: images are replaced by rename and never written in place.
        Self::verify(unsafe { MmapOptions::new().populate().map(&file) }.map_err(corrupt)?)
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        let mut map = MmapMut::map_anon(bytes.len()).map_err(corrupt)?;
        map.copy_from_slice(bytes);
        Self::verify(map.make_read_only().map_err(corrupt)?)
    }

    fn verify(map: Mmap) -> Result<Self> {
        let header: [u8; HEADER] = *map.first_chunk().ok_or(()).map_err(corrupt)?;
        let [checksum, offset] = bytemuck::cast::<_, [[u8; 8]; 2]>(header).map(u64::from_le_bytes);
        let listing = map.get(offset as usize..).filter(|_| xxh3_64(&map[8..]) == checksum);
        let directory = serde_json::from_slice(listing.unwrap_or_default()).map_err(corrupt)?;
        Ok(Self { map: Arc::new(map), directory })
    }

    /// A table that was not written is empty.
    pub fn table<T: Pod>(&self, name: &str) -> Result<Table<T>> {
        let range = self.directory.get(name).cloned().unwrap_or_default();
        let bytes = self.map.get(range).ok_or(()).map_err(corrupt)?;
        let items = bytemuck::try_cast_slice(bytes).map_err(corrupt)?;
        Ok(Table { items, _map: self.map.clone() })
    }
}

/// A slice of an image, which it keeps alive.
pub struct Table<T> {
    items: *const [T],
    _map: Arc<Mmap>,
}

// SAFETY: the items are plain data in a read-only map.
unsafe impl<T: Pod> Send for Table<T> {}
// SAFETY: as above.
unsafe impl<T: Pod> Sync for Table<T> {}

impl<T> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: `items` was a valid slice of the map, which is still here and has not moved.
        unsafe { &*self.items }
    }
}
