//! `unbraid._native`: the part of the Python package that is not Python.
//!
//! `python/unbraid` turns keyword arguments into flags and frames into Arrow streams, and what comes back into frames,
//! log records and exceptions. `_native.pyi` there has the types of this module.

mod arrow;
mod failure;
mod job;
mod log;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::arrow::Stream;
    #[pymodule_export]
    use crate::failure::JobError;
    #[pymodule_export]
    use crate::log::{Discovery, Log};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `unbraid` command in this process, and returns its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| {
            let status = unbraid_cli::main(arguments);
            // Rust does this by itself only when its own `main` returns. Whoever has closed the pipe wants no more.
            let _ = std::io::stdout().flush();
            status
        })
    }

    /// Fails unless `text` is a recipe, and returns its rule.
    #[pyfunction]
    fn rule_of_recipe(text: &str) -> PyResult<Option<String>> {
        Ok(unbraid_engine::Recipe::from_toml(text).map_err(crate::failure::raised)?.rule)
    }

    /// The keywords that say how a recipe reads its files.
    #[pyfunction]
    fn reading_of_recipe(text: &str) -> PyResult<Vec<(&'static str, String)>> {
        let recipe = unbraid_engine::Recipe::from_toml(text).map_err(crate::failure::raised)?;
        Ok(recipe.read.settings().collect())
    }
}
