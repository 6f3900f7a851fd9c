//! Gradient descent with momentum.

use std::ops::Range;

use candle_core::Tensor;

use super::Parameters;
use crate::Result;
use crate::kernel::{FusedUpdate, Kernel, MomentumUpdate, Product};
use crate::model::NamedTensors;

pub struct Momentum {
    velocity: Tensor,
}

impl Momentum {
    pub fn new(parameters: &Parameters) -> Result<Self> {
        Ok(Self { velocity: parameters.values.zeros_like()? })
    }

    /// For a model with one weight matrix, whose gradient is `product`. That of the biases must be set.
    pub fn step(
        &self,
        parameters: &Parameters,
        product: Product,
        rate: f32,
        momentum: f32,
        decay: f32,
    ) -> Result<()> {
        let vectors = [&parameters.values, &parameters.gradient, &self.velocity];
        let part = |range: Range<usize>| super::narrow_all(vectors, range);
        let [values, gradient, velocity] = &part(parameters.matrix(0))?;
        let update = MomentumUpdate { values, gradient, velocity, rate, momentum, decay };
        FusedUpdate { gradient: product, update, rounded: Some(&parameters.rounded[0]) }.run()?;
        let [values, gradient, velocity] = &part(parameters.biases())?;
        MomentumUpdate { values, gradient, velocity, rate, momentum, decay: 0.0 }.run()
    }

    pub fn state(&self) -> NamedTensors {
        vec![("velocity".into(), self.velocity.clone())]
    }
}
