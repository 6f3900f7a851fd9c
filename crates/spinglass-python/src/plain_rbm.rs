//! The training of `BernoulliRBM`, whose parameters live in NumPy's arrays between calls.

use candle_core::{Device, Tensor};
use numpy::{PyArrayDyn, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;
use spinglass::learn::PlainRbm;

use crate::errors::raised;
use crate::job::{self, Watcher};
use crate::options::by_name;
use crate::results::array;
use crate::table::Table;

/// Takes and gives the weights as `[visible, hidden]`, the two biases, and the chains.
#[pyfunction]
pub fn train_plain_rbm<'py>(
    table: &Table,
    state: [PyReadonlyArrayDyn<'py, f32>; 4],
    settings: &str,
    epochs: [usize; 2],
    seed: u64,
    watcher: &Watcher<'py>,
) -> PyResult<Vec<Bound<'py, PyArrayDyn<f32>>>> {
    let [weight, visible_bias, hidden_bias, chains] = state.map(|values| {
        let tensor = Tensor::from_slice(values.as_slice()?, values.shape(), &Device::Cpu);
        tensor.map_err(|cause| raised(cause.into()))
    });
    let start = PlainRbm {
        weight: weight?,
        visible_bias: visible_bias?,
        hidden_bias: hidden_bias?,
        chains: chains?,
    };
    let (table, settings, [first, end]) = (table.0.clone(), by_name(settings)?, epochs);
    let PlainRbm { weight, visible_bias, hidden_bias, chains } =
        job::run(watcher, move |monitor| {
            spinglass_runner::train_plain_rbm(&table, &start, settings, first..end, seed, &*monitor)
        })?;
    [weight, visible_bias, hidden_bias, chains].iter().map(|it| array(watcher.py(), it)).collect()
}
