//! One step of gradient descent with momentum.

use candle_core::{Device, Tensor};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::cuda::Argument::{Float, In, Out, Size};
use super::cuda::Gpu;
use super::pointwise::flush;
use super::update::{Update, gpu_threads};
use super::{Kernel, assign};
use crate::Result;

/// velocity = `momentum` × velocity − `rate` × (gradient + `decay` × weight), added to `values`.
pub struct MomentumUpdate<'a> {
    pub values: &'a Tensor,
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
        let cost = (self.values * f64::from(self.decay))?;
        let push = ((self.gradient + cost)? * f64::from(self.rate))?;
        assign(self.velocity, &((self.velocity * f64::from(self.momentum))? - push)?)?;
        assign(self.values, &(self.values + self.velocity)?)
    }

    fn cpu(&self) -> Result<()> {
        self.apply_to_all(self.gradient)
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let len = self.values.elem_count();
        let arguments = [
            Size(len),
            Out(self.values, len),
            In(self.gradient, len),
            Out(self.velocity, len),
            Float(self.rate),
            Float(self.momentum),
            Float(self.decay),
        ];
        gpu.launch("momentum_update", gpu_threads(len), &arguments)
    }
}

impl Update<2> for MomentumUpdate<'_> {
    fn changed(&self) -> [&Tensor; 2] {
        [self.values, self.velocity]
    }

    #[simd]
    fn apply<S: Simd>(&self, _: S, changed: [&mut [f32]; 2], gradient: &[f32]) {
        let Self { rate, momentum, decay, .. } = *self;
        let [values, velocity] = changed;
        for ((x, v), g) in values.iter_mut().zip(velocity).zip(gradient) {
            *v = flush(momentum * *v - rate * (g + decay * *x));
            *x = flush(*x + *v);
        }
    }
}
