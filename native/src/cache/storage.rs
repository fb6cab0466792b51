//! What the shared table is made of. The model checker's tests put loom's atomics and a tiny table
//! in the place of this module.

pub use std::sync::Mutex;
pub use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

pub use crate::sys::pages::Pages;

/// A thread reserves this many cells at a time, so that threads rarely contend.
pub const BLOCK_CELLS: usize = 64;
/// The first table is small, so that a short run touches little memory.
pub const FIRST_CELLS: usize = 1 << 11;
/// Each later one has 40 MB of log, and 5 MB of index.
pub const MAX_CELLS: usize = 5 << 18;
