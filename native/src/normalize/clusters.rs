//! Applies a `Rule` by table lookup, caching its result for each single character.
//!
//! A cluster is a run of characters that must be normalized together, such as "e" and a combining
//! accent under NFC. Only clusters of several characters, and results too long for the table, go to
//! the rule itself.

use once_cell::race::OnceBox;
use serde::Deserialize;

use super::quick_check::QuickCheck;
use super::rules::Rule;
use super::tracing::trace;
use crate::text::unicode;
use crate::text::{Span, Text, TextBuilder, Tracking};

const JOINS_PREVIOUS: u8 = 1;
const JOINS_NEXT: u8 = 2;
/// The entry holds no result: it is too long, or the input is not a character.
const NOT_CACHED: u8 = 4;
const PAGE: usize = 32;
const CACHED_CODE_POINTS: usize = 0x1_0000;

/// Up to 14 bytes of a character's result, then its length and the flags above.
#[derive(Clone, Copy)]
struct Entry([u8; 16]);

impl Entry {
    fn of(rule: &Rule, code: u32) -> Self {
        let mut entry = [0; 16];
        let Some(character) = char::from_u32(code) else { return Self([NOT_CACHED; 16]) };
        let mut result = Vec::new();
        rule.rewrite(character.encode_utf8(&mut [0; 4]), |bytes, _| result.extend(bytes));
        match entry[..14].get_mut(..result.len()) {
            Some(spare) => spare.copy_from_slice(&result),
            None => entry[15] = NOT_CACHED,
        }
        entry[14] = result.len() as u8;
        entry[15] |= if rule.joins_previous(character) { JOINS_PREVIOUS } else { 0 };
        entry[15] |= if rule.joins_next(character) { JOINS_NEXT } else { 0 };
        Self(entry)
    }

    fn length(self) -> usize {
        self.0[14].into()
    }

    fn flags(self) -> u8 {
        self.0[15]
    }
}

#[derive(Deserialize)]
#[serde(from = "Rule")]
pub struct Clusters {
    rule: Rule,
    ascii: Box<[Entry; 128]>,
    pages: Box<[OnceBox<[Entry; PAGE]>]>,
    /// The single ASCII byte that each byte maps to, or 0xFF if it needs its full entry.
    simple: Box<[u8; 256]>,
    quick_check: Option<QuickCheck>,
}

impl From<Rule> for Clusters {
    fn from(rule: Rule) -> Self {
        let ascii = Box::new(std::array::from_fn(|code| Entry::of(&rule, code as u32)));
        let is_simple = |entry: &&Entry| entry.length() == 1 && entry.flags() == 0;
        let simple = |byte| ascii.get(byte).filter(is_simple).map_or(0xFF, |entry| entry.0[0]);
        let simple = Box::new(std::array::from_fn(simple));
        Self {
            quick_check: matches!(rule, Rule::Nfc | Rule::Nfkc).then(QuickCheck::default),
            rule,
            ascii,
            pages: (0..CACHED_CODE_POINTS / PAGE).map(|_| OnceBox::new()).collect(),
            simple,
        }
    }
}

impl Clusters {
    #[inline(always)]
    fn entry(&self, code: u32) -> Entry {
        let index = code as usize;
        if let Some(entry) = self.ascii.get(index) {
            return *entry;
        }
        let Some(page) = self.pages.get(index / PAGE) else { return Entry::of(&self.rule, code) };
        let fill = |slot| Entry::of(&self.rule, (index - index % PAGE + slot) as u32);
        page.get_or_init(|| Box::new(std::array::from_fn(fill)))[index % PAGE]
    }

    pub fn can_cut_between(&self, left: char, right: char) -> bool {
        self.entry(left.into()).flags() & JOINS_NEXT == 0
            && self.entry(right.into()).flags() & JOINS_PREVIOUS == 0
    }

    /// None if the text is known to stay as it is.
    pub fn apply(&self, text: Text, span: Span, tracking: Tracking) -> Option<TextBuilder> {
        let new_output = || TextBuilder::new(span.range().len() * 3 / 2, tracking);
        let Some(quick_check) = &self.quick_check else {
            let mut out = new_output();
            self.rewrite_all(text, span, &mut out);
            return Some(out);
        };
        let bytes = &text.bytes[..span.end as usize];
        let (mut at, mut copied, mut out) = (span.start as usize, span.start, None);
        while let Some(doubt) = quick_check.first_doubt(&self.rule, bytes, at) {
            let start = self.cluster_start(&bytes[at..], doubt - at) + at;
            let cluster = Span::new(start, self.cluster_end(bytes, start));
            let out = out.get_or_insert_with(new_output);
            out.keep(text, Span { start: copied, end: cluster.start });
            self.rewrite(text, cluster, out);
            (at, copied) = (cluster.end as usize, cluster.end);
        }
        out.as_mut()?.keep(text, Span { start: copied, ..span });
        out
    }

    fn rewrite_all(&self, text: Text, span: Span, out: &mut TextBuilder) {
        let bytes = &text.bytes[..span.end as usize];
        let mut at = span.start as usize;
        while at < bytes.len() {
            if !out.tracks_offsets() {
                at = self.copy_standalone(bytes, at, out);
            }
            if at < bytes.len() {
                let cluster = Span::new(at, self.cluster_end(bytes, at));
                self.rewrite(text, cluster, out);
                at = cluster.end as usize;
            }
        }
    }

    /// Copies cached results while each character is its own cluster, and returns where it stopped.
    fn copy_standalone(&self, bytes: &[u8], mut at: usize, out: &mut TextBuilder) -> usize {
        const BLOCK_BYTES: usize = 256;
        // The input and output lengths of the last character, to undo it if the next one joins it.
        let mut last = (0, 0);
        while at < bytes.len() {
            let stop = bytes.len().min(at + BLOCK_BYTES);
            let (spare, mut written) = (out.spare(16 * (stop - at + 1)), 0);
            while at < stop {
                if let Some(eight) = bytes[at..].first_chunk::<8>().filter(|eight| eight.is_ascii())
                {
                    let mapped = eight.map(|byte| self.simple[usize::from(byte)]);
                    if mapped.is_ascii() {
                        spare[written..written + 8].copy_from_slice(&mapped);
                        (at, written, last) = (at + 8, written + 8, (1, 1));
                        continue;
                    }
                }
                let (code, length) = unicode::decode(bytes, at);
                let entry = self.entry(code);
                if entry.flags() != 0 {
                    let back = if entry.flags() & JOINS_PREVIOUS != 0 { last } else { (0, 0) };
                    out.advance(written);
                    out.truncate(out.bytes().len() - back.1);
                    return at - back.0;
                }
                spare[written..written + 16].copy_from_slice(&entry.0);
                last = (length, entry.length());
                (at, written) = (at + last.0, written + last.1);
            }
            out.advance(written);
        }
        at
    }

    /// The start of the cluster that holds the character at `at`, if none joins the next.
    fn cluster_start(&self, bytes: &[u8], mut at: usize) -> usize {
        while at > 0 && self.entry(unicode::decode(bytes, at).0).flags() & JOINS_PREVIOUS != 0 {
            match unicode::decode_last(&bytes[..at]) {
                (unicode::INVALID, _) => break,
                (_, length) => at -= length,
            }
        }
        at
    }

    fn cluster_end(&self, bytes: &[u8], start: usize) -> usize {
        let mut joins = true;
        for (at, code, length) in unicode::characters(&bytes[start..]) {
            if code == unicode::INVALID {
                return start + at.max(length);
            }
            let flags = self.entry(code).flags();
            if !joins && flags & JOINS_PREVIOUS == 0 {
                return start + at;
            }
            joins = flags & JOINS_NEXT != 0;
        }
        bytes.len()
    }

    fn rewrite(&self, text: Text, cluster: Span, out: &mut TextBuilder) {
        let Ok(characters) = str::from_utf8(&text.bytes[cluster.range()]) else {
            return out.keep(text, cluster);
        };
        let (mut at, traces) = (cluster.start as usize, out.tracking == Tracking::Characters);
        let mut emit = |result: &[u8], length: usize| {
            let replaced = Span::new(at, at + length);
            if out.tracks_offsets() && result == &text.bytes[replaced.range()] {
                out.keep(text, replaced);
            } else {
                out.put(result, text, replaced);
            }
            at += length;
        };
        let (code, length) = unicode::decode(text.bytes, cluster.start as usize);
        match self.entry(code) {
            entry if length == characters.len() && entry.flags() & NOT_CACHED == 0 => {
                emit(&entry.0[..entry.length()], length);
            }
            _ if traces => {
                for (one, source) in trace(&self.rule, characters, cluster.start as usize) {
                    out.put(one.encode_utf8(&mut [0; 4]).as_bytes(), text, source);
                }
            }
            _ => self.rule.rewrite(characters, emit),
        }
    }
}
