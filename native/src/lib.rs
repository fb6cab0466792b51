//! The loops of tokcli that touch every byte, pair or ID. Python decides everything else.

mod bindings;
mod error;
mod fields;
mod ids;
mod records;
mod walk;
