//! Runs any split pattern, or a whole chain of splits, as two table lookups for each byte.
//!
//! A pass from right to left learns what a regex engine would backtrack or look ahead for, and a
//! pass from left to right marks where pre-tokens start. Neither branches on the text, and the time
//! is linear for every pattern. `program` and `bimachine` build the tables for the image.
//!
//! A pattern that looks behind, refers back, may match nothing or needs too many states gets no
//! automaton, and is left to the regex engine.

mod alphabet;
mod bimachine;
mod lanes;
mod program;
#[cfg(test)]
mod tests;

use std::cell::Cell;

use super::PreTokenizer;
use super::batch::Batch;
use super::split::Delimiters;
use crate::error::Result;
use crate::image::{Image, Table, Writer};
use crate::pattern::Pattern;
use crate::sys::simd::{self, Vectors, Window, with_vectors};
use crate::text::Span;
use alphabet::{Alphabet, CONTINUATION, Classes};
use bimachine::{Bimachine, Mark};
use lanes::Steps;
use program::Program;

/// Only this many pre-tokenizers are considered, which bounds the time to compile.
const MAX_STEPS: usize = 8;
/// The top bit of a state. Backward, it says that the byte continues a character. Forward, it says
/// that a pre-token ends before the character.
const FLAG: u8 = 0x80;
/// So much text goes through both passes while it is in the first-level cache.
const CHUNK_BYTES: usize = 4096;
/// The text after a chunk that nearly always settles the backward state at its end.
const LOOKAHEAD_BYTES: usize = 32;

thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Writes an automaton for each run of splits or, where that is too large, for each split in it.
pub fn write(image: &mut Writer, steps: &[PreTokenizer]) {
    let mut first = 0;
    let both_split = |one: &_, other: &_| as_split(one).and(as_split(other)).is_some();
    for run in steps[..steps.len().min(MAX_STEPS)].chunk_by(both_split) {
        if write_chain(image, first, run).is_none() && run.len() > 1 {
            for (index, step) in (first..).zip(run.chunks(1)) {
                write_chain(image, index, step);
            }
        }
        first += run.len();
    }
}

/// Puts the image's automata in place of the steps that they run.
pub fn open(image: &Image, steps: &mut Vec<PreTokenizer>) -> Result<()> {
    for first in (0..steps.len().min(MAX_STEPS)).rev() {
        let name = format!("automaton.{first}");
        let &[count, backward_states] = &*image.table::<u8>(&name)? else { continue };
        let automaton = Automaton {
            splits: steps.drain(first..first + usize::from(count)).collect(),
            alphabet: Alphabet::open(image, &name)?,
            tables: image.table(&format!("{name}.tables"))?,
            removing_states: image.table(&format!("{name}.removing"))?,
            backward_states,
        };
        steps.insert(first, PreTokenizer::Automaton(automaton));
    }
    Ok(())
}

fn as_split(step: &PreTokenizer) -> Option<(&Pattern, Delimiters)> {
    match step {
        PreTokenizer::Scanner { pattern, .. } => Some((pattern, Delimiters::ISOLATED)),
        PreTokenizer::Split(split) => Some((&split.pattern, split.delimiters)),
        _ => None,
    }
}

/// None if the chain gets no automaton.
fn write_chain(image: &mut Writer, first: usize, chain: &[PreTokenizer]) -> Option<()> {
    // Alone, a scanner and the search for a literal are faster.
    if let [step] = chain
        && let (PreTokenizer::Scanner { .. }, _) | (_, Pattern::Literal(_)) =
            (step, as_split(step)?.0)
    {
        return None;
    }
    let (mut sets, mut programs) = (Vec::new(), Vec::new());
    for step in chain {
        let (pattern, delimiters) = as_split(step)?;
        programs.push((Program::new(&*pattern.ast()?, &mut sets)?, delimiters));
    }
    let classes = Classes::new(&sets)?;
    let mut machines = programs
        .iter()
        .map(|(program, delimiters)| Bimachine::new(program, *delimiters, &classes.masks));
    let head = machines.next()??;
    let Bimachine { backward, forward, marks } =
        machines.try_fold(head, |so_far, next| so_far.then(&next?))?;
    if backward.len().max(forward.len()) > FLAG.into() {
        return None;
    }

    let flagged =
        |state: usize| state as u8 | if marks[state] == Mark::Continues { 0 } else { FLAG };
    let symbol_classes = Vec::from_iter((0..=u8::MAX).map(|symbol| classes.of_symbol(symbol)));
    // An input with no transition is a continuation byte, or never occurs.
    let backward_steps = lanes::tabulate(|state, symbol| {
        let known =
            backward.get(usize::from(state & !FLAG)).zip(symbol_classes[usize::from(symbol)]);
        known.map_or(state | FLAG, |(row, class)| row[class] as u8)
    });
    let forward_steps = lanes::tabulate(|state, ahead| {
        let known =
            forward.get(usize::from(state & !FLAG)).and_then(|row| row.get(usize::from(ahead)));
        known.map_or(state & !FLAG, |&next| flagged(next))
    });
    let removing = (0..marks.len()).filter(|&state| marks[state] == Mark::Removed).map(flagged);
    let name = format!("automaton.{first}");
    image.add(&name, &[chain.len() as u8, backward.len() as u8]);
    image.add(&format!("{name}.tables"), &[backward_steps, forward_steps].concat());
    image.add(&format!("{name}.removing"), &Vec::from_iter(removing));
    classes.write(image, &name);
    Some(())
}

pub struct Automaton {
    /// The splits that it stands for, which prove safe cuts.
    pub splits: Vec<PreTokenizer>,
    alphabet: Alphabet,
    /// The backward steps, and the forward steps.
    tables: Table<u16>,
    /// The forward states whose character belongs to no pre-token.
    removing_states: Table<u8>,
    backward_states: u8,
}

impl Automaton {
    #[inline(always)]
    fn steps(&self, index: usize) -> &Steps {
        &self.tables.as_chunks().0[index]
    }

    pub fn split(&self, bytes: &[u8], span: Span, batch: &mut Batch) {
        let mut buffer = BUFFER.take();
        with_vectors!(|vectors| self.split_with(vectors, bytes, span, batch, &mut buffer));
        if buffer.len() <= 16 * CHUNK_BYTES {
            BUFFER.set(buffer);
        }
    }

    #[inline(always)]
    fn split_with(
        &self,
        vectors: impl Vectors,
        bytes: &[u8],
        span: Span,
        batch: &mut Batch,
        buffer: &mut Vec<u8>,
    ) {
        let (mut at, mut size) = (span.start as usize, CHUNK_BYTES);
        // The pre-token that has not ended yet, and the forward state.
        let (mut start, mut is_kept, mut state) = (span.start, true, 0);
        while at < span.end as usize {
            let rest = &bytes[at..span.end as usize];
            let half = size.min(rest.len()) + 128;
            buffer.resize(buffer.len().max(2 * half), 0);
            let (symbols, ahead) = buffer.split_at_mut(half);
            let seen = rest.len().min(size + LOOKAHEAD_BYTES);
            self.alphabet.translate(vectors, rest, seen, symbols);
            let chunk_end =
                if seen == rest.len() { Some((seen, 0)) } else { self.settle(&symbols[..seen]) };
            let Some((length, last)) = chunk_end else {
                size *= 2;
                continue;
            };
            lanes::run::<true>(self.steps(0), last, &symbols[..length], ahead);
            let states = symbols;
            state = lanes::run::<false>(self.steps(1), state, &ahead[..length], states);

            for (base, window) in (at..at + length).step_by(64).zip(states.as_chunks().0) {
                let mut ends = vectors.load(window).high();
                ends &= u64::MAX >> (base + 64).saturating_sub(at + length);
                if self.removing_states.is_empty() {
                    ends &= !u64::from(base == span.start as usize);
                    if ends != 0 {
                        batch.push_ends(vectors, start, base as u32, ends);
                        start = base as u32 + ends.ilog2();
                    }
                    continue;
                }
                for offset in simd::bits(ends) {
                    let end = (base + offset) as u32;
                    batch.push(Span { start, end: if is_kept { end } else { start } });
                    (start, is_kept) = (end, !self.removing_states.contains(&window[offset]));
                }
            }
            (at, size) = (at + length, CHUNK_BYTES);
        }
        if is_kept {
            batch.push(Span { start, ..span });
        }
    }

    /// The end of a chunk, given its symbols with the lookahead, and the backward state there. None
    /// if that state depends on still later text.
    fn settle(&self, symbols: &[u8]) -> Option<(usize, u8)> {
        let end = (symbols.len() - LOOKAHEAD_BYTES..).find(|&at| symbols[at] != CONTINUATION)?;
        let mut states = Vec::from_iter(0..self.backward_states);
        for &symbol in symbols[end..].iter().rev() {
            for state in &mut states {
                *state = lanes::step(self.steps(0), *state, symbol);
            }
            states.dedup();
        }
        (states.len() == 1).then_some((end, states[0]))
    }
}
