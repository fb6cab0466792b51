//! The loops of tokcli that touch every byte, pair or ID. Python decides everything else.

mod added;
mod bindings;
mod cache;
mod classes;
mod cpu;
mod cuts;
mod decode;
mod encode;
mod engine;
mod error;
mod fields;
mod ids;
mod image;
mod key;
mod memory;
mod model;
mod normalize;
mod pattern;
mod pipeline;
mod records;
mod spans;
mod split;
mod text;
mod train;
mod unicode;
mod walk;
