//! WordPiece: greedy longest match from the left, as in "unaffable" -> "un", "##aff", "##able". If
//! any part has no match, the whole word is one unknown token.

use super::trie::{Node, Trie};
use super::{ModelVocab, Settings, Workspace};
use crate::error::Result;
use crate::image::Image;
use crate::text::unicode;

pub struct WordPiece {
    trie: Trie,
    /// The trie's node for "##", below which lie the tokens that continue a word.
    continuations: Node,
}

impl WordPiece {
    pub fn open(image: &Image, settings: &Settings) -> Result<Self> {
        let trie = Trie::open(image)?;
        Ok(Self {
            continuations: trie.descend(settings.prefix.as_bytes()).unwrap_or_default(),
            trie,
        })
    }

    pub fn encode(&self, vocab: &ModelVocab, word: &[u8], work: &mut Workspace) {
        let (max_chars, first) = (vocab.settings.max_word_chars, work.tokens.len());
        let too_long = word.len() > max_chars && unicode::characters(word).nth(max_chars).is_some();
        if too_long || self.match_greedily(vocab, word, work).is_none() {
            work.tokens.truncate(first);
            work.push_unk(vocab.settings.unk, 0);
        }
    }

    fn match_greedily(&self, vocab: &ModelVocab, word: &[u8], work: &mut Workspace) -> Option<()> {
        let (mut at, mut from) = (0, self.trie.root());
        while at < word.len() {
            let mut longest = None;
            self.trie.prefixes(from, &word[at..], |id, length| {
                if vocab.allows(id, work.allow_special) {
                    longest = Some((id, length));
                }
            });
            let (id, length) = longest?;
            work.push(id, at);
            (at, from) = (at + length, self.continuations);
        }
        Some(())
    }
}
