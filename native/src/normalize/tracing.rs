//! Traces each character that a `Rule` writes to one that it read, as `tokenizers` does.
//!
//! The usual alignment maps a whole cluster to its result, so the "e" that BERT makes of "e" and an
//! accent covers both. Here it covers the "e" alone.

use unicode_normalization_alignments::UnicodeNormalization;

use super::rules::Rule;
use crate::text::Span;

/// Characters, each with the span of the one that it came from.
type Traced = Vec<(char, Span)>;

/// What `rule` makes of a cluster that starts at the offset `start`.
pub fn trace(rule: &Rule, cluster: &str, start: usize) -> Traced {
    let span = |(at, one): (usize, char)| (one, Span::new(start + at, start + at + one.len_utf8()));
    apply(rule, cluster.char_indices().map(span).collect())
}

fn apply(rule: &Rule, source: Traced) -> Traced {
    let characters = source.iter().map(|&(one, _)| one);
    match *rule {
        Rule::Nfc => follow(&source, characters.nfc()),
        Rule::Nfd => follow(&source, characters.nfd()),
        Rule::Nfkc => follow(&source, characters.nfkc()),
        Rule::Nfkd => follow(&source, characters.nfkd()),
        Rule::Bert { clean_text, pad_chinese, strip_accents: true, lowercase } => {
            let before =
                Rule::Bert { clean_text, pad_chinese, strip_accents: false, lowercase: false };
            let after = Rule::Bert {
                clean_text: false,
                pad_chinese: false,
                strip_accents: true,
                lowercase,
            };
            one_by_one(&after, &apply(&Rule::Nfd, one_by_one(&before, &source)))
        }
        _ => in_order(rule, &source),
    }
}

/// Follows a Unicode form's changes. Each says that its character is inserted (1), replaces one
/// (0), or also removes the next few (negative).
fn follow(source: &[(char, Span)], changes: impl Iterator<Item = (char, isize)>) -> Traced {
    let mut next = 0usize;
    Vec::from_iter(changes.map(|(one, change)| {
        let from = if change > 0 { next.saturating_sub(1) } else { next };
        next = next.saturating_add_signed(1 - change);
        (one, source[from.min(source.len() - 1)].1)
    }))
}

fn one_by_one(rule: &Rule, source: &[(char, Span)]) -> Traced {
    source.chunks(1).flat_map(|one| in_order(rule, one)).collect()
}

/// Pairs the characters of each replacement with those that it replaces. Any more go with the last.
fn in_order(rule: &Rule, mut source: &[(char, Span)]) -> Traced {
    let mut traced = Vec::new();
    rule.rewrite(&String::from_iter(source.iter().map(|&(one, _)| one)), |result, length| {
        let (mut count, mut bytes) = (0, 0);
        while bytes < length {
            (count, bytes) = (count + 1, bytes + source[count].0.len_utf8());
        }
        for (index, one) in String::from_utf8_lossy(result).chars().enumerate() {
            traced.push((one, source[index.min(count - 1)].1));
        }
        source = &source[count..];
    });
    traced
}
