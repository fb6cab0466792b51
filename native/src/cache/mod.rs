//! The pre-token cache, which maps a pre-token to its IDs. Most pre-tokens repeat, so most never
//! reach the model.
//!
//! It has two levels: a small table for each thread (`local`) in front of one lock-free table for
//! all threads (`shared`). Both are keyed by `key::Key`.

pub mod key;
pub mod local;
pub mod shared;
mod storage;
#[cfg(test)]
mod tests;
