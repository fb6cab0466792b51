//! What depends on the processor or the operating system.

pub mod oom;
pub mod pages;
pub mod simd;
