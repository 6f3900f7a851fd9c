//! Products and sums, as calls to cuBLAS.
//!
//! cuBLAS reads a matrix column by column, so it sees each of ours as its transpose.

use candle_core::{DType, Tensor};

use super::{Access, Call, Gpu, Memory, must_wait, narrow};
use crate::Result;
use crate::kernel::{Precision, Product};

/// A column-major matrix of f32.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Matrix {
    pub memory: Memory,
    /// From the start of one column to the next.
    pub leading: i32,
}

/// A matrix, or its transpose.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Factor {
    pub stored: Matrix,
    pub transposed: bool,
}

/// `cublasGemmEx`: C = α A B + β C, where A is m×k and B is k×n.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Gemm {
    pub m: i32,
    pub n: i32,
    pub k: i32,
    pub alpha: f32,
    pub a: Factor,
    pub b: Factor,
    pub beta: f32,
    pub c: Matrix,
    pub precision: Precision,
}

impl Gemm {
    pub fn accesses(&self) -> [Access; 3] {
        [(self.a.stored, false), (self.b.stored, false), (self.c, true)].map(|(matrix, writes)| {
            let Memory { address, len } = matrix.memory;
            Access { bytes: address..address + (len * size_of::<f32>()) as u64, writes }
        })
    }
}

impl Gpu {
    /// As outᵀ = rightᵀ · leftᵀ.
    pub fn multiply(&self, product: &Product) -> Result<()> {
        let (rows, columns, depth) = product.sizes()?;
        if rows * columns == 0 {
            return Ok(());
        }
        let call = Gemm {
            m: narrow(columns)?,
            n: narrow(rows)?,
            k: narrow(depth)?,
            alpha: product.scale,
            a: self.factor(product.right)?,
            b: self.factor(product.left)?,
            beta: product.keep,
            c: self.matrix(product.out)?,
            precision: product.precision,
        };
        // SAFETY: the sizes are the three tensors' own, and `sizes` found that they agree.
        unsafe { self.queue(Call::Gemm(call)) }
    }

    /// The sum of a tensor of f64. It waits for the device, and reads one number from it.
    pub fn sum(&self, terms: &Tensor) -> Result<f64> {
        must_wait()?;
        let len = terms.elem_count();
        let ones = self.kept.ones(len)?;
        let (x, y) = (self.memory(terms, DType::F64, len)?, self.memory(&ones, DType::F64, len)?);
        // SAFETY: both hold `len` numbers.
        unsafe { self.driver.dot(narrow(len)?, x, y) }
    }

    fn matrix(&self, values: &Tensor) -> Result<Matrix> {
        let (rows, columns) = values.dims2()?;
        let memory = self.memory(values, DType::F32, rows * columns)?;
        Ok(Matrix { memory, leading: narrow(columns)? })
    }

    fn factor(&self, values: &Tensor) -> Result<Factor> {
        let transposed = !values.is_contiguous();
        let stored = if transposed { self.matrix(&values.t()?) } else { self.matrix(values) }?;
        Ok(Factor { stored, transposed })
    }
}
