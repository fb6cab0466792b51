//! Every distinct pre-token as a sequence of token IDs, in one flat array that merges update in
//! place.
//!
//! A token keeps the cells of the symbols that it was merged from, with its ID in the first and the
//! last, so both neighbours are one read away. Its width is that number of cells.
//!
//! ```text
//! t    h    e    n      before any merge
//! the  _    the  n      after t + h, and th + e; the inner cell is unused
//! ```
//!
//! Pre-tokens are grouped by count, so a position implies its weight, and none is stored.

use bytemuck::Pod;
use hashbrown::HashMap;

use super::pretokens::Pretokens;
use crate::error::{Error, Result};
use crate::sys::pages::Pages;

/// Separates pre-tokens, and replaces characters outside the alphabet. No pair includes it.
pub const GAP: u32 = 0;

/// A cell of the array: 16 bits where the vocabulary allows, which halves the memory.
pub trait Cell: Pod + Into<u32> + Send + Sync {
    fn new(id: u32) -> Self;
}

impl Cell for u16 {
    fn new(id: u32) -> Self {
        id as u16
    }
}

impl Cell for u32 {
    fn new(id: u32) -> Self {
        id
    }
}

/// How a pre-token maps to its initial IDs, before any merge.
pub enum BaseIds {
    /// The ID of each byte.
    Bytes(Vec<u32>),
    /// The ID of each character: first in a pre-token, in its middle, last, and alone.
    Chars(HashMap<char, [u32; 4]>),
    /// The pre-token is a list of u32 IDs already.
    Ids,
}

impl BaseIds {
    #[inline]
    fn for_each_id(&self, pretoken: &[u8], mut put: impl FnMut(u32)) {
        match self {
            Self::Bytes(ids) => pretoken.iter().for_each(|&byte| put(ids[byte as usize])),
            Self::Ids => pretoken.as_chunks().0.iter().for_each(|&id| put(u32::from_ne_bytes(id))),
            Self::Chars(ids) => {
                let mut at = 0;
                for chunk in pretoken.utf8_chunks() {
                    for character in chunk.valid().chars() {
                        let first = at == 0;
                        at += character.len_utf8();
                        let index = match (first, at == pretoken.len()) {
                            (true, false) => 0,
                            (false, false) => 1,
                            (false, true) => 2,
                            (true, true) => 3,
                        };
                        put(ids.get(&character).map_or(GAP, |forms| forms[index]));
                    }
                    chunk.invalid().iter().for_each(|_| put(GAP));
                    at += chunk.invalid().len();
                }
            }
        }
    }

    fn len(&self, pretoken: &[u8]) -> usize {
        if let Self::Bytes(_) = self {
            return pretoken.len();
        }
        let mut len = 0;
        self.for_each_id(pretoken, |_| len += 1);
        len
    }
}

/// The pre-tokens that have one count, which lie before `end`.
#[derive(Clone, Copy)]
pub struct Group {
    pub end: u32,
    pub count: u64,
    pretokens: usize,
}

pub struct Sequences<C: Cell> {
    pub cells: Pages<C>,
    pub groups: Vec<Group>,
    /// The length of the whole corpus in tokens, after the merges so far.
    pub tokens: u64,
}

impl<C: Cell> Sequences<C> {
    pub fn new(pretokens: &Pretokens, base_ids: &BaseIds) -> Result<Self> {
        // For each count: its number of pre-tokens, and its size in cells. The second becomes the
        // group's write position below.
        let mut layout = HashMap::<u64, (usize, usize)>::new();
        let mut tokens = 0u64;
        for (pretoken, count) in pretokens.iter() {
            let len = base_ids.len(pretoken);
            let (pretokens, size) = layout.entry(count).or_default();
            (*pretokens, *size) = (*pretokens + 1, *size + len + 1);
            tokens = tokens.saturating_add(count.saturating_mul(len as u64));
        }
        let mut sizes: Vec<_> = layout.iter_mut().collect();
        sizes.sort_unstable();
        let (mut groups, mut end) = (Vec::new(), 1);
        for (&count, (pretokens, index)) in sizes {
            end += std::mem::replace(index, end);
            groups.push(Group { end: end as u32, count, pretokens: *pretokens });
        }
        if end > u32::MAX as usize || tokens == u64::MAX {
            return Err(Error("There are too many pre-tokens to learn from.".into()));
        }
        let mut pages = Pages::zeroed(end);
        let cells: &mut [C] = &mut pages;
        for (pretoken, count) in pretokens.iter() {
            let (_, index) = layout.get_mut(&count).expect("sized above");
            let mut at = *index;
            base_ids.for_each_id(pretoken, |id| {
                cells[at] = C::new(id);
                at += 1;
            });
            *index = at + 1;
        }
        Ok(Self { cells: pages, groups, tokens })
    }

    /// The count of the `rank`th commonest pre-token, or 0 if there are fewer.
    pub fn count_at(&self, rank: usize) -> u64 {
        let mut commoner = 0;
        let reaches = |group: &&Group| {
            commoner += group.pretokens;
            commoner >= rank
        };
        self.groups.iter().rev().find(reaches).map_or(0, |group| group.count)
    }

    /// Visits each token as (position, its ID, the next ID, weight), with gaps among them.
    #[inline]
    pub fn walk(&self, widths: &[u32], mut visit: impl FnMut(u32, u32, u32, u64)) {
        let cells: &[C] = &self.cells;
        // Before the first merge every width is 1. Not loading it makes the walk twice as fast.
        let unmerged = widths.iter().all(|&width| width == 1);
        let mut at = 0;
        for group in &self.groups {
            let end = group.end as usize - 1;
            if unmerged {
                for (offset, pair) in cells[at..=end].windows(2).enumerate() {
                    visit((at + offset) as u32, pair[0].into(), pair[1].into(), group.count);
                }
                at = end;
            }
            while at < end {
                let id = cells[at].into();
                let next = at + widths[id as usize] as usize;
                visit(at as u32, id, cells[next].into(), group.count);
                at = next;
            }
        }
    }
}

/// Finds the weights of positions that come in rising order.
pub struct Weights<'a>(pub &'a [Group]);

impl Weights<'_> {
    #[inline]
    pub fn at(&mut self, position: u32) -> u64 {
        if position >= self.0[0].end {
            self.0 = &self.0[self.0.partition_point(|group| group.end <= position)..];
        }
        self.0[0].count
    }
}
