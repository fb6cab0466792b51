use serde_json::{Value, json};

use crate::pipeline::{Mode, Pipeline, Sink};
use crate::pre_tokenize::PreTokenizer;
use crate::random::Random;
use crate::text::{Span, Text};

impl Sink for Vec<Span> {
    fn pretokens(&mut self, _: Text, spans: &[Span]) {
        self.extend(spans);
    }

    fn added(&mut self, _: u32, _: Span) {}
}

fn split(pattern: &str, behavior: &str, invert: bool) -> Value {
    let regex = json!({"text": pattern, "display": pattern, "oniguruma": false});
    json!({"split": {"pattern": {"regex": regex}, "behavior": behavior, "invert": invert}})
}

/// Holds a chain's automata to the regex engine. Returns whether one automaton ran all of it.
fn check(steps: &[Value], texts: &[Vec<u8>]) -> bool {
    let plan =
        json!({"added_before": [], "normalizers": [], "added_after": [], "pre_tokenizers": steps});
    let plan = plan.to_string();
    let Ok(compiled) = Pipeline::compile(&plan) else { return false };
    let is_automaton = |step: &PreTokenizer| matches!(step, PreTokenizer::Automaton(_));
    if !compiled.pre_tokenizers.iter().any(is_automaton) {
        return false;
    }
    let plain = Pipeline::parse(plan.as_bytes()).unwrap();
    for text in texts {
        let (mut found, mut expected) = (Vec::new(), Vec::new());
        if plain.run(text, Mode::default(), &mut expected).is_err() {
            // The regex engine gives up where it backtracks too much.
            return false;
        }
        if compiled.run(text, Mode::default(), &mut found).is_err() {
            // Its limit is a time, so a step with no automaton may pass once and then give up.
            assert!(!compiled.pre_tokenizers.iter().all(is_automaton), "{plan}");
            return false;
        }
        assert!(found == expected, "{plan} on {}", text.escape_ascii());
    }
    matches!(compiled.pre_tokenizers[..], [PreTokenizer::Automaton(_)])
}

/// A text with invalid bytes, in which one part in twenty is repeated up to `max_run` times.
fn text(random: &mut Random, count: usize, max_run: usize) -> Vec<u8> {
    let valid = "a|a|b|B|s|'|1|2| | |\n|!|é|ſ|٣|世|\u{301}|\u{3000}|🦜|𝐀".split('|');
    let mut parts = Vec::from_iter(valid.map(str::as_bytes));
    parts.extend::<[&[u8]; 4]>([b"\x80", b"\xE4\xB8", b"\xED\xA0\x80", b"\xFF"]);
    Vec::from_iter((0..count).flat_map(|_| {
        let run = if random.below(20) == 0 { random.below(max_run) } else { 1 };
        random.pick(&parts).repeat(run)
    }))
}

fn pattern(random: &mut Random, depth: usize) -> String {
    let atoms = r"a,b,1, ,\n,!,é,(?i:s),.,\s,\S,\p{L},\p{N},\p{Lu},[^a],[ab1],[^\s\p{L}]";
    let atoms = Vec::from_iter(atoms.split(','));
    let counts = ["", "", "", "+", "+", "*", "?", "{1,3}", "{2}", "+?", "??", "++", "?+", "{2,}"];
    let item = |random: &mut Random| match random.below(if depth == 0 { 8 } else { 14 }) {
        0..8 => format!("{}{}", random.pick(&atoms), random.pick(&counts)),
        8 | 9 => format!("(?:{}){}", pattern(random, depth - 1), random.pick(&counts)),
        10 => random.pick(&["$", "(?m:$)"]).into(),
        _ => format!("({}{})", random.pick(&["?=", "?!", "?>"]), pattern(random, depth - 1)),
    };
    let choices = (0..=random.below(3))
        .map(|_| String::from_iter((0..=random.below(3)).map(|_| item(random))));
    Vec::from_iter(choices).join("|")
}

#[test]
fn random_chains_split_as_the_regex_engine_does() {
    let mut random = Random::default();
    let behaviors =
        ["isolated", "removed", "contiguous", "merged_with_previous", "merged_with_next"];
    let mut compiled = [0; 3];
    for round in 0..900 {
        let steps = Vec::from_iter((0..=round % 3).map(|_| {
            split(&pattern(&mut random, 1), random.pick(&behaviors), random.below(4) == 0)
        }));
        let texts = [0, 1, 3, 10, 10, 200].map(|count| text(&mut random, count, 6));
        compiled[round % 3] += usize::from(check(&steps, &texts));
    }
    assert!(compiled.iter().all(|&count| count > 30), "{compiled:?}");
}

#[test]
fn classes_and_literals_split_as_they_do_alone() {
    let mut random = Random::default();
    let mut texts = Vec::from_iter((0..50).map(|_| text(&mut random, 100, 4)));
    texts.push(String::from_iter('\0'..=char::MAX).into());
    let step =
        |pattern| json!({"split": {"pattern": pattern, "behavior": "contiguous", "invert": false}});
    let steps = [json!({"literal": "aa"}), json!("numeric"), json!("punctuation")].map(step);
    assert!(check(&steps, &texts));
}

#[test]
fn runs_may_be_longer_than_a_lane_or_a_chunk() {
    let mut random = Random::default();
    let thousands = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))";
    let words = r" ?\p{L}+|\p{N}{1,3}|\s*\n|\s+(?!\S)|\s+";
    let chains = [
        vec![split(words, "isolated", false)],
        vec![split(words, "removed", true)],
        vec![split(thousands, "merged_with_previous", false), split(words, "isolated", false)],
    ];
    let mut texts = Vec::from_iter((0..40).map(|round| text(&mut random, 3000, 2 + 8 * round)));
    for length in (4090..4135).chain([20_000]) {
        texts.push(format!("\n{}a{}", " ".repeat(length), "世".repeat(length)).into());
        texts.push(format!("{}🦜{}\n", "a".repeat(length), " ".repeat(length % 50)).into());
    }
    texts.push("1".repeat(4500).into());
    assert!(chains.iter().all(|steps| check(steps, &texts)));
}

#[test]
fn a_pattern_without_an_automaton_leaves_the_others_theirs() {
    let text = [text(&mut Random::default(), 300, 6)];
    for pattern in ["(?<=a)b", r"(a)\1", "a*", r"\s{500}", "[ab]{12}a"] {
        let steps = [split(pattern, "isolated", false), split(r"\p{L}+", "isolated", false)];
        assert!(!check(&steps, &text), "{pattern}");
    }
}
