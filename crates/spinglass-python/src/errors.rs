//! The runner's messages and errors, in Python's terms.

use std::io;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use spinglass_runner::device::explain;
use spinglass_runner::wording::respell;

/// What Python calls an option of the runner.
pub fn parameter(option: &str) -> &str {
    match option {
        "seed" => "random_state",
        "count" => "n_samples",
        "from" => "warm_start",
        same => same,
    }
}

/// An option of the runner as a keyword argument.
pub fn keyword(option: &str, value: Option<&str>) -> String {
    let is_number = |text: &str| text.parse::<f64>().is_ok_and(f64::is_finite);
    let option = parameter(option);
    match (option, value) {
        ("warm_start", _) | ("binarize" | "jitter" | "transpose", None) => format!("{option}=True"),
        ("labels", None) => "`labels` (or `y`)".into(),
        (_, None) => format!("`{option}`"),
        ("header", Some(answer @ ("yes" | "no"))) => {
            format!("header={}", if answer == "yes" { "True" } else { "False" })
        }
        (_, Some(value)) if is_number(value) || value == "\"\"" => format!("{option}={value}"),
        (_, Some(value)) if value.split(',').all(is_number) => {
            format!("{option}=[{}]", value.replace(',', ", "))
        }
        (_, Some(value)) => format!("{option}={value:?}"),
    }
}

/// What the system refused is an `OSError`. Anything else is the fault of some value.
pub fn raised(error: anyhow::Error) -> PyErr {
    let error = explain(error);
    // Under RUST_BACKTRACE, candle puts a backtrace below its message.
    let message = respell(format!("{error:#}").lines().next().unwrap_or_default(), keyword);
    match error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error()) {
        Some(number) => PyOSError::new_err((number, message)),
        None => PyValueError::new_err(message),
    }
}
