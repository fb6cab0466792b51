//! Rejects the patterns that would take unbounded memory to compile, or that would not match as
//! they do in the tokenizer's own library.

use fancy_regex::{Expr, LookAround};

/// The limit on `size`: a pattern with its counted repeats expanded, in literal characters.
const MAX_PATTERN_SIZE: usize = 200_000;

/// What is wrong with a pattern, if anything.
pub fn error(pattern: &Expr, oniguruma: bool) -> Option<&'static str> {
    let has = |test: fn(&Expr) -> bool| pattern.has_descendant_or_self(test);
    Some(if has(moves_or_calls) {
        r"has \G, \K or \g, which tokcli does not run"
    } else if size(pattern) > MAX_PATTERN_SIZE {
        "is too large: the limit is 2,000 classes, counting repeats"
    } else if oniguruma && has(has_ambiguous_lookbehind) {
        "has a lookbehind of varying length with an anchor or the like in it, on which engines differ"
    } else if oniguruma && has(repeats_empty_match) {
        "repeats a choice that may match nothing, which engines match differently"
    } else if oniguruma && has(refers_to_itself) {
        "has a back-reference inside a capturing group, which engines match differently"
    } else {
        return None;
    })
}

/// Calls are compiled inline, so a few can outgrow any limit before it is checked.
fn moves_or_calls(expr: &Expr) -> bool {
    matches!(expr, Expr::SubroutineCall(_) | Expr::KeepOut | Expr::ContinueFromPreviousMatchEnd)
}

/// Such a lookbehind is matched backwards, where only plain characters mean the same.
fn has_ambiguous_lookbehind(expr: &Expr) -> bool {
    use Expr::{Assertion, AtomicGroup, GeneralNewline, Repeat};
    let varies = |part: &Expr| {
        matches!(part, Repeat { lo, hi, .. } if lo != hi) || matches!(part, GeneralNewline { .. })
    };
    let is_special = |part: &Expr| {
        matches!(part, AtomicGroup(_) | Assertion(_) | Expr::LookAround(..) | GeneralNewline { .. })
    };
    matches!(expr, Expr::LookAround(_, LookAround::LookBehind | LookAround::LookBehindNeg))
        && expr.has_descendant(varies)
        && expr.has_descendant(is_special)
}

fn repeats_empty_match(expr: &Expr) -> bool {
    let chooses = |part: &Expr| matches!(part, Expr::Alt(_) | Expr::Repeat { greedy: false, .. });
    matches!(expr, Expr::Repeat { child, hi: 2.., .. }
        if may_be_empty(child) && child.has_descendant_or_self(chooses))
}

fn refers_to_itself(expr: &Expr) -> bool {
    matches!(expr, Expr::Group(_))
        && expr.has_descendant(|part| matches!(part, Expr::Backref { .. }))
}

fn may_be_empty(expr: &Expr) -> bool {
    match expr {
        Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => false,
        Expr::GeneralNewline { .. } => false,
        Expr::LookAround(..) | Expr::Repeat { lo: 0, .. } => true,
        Expr::Alt(choices) => choices.iter().any(may_be_empty),
        _ => expr.children_iter().all(may_be_empty),
    }
}

/// A Unicode class compiles to some 50 kB.
fn size(expr: &Expr) -> usize {
    let inside = expr.children_iter().map(size).fold(0, usize::saturating_add);
    match expr {
        Expr::Delegate { .. } => 100,
        Expr::Any { .. } => 10,
        Expr::Literal { val, .. } => val.chars().count(),
        Expr::Repeat { lo, hi: usize::MAX, .. } => inside.saturating_mul(*lo.max(&1)),
        Expr::Repeat { hi, .. } => inside.saturating_mul(*hi),
        _ => inside,
    }
}
