//! Matrix products: C = α A B + β C.

use std::ops::Range;

use crate::memory::{Address, Memory};
use crate::refusal::{Result, require};
use crate::work::{Access, Work, any_two_clash};

#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    F64,
    /// With so many low bits cut off each factor, which is the worst that tensor cores may do.
    F32 {
        lost_bits: u32,
    },
}

impl Arithmetic {
    /// For a `cublasComputeType_t`.
    pub fn of_f32(compute_type: u32) -> Option<Self> {
        const COMPUTE_32F: u32 = 68;
        const COMPUTE_32F_FAST_16BF: u32 = 75;
        const COMPUTE_32F_FAST_TF32: u32 = 77;
        let lost_bits = match compute_type {
            COMPUTE_32F => 0,
            COMPUTE_32F_FAST_TF32 => 13,
            COMPUTE_32F_FAST_16BF => 16,
            _ => return None,
        };
        Some(Self::F32 { lost_bits })
    }
}

/// One matrix of a batch, after any transposition.
pub struct Matrix {
    start: Address,
    sides: [usize; 2],
    /// In elements, from one row to the next and from one column to the next.
    steps: [isize; 2],
    /// From one matrix to the next.
    stride: usize,
}

impl Matrix {
    /// It is stored column by column, with `leading` from the start of one to the next.
    pub fn new(
        start: Address,
        [rows, columns]: [i32; 2],
        is_transposed: bool,
        leading: i32,
        stride: i64,
    ) -> Result<Self> {
        let (height, steps) =
            if is_transposed { (columns, [leading, 1]) } else { (rows, [1, leading]) };
        let is_possible = rows >= 0 && columns >= 0 && leading >= height.max(1) && stride >= 0;
        require!(is_possible, InvalidValue, "no {rows}×{columns} matrix has a step of {leading}");
        let (sides, steps) = ([rows as usize, columns as usize], steps.map(|step| step as isize));
        Ok(Self { start, sides, steps, stride: stride as usize })
    }

    /// The host's addresses of one matrix of the batch.
    fn span(&self, number: usize, element_bytes: usize, memory: &Memory) -> Result<Range<usize>> {
        let ([rows, columns], [down, across]) = (self.sides, self.steps.map(|step| step as usize));
        let len =
            if rows * columns == 0 { 0 } else { (rows - 1) * down + (columns - 1) * across + 1 };
        let start = self.start + (number * self.stride * element_bytes) as Address;
        require!(start.is_multiple_of(element_bytes as _), InvalidValue, "a matrix is out of line");
        memory.span(start, len * element_bytes)
    }
}

pub struct Gemm {
    pub arithmetic: Arithmetic,
    pub alpha: f64,
    pub a: Matrix,
    pub b: Matrix,
    pub beta: f64,
    pub c: Matrix,
    /// Products in the batch.
    pub count: usize,
    pub workspace: Option<(Address, usize)>,
}

/// `sgemm` or `dgemm`. With a β of 0, neither reads C.
#[rustfmt::skip]
type Routine<T> = unsafe fn(
    usize, usize, usize, T, *const T, isize, isize, *const T, isize, isize, T, *mut T, isize, isize,
);

impl Gemm {
    unsafe fn call<T>(&self, routine: Routine<T>, [alpha, beta]: [T; 2], [a, b, c]: [usize; 3]) {
        let ([m, k], n) = (self.a.sides, self.c.sides[1]);
        let [[a0, a1], [b0, b1], [c0, c1]] = [self.a.steps, self.b.steps, self.c.steps];
        // SAFETY: the caller vouches for the addresses.
        unsafe { routine(m, k, n, alpha, a as _, a0, a1, b as _, b0, b1, beta, c as _, c0, c1) }
    }

    fn run_one(&self, number: usize, memory: &Memory) -> Result<[Access; 3]> {
        let element_bytes = if self.arithmetic == Arithmetic::F64 { 8 } else { 4 };
        let access = |matrix: &Matrix, may_write| {
            Ok(Access { bytes: matrix.span(number, element_bytes, memory)?, may_write })
        };
        let accesses = [access(&self.a, false)?, access(&self.b, false)?, access(&self.c, true)?];
        require!(!any_two_clash(&accesses), InvalidValue, "a product overlaps one of its factors");
        let [a, b, c] = accesses.each_ref().map(|access| &access.bytes);
        let scalars = [self.alpha, self.beta];
        let Arithmetic::F32 { lost_bits } = self.arithmetic else {
            // SAFETY: all three lie in allocations, and C apart from the others.
            unsafe { self.call(matrixmultiply::dgemm, scalars, [a.start, b.start, c.start]) };
            return Ok(accesses);
        };
        let [a, b] = [a, b].map(|bytes| {
            // SAFETY: they lie in an allocation.
            let words = bytes.clone().step_by(4).map(|word| unsafe { *(word as *const u32) });
            Vec::from_iter(words.map(|word| word >> lost_bits << lost_bits))
        });
        let starts = [a.as_ptr() as usize, b.as_ptr() as usize, c.start];
        // SAFETY: the copies are laid out as their factors are.
        unsafe { self.call(matrixmultiply::sgemm, scalars.map(|it| it as f32), starts) };
        Ok(accesses)
    }
}

impl Work for Gemm {
    fn name(&self) -> &'static str {
        "gemm"
    }

    fn run(&self, memory: &Memory) -> Result<Vec<Access>> {
        let (start, bytes) = self.workspace.unwrap_or_default();
        let mut accesses = vec![Access { bytes: memory.span(start, bytes)?, may_write: true }];
        for number in 0..self.count {
            accesses.extend(self.run_one(number, memory)?);
        }
        Ok(accesses)
    }
}
