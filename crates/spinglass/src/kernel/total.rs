//! Sums and dot products in f64. This is the one kernel that waits for its device.

use candle_core::{DType, Device, Tensor};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::{Kernel, host};
use crate::Result;

/// Independent running sums, enough to fill the vector registers.
const LANES: usize = 16;

/// The sum of `values`, each multiplied by its match in `times`.
pub struct Total<'a> {
    pub values: &'a Tensor,
    pub times: Option<&'a Tensor>,
}

impl Total<'_> {
    pub fn sum(values: &Tensor) -> Result<f64> {
        Total { values, times: None }.run()
    }

    pub fn dot(values: &Tensor, times: &Tensor) -> Result<f64> {
        Total { values, times: Some(times) }.run()
    }
}

impl Kernel for Total<'_> {
    type Output = f64;

    fn device(&self) -> &Device {
        self.values.device()
    }

    fn reference(&self) -> Result<f64> {
        let mut terms = self.values.to_dtype(DType::F64)?;
        if let Some(times) = self.times {
            terms = (terms * times.to_dtype(DType::F64)?)?;
        }
        Ok(terms.sum_all()?.to_scalar()?)
    }

    fn cpu(&self) -> Result<f64> {
        static ONES: [f32; host::PIECE] = [1.0; host::PIECE];
        let (values, times) = (host::read(self.values)?, self.times.map(host::read).transpose()?);
        let times = times.as_deref();
        let pieces = values.par_chunks(host::PIECE).enumerate().map(|(piece, values)| {
            let times = times.map_or(&ONES[..], |times| &times[piece * host::PIECE..]);
            dispatch!(Level::new(), _ => dot(values, &times[..values.len()]))
        });
        // Pieces are added in order, whichever thread finishes first.
        Ok(pieces.collect::<Vec<_>>().iter().sum())
    }
}

#[inline(always)]
fn dot(left: &[f32], right: &[f32]) -> f64 {
    let (left, left_rest) = left.as_chunks::<LANES>();
    let (right, right_rest) = right.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += f64::from(left[lane]) * f64::from(right[lane]);
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&a, &b)| f64::from(a) * f64::from(b));
    sums.into_iter().chain(rest).sum()
}
