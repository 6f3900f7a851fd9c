//! Adam with decoupled weight decay (Loshchilov and Hutter 2019).

use candle_core::Tensor;

use super::Parameters;
use crate::Result;
use crate::kernel::{AdamwUpdate, Kernel};
use crate::model::NamedTensors;

pub struct Adamw {
    pub(super) moments: [Tensor; 2],
    memories: [f32; 2],
    epsilon: f32,
}

impl Adamw {
    pub fn new(parameters: &Parameters) -> Result<Self> {
        Ok(Self {
            moments: [parameters.values.zeros_like()?, parameters.values.zeros_like()?],
            memories: [0.9, 0.999],
            epsilon: 1e-8,
        })
    }

    /// At a `softness` of 0 it stays as it is. At 1 it is plain descent at ten times the rate, except
    /// that no step is much longer than the rate.
    pub fn softened(self, softness: f32) -> Self {
        let memories = [self.memories[0] * (1.0 - softness), self.memories[1]];
        Self { memories, epsilon: self.epsilon.max(0.1 * softness), ..self }
    }

    /// With other β₁ and β₂.
    pub fn remembering(self, memories: [f32; 2]) -> Self {
        Self { memories, ..self }
    }

    /// `step` counts those taken before.
    pub fn step(&self, parameters: &Parameters, step: usize, rate: f32, decay: f32) -> Result<()> {
        let Parameters { values, gradient, weights, .. } = parameters;
        let moments = self.moments.each_ref();
        AdamwUpdate {
            values,
            weights: *weights,
            gradient,
            moments,
            step,
            rate,
            decay,
            memories: self.memories,
            epsilon: self.epsilon,
        }
        .run()
    }

    pub fn state(&self) -> NamedTensors {
        ["first_moment", "second_moment"]
            .map(String::from)
            .into_iter()
            .zip(self.moments.clone())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Var};
    use candle_nn::{AdamW, Optimizer, ParamsAdamW};

    use super::*;
    use crate::Key;
    use crate::kernel::{assign, check::difference};
    use crate::optim::Parts;

    #[test]
    fn follows_the_optimiser_of_candle_nn() -> Result<()> {
        let start = Key::new(0).normal((3, 5), &Device::Cpu)?;
        let bias = start.get(0)?;
        let parameters =
            Parameters::new(&Parts { weights: vec![start.clone()], biases: vec![bias] })?;
        let (ours, var) = (Adamw::new(&parameters)?, Var::from_tensor(&start)?);
        let settings = ParamsAdamW { lr: 0.05, weight_decay: 0.1, ..Default::default() };
        let mut theirs = AdamW::new(vec![var.clone()], settings)?;
        for step in 0..20 {
            theirs.backward_step(&var.sin()?.sum_all()?)?;
            assign(&parameters.gradient, &parameters.values.cos()?)?;
            ours.step(&parameters, step, 0.05, 0.1)?;
        }
        assert!(difference(&parameters.parts(&parameters.values)?.weights[0], &var)? < 1e-5);
        Ok(())
    }
}
