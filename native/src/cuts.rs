//! Finds safe cuts: offsets at which a document can be divided without changing any ID. They let a
//! long document be streamed, and encoded on several threads.
//!
//! Not even a newline is always safe: GPT-2 encodes "a\n\nb" with two newline tokens, but "a\n\n"
//! with one. So the text around a candidate is taken through the pipeline, and each step must prove
//! that it handles the two sides independently. The cut is safe once a pre-tokenizer ends a
//! pre-token there or, if none does, when no token of the model can span it.

use hashbrown::HashMap;

use crate::added::AddedTokenFilter;
use crate::normalize::Normalizer;
use crate::pipeline::Pipeline;
use crate::pre_tokenize::Cut;
use crate::text::unicode;
use crate::text::{OpenEnds, Text, TextBuilder, Tracking};

/// How much text on each side of a candidate is taken through the pipeline.
const CONTEXT_BYTES: usize = 48;
/// Within this distance of the end, every offset is tried. Further back, only those where the
/// character class changes.
const EXHAUSTIVE_BYTES: usize = 512;
/// A pair of characters that failed this often is not tried again, which bounds the search.
const MAX_TRIES: u8 = 8;

/// The last safe cut in `data`, or 0 if none is proven. `is_token_boundary` tells whether the model
/// never puts two given characters in one token.
pub fn last_cut(
    pipeline: &Pipeline,
    data: &[u8],
    allow_special: bool,
    is_token_boundary: impl Fn(char, char) -> bool,
) -> usize {
    let added = [&pipeline.added_before, &pipeline.added_after];
    let filters = added.map(|tokens| tokens.filter(allow_special));
    let mut failures = HashMap::<(u32, u32), u8>::new();
    let (mut at, mut right) = (data.len(), unicode::INVALID);
    while at > 0 {
        let (left, length) = unicode::decode_last(&data[..at]);
        if data.len() - at < EXHAUSTIVE_BYTES || unicode::class(left) != unicode::class(right) {
            let failed = failures.entry((left, right)).or_default();
            if *failed < MAX_TRIES {
                let (before, after) = context(data, at);
                if is_safe(pipeline, &filters, before, after, &is_token_boundary) == Some(true) {
                    return at;
                }
                *failed += 1;
            }
        }
        (at, right) = (at - length, left);
        if data.len() - at >= EXHAUSTIVE_BYTES && right < 0x80 {
            // A run of ASCII in one class holds nothing to try, and needs no decoding.
            let class = unicode::class(right);
            let ends_run = |&byte: &u8| byte >= 0x80 || unicode::class(byte.into()) != class;
            at = data[..at].iter().rposition(ends_run).map_or(0, |before| before + 1);
            right = data[at].into();
        }
    }
    0
}

/// The valid UTF-8 directly before and after `at`.
fn context(data: &[u8], at: usize) -> (&str, &str) {
    let before = data[at.saturating_sub(CONTEXT_BYTES)..at].utf8_chunks().last();
    let after = data[at..data.len().min(at + CONTEXT_BYTES)].utf8_chunks().next();
    (
        before.filter(|chunk| chunk.invalid().is_empty()).map_or("", |chunk| chunk.valid()),
        after.map_or("", |chunk| chunk.valid()),
    )
}

/// Whether the cut between `left` and `right` is safe. None, for too little context, means no.
fn is_safe(
    pipeline: &Pipeline,
    [added_before, added_after]: &[AddedTokenFilter; 2],
    left: &str,
    right: &str,
    is_token_boundary: impl Fn(char, char) -> bool,
) -> Option<bool> {
    let (left, right) = added_before.unmatched_context(left, right);
    let (mut left, mut right) = (left.to_owned(), right.to_owned());
    for normalizer in &pipeline.normalizers {
        (left, right) = normalize_sides(normalizer, &left, &right)?;
    }
    let (left, right) = added_after.unmatched_context(&left, &right);
    let (mut left, mut right) = (left.chars().next_back()?, right.chars().next()?);
    for (index, pre_tokenizer) in pipeline.pre_tokenizers.iter().enumerate() {
        match pre_tokenizer.cut(left, right, index == 0) {
            Cut::Boundary => return Some(true),
            Cut::Unsafe => return Some(false),
            Cut::Inside(new_left, new_right) => (left, right) = (new_left, new_right),
        }
    }
    Some(is_token_boundary(left, right))
}

/// Normalizes each side of a cut by itself, or gives None if one side could affect the other. The
/// far ends are trimmed first, since text outside the context could change them.
fn normalize_sides(normalizer: &Normalizer, left: &str, right: &str) -> Option<(String, String)> {
    if !normalizer.can_cut_between(left.chars().next_back()?, right.chars().next()?) {
        return None;
    }
    let apply = |side: &str| {
        let (text, edges) =
            (Text::input(side.as_bytes()), OpenEnds { open_start: true, open_end: true });
        let rewrite = normalizer.apply(text, text.whole(), edges, Tracking::Off).ok()?;
        String::from_utf8(rewrite.as_ref().map_or(text.bytes, TextBuilder::bytes).to_vec()).ok()
    };
    let char_pairs = |side: &str| {
        let neighbours = side.chars().zip(side.char_indices().skip(1));
        Vec::from_iter(neighbours.map(|(before, (at, after))| (at, before, after)))
    };
    let can_cut =
        |&(_, before, after): &(usize, char, char)| normalizer.can_cut_between(before, after);
    let left = apply(&left[char_pairs(left).into_iter().find(can_cut)?.0..])?;
    let right = apply(&right[..char_pairs(right).into_iter().rfind(can_cut)?.0])?;
    (!normalizer.may_trim(left.chars().next_back()?)).then_some((left, right))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The text before the last safe cut, for a model that may join any two characters.
    fn head<'a>(added: Value, pattern: &str, text: &'a str, allow_special: bool) -> &'a str {
        let regex = json!({"text": pattern, "display": pattern, "oniguruma": false});
        let split = json!({"pattern": {"regex": regex}, "behavior": "isolated", "invert": false});
        let plan = json!({
            "added_before": added,
            "normalizers": [],
            "added_after": [],
            "pre_tokenizers": [{"split": split}],
        });
        let pipeline = Pipeline::parse(plan.to_string().as_bytes()).unwrap();
        &text[..last_cut(&pipeline, text.as_bytes(), allow_special, |_, _| false)]
    }

    #[test]
    fn cuts_where_no_match_reads_both_characters() {
        assert_eq!(head(json!([]), " ?[a-z]+", "one two three", false), "one two");
    }

    #[test]
    fn a_lookbehind_allows_no_cut() {
        assert_eq!(head(json!([]), "(?<=e) |[a-z]+", "one two three", false), "");
    }

    #[test]
    fn never_cuts_an_added_token_that_is_matched() {
        let added = json!([{
            "id": 9, "text": "two three", "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "rescans": false,
        }]);
        assert_eq!(head(added.clone(), " ?[a-z]+", "a big two three", false), "a big two");
        assert_eq!(head(added, " ?[a-z]+", "a big two three", true), "a big");
    }
}
