//! One step of gradient descent with momentum.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::cuda::Argument::{Float, In, Out, Size};
use super::cuda::Gpu;
use super::decay::{decay_by_part, weights_alone};
use super::pointwise::flush;
use super::{Kernel, assign, host};
use crate::Result;

/// velocity = `momentum` × velocity − `rate` × (gradient + `decay` × weight), added to `values`.
pub struct MomentumUpdate<'a> {
    /// All of a model's parameters as one vector, with the weights first.
    pub values: &'a Tensor,
    /// How many are weights. Biases do not decay.
    pub weights: usize,
    pub gradient: &'a Tensor,
    pub velocity: &'a Tensor,
    pub rate: f32,
    pub momentum: f32,
    pub decay: f32,
}

impl Kernel for MomentumUpdate<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.values.device()
    }

    fn reference(&self) -> Result<()> {
        let cost = (weights_alone(self.values, self.weights)? * f64::from(self.decay))?;
        let push = ((self.gradient + cost)? * f64::from(self.rate))?;
        assign(self.velocity, &((self.velocity * f64::from(self.momentum))? - push)?)?;
        assign(self.values, &(self.values + self.velocity)?)
    }

    fn cpu(&self) -> Result<()> {
        let &Self { rate, momentum, .. } = self;
        let gradient = host::read::<f32>(self.gradient)?;
        let update = |values: &mut [f32], velocity: &mut [f32], gradient: &[f32], decay: f32| {
            let values = values.par_chunks_mut(host::PIECE);
            let pieces =
                (values, velocity.par_chunks_mut(host::PIECE), gradient.par_chunks(host::PIECE));
            pieces.into_par_iter().for_each(|(values, velocity, gradient)| {
                dispatch!(Level::new(), _ => {
                    // Copies, which the compiler knows that no write changes.
                    let (rate, momentum, decay) = (rate, momentum, decay);
                    for ((x, v), g) in values.iter_mut().zip(velocity).zip(gradient) {
                        *v = flush(momentum * *v - rate * (g + decay * *x));
                        *x = flush(*x + *v);
                    }
                });
            });
        };
        host::write(self.values, |values| {
            host::write(self.velocity, |velocity| {
                for (part, decay) in decay_by_part(values.len(), self.weights, self.decay) {
                    update(
                        &mut values[part.clone()],
                        &mut velocity[part.clone()],
                        &gradient[part],
                        decay,
                    );
                }
                Ok(())
            })
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let len = self.values.elem_count();
        let arguments = [
            Out(self.values, len),
            Size(self.weights),
            In(self.gradient, len),
            Out(self.velocity, len),
            Float(self.rate),
            Float(self.momentum),
            Float(self.decay),
        ];
        gpu.launch("momentum_update", len, &arguments)
    }
}
