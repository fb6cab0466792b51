//! SentencePiece's precompiled character map: a double-array trie (Darts) from byte sequences to
//! their NUL-terminated replacements.

use once_cell::race::OnceBox;
use serde::Deserialize;

/// Deserialized from a hex string.
#[derive(Deserialize)]
#[serde(try_from = "&str")]
pub struct CharMap {
    units: Vec<u32>,
    replacements: Vec<u8>,
    /// For each byte, the nodes that it leads to.
    reached_by: OnceBox<[Vec<usize>; 256]>,
}

impl TryFrom<&str> for CharMap {
    type Error = &'static str;

    fn try_from(hex: &str) -> Result<Self, Self::Error> {
        let digit = |byte: u8| (byte & 0xF) + 9 * (byte >> 6);
        let pairs = hex.as_bytes().as_chunks::<2>().0.iter();
        let blob: Vec<u8> = pairs.map(|&[high, low]| digit(high) << 4 | digit(low)).collect();
        let (size, rest) = blob.split_first_chunk().unwrap_or((&[0; 4], &[]));
        let (trie, replacements) = rest
            .split_at_checked(u32::from_le_bytes(*size) as usize)
            .ok_or("the precompiled character map is cut short")?;
        let units = trie.as_chunks().0.iter().map(|&unit| u32::from_le_bytes(unit)).collect();
        Ok(Self { units, replacements: replacements.to_vec(), reached_by: OnceBox::new() })
    }
}

/// Real keys have about a dozen bytes. A corrupt trie may loop, which without a limit would make
/// normalization quadratic.
const MAX_KEY_BYTES: usize = 256;
const HAS_VALUE: u32 = 1 << 8;
const IS_VALUE: u32 = 1 << 31;

/// Where the children of the unit at `index` are.
fn children(index: usize, unit: u32) -> usize {
    index ^ ((unit >> 10) << ((unit & 1 << 9) >> 6)) as usize
}

impl CharMap {
    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    fn root(&self) -> usize {
        self.units.first().map_or(0, |&unit| children(0, unit))
    }

    /// Follows one byte, and gives the next node and whether a key ends there.
    #[inline(always)]
    fn step(&self, node: usize, byte: u8) -> Option<(usize, bool)> {
        let index = node ^ usize::from(byte);
        let unit = *self.units.get(index)?;
        (unit & (IS_VALUE | 0xFF) == u32::from(byte) && byte != 0)
            .then(|| (children(index, unit), unit & HAS_VALUE != 0))
    }

    /// The keys that are prefixes of `bytes`, shortest first, each as its length and value.
    #[inline(always)]
    pub fn prefixes(&self, bytes: &[u8]) -> impl Iterator<Item = (usize, u32)> {
        let path =
            bytes[..bytes.len().min(MAX_KEY_BYTES)].iter().scan(self.root(), |node, &byte| {
                let step = self.step(*node, byte)?;
                *node = step.0;
                Some(step)
            });
        path.zip(1..).filter_map(|((node, ends_key), length)| {
            Some((length, ends_key.then(|| self.units.get(node))?? & !IS_VALUE))
        })
    }

    pub fn replacement(&self, value: u32) -> &[u8] {
        let rest = self.replacements.get(value as usize..).unwrap_or_default();
        rest.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// Whether some key starts with `bytes`.
    pub fn has_path(&self, bytes: &[u8]) -> bool {
        self.follows(self.root(), bytes)
    }

    fn follows(&self, node: usize, bytes: &[u8]) -> bool {
        bytes.iter().try_fold(node, |node, &byte| Some(self.step(node, byte)?.0)).is_some()
    }

    /// Whether some key contains `bytes`.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        let reached_by = self.reached_by.get_or_init(|| {
            let mut nodes = Box::new([const { Vec::new() }; 256]);
            for (index, &unit) in (0..).zip(&self.units).filter(|(_, unit)| *unit & IS_VALUE == 0) {
                nodes[unit as usize % 256].push(children(index, unit));
            }
            nodes
        });
        reached_by[usize::from(bytes[0])].iter().any(|&node| self.follows(node, &bytes[1..]))
    }
}
