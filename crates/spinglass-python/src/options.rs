//! Options by name. They cross as a JSON object, so a new one needs no line here.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::errors::parameter;

pub fn by_name<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    let given: Value =
        serde_json::from_str(json).map_err(|cause| PyValueError::new_err(cause.to_string()))?;
    serde_path_to_error::deserialize(&given).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.inner().to_string());
        let name = path.split(['[', '.']).next().unwrap_or_default();
        let subject = if name == path { "" } else { "each item of " }.to_owned();
        let wanted = cause.rsplit_once(", expected ").map_or("valid", |(_, it)| in_words(it));
        let (name, found) = (parameter(name), &given[name]);
        let message = format!("{subject}`{name}` must be {wanted}, but it is {found}");
        match cause.starts_with("invalid type") {
            true => PyTypeError::new_err(message),
            false => PyValueError::new_err(message),
        }
    })
}

/// serde names the Rust type that it expected.
fn in_words(expected: &str) -> &str {
    match expected {
        "usize" | "u64" => "a whole number from 0 up",
        "u8" => "a small whole number",
        "f32" | "f64" => "a number",
        "a boolean" => "True or False",
        "a sequence" => "a list",
        "string or map" => "a string",
        "an array of length 2" => "a pair",
        other => other,
    }
}
