//! Adds a multiple of one vector to a multiple of another.

use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::cuda::Argument::{Float, In, Out};
use super::cuda::Gpu;
use super::{Kernel, blend, host};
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
        let (values, keep, scale) = (host::read::<f32>(self.values)?, self.keep, self.scale);
        host::write(self.out, |out| {
            let pieces = out.par_chunks_mut(host::PIECE).zip_eq(values.par_chunks(host::PIECE));
            pieces.for_each(|(out, values)| {
                for (out, value) in out.iter_mut().zip(values) {
                    *out = scale * value + if keep == 0.0 { 0.0 } else { keep * *out };
                }
            });
            Ok(())
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let &Self { out, keep, scale, values } = self;
        let len = out.elem_count();
        gpu.launch("combine", len, &[Out(out, len), Float(keep), Float(scale), In(values, len)])
    }
}
