//! One step of Adam with decoupled weight decay.

use candle_core::{Device, Tensor};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::cuda::Argument::{Float, In, Out, Size};
use super::cuda::Gpu;
use super::pointwise::flush;
use super::update::{Update, gpu_threads};
use super::{Kernel, assign};
use crate::Result;

/// Updates the moments, and then `values` = `shrink` × `values` − `rate` × first / (√second + `epsilon`).
pub struct AdamwUpdate<'a> {
    pub values: &'a Tensor,
    pub gradient: &'a Tensor,
    /// Running means of the gradient and of its square.
    pub moments: [&'a Tensor; 2],
    /// β₁ and β₂.
    pub memories: [f32; 2],
    pub shrink: f32,
    pub rate: f32,
    pub epsilon: f32,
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
        let step = ((first * f64::from(self.rate))? / (second.sqrt()? + f64::from(self.epsilon))?)?;
        assign(self.values, &((self.values * f64::from(self.shrink))? - step)?)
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
            Out(self.moments[0], len),
            Out(self.moments[1], len),
            Float(self.memories[0]),
            Float(self.memories[1]),
            Float(self.rate),
            Float(self.epsilon),
            Float(self.shrink),
        ];
        gpu.launch("adamw_update", gpu_threads(len), &arguments)
    }
}

impl Update<3> for AdamwUpdate<'_> {
    fn changed(&self) -> [&Tensor; 3] {
        [self.values, self.moments[0], self.moments[1]]
    }

    #[simd]
    fn apply<S: Simd>(&self, _: S, changed: [&mut [f32]; 3], gradient: &[f32]) {
        let Self { memories: [momentum, memory], shrink, rate, epsilon, .. } = *self;
        let [values, first, second] = changed;
        for (((x, m), v), &g) in values.iter_mut().zip(first).zip(second).zip(gradient) {
            let g = flush(g);
            *m = flush(momentum * *m + (1.0 - momentum) * g);
            // The floor keeps squares out of the denormals, and its root is far below epsilon.
            *v = memory * *v + (1.0 - memory) * (g * g + 1e-30);
            *x = flush(shrink * *x - rate * *m / (v.sqrt() + epsilon));
        }
    }
}
