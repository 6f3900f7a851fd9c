//! `spinglass._native`: the runner, for the estimators in python/spinglass. It only translates.

mod errors;
mod job;
mod model;
mod options;
mod plain_rbm;
mod pool;
mod results;
mod table;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::table::{Table, storable, truths};
    #[pymodule_export]
    use crate::{model::Model, plain_rbm::train_plain_rbm};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command, which takes over the process's signals, and gives its exit code.
    #[pyfunction]
    fn command(py: Python, words: Vec<OsString>) -> PyResult<u8> {
        if let Some((name, value)) = spinglass_cli::environment(&words) {
            py.import("os")?.getattr("environ")?.set_item(name, value)?;
        }
        Ok(py.detach(|| spinglass_cli::run(words)))
    }
}
