//! The pieces that a model can match, with lookups from bytes to ID and back.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::perfect_hash::{NONE, scale};
use crate::error::{Error, Result};
use crate::image::{Image, Table, Writer};

const EMPTY: u32 = u32::MAX;

pub struct TokenTable {
    bytes: Table<u8>,
    /// Where each token starts in `bytes`, and where the last one ends.
    starts: Table<u32>,
    /// A hash table with linear probing. A slot holds ten bits of a token's hash, and then its ID.
    slots: Table<u32>,
    seed: u64,
}

/// Where the search for `token` starts, among `count` tokens, and the bits above the ID in its slot.
#[inline]
fn locate(token: &[u8], count: usize, seed: u64) -> (usize, u32) {
    let hash = xxh3_64_with_seed(token, seed);
    (scale(hash, 2 * count), hash as u32 & !NONE)
}

/// The slots of `tokens`, and the IDs that are left out because a later token is equal.
fn fill_slots(tokens: &[&[u8]], seed: u64) -> (Vec<u32>, Vec<u32>) {
    let (mut slots, mut repeated) = (vec![EMPTY; 2 * tokens.len()], Vec::new());
    for (id, &token) in tokens.iter().enumerate().filter(|(_, token)| !token.is_empty()) {
        let (start, tag) = locate(token, tokens.len(), seed);
        let is_equal = |slot: u32| slot & !NONE == tag && tokens[(slot & NONE) as usize] == token;
        match slots[start..].iter_mut().find(|slot| **slot == EMPTY || is_equal(**slot)) {
            Some(slot) => {
                if *slot != EMPTY {
                    repeated.push(*slot & NONE);
                }
                *slot = tag | id as u32;
            }
            None => slots.push(tag | id as u32), // so a search never wraps around
        }
    }
    (slots, repeated)
}

/// The ID of each token that a later one equals. `joined` is all of them, one after another.
pub fn repeated_tokens(tokens: &[&[u8]], joined: &[u8]) -> Vec<u32> {
    fill_slots(tokens, xxh3_64(joined)).1
}

/// The tokens that are not gaps, with their IDs.
pub fn present_tokens<'a>(tokens: &[&'a [u8]]) -> impl Iterator<Item = (u32, &'a [u8])> {
    (0..).zip(tokens.iter().copied()).filter(|(_, token)| !token.is_empty())
}

impl TokenTable {
    /// An empty token is a gap in the IDs. The others must be distinct.
    pub fn write(image: &mut Writer, tokens: &[&[u8]]) -> Result<()> {
        let mut starts = Vec::with_capacity(tokens.len() + 1);
        starts.push(0);
        for token in tokens {
            starts.push(starts[starts.len() - 1] + token.len() as u32);
        }
        let joined = tokens.concat();
        // A seed that depends on every token keeps a file from choosing tokens that collide.
        let seed = xxh3_64(&joined);
        let (slots, repeated) = fill_slots(tokens, seed);
        if let Some(id) = repeated.first() {
            return Err(Error(format!("the token of ID {id} is in the vocabulary twice")));
        }
        image.add("tokens.bytes", &joined);
        image.add("tokens.starts", &starts);
        image.add("tokens.seed", &[seed]);
        image.add("tokens.slots", &slots);
        Ok(())
    }

    pub fn open(image: &Image) -> Result<Self> {
        Ok(Self {
            bytes: image.table("tokens.bytes")?,
            starts: image.table("tokens.starts")?,
            slots: image.table("tokens.slots")?,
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
        let (start, tag) = locate(token, self.len(), self.seed);
        let slots = self.slots[start..].iter().take_while(|&&slot| slot != EMPTY);
        slots.map(|slot| slot ^ tag).find(|&id| id < NONE && self.token(id) == token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::test_image;

    #[test]
    fn finds_each_token_and_no_other() {
        let numbers = Vec::from_iter((0..400).map(|number| number.to_string()));
        let numbers = Vec::from_iter(numbers.iter().map(String::as_bytes));
        for count in 0..200 {
            let image = test_image(|image| TokenTable::write(image, &numbers[..count]).unwrap());
            let table = TokenTable::open(&image).unwrap();
            for (id, token) in numbers.iter().enumerate() {
                assert_eq!(table.id(token), (id < count).then_some(id as u32));
            }
        }
    }

    #[test]
    fn gaps_are_not_repeated_tokens() {
        let tokens = ["a", "", "b", "a", "", "a"].map(str::as_bytes);
        assert_eq!(repeated_tokens(&tokens, &tokens.concat()), [0, 3]);
        test_image(|image| assert!(TokenTable::write(image, &tokens).is_err()));
    }
}
