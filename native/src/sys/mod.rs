//! Code that depends on the processor or the operating system: SIMD, huge pages and allocation.

pub mod oom;
pub mod pages;
pub mod simd;
