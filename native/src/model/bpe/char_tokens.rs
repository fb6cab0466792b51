//! Lets byte-level BPE start from a whole character's token, where that provably changes nothing.
//! It saves the one or two merges inside most non-ASCII characters.
//!
//! "é" is the bytes C3 A9, which merge into one token unless a competing merge takes one of them
//! first, such as (space, C3) with a lower priority. So each character records which neighbouring
//! bytes could start such a merge. If neither neighbour is one of them, and no merge uses the
//! finished token before it would have formed, the token can be there from the start.

use hashbrown::HashMap;

use super::merge_table::MergeTable;
use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::model::perfect_hash::NONE;
use crate::model::token_table::present_tokens;
use crate::text::unicode::{self, is_continuation};

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct CharToken {
    /// For the left and the right side, a bit (`byte % 64`) for each neighbouring byte that could
    /// start a competing merge.
    conflict_masks: [u64; 2],
    id: u64,
}

pub struct CharTokens {
    /// For each character below U+10000, its index in `char_tokens` plus one, or 0.
    indices: Table<u16>,
    char_tokens: Table<CharToken>,
}

fn conflict_bit(byte: u8) -> u64 {
    1 << (byte % 64)
}

impl CharTokens {
    pub fn write(
        image: &mut Writer,
        tokens: &[&[u8]],
        merges: &MergeTable,
        byte_id: impl Fn(u8) -> u32,
    ) {
        // For each side, by the ID of a partial character: the priority and neighbouring byte of
        // each merge that would take it.
        let mut competing_merges = [(); 2].map(|()| HashMap::<u32, Vec<(u32, u8)>>::new());
        let partial = |test: fn(u8) -> bool| {
            Vec::from_iter(
                tokens.iter().map(|token| matches!(token.len(), 1 | 2) && test(token[0])),
            )
        };
        let (may_start_character, may_end_character) =
            (partial(|byte| byte >= 0xC2), partial(is_continuation));
        let mut first_use = vec![NONE; tokens.len()];
        for &((left, right), merge) in merges.entries() {
            if may_start_character[right as usize] {
                let before = tokens[left as usize];
                competing_merges[0]
                    .entry(right)
                    .or_default()
                    .push((merge.priority, before[before.len() - 1]));
            }
            if may_end_character[left as usize] && !is_continuation(tokens[right as usize][0]) {
                competing_merges[1]
                    .entry(left)
                    .or_default()
                    .push((merge.priority, tokens[right as usize][0]));
            }
            for id in [left, right] {
                first_use[id as usize] = merge.priority.min(first_use[id as usize]);
            }
        }
        let char_token = |id: u32, character: &[u8]| {
            let mut parts = Vec::from_iter(character.iter().map(|&byte| byte_id(byte)));
            let mut conflict_masks = [0; 2];
            while parts.len() > 1 {
                let found = |at: usize| Some((merges.get((parts[at], parts[at + 1]))?, at));
                let options = (0..parts.len() - 1).filter_map(found);
                let (merge, at) = options.min_by_key(|(merge, at)| (merge.priority, *at))?;
                (merge.priority < first_use[id as usize]).then_some(())?;
                for (side, part) in [parts[0], parts[parts.len() - 1]].iter().enumerate() {
                    let competitors = competing_merges[side].get(part).into_iter().flatten();
                    let earlier = competitors.filter(|competitor| competitor.0 <= merge.priority);
                    conflict_masks[side] = earlier
                        .fold(conflict_masks[side], |conflict_masks, competitor| {
                            conflict_masks | conflict_bit(competitor.1)
                        });
                }
                parts.splice(at..at + 2, [merge.id]);
            }
            Some(CharToken { conflict_masks, id: id.into() })
        };
        let (mut indices, mut char_tokens) = (vec![0u16; 0x1_0000], Vec::new());
        // If a byte had no token it would be dropped, and the true neighbour would be further away.
        let has_all_bytes = (0..=255).all(|byte| byte_id(byte) != NONE);
        for (id, token) in present_tokens(tokens).filter(|_| has_all_bytes) {
            if let (code, length @ 2..=3) = unicode::decode(token, 0)
                && length == token.len()
                && let Some(char_token) = char_token(id, token)
            {
                char_tokens.push(char_token);
                indices[code as usize] = char_tokens.len() as u16;
            }
        }
        image.add("char_tokens.indices", &indices);
        image.add("char_tokens", &char_tokens);
    }

    pub fn open(image: &Image) -> Result<Self> {
        Ok(Self {
            indices: image.table("char_tokens.indices")?,
            char_tokens: image.table("char_tokens")?,
        })
    }

    /// The token and length of the character at `at`, if no competing merge is possible there.
    #[inline(always)]
    pub fn at(&self, pretoken: &[u8], at: usize) -> Option<(u32, usize)> {
        let (code, length) = unicode::decode(pretoken, at);
        let char_token =
            self.char_tokens.get(usize::from(*self.indices.get(code as usize)?).wrapping_sub(1))?;
        let before = pretoken.get(at.wrapping_sub(1)).map_or(0, |&byte| conflict_bit(byte));
        let after = match pretoken.get(at + length) {
            Some(&stray) if is_continuation(stray) => return None,
            next => next.map_or(0, |&byte| conflict_bit(byte)),
        };
        (char_token.conflict_masks[0] & before | char_token.conflict_masks[1] & after == 0)
            .then_some((char_token.id as u32, length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::bpe::merge::Merge;
    use crate::model::test_image;

    const E_ACUTE: u32 = 256;

    /// Every byte, "é" (C3 A9), and a space followed by C3, with the priorities of those two.
    fn char_tokens(own: u32, competing: u32) -> CharTokens {
        let bytes = Vec::from_iter(0..=255u8);
        let tokens = Vec::from_iter(bytes.chunks(1).chain(["é".as_bytes(), b" \xC3"]));
        let merges = MergeTable::from_iter([
            ((0xC3, 0xA9), Merge { priority: own, id: E_ACUTE }),
            ((0x20, 0xC3), Merge { priority: competing, id: 257 }),
        ]);
        let image = test_image(|image| CharTokens::write(image, &tokens, &merges, u32::from));
        CharTokens::open(&image).unwrap()
    }

    #[test]
    fn an_earlier_merge_blocks_the_character_only_next_to_its_byte() {
        let table = char_tokens(1, 0);
        assert_eq!(table.at(" é".as_bytes(), 1), None);
        assert_eq!(table.at("fé".as_bytes(), 1), Some((E_ACUTE, 2)));
    }

    #[test]
    fn a_later_merge_does_not_compete() {
        assert_eq!(char_tokens(0, 1).at(" é".as_bytes(), 1), Some((E_ACUTE, 2)));
    }
}
