//! L2 and L1 penalties on weights, added to their gradient.

use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::cuda::Argument::{Float, In, Out};
use super::cuda::Gpu;
use super::{Kernel, blend, host};
use crate::Result;

/// Below this size a weight's L1 gradient fades, so that it does not oscillate around zero.
pub const KNEE: f32 = 0.01;

/// Adds the gradient of ½ `squared` × w² + `absolute` × |w|, with the corner of |w| rounded.
pub struct WeightCost<'a> {
    pub gradient: &'a Tensor,
    pub weights: &'a Tensor,
    pub squared: f32,
    pub absolute: f32,
}

impl Kernel for WeightCost<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.gradient.device()
    }

    fn reference(&self) -> Result<()> {
        let flat = (self.weights.clamp(-KNEE, KNEE)? * f64::from(self.absolute / KNEE))?;
        blend(self.gradient, 1.0, ((self.weights * f64::from(self.squared))? + flat)?)
    }

    fn cpu(&self) -> Result<()> {
        let (weights, squared, slope) =
            (host::read::<f32>(self.weights)?, self.squared, self.absolute / KNEE);
        host::write(self.gradient, |gradient| {
            let pieces =
                gradient.par_chunks_mut(host::PIECE).zip_eq(weights.par_chunks(host::PIECE));
            pieces.for_each(move |(gradient, weights)| {
                for (g, w) in gradient.iter_mut().zip(weights) {
                    *g += squared * w + slope * w.clamp(-KNEE, KNEE);
                }
            });
            Ok(())
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let len = self.gradient.elem_count();
        let arguments = [
            Out(self.gradient, len),
            In(self.weights, len),
            Float(self.squared),
            Float(self.absolute / KNEE),
            Float(KNEE),
        ];
        gpu.launch("weight_cost", len, &arguments)
    }
}
