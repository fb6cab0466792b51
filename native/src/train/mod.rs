//! Training: counting a corpus's pieces, and learning a vocabulary from the counts.

pub mod counter;
pub mod counts;
pub mod lattice;
mod pairs;
pub mod pretokens;
pub mod queue;
pub mod runs;
pub mod sequences;
pub mod trainer;
