//! Proves from a regular expression alone that a text may be cut between two characters.
//!
//! If no path through the expression reads `right` just after `left`, the search cannot tell
//! `right` from the end of the text, so both halves match as they did in the whole. For ` ?[a-z]+`,
//! a cut between "o" and " " is safe. One between " " and "w" is not.

use super::Ast;

/// How a subexpression can match around one pair of characters, `left` and `right`.
#[derive(Clone, Copy, Default)]
struct PairMatch {
    may_be_empty: bool,
    starts_at_right: bool,
    ends_at_left: bool,
    /// Some path reads `right` directly after `left`.
    crosses: bool,
}

impl Ast {
    pub fn may_be_empty(&self) -> bool {
        self.match_pair('\0', '\0').may_be_empty
    }

    pub fn can_cut_between(&self, left: char, right: char) -> bool {
        !self.match_pair(left, right).crosses
    }

    pub fn covers(&self, character: char) -> Option<bool> {
        if self.always_matches(Some(character)) {
            return Some(true);
        }
        (!self.mentions(character)).then_some(false)
    }

    fn mentions(&self, character: char) -> bool {
        match self {
            Self::Characters(class) => {
                let index = class.ranges().partition_point(|range| range.end() < character);
                class.ranges().get(index).is_some_and(|range| range.start() <= character)
            }
            _ => self.parts().iter().any(|part| part.mentions(character)),
        }
    }

    /// Whether it can match exactly this character, or the empty string for None, whatever follows.
    fn always_matches(&self, text: Option<char>) -> bool {
        match self {
            Self::Characters(_) => text.is_some_and(|character| self.mentions(character)),
            Self::Choice(parts) => parts.iter().any(|part| part.always_matches(text)),
            Self::Sequence(parts) => {
                let mut needed = parts.iter().filter(|part| !part.always_matches(None));
                match (needed.next(), needed.next()) {
                    (None, _) => text.is_none() || parts.iter().any(|p| p.always_matches(text)),
                    (Some(only), None) => only.always_matches(text),
                    _ => false,
                }
            }
            Self::Repeat { min: 0, .. } if text.is_none() => true,
            Self::Repeat { inner, min: 0..=1, max: 1.., .. } => inner.always_matches(text),
            Self::Repeat { .. } | Self::Atomic(_) | Self::Lookahead { .. } => false,
        }
    }

    fn match_pair(&self, left: char, right: char) -> PairMatch {
        let parts = self.parts().iter().map(|part| part.match_pair(left, right));
        let either = |one: PairMatch, other: PairMatch| PairMatch {
            may_be_empty: one.may_be_empty || other.may_be_empty,
            starts_at_right: one.starts_at_right || other.starts_at_right,
            ends_at_left: one.ends_at_left || other.ends_at_left,
            crosses: one.crosses || other.crosses,
        };
        let then = |one: PairMatch, next: PairMatch| PairMatch {
            may_be_empty: one.may_be_empty && next.may_be_empty,
            starts_at_right: one.starts_at_right || one.may_be_empty && next.starts_at_right,
            ends_at_left: next.ends_at_left || next.may_be_empty && one.ends_at_left,
            crosses: one.crosses || next.crosses || one.ends_at_left && next.starts_at_right,
        };
        let nothing = PairMatch { may_be_empty: true, ..PairMatch::default() };
        match self {
            Self::Characters(_) => PairMatch {
                starts_at_right: self.mentions(right),
                ends_at_left: self.mentions(left),
                ..PairMatch::default()
            },
            Self::Choice(_) => parts.fold(PairMatch::default(), either),
            Self::Sequence(_) | Self::Atomic(_) => parts.fold(nothing, then),
            Self::Lookahead { inner, .. } => PairMatch {
                may_be_empty: true,
                ends_at_left: false,
                ..inner.match_pair(left, right)
            },
            Self::Repeat { inner, min, max, .. } => {
                let once = inner.match_pair(left, right);
                let repeated = if *max > 1 { then(once, once) } else { once };
                if *min == 0 { either(repeated, nothing) } else { repeated }
            }
        }
    }
}
