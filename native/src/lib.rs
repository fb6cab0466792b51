//! The loops of tokcli that touch every byte, pair or ID. Python decides everything else.

mod added;
mod bindings;
mod cache;
mod cuts;
mod decode;
mod encode;
mod engine;
mod error;
mod image;
mod io;
mod model;
mod normalize;
mod pattern;
mod pipeline;
mod pre_tokenize;
mod sys;
mod text;
mod train;
