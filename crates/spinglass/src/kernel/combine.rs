//! Adds a multiple of one vector to a multiple of another.

use candle_core::{Device, Tensor};
use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::cuda::Argument::{Float, In, Out};
use super::cuda::Gpu;
use super::update::Update;
use super::{Kernel, blend};
use crate::Result;

/// `out` = `keep` × `out` + `scale` × `values`.
pub struct Combine<'a> {
    pub out: &'a Tensor,
    pub keep: f32,
    pub scale: f32,
    pub values: &'a Tensor,
}

impl Kernel for Combine<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.out.device()
    }

    fn reference(&self) -> Result<()> {
        blend(self.out, self.keep, (self.values * f64::from(self.scale))?)
    }

    fn cpu(&self) -> Result<()> {
        self.apply_to_all(self.values)
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let &Self { out, keep, scale, values } = self;
        let len = out.elem_count();
        gpu.launch("combine", len, &[Out(out, len), Float(keep), Float(scale), In(values, len)])
    }
}

impl Update<1> for Combine<'_> {
    fn changed(&self) -> [&Tensor; 1] {
        [self.out]
    }

    #[simd]
    fn apply<S: Simd>(&self, _: S, changed: [&mut [f32]; 1], values: &[f32]) {
        let Self { keep, scale, .. } = *self;
        for (out, value) in changed[0].iter_mut().zip(values) {
            *out = scale * value + if keep == 0.0 { 0.0 } else { keep * *out };
        }
    }
}
