//! Adam with decoupled weight decay (Loshchilov and Hutter 2019).

use std::ops::Range;

use candle_core::Tensor;

use super::{Parameters, narrow_all};
use crate::Result;
use crate::kernel::{AdamwUpdate, FusedUpdate, Kernel, Product, RoundedWeights};
use crate::model::NamedTensors;

#[derive(Clone, Copy)]
pub struct Step {
    /// How many were taken before.
    pub number: usize,
    pub rate: f32,
    /// Weights shrink by rate × decay. Biases do not.
    pub decay: f32,
}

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

    /// Updates all the parameters by their gradient.
    pub fn step(&self, parameters: &Parameters, step: Step) -> Result<()> {
        let (all, weights) = (0..parameters.values.elem_count(), 0..parameters.weights);
        if step.decay == 0.0 {
            return self.step_range(parameters, all, step);
        }
        self.step_range(parameters, weights, step)?;
        self.step_biases(parameters, step)
    }

    pub fn step_biases(&self, parameters: &Parameters, step: Step) -> Result<()> {
        self.step_range(parameters, parameters.biases(), Step { decay: 0.0, ..step })
    }

    /// Updates one weight matrix, whose gradient is `product`.
    pub fn step_matrix(
        &self,
        parameters: &Parameters,
        number: usize,
        product: Product,
        step: Step,
    ) -> Result<()> {
        let range = parameters.matrix(number);
        let [values] = &narrow_all([&parameters.values], range.clone())?;
        self.step_by_product(values, range, product, step, Some(&parameters.rounded[number]))
    }

    /// The same for any `values`, with the moments that lie in this range.
    pub(super) fn step_by_product(
        &self,
        values: &Tensor,
        range: Range<usize>,
        product: Product,
        step: Step,
        rounded: Option<&RoundedWeights>,
    ) -> Result<()> {
        let (moments, gradient) =
            (narrow_all(self.moments.each_ref(), range)?, product.out.flatten_all()?);
        let update = self.update(values, &gradient, moments.each_ref(), step);
        FusedUpdate { gradient: product, update, rounded }.run()
    }

    fn step_range(&self, parameters: &Parameters, range: Range<usize>, step: Step) -> Result<()> {
        let vectors =
            [&parameters.values, &parameters.gradient, &self.moments[0], &self.moments[1]];
        let [values, gradient, first, second] = &narrow_all(vectors, range)?;
        self.update(values, gradient, [first, second], step).run()
    }

    /// The moments start biased toward zero, for which the rate and epsilon make up.
    fn update<'a>(
        &self,
        values: &'a Tensor,
        gradient: &'a Tensor,
        moments: [&'a Tensor; 2],
        Step { number, rate, decay }: Step,
    ) -> AdamwUpdate<'a> {
        let [first, second] =
            self.memories.map(|beta| 1.0 - f64::from(beta).powf(number as f64 + 1.0));
        AdamwUpdate {
            values,
            gradient,
            moments,
            memories: self.memories,
            shrink: 1.0 - rate * decay,
            rate: rate * (second.sqrt() / first) as f32,
            epsilon: self.epsilon * second.sqrt() as f32,
        }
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
            ours.step(&parameters, Step { number: step, rate: 0.05, decay: 0.1 })?;
        }
        assert!(difference(&parameters.parts(&parameters.values)?.weights[0], &var)? < 1e-5);
        Ok(())
    }
}
