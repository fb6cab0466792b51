//! The Python module. `tokcli/_native.pyi` documents it.

mod buffer;
mod engine;
mod streams;
mod train;
mod words;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    engine::register(module)?;
    streams::register(module)?;
    train::register(module)?;
    words::register(module)?;
    Ok(())
}
