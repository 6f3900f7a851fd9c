//! Results, on their way to Python.

use anyhow::{Result, bail};
use candle_core::Tensor;
use numpy::{IntoPyArray, PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;
use spinglass_runner::{Column, Results};

pub enum Taken {
    Singles(Vec<f32>, [usize; 2]),
    Doubles(Vec<f64>, [usize; 2]),
    /// With any row names, and their heading.
    Columns(Vec<(String, Column)>, Option<(String, Vec<String>)>),
    /// The place of each column that `fill` has changed, with its changed rows and their new cells. Then the
    /// places of the inputs, and the headings that number rows and draws.
    Changes(Vec<(usize, Vec<usize>, Column)>, Vec<usize>, Vec<String>),
}

impl Taken {
    /// Works the results out, in the form that Python names.
    pub fn new(results: Results, form: &str) -> Result<Self> {
        let shape = results.shape();
        Ok(match form {
            "float32" => Self::Singles(results.values_as()?, shape),
            "float64" => Self::Doubles(results.values_as()?, shape),
            "columns" => {
                let names = results.row_names();
                let names = names.map(|names| (results.names_heading().into(), names.to_vec()));
                Self::Columns(results.columns()?, names)
            }
            "changes" => {
                let inputs = results.given_columns().unwrap_or_default().to_vec();
                let (numbering, changes) = (results.numbering(), results.changes()?);
                let each = changes.by_column.iter();
                Self::Changes(
                    each.map(|(&at, it)| (at, it.rows.clone(), changes.new_cells(at))).collect(),
                    inputs,
                    numbering,
                )
            }
            _ => bail!("results have no form {form}"),
        })
    }
}

/// Arrays take over the memory.
impl<'py> IntoPyObject<'py> for Taken {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let cells = |column| match column {
            Column::Numbers(numbers) => Ok(numbers.into_pyarray(py).into_any()),
            Column::Words(words) => words.into_pyobject(py),
        };
        Ok(match self {
            Self::Singles(values, shape) => values.into_pyarray(py).reshape(shape)?.into_any(),
            Self::Doubles(values, shape) => values.into_pyarray(py).reshape(shape)?.into_any(),
            Self::Columns(columns, row_names) => {
                let columns = columns.into_iter().map(|(name, column)| Ok((name, cells(column)?)));
                (columns.collect::<PyResult<Vec<_>>>()?, row_names).into_pyobject(py)?.into_any()
            }
            Self::Changes(changes, inputs, numbering) => {
                let each = changes
                    .into_iter()
                    .map(|(at, rows, new)| Ok((at, rows.into_pyarray(py), cells(new)?)));
                (each.collect::<PyResult<Vec<_>>>()?, inputs, numbering)
                    .into_pyobject(py)?
                    .into_any()
            }
        })
    }
}

/// A copy of a tensor on any device.
pub fn array<'py>(py: Python<'py>, tensor: &Tensor) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    let values = tensor.flatten_all().and_then(|flat| flat.to_vec1::<f32>());
    let values = values.map_err(|cause| crate::errors::raised(cause.into()))?;
    values.into_pyarray(py).reshape(tensor.dims())
}
