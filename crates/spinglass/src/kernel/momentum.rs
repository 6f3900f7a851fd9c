//! One step of gradient descent with momentum.

use candle_core::{DType, Device, Tensor};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::cuda::Argument::{Float, In, Out, Size};
use super::cuda::Gpu;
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

/// The parameters with their biases set to zero.
pub(super) fn weights_alone(values: &Tensor, weights: usize) -> Result<Tensor> {
    let biases = Tensor::zeros(values.elem_count() - weights, DType::F32, values.device())?;
    Ok(Tensor::cat(&[&values.narrow(0, 0, weights)?, &biases], 0)?)
}

/// The weights with their decay, and the biases with none.
pub(super) fn decay_by_part(
    len: usize,
    weights: usize,
    decay: f32,
) -> [(std::ops::Range<usize>, f32); 2] {
    [(0..weights, decay), (weights..len, 0.0)]
}
