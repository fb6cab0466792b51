//! Training: counting a corpus's pieces, and learning a vocabulary from the counts.

pub mod counter;
pub mod lattice;
pub mod learner;
mod pairs;
pub mod pieces;
pub mod ranking;
pub mod runs;
pub mod tally;
pub mod words;
