//! The byte-level work of input and output: listing files, finding documents, and reading and
//! writing IDs. Python opens the streams and passes blocks.

pub mod ids;
mod json_field;
pub mod records;
pub mod walk;
