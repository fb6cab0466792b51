//! Bindings for reading documents and for writing and reading IDs.

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use super::buffer::to_bytes;
use crate::error::Error;
use crate::io::ids::{self, Parsed};
use crate::io::records::{self, Origin, RecordFormat};
use crate::io::walk::{Rules, Walk};

type Bytes<'py> = Bound<'py, PyBytes>;
type Documents<'py> = (Option<Bytes<'py>>, Bytes<'py>, Bytes<'py>, Vec<(Origin, Option<String>)>);
type Listing = (Vec<(OsString, u64, bool)>, Vec<(OsString, u64, &'static str)>);

#[pyfunction]
fn walk_folder(
    py: Python<'_>,
    folder: PathBuf,
    hidden: bool,
    ignore_files: bool,
    globs: Vec<String>,
) -> PyResult<Listing> {
    let mut walk = Walk::new(&folder, hidden, ignore_files, &globs)?;
    let mut files = Vec::new();
    for found in &mut walk {
        py.check_signals()?;
        files.extend(found.map(|file| (file.path.into_os_string(), file.size, file.binary)));
    }
    let skipped = walk.skipped().into_iter();
    Ok((files, skipped.map(|one| (one.path.into_os_string(), one.size, one.reason)).collect()))
}

#[pyclass(frozen, module = "tokcli._native")]
struct PathRules(Rules);

#[pymethods]
impl PathRules {
    #[staticmethod]
    fn globs(globs: Vec<String>) -> PyResult<Self> {
        Ok(Self(Rules::globs(&globs)?))
    }

    #[staticmethod]
    fn ignore_file(lines: Vec<String>) -> Self {
        Self(Rules::ignore_file(&lines))
    }

    fn excludes(&self, path: PathBuf, is_folder: bool) -> Option<bool> {
        self.0.excludes(&path, is_folder)
    }
}

#[pyfunction]
fn complete_records(py: Python<'_>, data: &[u8], delimiter: &[u8]) -> (usize, usize) {
    py.detach(|| records::complete_records(data, delimiter))
}

#[pyfunction]
#[pyo3(signature = (data, ends, *, delimiter, lines, field, crlf_to_lf, raw, open_start, open_end))]
#[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
fn find_documents<'py>(
    py: Python<'py>,
    data: &[u8],
    ends: Vec<usize>,
    delimiter: Option<&[u8]>,
    lines: bool,
    field: Option<&str>,
    crlf_to_lf: bool,
    raw: bool,
    open_start: bool,
    open_end: bool,
) -> PyResult<Documents<'py>> {
    if delimiter.is_some_and(<[u8]>::is_empty) {
        return Err(PyValueError::new_err("the delimiter is empty"));
    }
    let format = RecordFormat { delimiter, lines, field, crlf_to_lf, raw, open_start, open_end };
    let found = py.detach(|| records::documents(data, &ends, &format));
    let fields = field.map(|_| to_bytes(py, &found.fields));
    Ok((fields, to_bytes(py, &found.spans), to_bytes(py, &found.origins), found.errors))
}

#[pyfunction]
#[pyo3(signature = (ids, ends, delimiters, open_start = false, open_end = false))]
fn print_ids<'py>(
    py: Python<'py>,
    ids: &[u8],
    ends: &[u8],
    delimiters: [Bytes<'py>; 3],
    open_start: bool,
    open_end: bool,
) -> Bytes<'py> {
    let [head, separator, tail] = delimiters.each_ref().map(|mark| mark.as_bytes());
    let (ids, ends) = (ids.as_chunks().0, ends.as_chunks().0);
    let text = py.detach(|| {
        let mut text = Vec::with_capacity(ids.len() * 6);
        let mut start = 0;
        for (index, &end) in ends.iter().enumerate() {
            let end = u32::from_ne_bytes(end) as usize;
            if index > 0 || !open_start {
                text.extend(head);
            }
            ids::print(&ids[start..end], separator, &mut text);
            if index + 1 < ends.len() || !open_end {
                text.extend(tail);
            }
            start = end;
        }
        text
    });
    to_bytes(py, &text)
}

#[pyfunction]
fn narrow_ids<'py>(py: Python<'py>, ids: &[u8]) -> PyResult<Bytes<'py>> {
    let narrow = py.detach(|| ids::narrow(ids.as_chunks().0));
    Ok(to_bytes(py, &narrow.ok_or(Error("An ID does not fit in 16 bits.".into()))?))
}

#[pyfunction]
fn widen_ids<'py>(py: Python<'py>, ids: &[u8]) -> Bytes<'py> {
    to_bytes(py, &py.detach(|| ids::widen(ids.as_chunks().0)))
}

#[pyclass(module = "tokcli._native")]
struct IdParser(ids::Parser);

fn to_pair<'py>(py: Python<'py>, parsed: &Parsed) -> (Bytes<'py>, Bytes<'py>) {
    (to_bytes(py, &parsed.ids), to_bytes(py, &parsed.ends))
}

#[pymethods]
impl IdParser {
    #[new]
    fn new() -> Self {
        Self(ids::Parser::default())
    }

    fn feed<'py>(&mut self, py: Python<'py>, text: &[u8]) -> PyResult<(Bytes<'py>, Bytes<'py>)> {
        Ok(to_pair(py, &py.detach(|| self.0.feed(text))?))
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<(Bytes<'py>, Bytes<'py>)> {
        Ok(to_pair(py, &self.0.finish()?))
    }
}

/// Stops Rust from printing a panic, which Python receives as an exception anyway.
#[pyfunction]
fn silence_panics() {
    std::panic::set_hook(Box::new(|_| {}));
}

#[pyfunction]
fn exit_when_out_of_memory(message: String, code: i32) {
    crate::sys::oom::exit_with(message, code);
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(walk_folder, module)?)?;
    module.add_function(wrap_pyfunction!(complete_records, module)?)?;
    module.add_function(wrap_pyfunction!(find_documents, module)?)?;
    module.add_function(wrap_pyfunction!(print_ids, module)?)?;
    module.add_function(wrap_pyfunction!(narrow_ids, module)?)?;
    module.add_function(wrap_pyfunction!(widen_ids, module)?)?;
    module.add_function(wrap_pyfunction!(silence_panics, module)?)?;
    module.add_function(wrap_pyfunction!(exit_when_out_of_memory, module)?)?;
    module.add_class::<PathRules>()?;
    module.add_class::<IdParser>()
}
