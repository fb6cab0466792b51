//! The native core of tokcli: the loops that touch every byte, pair or ID. Python decides
//! everything else, and reaches this crate through `bindings`.
//!
//! Encoding follows the stages of `tokenizers`:
//!
//! ```text
//! text -> added -> normalize -> pre_tokenize -> cache, or model on a miss -> IDs
//! ```
//!
//! `pipeline` runs the first three stages and `encode` the last. `engine` ties them to an `image`,
//! the compiled tokenizer. `decode` goes the other way, and `train` learns a vocabulary.
//!
//! A *pre-token* is a span of text that the pre-tokenizers hand to the model, such as " hello". A
//! *piece* is the spelling of a vocabulary entry. A *safe cut* is an offset at which a document can
//! be divided without changing its IDs (see `cuts`).

mod added;
mod bindings;
mod cache;
mod cuts;
mod decode;
mod decode_stream;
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
#[cfg(test)]
mod random;
mod sys;
mod text;
mod train;
