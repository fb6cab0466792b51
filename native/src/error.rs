//! The one error type, which Python receives as `TokcliError`.

use pyo3::PyErr;

pyo3::import_exception!(tokcli.engine.errors, TokcliError);

/// A message for the user: what went wrong, and what to do.
#[derive(Debug)]
pub struct Error(pub String);

pub type Result<T> = std::result::Result<T, Error>;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        TokcliError::new_err(error.0)
    }
}
