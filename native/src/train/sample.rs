//! A sample of pre-tokens that depends on their content alone: a bottom-k sketch.
//!
//! Each pre-token has a fixed rank, made from its hash. A sample holds those whose rank is below a
//! limit, each with its whole count, so samples of a corpus's parts add up to that of the corpus.
//! Short pre-tokens have low ranks, because they take little room and may be very common.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::pretokens::{HEADER, Pretokens, push_record};
use crate::pipeline::Sink;
use crate::text::{Span, Text};

/// From this length on, all pre-tokens have the same chance.
const FULL_LENGTH: u64 = 64;
/// A longer pre-token is sampled in fragments, so that text without line breaks is sampled evenly.
const MAX_FRAGMENT_BYTES: usize = 1024;
/// A longer pre-token is spilled in fragments, since merging holds one record of every run.
const MAX_SPILLED_BYTES: usize = 16 << 10;

/// The ranks of pre-tokens of this length are uniform from 0 up to this.
fn rank_range(length: usize) -> u64 {
    (length as u64).min(FULL_LENGTH).pow(3) << 32
}

/// Counts files hold samples, so this must never change.
fn rank(pretoken: &[u8]) -> u64 {
    ((u128::from(xxh3_64(pretoken)) * u128::from(rank_range(pretoken.len()))) >> 64) as u64
}

/// Ends before a space if there is one, or else between characters.
fn fragment_length(text: &[u8]) -> usize {
    let Some(head) = text.get(1..=MAX_FRAGMENT_BYTES) else { return text.len() };
    let starts_character = || head.iter().rposition(|byte| byte & 0xC0 != 0x80);
    memchr::memrchr(b' ', head).or_else(starts_character).map_or(head.len(), |at| at + 1)
}

fn fragments(mut text: &[u8], max_whole: usize) -> impl Iterator<Item = &[u8]> {
    let is_whole = text.len() <= max_whole;
    std::iter::from_fn(move || {
        let length = if is_whole { text.len() } else { fragment_length(text) };
        text.split_off(..length).filter(|fragment| !fragment.is_empty())
    })
}

/// The last place at which `text` ends a fragment, whatever text may follow.
pub fn last_fragment_end(text: &[u8]) -> usize {
    let mut end = 0;
    while text.len() - end > MAX_FRAGMENT_BYTES {
        end += fragment_length(&text[end..]);
    }
    end
}

/// Passes on only the pre-tokens whose rank is below `limit`.
pub struct Sampler<'a> {
    pub sink: &'a mut dyn Sink,
    pub limit: u64,
}

impl Sink for Sampler<'_> {
    fn pretokens(&mut self, text: Text, spans: &[Span]) {
        for span in spans {
            let mut rest = span.range();
            while !rest.is_empty() {
                let end = rest.start + fragment_length(&text.bytes[rest.clone()]);
                if rank(&text.bytes[rest.start..end]) < self.limit {
                    self.sink.pretokens(text, &[Span::new(rest.start, end)]);
                }
                rest.start = end;
            }
        }
    }

    fn added(&mut self, _: u32, _: Span) {}
}

impl Pretokens {
    /// The pre-tokens of lowest rank below `limit` whose records fit in `max_bytes`, and their limit.
    pub fn sample(&self, limit: u64, max_bytes: usize) -> (Self, u64) {
        let mut ranks = Vec::from_iter(self.iter().map(|(text, _)| (rank(text), text.len())));
        ranks.sort_unstable();
        let mut size = 0;
        let first_over = ranks.into_iter().find(|&(_, length)| {
            size += HEADER + length;
            size > max_bytes
        });
        let limit = first_over.map_or(limit, |(rank, _)| rank.min(limit));
        (self.recounted(|text, count| if rank(text) < limit { count } else { 0 }), limit)
    }

    /// Estimates the corpus's counts from a sample: each count is multiplied by `factor`, and
    /// divided by its pre-token's chance of being in the sample.
    pub fn weighted(&self, limit: u64, factor: f64) -> Self {
        self.recounted(|text, count| {
            let chance = (limit as f64 / rank_range(text.len()) as f64).min(1.0);
            ((count as f64 * factor / chance).round() as u64).max(1)
        })
    }

    /// The records to spill, among which equal fragments may repeat.
    pub fn spilled(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.iter().flat_map(|(pretoken, count)| {
            fragments(pretoken, MAX_SPILLED_BYTES).map(move |fragment| (fragment, count))
        })
    }

    /// The records of a threshold sample, which takes less room and has about the same pair counts.
    ///
    /// A pre-token whose count is below `threshold` is kept with the chance `count / threshold`,
    /// and then counts `threshold` times. A long one is sampled in fragments. With `as_words`,
    /// pre-tokens become tokens as they are, so they keep their counts, and no fragment is taken.
    pub fn thinned(&self, threshold: u64, as_words: bool) -> Vec<u8> {
        let mut records = Vec::new();
        for (pretoken, count) in self.iter() {
            if count >= threshold {
                push_record(&mut records, pretoken, count);
            } else if !as_words || pretoken.len() <= MAX_FRAGMENT_BYTES {
                // Each hash seeds the next, so equal fragments are not all kept or all dropped.
                let mut hash = pretoken.len() as u64;
                for fragment in fragments(pretoken, MAX_FRAGMENT_BYTES) {
                    hash = xxh3_64_with_seed(fragment, hash);
                    if hash % threshold < count {
                        push_record(
                            &mut records,
                            fragment,
                            if as_words { count } else { threshold },
                        );
                    }
                }
            }
        }
        records
    }

    /// Leaves out those whose new count is 0.
    fn recounted(&self, new_count: impl Fn(&[u8], u64) -> u64) -> Self {
        let (mut records, mut len) = (Vec::new(), 0);
        for (pretoken, count) in self.iter() {
            if let count @ 1.. = new_count(pretoken, count) {
                push_record(&mut records, pretoken, count);
                len += 1;
            }
        }
        Self { chunks: vec![records], len }
    }
}
