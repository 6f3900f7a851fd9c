//! Stock operations, in a form that a step [replayed](super::cuda::Replayer) on a GPU may use.
//!
//! On the CPU each is candle's own. They take f32 of up to three dimensions, with any strides.

mod elementwise;
mod reduce;
mod select;

use candle_core::{Device, Tensor};

use super::cuda::Gpu;
use super::{Kernel, assign, scratch};
use crate::Result;
pub(super) use elementwise::{Elementwise, Operation};
pub(super) use reduce::{MarkLargest, Sum};
pub(super) use select::SelectRows;

fn of_one(operation: Operation, values: &Tensor) -> Result<Tensor> {
    Elementwise { operation, left: values, right: values }.run()
}

macro_rules! of_two {
    ($($(#[$doc:meta])* $name:ident = $operation:ident;)+) => {
        $($(#[$doc])*
        pub fn $name(left: &Tensor, right: &Tensor) -> Result<Tensor> {
            Elementwise { operation: Operation::$operation, left, right }.run()
        })+
    };
}

// The two are broadcast to one shape.
of_two! {
    add = Add;
    sub = Subtract;
    mul = Multiply;
    div = Divide;
    /// 1 where they are equal, and otherwise 0.
    equal = Equal;
    /// The left, or the right where that is NaN.
    or_else = OrElse;
}

pub fn affine(values: &Tensor, times: f64, plus: f64) -> Result<Tensor> {
    of_one(Operation::Affine(times, plus), values)
}

/// Adding −0 changes no sign of zero.
pub fn neg(values: &Tensor) -> Result<Tensor> {
    affine(values, -1.0, -0.0)
}

pub fn exp(values: &Tensor) -> Result<Tensor> {
    of_one(Operation::Exp, values)
}

pub fn clamp(values: &Tensor, least: f32, most: f32) -> Result<Tensor> {
    of_one(Operation::Clamp(least, most), values)
}

/// Contiguous, with storage of its own.
pub fn copy(values: &Tensor) -> Result<Tensor> {
    of_one(Operation::Copy, values)
}

pub fn contiguous(values: &Tensor) -> Result<Tensor> {
    if values.is_contiguous() { Ok(values.clone()) } else { copy(values) }
}

/// Along one dimension of a matrix, which it drops.
pub fn sum(values: &Tensor, along: usize) -> Result<Tensor> {
    Sum { values, along }.run()
}

pub fn mean(values: &Tensor, along: usize) -> Result<Tensor> {
    affine(&sum(values, along)?, 1.0 / values.dim(along)? as f64, 0.0)
}

/// 1 for the first of each row's largest values, and 0 for the others.
pub fn mark_largest(values: &Tensor) -> Result<Tensor> {
    MarkLargest { values }.run()
}

pub fn select_rows(source: &Tensor, numbers: &Tensor) -> Result<Tensor> {
    SelectRows { source, numbers }.run()
}

/// One after the other, along the first dimension.
pub fn concat(first: &Tensor, second: &Tensor) -> Result<Tensor> {
    let (len, more) = (first.dim(0)?, second.dim(0)?);
    let out = scratch([&[len + more], &first.dims()[1..]].concat(), first.device())?;
    assign(&out.narrow(0, 0, len)?, first)?;
    assign(&out.narrow(0, len, more)?, second)?;
    Ok(out)
}

/// A vector that is never written to, which a GPU gets only once.
pub fn constant(values: Vec<f32>, device: &Device) -> Result<Tensor> {
    match Gpu::of(device) {
        Some(gpu) => gpu.kept.constant(values),
        None => Ok(Tensor::new(values, device)?),
    }
}
