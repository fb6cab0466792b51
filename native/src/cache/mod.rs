//! The cache of pieces and their IDs.

pub mod key;
pub mod local;
pub mod shared;
