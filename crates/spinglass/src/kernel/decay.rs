//! Weights decay, and the biases that follow them in a vector do not.

use candle_core::{DType, Tensor};

use crate::Result;

/// The parameters with their biases set to zero.
pub fn weights_alone(values: &Tensor, weights: usize) -> Result<Tensor> {
    let biases = Tensor::zeros(values.elem_count() - weights, DType::F32, values.device())?;
    Ok(Tensor::cat(&[&values.narrow(0, 0, weights)?, &biases], 0)?)
}

/// The weights with their decay, and the biases with none.
pub fn decay_by_part(len: usize, weights: usize, decay: f32) -> [(std::ops::Range<usize>, f32); 2] {
    [(0..weights, decay), (weights..len, 0.0)]
}
