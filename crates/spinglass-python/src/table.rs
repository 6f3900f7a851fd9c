//! Rows from Python.

use std::path::PathBuf;
use std::ptr::NonNull;

use numpy::{PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use spinglass_runner::{self as runner, Column};

use crate::errors::raised;
use crate::options::by_name;

#[pyclass(frozen, module = "spinglass._native")]
pub struct Table(pub runner::Table);

#[derive(FromPyObject)]
enum Cells<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    Words(Vec<Option<String>>),
}

#[pymethods]
impl Table {
    #[staticmethod]
    fn from_paths(py: Python, paths: Vec<PathBuf>) -> PyResult<Self> {
        py.detach(|| runner::Table::read_all(paths)).map(Self).map_err(raised)
    }

    /// The array must be aligned and in C order, and is not copied.
    #[staticmethod]
    fn from_array(array: &Bound<PyAny>) -> PyResult<Self> {
        macro_rules! lend_any_of {
            ($($element:ty),+) => {$(
                if let Ok(array) = array.cast::<PyArrayDyn<$element>>() {
                    let table = runner::Table::from_array(Lent::new(array)?, array.shape());
                    return table.map(Self).map_err(raised);
                }
            )+};
        }
        lend_any_of!(f64, f32, u8, i64, i32, i16, i8, u16, u32, u64);
        Err(PyTypeError::new_err("expected an array of floats or integers"))
    }

    #[staticmethod]
    fn from_columns(columns: Vec<(String, String, Cells)>) -> PyResult<Self> {
        let typed = |(name, kind, cells)| {
            let column = match cells {
                Cells::Numbers(numbers) => Column::Numbers(numbers.as_array().to_vec()),
                Cells::Words(words) => Column::Words(words),
            };
            Ok((name, by_name(&format!("{kind:?}"))?, column))
        };
        let columns = columns.into_iter().map(typed).collect::<PyResult<Vec<_>>>()?;
        runner::Table::from_typed_columns(columns).map(Self).map_err(raised)
    }

    #[staticmethod]
    fn from_csr(
        pointers: PyReadonlyArray1<usize>,
        indices: PyReadonlyArray1<u32>,
        values: PyReadonlyArray1<f32>,
        columns: usize,
    ) -> PyResult<Self> {
        let (pointers, indices) = (pointers.as_slice()?, indices.as_slice()?);
        let table = runner::Table::from_csr(pointers, indices, values.as_slice()?, columns);
        table.map(Self).map_err(raised)
    }

    fn with_options(&self, json: &str) -> PyResult<Self> {
        Ok(Self(self.0.clone().with_options(by_name(json)?)))
    }

    fn with_labels(&self, labels: Vec<String>) -> Self {
        Self(self.0.clone().with_labels(labels))
    }

    fn with_weights(&self, weights: PyReadonlyArray1<f32>) -> Self {
        Self(self.0.clone().with_weights(weights.as_array().iter().copied()))
    }
}

/// What each word says, if it is a yes or a no.
#[pyfunction]
pub fn truths(words: Vec<Option<String>>) -> Vec<Option<bool>> {
    words.iter().map(|word| spinglass_data::truth(word.as_ref()?)).collect()
}

/// Which of a column's categories may be stored, given how many of the rows have each.
#[pyfunction]
pub fn storable(counts: Vec<usize>, rows: usize) -> Vec<bool> {
    runner::dataset::storable(&counts, rows)
}

/// An array's memory, for threads that do not hold the GIL.
struct Lent<T> {
    values: NonNull<[T]>,
    _owner: Py<PyAny>,
}

impl<T: numpy::Element> Lent<T> {
    fn new(array: &Bound<PyArrayDyn<T>>) -> PyResult<Self> {
        if !array.is_c_contiguous() {
            return Err(PyTypeError::new_err("expected an array in C order"));
        }
        let values = array.try_readonly()?.as_slice()?.into();
        Ok(Self { values, _owner: array.clone().into_any().unbind() })
    }
}

#[allow(unsafe_code)]
impl<T> AsRef<[T]> for Lent<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: NumPy neither frees nor resizes an array that has another reference. As with
        // NumPy's own functions, the caller must not write to it from another thread meanwhile.
        unsafe { self.values.as_ref() }
    }
}

#[allow(unsafe_code)]
// SAFETY: it is a shared slice, and a `Py` may be dropped on any thread.
unsafe impl<T: Sync> Send for Lent<T> {}

#[allow(unsafe_code)]
// SAFETY: likewise.
unsafe impl<T: Sync> Sync for Lent<T> {}
