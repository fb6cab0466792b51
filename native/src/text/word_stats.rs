//! Finds words by Unicode's word boundaries (UAX #29), and their cost: how many tokens each takes.

use hashbrown::HashMap;
use unicode_segmentation::UnicodeSegmentation;

use crate::text::Span;
use crate::text::unicode::{self, LETTER};

/// The most distinct words that `WordCounts` holds, which bounds its memory.
const MAX_WORDS: usize = 1 << 18;
/// A longer word is truncated to this length in its key.
const MAX_WORD_BYTES: usize = 96;

#[derive(Default)]
pub struct WordStats {
    /// The segments that hold a letter or a digit.
    pub words: Vec<Span>,
    pub characters: usize,
    pub letters: usize,
    /// Letters of scripts that put no spaces between words.
    pub unspaced: usize,
}

impl WordStats {
    /// Adds a document. No word spans whitespace, so only the whitespace-delimited runs that hold
    /// non-ASCII characters need the full rules.
    pub fn add(&mut self, data: &[u8], document: Span) {
        let (bytes, mut at) = (&data[..document.end as usize], document.start as usize);
        while at < bytes.len() {
            let non_ascii = at + ascii_length(&bytes[at..]);
            let (mut start, mut end) = (non_ascii, non_ascii);
            if non_ascii < bytes.len() {
                let is_space = u8::is_ascii_whitespace;
                start = bytes[at..non_ascii].iter().rposition(is_space).map_or(at, |n| at + n + 1);
                end = bytes[non_ascii..].iter().position(is_space).map_or(bytes.len(), |n| end + n);
            }
            self.add_ascii(&bytes[..start], at);
            self.add_any(&bytes[..end], start);
            at = end;
        }
    }

    fn add_ascii(&mut self, bytes: &[u8], mut at: usize) {
        self.characters += bytes.len() - at;
        self.letters += bytes[at..].iter().filter(|byte| byte.is_ascii_alphabetic()).count();
        while at < bytes.len() {
            if !IN_WORD[bytes[at] as usize] {
                at += 1;
                continue;
            }
            let start = at;
            loop {
                at += bytes[at..].iter().take_while(|&&byte| IN_WORD[byte as usize]).count();
                match bytes.get(at - 1..at + 2) {
                    Some(&[before, middle, after]) if joins(before, middle, after) => at += 1,
                    _ => break,
                }
            }
            if bytes[start..at].iter().any(|&byte| byte != b'_') {
                self.words.push(Span::new(start, at));
            }
        }
    }

    fn add_any(&mut self, bytes: &[u8], mut at: usize) {
        for chunk in bytes[at..].utf8_chunks() {
            let (text, invalid) = (chunk.valid(), chunk.invalid().len());
            for character in text.chars() {
                let is_letter = unicode::class(character.into()) & LETTER != 0;
                self.characters += 1;
                self.letters += usize::from(is_letter);
                self.unspaced += usize::from(is_letter && is_unspaced(character));
            }
            let to_span =
                |(start, word): (usize, &str)| Span::new(at + start, at + start + word.len());
            self.words.extend(text.unicode_word_indices().map(to_span));
            self.characters += invalid;
            at += text.len() + invalid;
        }
    }
}

static IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

fn ascii_length(bytes: &[u8]) -> usize {
    let whole = 32 * bytes.chunks_exact(32).take_while(|chunk| chunk.is_ascii()).count();
    whole + bytes[whole..].iter().take_while(|byte| byte.is_ascii()).count()
}

/// Whether `middle` keeps a word together, as in `don't` and `3.14`: rules WB6, WB7, WB11 and WB12.
fn joins(before: u8, middle: u8, after: u8) -> bool {
    let letters = || before.is_ascii_alphabetic() && after.is_ascii_alphabetic();
    let digits = || before.is_ascii_digit() && after.is_ascii_digit();
    match middle {
        b'.' | b'\'' => letters() || digits(),
        b':' => letters(),
        b',' | b';' => digits(),
        _ => false,
    }
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, the Tai scripts, kana, Han and Yi.
fn is_unspaced(letter: char) -> bool {
    matches!(u32::from(letter),
        0x0E00..=0x0FFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x1950..=0x19DF | 0x1A20..=0x1AAF
        | 0x3005..=0x312F | 0x31A0..=0xA48F | 0xA9E0..=0xA9FF | 0xAA60..=0xAADF
        | 0xF900..=0xFAFF | 0xFF66..=0xFF9F | 0x2_0000..=0x3_FFFF)
}

/// Appends to `costs` the number of `tokens` that overlap each of `words`, and returns how many
/// words are one known token. The tokens' spans must not overlap each other; an empty one belongs
/// to the character before it.
pub fn costs(
    words: &[Span],
    tokens: &[Span],
    is_unknown: impl Fn(usize) -> bool,
    costs: &mut Vec<u32>,
) -> usize {
    let (mut first, mut whole) = (0, 0);
    for word in words {
        first += tokens[first..].iter().take_while(|token| token.end <= word.start).count();
        let inside = |token: &&Span| token.start < word.end || token.end == word.end;
        let cost = tokens[first..].iter().take_while(inside).count();
        whole += usize::from(cost == 1 && !is_unknown(first));
        costs.push(cost as u32);
    }
    whole
}

/// Counts the words that take several tokens. Once full, it adds a new word only if that has the
/// highest cost so far. Nothing is evicted, so the result does not depend on block sizes.
#[derive(Default)]
pub struct WordCounts {
    /// The key is a word's bytes followed by its cost.
    counts: HashMap<Box<[u8]>, u64>,
    highest: u32,
    key: Vec<u8>,
}

impl WordCounts {
    pub fn add(&mut self, word: &[u8], cost: u32) {
        self.key.clear();
        self.key.extend_from_slice(&word[..word.len().min(MAX_WORD_BYTES)]);
        self.key.extend_from_slice(&cost.to_le_bytes());
        if let Some(count) = self.counts.get_mut(&self.key[..]) {
            *count += 1;
        } else if self.counts.len() < MAX_WORDS || cost > self.highest {
            self.counts.insert(self.key[..].into(), 1);
            self.highest = self.highest.max(cost);
        }
    }

    /// The `limit` (word, cost, count) with the highest `score` of their cost and count.
    pub fn top(&self, limit: usize, score: impl Fn(u64, u64) -> u64) -> Vec<(Vec<u8>, u32, u64)> {
        let mut all = Vec::from_iter(self.counts.iter().filter_map(|(key, &count)| {
            let (word, &cost) = key.split_last_chunk()?;
            let cost = u32::from_le_bytes(cost);
            Some((std::cmp::Reverse((score(cost.into(), count), count)), word, cost, count))
        }));
        if limit < all.len() {
            all.select_nth_unstable(limit);
            all.truncate(limit);
        }
        all.sort_unstable();
        all.into_iter().map(|(_, word, cost, count)| (word.to_vec(), cost, count)).collect()
    }
}
