//! Gradient descent with momentum.

use candle_core::Tensor;

use super::Parameters;
use crate::Result;
use crate::kernel::{Kernel, MomentumUpdate};
use crate::model::NamedTensors;

pub struct Momentum {
    velocity: Tensor,
}

impl Momentum {
    pub fn new(parameters: &Parameters) -> Result<Self> {
        Ok(Self { velocity: parameters.values.zeros_like()? })
    }

    pub fn step(
        &self,
        parameters: &Parameters,
        rate: f32,
        momentum: f32,
        decay: f32,
    ) -> Result<()> {
        let Parameters { values, gradient, weights, .. } = parameters;
        let velocity = &self.velocity;
        MomentumUpdate { values, weights: *weights, gradient, velocity, rate, momentum, decay }
            .run()
    }

    pub fn state(&self) -> NamedTensors {
        vec![("velocity".into(), self.velocity.clone())]
    }
}
