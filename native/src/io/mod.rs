//! Input and output.

pub mod ids;
mod json_field;
pub mod records;
pub mod walk;
