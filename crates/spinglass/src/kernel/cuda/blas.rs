//! Products and sums, as calls to cuBLAS.
//!
//! cuBLAS reads a matrix column by column, so it sees each of ours as its transpose.

use candle_core::{DType, Tensor};

use super::{Gpu, Memory, narrow};
use crate::Result;
use crate::error::require;
use crate::kernel::{ColumnSums, Precision, Product};

/// A column-major matrix of f32.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub memory: Memory,
    /// From the start of one column to the next.
    pub leading: i32,
}

/// A matrix, or its transpose.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    pub stored: Matrix,
    pub transposed: bool,
}

/// `cublasGemmEx`: C = α A B + β C, where A is m×k and B is k×n.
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

/// `cublasSgemv`: y = α A x + β y, where A is m×n and both increments are 1.
pub(super) struct Gemv {
    pub m: i32,
    pub n: i32,
    pub alpha: f32,
    pub a: Matrix,
    pub x: Memory,
    pub beta: f32,
    pub y: Memory,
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
        unsafe { self.backend.gemm(&call) }
    }

    /// As valuesᵀ times a vector of ones.
    pub fn sum_columns(&self, sums: &ColumnSums) -> Result<()> {
        let (rows, columns) = sums.values.dims2()?;
        // With no rows, cuBLAS would return without applying `keep`.
        require!(rows > 0 && columns > 0, "there is nothing to sum");
        let ones = self.kept.ones(DType::F32, rows)?;
        let call = Gemv {
            m: narrow(columns)?,
            n: narrow(rows)?,
            alpha: sums.scale,
            a: self.matrix(sums.values)?,
            x: self.memory(&ones, DType::F32, rows)?,
            beta: sums.keep,
            y: self.memory(sums.out, DType::F32, columns)?,
        };
        // SAFETY: `memory` checked each length against these sizes.
        unsafe { self.backend.gemv(&call) }
    }

    /// The sum of a tensor of f64. It waits for the device, and reads one number from it.
    pub fn sum(&self, terms: &Tensor) -> Result<f64> {
        let len = terms.elem_count();
        let ones = self.kept.ones(DType::F64, len)?;
        let (x, y) = (self.memory(terms, DType::F64, len)?, self.memory(&ones, DType::F64, len)?);
        // SAFETY: both hold `len` numbers.
        unsafe { self.backend.dot(narrow(len)?, x, y) }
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
