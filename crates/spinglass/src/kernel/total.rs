//! Sums and dot products in f64. This is the one kernel that waits for its device.

use candle_core::{DType, Device, Tensor};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::cuda::Argument::{In, Null, OutF64, Size};
use super::cuda::Gpu;
use super::{Kernel, host};
use crate::Result;

/// Independent running sums, enough to fill the vector registers.
const LANES: usize = 16;
/// Likewise, enough to fill a large GPU.
const GPU_THREADS: usize = 1 << 16;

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
        let (values, times) = (host::read(self.values)?, self.times.map(host::read).transpose()?);
        let times = times.as_deref();
        let pieces = values.par_chunks(host::PIECE).enumerate().map(|(piece, values)| {
            dispatch!(Level::new(), _ => match times {
                Some(times) => dot(values, &times[piece * host::PIECE..][..values.len()]),
                None => sum(values),
            })
        });
        // Pieces are added in order, whichever thread finishes first.
        Ok(pieces.collect::<Vec<_>>().iter().sum())
    }

    fn cuda(&self, gpu: &Gpu) -> Result<f64> {
        let len = self.values.elem_count();
        let threads = len.clamp(1, GPU_THREADS);
        let times = self.times.map_or(Null, |times| In(times, len));
        let sums = &gpu.buffer(threads.into(), DType::F64, false)?;
        let arguments = [OutF64(sums, threads), In(self.values, len), times, Size(len)];
        gpu.launch("partial_sums", threads, &arguments)?;
        gpu.sum(sums)
    }
}

#[inline(always)]
pub fn sum(values: &[f32]) -> f64 {
    let (lines, rest) = values.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for line in lines {
        for lane in 0..LANES {
            sums[lane] += f64::from(line[lane]);
        }
    }
    sums.into_iter().chain(rest.iter().map(|&x| f64::from(x))).sum()
}

#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f64 {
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
