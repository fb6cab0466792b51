//! Builds the pair of automata for a split, and one pair for two splits in a row.
//!
//! Such a pair is known as a bimachine. The backward automaton reads classes from right to left,
//! and its state says all that matters about the text ahead. The forward one reads those states
//! from left to right, and its state marks each character. Both start in state 0.

use std::hash::Hash;

use hashbrown::HashMap;

use super::program::Program;
use crate::pre_tokenize::split::Delimiters;

/// The limit before equivalent states are merged, which bounds the time to compile.
const MAX_STATES: usize = 512;

/// The next state, by state and then by input.
type Transitions = Vec<Vec<usize>>;

/// What a character is to the pre-tokens.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mark {
    Continues,
    Starts,
    Removed,
}

/// What the last character was part of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Nothing,
    Gap,
    /// A match, which goes on at this node.
    Match(usize),
}

pub struct Bimachine {
    pub backward: Transitions,
    pub forward: Transitions,
    /// By forward state.
    pub marks: Vec<Mark>,
}

impl Bimachine {
    /// One split. `classes` has each class's mask of sets. None if it has too many states.
    pub fn new(program: &Program, delimiters: Delimiters, classes: &[u128]) -> Option<Self> {
        let (ahead, backward) = explore(program.successes(0, &[]), classes, |after, &sets| {
            program.successes(sets, after)
        })?;
        let start = (Place::Nothing, Mark::Continues);
        let (states, forward) = explore(start, &ahead, |&(before, _), successes| {
            let advance = |node| program.advance(node, successes).map(Place::Match);
            let continued = if let Place::Match(node) = before { advance(node) } else { None };
            let place = continued.or_else(|| advance(program.start)).unwrap_or(Place::Gap);
            let is_match = place != Place::Gap;
            let continues = match before {
                Place::Nothing => false,
                Place::Gap => !is_match || delimiters.joins(false, true),
                Place::Match(_) => continued.is_some() || delimiters.joins(true, is_match),
            };
            let mark = if continues { Mark::Continues } else { Mark::Starts };
            (place, if delimiters.removes(is_match) { Mark::Removed } else { mark })
        })?;
        let marks = states.into_iter().map(|(_, mark)| mark).collect();
        Some(Self { backward, forward, marks }.minimized())
    }

    /// This split, and then `second` on each of its pre-tokens.
    ///
    /// `second` sees the text end where a pre-token does, which depends on this forward state. That
    /// is unknown on the way back, so a backward state holds one of `second`'s for each.
    pub fn then(&self, second: &Self) -> Option<Self> {
        let continues = |state: usize| self.marks[state] == Mark::Continues;
        let classes = Vec::from_iter(0..self.backward[0].len());
        let end = (0, vec![0; self.forward.len()]);
        let (ahead, backward) = explore(end, &classes, |(after, seconds), &class| {
            let here = self.backward[*after][class];
            let seconds = self.forward.iter().map(|row| row[here]).map(|state| {
                let seen = if continues(self.forward[state][*after]) { seconds[state] } else { 0 };
                second.backward[seen][class]
            });
            (here, Vec::from_iter(seconds))
        })?;
        let (states, forward) = explore((0, 0), &ahead, |&(one, other), (here, seconds)| {
            let next = self.forward[one][*here];
            (next, second.forward[if continues(next) { other } else { 0 }][seconds[one]])
        })?;
        let mark = |(one, other): (usize, usize)| match self.marks[one] {
            Mark::Removed => Mark::Removed,
            _ => second.marks[other],
        };
        Some(Self { backward, forward, marks: states.into_iter().map(mark).collect() }.minimized())
    }

    fn minimized(self) -> Self {
        let (kept, forward) = minimize(&self.forward, &self.marks);
        let marks = select(&self.marks, &kept);
        let column = |input| Vec::from_iter(forward.iter().map(|row| row[input]));
        let columns = Vec::from_iter((0..self.backward.len()).map(column));
        let (kept, backward) = minimize(&self.backward, &columns);
        Self { backward, forward: forward.iter().map(|row| select(row, &kept)).collect(), marks }
    }
}

fn select<T: Copy>(items: &[T], indices: &[usize]) -> Vec<T> {
    indices.iter().map(|&index| items[index]).collect()
}

/// The states that `step` reaches from `start`, and their transitions. None if there are too many.
fn explore<State: Clone + Eq + Hash, Input>(
    start: State,
    inputs: &[Input],
    step: impl Fn(&State, &Input) -> State,
) -> Option<(Vec<State>, Transitions)> {
    let mut numbers = HashMap::<_, _>::from_iter([(start.clone(), 0)]);
    let (mut states, mut transitions) = (vec![start], Vec::new());
    while let Some(state) = states.get(transitions.len()).cloned() {
        transitions.push(Vec::from_iter(inputs.iter().map(|input| {
            *numbers.entry(step(&state, input)).or_insert_with_key(|new| {
                states.push(new.clone());
                states.len() - 1
            })
        })));
        if states.len() > MAX_STATES {
            return None;
        }
    }
    Some((states, transitions))
}

/// Merges the states that give the same outputs on every input, by Moore's algorithm. Returns the
/// first state of each group, and the groups' transitions.
fn minimize(transitions: &Transitions, outputs: &[impl Eq + Hash]) -> (Vec<usize>, Transitions) {
    let (mut groups, _) = group(outputs.iter());
    loop {
        let rows = Vec::from_iter(transitions.iter().map(|row| select(&groups, row)));
        let (refined, firsts) = group(groups.iter().zip(&rows));
        if refined == groups {
            let rows = firsts.iter().map(|&state| rows[state].clone()).collect();
            return (firsts, rows);
        }
        groups = refined;
    }
}

/// Numbers the distinct keys in order. Returns each key's number, and where each number is first.
fn group<Key: Eq + Hash>(keys: impl Iterator<Item = Key>) -> (Vec<usize>, Vec<usize>) {
    let (mut numbers, mut firsts) = (HashMap::new(), Vec::new());
    let groups = keys.enumerate().map(|(index, key)| {
        *numbers.entry(key).or_insert_with(|| {
            firsts.push(index);
            firsts.len() - 1
        })
    });
    (groups.collect(), firsts)
}
