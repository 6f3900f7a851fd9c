//! The few operations that hot loops are made of.
//!
//! A kernel is a struct of arguments. It writes into tensors that its caller owns, and has a
//! reference in stock candle operations beside its tuned bodies. Tensors are f32 and contiguous
//! unless a field says otherwise, and an output never shares storage with another argument.
#![allow(unsafe_code)]

mod activate;
mod adamw;
mod backpropagate;
mod centre;
pub mod check;
mod column_sums;
mod combine;
pub mod cuda;
mod cumulant;
mod draw_words;
mod exchange;
mod gather;
pub(crate) mod host;
mod householder;
mod log_bases;
mod loss;
mod mask;
mod momentum;
mod nade;
pub(crate) mod ops;
mod pairs;
mod peak;
mod pointwise;
mod posterior;
mod power_iteration;
mod product;
mod rectified;
mod scatter;
mod sweep;
mod total;
mod units;
mod update;
mod warp;
mod weight_cost;

use candle_core::{DType, Device, Shape, Tensor};

use crate::Result;
use crate::error::require;
pub(crate) use activate::Activate;
pub(crate) use adamw::AdamwUpdate;
pub(crate) use backpropagate::Backpropagate;
pub(crate) use centre::Centre;
pub(crate) use column_sums::ColumnSums;
pub(crate) use combine::Combine;
use cuda::Gpu;
pub(crate) use cuda::{Replayer, must_wait};
pub(crate) use cumulant::{Cumulant, cumulant};
pub(crate) use exchange::Exchange;
pub(crate) use gather::Gather;
pub(crate) use host::read as read_in_place;
pub(crate) use log_bases::LogBases;
pub(crate) use loss::Loss;
pub(crate) use mask::Mask;
pub(crate) use momentum::MomentumUpdate;
pub(crate) use nade::{
    Conceal, Conditionals, DrawUnit, Embed, LogLoss, Rectify, RectifyBack, columns_of,
};
pub(crate) use pairs::{Fold, Pairs, Penalise, Prior, Unfold};
pub use peak::peak_work;
pub(crate) use posterior::PosteriorSweep;
pub(crate) use power_iteration::PowerIteration;
pub use product::Precision;
pub(crate) use product::{Fused, FusedUpdate, Product, RoundedWeights, Rounding, contiguous_copy};
pub(crate) use scatter::Scatter;
pub use sweep::Chains;
pub(crate) use sweep::{GeneralSweep, RestrictedSweep, SmallRbm, Sweeps, Tempering, Turn};
pub(crate) use total::Total;
pub(crate) use warp::Warp;
pub(crate) use weight_cost::WeightCost;

pub(crate) trait Kernel {
    type Output;

    fn device(&self) -> &Device;

    /// The definition, which runs on any device.
    fn reference(&self) -> Result<Self::Output>;

    /// Vectorised and threaded. The number of threads never changes a bit of the result.
    fn cpu(&self) -> Result<Self::Output>;

    /// Queues the work on the GPU, and uploads nothing after its first use.
    fn cuda(&self, gpu: &Gpu) -> Result<Self::Output>;

    /// Runs the fastest body that the device has.
    fn run(&self) -> Result<Self::Output> {
        match Gpu::of(self.device()) {
            Some(gpu) => self.cuda(&gpu),
            None if self.device().is_cpu() => self.cpu(),
            None => self.reference(),
        }
    }
}

/// A new buffer for kernels to write into. One that a step makes lasts only for that step, since a
/// [`Replayer`] hands it out again in the next.
pub(crate) fn zeros(shape: impl Into<Shape>, device: &Device) -> Result<Tensor> {
    buffer(shape.into(), device, true)
}

/// The same, holding anything.
pub(crate) fn scratch(shape: impl Into<Shape>, device: &Device) -> Result<Tensor> {
    buffer(shape.into(), device, false)
}

fn buffer(shape: Shape, device: &Device, cleared: bool) -> Result<Tensor> {
    match Gpu::of(device) {
        Some(gpu) => gpu.buffer(shape, DType::F32, cleared),
        None => Ok(Tensor::zeros(shape, DType::F32, device)?),
    }
}

/// An f32 product in a new tensor. Unlike candle's, it is the same on any number of threads.
pub(crate) fn multiply(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    let out = scratch((left.dim(0)?, right.dim(1)?), left.device())?;
    Product::new(&out, left, right, Precision::F32).run()?;
    Ok(out)
}

/// Overwrites a contiguous tensor, and so every view of it.
pub(crate) fn assign(out: &Tensor, values: &Tensor) -> Result<()> {
    let Some(gpu) = Gpu::of(out.device()) else {
        return Ok(out.slice_set(&values.contiguous()?, 0, 0)?);
    };
    require!(out.dims() == values.dims(), "cannot put {:?} in {:?}", values.dims(), out.dims());
    ops::Elementwise { operation: ops::Operation::Copy, left: values, right: values }
        .write(&gpu, out)
}

/// Each row's random stream, which is its own number unless `streams` are given.
fn streams_or_rows(streams: Option<&Tensor>, rows: usize) -> Result<Vec<u32>> {
    Ok(streams.map_or(Ok((0..rows as u32).collect()), Tensor::to_vec1)?)
}

/// `keep × out + values`, where a `keep` of 0 wipes out even NaN.
fn blend(out: &Tensor, keep: f32, values: Tensor) -> Result<()> {
    assign(out, &if keep == 0.0 { values } else { ((out * f64::from(keep))? + values)? })
}
