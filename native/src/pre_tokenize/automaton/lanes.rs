//! Runs a finite automaton over a buffer, and records its state at each byte.
//!
//! Each step waits for the load of the one before. So a block is divided into lanes that advance
//! together, each from a guessed state. A split's automaton forgets its past within a few
//! characters, so only the start of each lane has to be run again.

/// A state in both bytes. That is where its row starts, so a step is one addition and one load.
type Row = u16;

/// The next state, by state and then by input.
pub type Steps = [Row; STEPS_LENGTH];
const STEPS_LENGTH: usize = Row::MAX as usize + 257;
/// A lane takes this many steps in its turn, since stores to one cache line are cheaper in a row.
const TURN: usize = 4;

#[inline(always)]
fn row(state: u8) -> Row {
    Row::from_le_bytes([state; 2])
}

/// The items of the `Steps` for a function of a state and an input.
pub fn tabulate(next: impl Fn(u8, u8) -> u8) -> Vec<Row> {
    let mut steps = vec![0; STEPS_LENGTH];
    for state in 0..=u8::MAX {
        for (step, input) in steps[row(state).into()..].iter_mut().zip(0..=u8::MAX) {
            *step = row(next(state, input));
        }
    }
    steps
}

#[inline(always)]
fn next_row(steps: &Steps, row: usize, input: u8) -> usize {
    steps[row + usize::from(input)].into()
}

pub fn step(steps: &Steps, state: u8, input: u8) -> u8 {
    next_row(steps, row(state).into(), input) as u8
}

/// Fills `states` for `inputs`, from the last if `BACKWARD`. Returns the state after them all.
#[inline(always)]
pub fn run<const BACKWARD: bool>(steps: &Steps, state: u8, inputs: &[u8], states: &mut [u8]) -> u8 {
    let mut pass = Pass::<BACKWARD> { steps, state, inputs, states, done: 0 };
    while inputs.len() - pass.done >= 8 * 256 {
        pass.block::<8, 256>();
    }
    while inputs.len() - pass.done >= 6 * 32 {
        pass.block::<6, 32>();
    }
    let mut row = row(pass.state).into();
    for index in pass.done..inputs.len() {
        let at = if BACKWARD { inputs.len() - 1 - index } else { index };
        row = next_row(steps, row, inputs[at]);
        pass.states[at] = row as u8;
    }
    row as u8
}

struct Pass<'a, const BACKWARD: bool> {
    steps: &'a Steps,
    state: u8,
    inputs: &'a [u8],
    states: &'a mut [u8],
    done: usize,
}

impl<const BACKWARD: bool> Pass<'_, BACKWARD> {
    #[inline(never)]
    fn block<const LANES: usize, const LENGTH: usize>(&mut self) {
        let (steps, size) = (self.steps, LANES * LENGTH);
        let start = if BACKWARD { self.inputs.len() - self.done - size } else { self.done };
        let (inputs, states) = (&self.inputs[start..][..size], &mut self.states[start..][..size]);
        let offset = |index: usize| if BACKWARD { size - 1 - index } else { index };

        let mut lanes = [usize::from(row(self.state)); LANES];
        for turn in 0..LENGTH / TURN {
            for (lane, row) in lanes.iter_mut().enumerate() {
                for index in 0..TURN {
                    let at = offset(lane * LENGTH + turn * TURN + index);
                    *row = next_row(steps, *row, inputs[at]);
                    states[at] = *row as u8;
                }
            }
        }
        for first in (1..LANES).map(|lane| lane * LENGTH) {
            let mut state = states[offset(first - 1)];
            for at in (first..first + LENGTH).map(offset) {
                state = step(steps, state, inputs[at]);
                if std::mem::replace(&mut states[at], state) == state {
                    break;
                }
            }
        }
        self.state = states[offset(size - 1)];
        self.done += size;
    }
}
