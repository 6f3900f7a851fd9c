//! Arithmetic on each element.

use candle_core::{DType, Device, Tensor};

use crate::Result;
use crate::error::require;
use crate::kernel::cuda::Argument::{Float, Out, Size, Strided};
use crate::kernel::cuda::Gpu;
use crate::kernel::{Kernel, scratch};

/// The first four use only the left.
#[derive(Clone, Copy)]
pub enum Operation {
    Copy,
    Affine(f64, f64),
    Exp,
    Clamp(f32, f32),
    Add,
    Subtract,
    Multiply,
    Divide,
    Equal,
    OrElse,
}

pub struct Elementwise<'a> {
    pub operation: Operation,
    pub left: &'a Tensor,
    pub right: &'a Tensor,
}

impl Elementwise<'_> {
    /// Queues it, with the operands broadcast to a contiguous `out`.
    pub fn write(&self, gpu: &Gpu, out: &Tensor) -> Result<()> {
        // As ops.cu numbers them.
        let (number, first, second) = match self.operation {
            Operation::Copy => (0, 0.0, 0.0),
            Operation::Affine(times, plus) => (1, times as f32, plus as f32),
            Operation::Exp => (2, 0.0, 0.0),
            Operation::Clamp(least, most) => (3, least, most),
            Operation::Add => (4, 0.0, 0.0),
            Operation::Subtract => (5, 0.0, 0.0),
            Operation::Multiply => (6, 0.0, 0.0),
            Operation::Divide => (7, 0.0, 0.0),
            Operation::Equal => (8, 0.0, 0.0),
            Operation::OrElse => (9, 0.0, 0.0),
        };
        require!(out.rank() <= 3, "expected at most three dimensions, not {:?}", out.dims());
        let three = |given: &[usize], missing| {
            [2, 1, 0].map(|back| Size(given.iter().nth_back(back).copied().unwrap_or(missing)))
        };
        let shape = out.shape();
        let (left, right) = (&self.left.broadcast_as(shape)?, &self.right.broadcast_as(shape)?);
        let arguments = [
            &[Out(out, shape.elem_count()), Size(number), Float(first), Float(second)][..],
            &three(out.dims(), 1)[1..],
            &[Strided(left)],
            &three(left.stride(), 0),
            &[Strided(right)],
            &three(right.stride(), 0),
        ];
        gpu.launch("elementwise", shape.elem_count(), &arguments.concat())
    }
}

impl Kernel for Elementwise<'_> {
    type Output = Tensor;

    fn device(&self) -> &Device {
        self.left.device()
    }

    fn reference(&self) -> Result<Tensor> {
        let &Self { operation, left, right } = self;
        Ok(match operation {
            Operation::Copy => left.force_contiguous(),
            Operation::Affine(times, plus) => left.affine(times, plus),
            Operation::Exp => left.exp(),
            Operation::Clamp(least, most) => left.clamp(least, most),
            Operation::Add => left.broadcast_add(right),
            Operation::Subtract => left.broadcast_sub(right),
            Operation::Multiply => left.broadcast_mul(right),
            Operation::Divide => left.broadcast_div(right),
            Operation::Equal => left.broadcast_eq(right)?.to_dtype(DType::F32),
            Operation::OrElse => {
                left.eq(left)?.where_cond(left, &right.broadcast_as(left.shape())?)
            }
        }?)
    }

    fn cpu(&self) -> Result<Tensor> {
        self.reference()
    }

    fn cuda(&self, gpu: &Gpu) -> Result<Tensor> {
        let shape =
            self.left.shape().broadcast_shape_binary_op(self.right.shape(), "elementwise")?;
        let out = scratch(shape, self.device())?;
        self.write(gpu, &out)?;
        Ok(out)
    }
}
