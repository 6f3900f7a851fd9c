//! One step of Adam with decoupled weight decay.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::cuda::Argument::{Float, In, Out, Size};
use super::cuda::Gpu;
use super::decay::{decay_by_part, weights_alone};
use super::pointwise::flush;
use super::{Kernel, assign, host};
use crate::Result;

pub struct AdamwUpdate<'a> {
    /// All of a model's parameters as one vector, with the weights first.
    pub values: &'a Tensor,
    /// How many are weights. Biases do not decay.
    pub weights: usize,
    pub gradient: &'a Tensor,
    /// Running means of the gradient and of its square.
    pub moments: [&'a Tensor; 2],
    /// Steps taken before this one.
    pub step: usize,
    pub rate: f32,
    pub decay: f32,
    /// β₁ and β₂.
    pub memories: [f32; 2],
    /// Added to the root of the second moment.
    pub epsilon: f32,
}

impl AdamwUpdate<'_> {
    /// The rate and epsilon that apply to the raw moments, which start biased toward zero.
    fn corrected(&self) -> (f32, f32) {
        let [first, second] =
            self.memories.map(|beta| 1.0 - f64::from(beta).powf(self.step as f64 + 1.0));
        (self.rate * (second.sqrt() / first) as f32, self.epsilon * second.sqrt() as f32)
    }
}

impl Kernel for AdamwUpdate<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.values.device()
    }

    fn reference(&self) -> Result<()> {
        let [first, second] = self.moments;
        let follow = |moment: &Tensor, sample: &Tensor, beta: f32| {
            assign(moment, &((moment * f64::from(beta))? + (sample * f64::from(1.0 - beta))?)?)
        };
        follow(first, self.gradient, self.memories[0])?;
        follow(second, &self.gradient.sqr()?, self.memories[1])?;
        let (rate, epsilon) = self.corrected();
        let step = ((first * f64::from(rate))? / (second.sqrt()? + f64::from(epsilon))?)?;
        let cost = (weights_alone(self.values, self.weights)? * f64::from(self.rate * self.decay))?;
        assign(self.values, &((self.values - cost)? - step)?)
    }

    fn cpu(&self) -> Result<()> {
        let (corrected, gradient) = (self.corrected(), host::read::<f32>(self.gradient)?);
        let update_all = |values: &mut [f32], first: &mut [f32], second: &mut [f32]| {
            for (part, decay) in decay_by_part(values.len(), self.weights, self.decay) {
                let shrink = 1.0 - self.rate * decay;
                let pieces = (
                    values[part.clone()].par_chunks_mut(host::PIECE),
                    first[part.clone()].par_chunks_mut(host::PIECE),
                    second[part.clone()].par_chunks_mut(host::PIECE),
                    gradient[part].par_chunks(host::PIECE),
                );
                pieces.into_par_iter().for_each(|(x, m, v, g)| {
                    dispatch!(Level::new(), simd => update(simd, x, m, v, g, corrected, (shrink, self.memories)));
                });
            }
            Ok(())
        };
        host::write(self.values, |values| {
            host::write(self.moments[0], |first| {
                host::write(self.moments[1], |second| update_all(values, first, second))
            })
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (len, (rate, epsilon)) = (self.values.elem_count(), self.corrected());
        let arguments = [
            Out(self.values, len),
            Size(self.weights),
            In(self.gradient, len),
            Out(self.moments[0], len),
            Out(self.moments[1], len),
            Float(self.memories[0]),
            Float(self.memories[1]),
            Float(rate),
            Float(epsilon),
            Float(1.0 - self.rate * self.decay),
        ];
        gpu.launch("adamw_update", len, &arguments)
    }
}

#[simd]
fn update<S: Simd>(
    _: S,
    values: &mut [f32],
    first: &mut [f32],
    second: &mut [f32],
    gradient: &[f32],
    corrected: (f32, f32),
    factors: (f32, [f32; 2]),
) {
    let ((rate, epsilon), (shrink, [momentum, memory])) = (corrected, factors);
    for (((x, m), v), &g) in values.iter_mut().zip(first).zip(second).zip(gradient) {
        let g = flush(g);
        *m = flush(momentum * *m + (1.0 - momentum) * g);
        // The floor keeps squares out of the denormals, and its root is far below epsilon.
        *v = memory * *v + (1.0 - memory) * (g * g + 1e-30);
        *x = flush(shrink * *x - rate * *m / (v.sqrt() + epsilon));
    }
}
