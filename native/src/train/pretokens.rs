//! Distinct pre-tokens with their counts, as records that are the same in memory and on disk.
//!
//! A record is the count as a little-endian u64, the length as a u32, and the pre-token's bytes.

use std::collections::BTreeMap;
use std::io::{self, Write};

use hashbrown::HashMap;

use crate::error::{Error, Result};
use crate::model::trie::leading_bytes;

pub const HEADER: usize = 12;
/// Above any real count, and low enough to be weighted and summed.
const MAX_COUNT: u64 = 1 << 52;

pub fn push_record(records: &mut Vec<u8>, pretoken: &[u8], count: u64) {
    records.extend_from_slice(&count.to_le_bytes());
    records.extend_from_slice(&(pretoken.len() as u32).to_le_bytes());
    records.extend_from_slice(pretoken);
}

/// The count and the length of the pre-token that follows.
#[inline]
pub fn parse_header(header: &[u8; HEADER]) -> (u64, usize) {
    let [count @ .., a, b, c, d] = *header;
    (u64::from_le_bytes(count), u32::from_le_bytes([a, b, c, d]) as usize)
}

/// Takes one whole record off the front.
#[inline]
pub fn next_record<'a>(records: &mut &'a [u8]) -> Option<(&'a [u8], u64)> {
    let (header, rest) = records.split_first_chunk()?;
    let (count, length) = parse_header(header);
    let (pretoken, rest) = rest.split_at_checked(length)?;
    *records = rest;
    Some((pretoken, count))
}

pub fn sorted<'a>(records: impl Iterator<Item = (&'a [u8], u64)>) -> Vec<(&'a [u8], u64)> {
    let mut all = Vec::from_iter(records.map(|record| (leading_bytes(record.0), record)));
    all.sort_unstable();
    all.into_iter().map(|(_, record)| record).collect()
}

pub fn write_sorted<'a>(
    records: impl Iterator<Item = (&'a [u8], u64)>,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut record = Vec::new();
    for (pretoken, count) in sorted(records) {
        record.clear();
        push_record(&mut record, pretoken, count);
        out.write_all(&record)?;
    }
    out.flush()
}

/// How a character is used in a corpus.
#[derive(Default)]
pub struct Usage {
    pub count: u64,
    pub has_neighbours: bool,
}

/// Records in no particular order. Training gives the same result for any order.
#[derive(Default)]
pub struct Pretokens {
    pub chunks: Vec<Vec<u8>>,
    pub len: usize,
}

impl Pretokens {
    pub fn from_records(chunks: Vec<Vec<u8>>) -> Result<Self> {
        let mut len = 0;
        for mut rest in chunks.iter().map(Vec::as_slice) {
            while !rest.is_empty() {
                let is_valid = |&(pretoken, count): &(&[u8], u64)| {
                    !pretoken.is_empty() && (1..MAX_COUNT).contains(&count)
                };
                next_record(&mut rest)
                    .filter(is_valid)
                    .ok_or_else(|| Error("The counts are damaged. Count again.".into()))?;
                len += 1;
            }
        }
        Ok(Self { chunks, len })
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> + Clone {
        self.chunks.iter().flat_map(|chunk| {
            let mut rest = &chunk[..];
            std::iter::from_fn(move || next_record(&mut rest))
        })
    }

    /// The commonest first, and those that tie in byte order.
    pub fn most_common(&self, limit: usize) -> Vec<(&[u8], u64)> {
        let order = |a: &(&[u8], u64), b: &(&[u8], u64)| b.1.cmp(&a.1).then(a.0.cmp(b.0));
        let mut all: Vec<_> = self.iter().collect();
        if limit < all.len() {
            all.select_nth_unstable_by(limit, order);
            all.truncate(limit);
        }
        all.sort_unstable_by(order);
        all
    }

    /// For each count, how many pre-tokens have it, and their total length.
    pub fn histogram(&self) -> BTreeMap<u64, (u64, u64)> {
        let mut histogram = HashMap::<u64, (u64, u64)>::new();
        for (pretoken, count) in self.iter() {
            let (pretokens, bytes) = histogram.entry(count).or_default();
            *pretokens += 1;
            *bytes += pretoken.len() as u64;
        }
        histogram.into_iter().collect()
    }

    /// For pre-tokens that are lists of u32 IDs: how often each ID occurs.
    pub fn id_counts(&self) -> BTreeMap<u32, u64> {
        let mut counts = HashMap::<u32, u64>::new();
        for (ids, count) in self.iter() {
            for &id in ids.as_chunks().0 {
                *counts.entry(u32::from_ne_bytes(id)).or_default() += count;
            }
        }
        counts.into_iter().collect()
    }

    pub fn characters(&self) -> HashMap<char, Usage> {
        let mut characters = HashMap::<char, Usage>::new();
        for (pretoken, count) in self.iter() {
            for character in pretoken.utf8_chunks().flat_map(|chunk| chunk.valid().chars()) {
                let usage = characters.entry(character).or_default();
                usage.count += count;
                usage.has_neighbours |= pretoken.len() > character.len_utf8();
            }
        }
        characters
    }
}
