//! Reads the argument `allow_special`: a bool, or a collection of special tokens' texts.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString};

use crate::added::Allowed;
use crate::engine::Engine;
use crate::error::Error;

pub enum AllowSpecial<'py> {
    Flag(bool),
    Texts(Bound<'py, PyAny>),
}

impl<'py> FromPyObject<'_, 'py> for AllowSpecial<'py> {
    type Error = PyErr;

    #[inline]
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if !object.is_instance_of::<PyBool>()
            && !object.is_instance_of::<PyString>()
            && object.len().is_ok()
        {
            return Ok(Self::Texts(object.to_owned()));
        }
        object.extract().map(Self::Flag).map_err(|_| wrong_type(&object))
    }
}

fn wrong_type(found: &Bound<'_, PyAny>) -> PyErr {
    PyTypeError::new_err(format!("allow_special is True, False or a set of texts, not {found:?}"))
}

/// Owns the IDs that an `Allowed` borrows.
pub struct Choice {
    is_all: bool,
    ids: Vec<u32>,
}

impl Choice {
    #[inline]
    pub fn allowed(&self) -> Allowed<'_> {
        match (self.is_all, &self.ids[..]) {
            (true, _) => Allowed::All,
            (false, []) => Allowed::None,
            (false, ids) => Allowed::Only(ids),
        }
    }
}

impl AllowSpecial<'_> {
    pub const NONE: Self = Self::Flag(false);

    #[inline]
    pub fn resolve(&self, engine: &Engine) -> PyResult<Choice> {
        match self {
            &Self::Flag(is_all) => Ok(Choice { is_all, ids: Vec::new() }),
            Self::Texts(texts) => choose(texts, engine),
        }
    }
}

fn choose(texts: &Bound<'_, PyAny>, engine: &Engine) -> PyResult<Choice> {
    let (known, mut ids) = (engine.special_ids(), Vec::new());
    for text in texts.try_iter()? {
        let text = text?.cast_into::<PyString>().map_err(|_| wrong_type(texts))?;
        let Some(&id) = known.get(&*text.to_string_lossy()) else {
            let message = format!("allow_special has {text:?}, which is not a special token here.");
            return Err(Error(message + " The tokenizer's `special_tokens` lists them.").into());
        };
        ids.push(id);
    }
    ids.sort_unstable();
    ids.dedup();
    Ok(Choice { is_all: !ids.is_empty() && ids.len() == known.len(), ids })
}
