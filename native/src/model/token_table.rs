//! The pieces that a model can match, with lookups from bytes to ID and back.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::perfect_hash::{NONE, PerfectMap, VALUE_BITS};
use crate::error::Result;
use crate::image::{Image, Table, Writer};

pub struct TokenTable {
    bytes: Table<u8>,
    /// Where each token starts in `bytes`, and where the last one ends.
    starts: Table<u32>,
    ids: PerfectMap,
    seed: u64,
}

fn key(token: &[u8], seed: u64) -> u64 {
    xxh3_64_with_seed(token, seed) >> VALUE_BITS
}

/// The tokens that are not gaps, with their IDs.
pub fn present_tokens<'a>(tokens: &[&'a [u8]]) -> impl Iterator<Item = (u32, &'a [u8])> {
    (0..).zip(tokens.iter().copied()).filter(|(_, token)| !token.is_empty())
}

impl TokenTable {
    /// An empty token is a gap in the IDs. The others must be distinct.
    pub fn write(image: &mut Writer, tokens: &[&[u8]]) {
        let mut starts = vec![0];
        for token in tokens {
            starts.push(starts[starts.len() - 1] + token.len() as u32);
        }
        image.add("tokens.bytes", &tokens.concat());
        image.add("tokens.starts", &starts);
        for seed in 0u64..1000 {
            let mut keys =
                Vec::from_iter(present_tokens(tokens).map(|(id, token)| (key(token, seed), id)));
            keys.sort_unstable();
            if keys.windows(2).all(|pair| pair[0].0 != pair[1].0) {
                image.add("tokens.seed", &[seed]);
                return PerfectMap::write(image, "tokens", keys.into_iter());
            }
        }
        unreachable!("only equal tokens collide under every seed");
    }

    pub fn open(image: &Image) -> Result<Self> {
        Ok(Self {
            bytes: image.table("tokens.bytes")?,
            starts: image.table("tokens.starts")?,
            ids: PerfectMap::open(image, "tokens")?,
            seed: image.table("tokens.seed")?.first().copied().unwrap_or_default(),
        })
    }

    /// The number of IDs, gaps included.
    pub fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    pub fn token(&self, id: u32) -> &[u8] {
        &self.bytes[self.starts[id as usize] as usize..self.starts[id as usize + 1] as usize]
    }

    pub fn tokens(&self) -> Vec<&[u8]> {
        (0..self.len() as u32).map(|id| self.token(id)).collect()
    }

    #[inline]
    pub fn id(&self, token: &[u8]) -> Option<u32> {
        let id = self.ids.get(key(token, self.seed));
        (id != NONE && self.token(id) == token).then_some(id)
    }
}
