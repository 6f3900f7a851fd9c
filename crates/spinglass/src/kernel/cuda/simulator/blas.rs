//! The BLAS routines from their definitions. Each needs memory that is alive and of its length.

use super::{Gemm, Memory, overlap};
use crate::error::require;
use crate::kernel::cuda::blas::Factor;
use crate::{Precision, Result};

pub unsafe fn gemm(call: &Gemm) -> Result<()> {
    let Gemm { m, n, k, alpha, a, b, beta, c, precision } = *call;
    let least = |factor: Factor, rows, columns| if factor.transposed { columns } else { rows };
    require!(
        m.min(n).min(k) >= 0
            && a.stored.leading >= least(a, m, k).max(1)
            && b.stored.leading >= least(b, k, n).max(1)
            && c.leading >= m.max(1),
        "gemm: CUBLAS_STATUS_INVALID_VALUE"
    );
    check_apart(c.memory, [a.stored.memory, b.stored.memory])?;
    // Cutting bits off is the worst that tensor cores may do.
    let kept_bits = match precision {
        Precision::F32 => u32::MAX,
        Precision::Auto => u32::MAX << 13,
        Precision::Bf16 => u32::MAX << 16,
    };
    let entry = |Factor { stored, transposed }, row: i32, column: i32| {
        let (row, column) = if transposed { (column, row) } else { (row, column) };
        // SAFETY: the caller vouches for the memory.
        let value: f32 = unsafe { *element(stored.memory, row + column * stored.leading) };
        f32::from_bits(value.to_bits() & kept_bits)
    };
    for (row, column) in (0..n).flat_map(|column| (0..m).map(move |row| (row, column))) {
        let sum: f32 = (0..k).map(|term| entry(a, row, term) * entry(b, term, column)).sum();
        // SAFETY: likewise.
        unsafe { blend(element(c.memory, row + column * c.leading), beta, alpha * sum) };
    }
    Ok(())
}

pub unsafe fn dot(n: i32, x: Memory, y: Memory) -> f64 {
    // SAFETY: the caller vouches for the memory.
    (0..n).map(|i| unsafe { *element::<f64>(x, i) * *element::<f64>(y, i) }).sum()
}

fn element<T>(memory: Memory, index: i32) -> *mut T {
    assert!((index as usize) < memory.len, "cuBLAS would pass the end of a buffer");
    (memory.address as *mut T).wrapping_add(index as usize)
}

/// With a β of 0, the output is not read.
unsafe fn blend(out: *mut f32, beta: f32, value: f32) {
    // SAFETY: the caller vouches for the pointer.
    unsafe { *out = if beta == 0.0 { value } else { value + beta * *out } }
}

fn check_apart(output: Memory, inputs: [Memory; 2]) -> Result<()> {
    let bytes = |memory: Memory| (memory.address, memory.len * size_of::<f32>());
    let shared = inputs.into_iter().any(|input| overlap(bytes(output), bytes(input)));
    require!(!shared, "cuBLAS's output overlaps an input");
    Ok(())
}
