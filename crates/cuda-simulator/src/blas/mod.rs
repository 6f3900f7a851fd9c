//! cuBLAS's handles and routines. Scalars are always on the host.

mod gemm;

use std::ffi::c_void;

use crate::device::{Gpu, with_runtime};
use crate::handles::Handle;
use crate::memory::Address;
use crate::refusal::{Result, Status, refusal, require};
use crate::{Out, tally};
use gemm::{Arithmetic, Gemm, Matrix};

/// `cudaDataType`s and a `cublasComputeType_t`.
const R_32F: u32 = 0;
const R_64F: u32 = 1;
const COMPUTE_64F: u32 = 70;

#[derive(Default)]
pub struct Blas {
    stream: Handle,
    /// Where it starts, and its size.
    workspace: Option<(Address, usize)>,
}

/// `cublasStatus_t`.
#[derive(Debug, PartialEq)]
#[repr(u32)]
pub enum BlasStatus {
    Success = 0,
    NotInitialized = 1,
    InvalidValue = 7,
    ExecutionFailed = 13,
    NotSupported = 15,
}

fn with_blas(call: impl FnOnce(&mut Gpu) -> Result) -> BlasStatus {
    match with_runtime(call) {
        Status::Success => BlasStatus::Success,
        Status::NotInitialized | Status::InvalidHandle => BlasStatus::NotInitialized,
        Status::InvalidValue => BlasStatus::InvalidValue,
        Status::NotSupported => BlasStatus::NotSupported,
        _ => BlasStatus::ExecutionFailed,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasCreate_v2(out: Out<Handle>) -> BlasStatus {
    with_blas(|gpu| {
        out.write(gpu.blas.insert(Blas::default()));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasDestroy_v2(handle: Handle) -> BlasStatus {
    with_blas(|gpu| gpu.blas.remove(handle).map(drop))
}

/// It also unsets the workspace.
#[unsafe(no_mangle)]
pub extern "C" fn cublasSetStream_v2(handle: Handle, stream: Handle) -> BlasStatus {
    with_blas(|gpu| {
        *gpu.blas.get(handle)? = Blas { stream, workspace: None };
        gpu.ensure_stream(stream)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cublasSetWorkspace_v2(
    handle: Handle,
    start: Address,
    bytes: usize,
) -> BlasStatus {
    with_blas(|gpu| {
        require!(start.is_multiple_of(256), InvalidValue, "the workspace is out of line");
        gpu.blas.get(handle)?.workspace = Some((start, bytes));
        Ok(())
    })
}

/// It waits, since its result goes to the host.
#[unsafe(no_mangle)]
pub extern "C" fn cublasDdot_v2(
    handle: Handle,
    len: i32,
    x: Address,
    x_step: i32,
    y: Address,
    y_step: i32,
    out: Out<f64>,
) -> BlasStatus {
    with_blas(|gpu| {
        require!([x_step, y_step] == [1, 1], NotSupported, "other steps are not simulated");
        let (stream, len) = (gpu.blas.get(handle)?.stream, len.max(0) as usize);
        gpu.ensure_running(stream, "a sum for the host")?;
        let start = |vector| Ok(gpu.memory.span(vector, len * size_of::<f64>())?.start);
        let (x, y) = (start(x)? as *const f64, start(y)? as *const f64);
        // SAFETY: both lie in allocations.
        out.write((0..len).map(|term| unsafe { *x.add(term) * *y.add(term) }).sum());
        tally::launched("dot");
        tally::add("bytes_downloaded", size_of::<f64>());
        gpu.wait();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cublasGemmStridedBatchedEx(
    handle: Handle,
    a_operation: u32,
    b_operation: u32,
    m: i32,
    n: i32,
    k: i32,
    alpha: *const c_void,
    a: Address,
    a_type: u32,
    a_leading: i32,
    a_stride: i64,
    b: Address,
    b_type: u32,
    b_leading: i32,
    b_stride: i64,
    beta: *const c_void,
    c: Address,
    c_type: u32,
    c_leading: i32,
    c_stride: i64,
    count: i32,
    compute_type: u32,
    _algorithm: i32,
) -> BlasStatus {
    with_blas(|gpu| {
        let arithmetic = match ([a_type, b_type, c_type], compute_type) {
            ([R_64F, R_64F, R_64F], COMPUTE_64F) => Some(Arithmetic::F64),
            ([R_32F, R_32F, R_32F], _) => Arithmetic::of_f32(compute_type),
            _ => None,
        };
        let arithmetic =
            arithmetic.ok_or_else(|| refusal!(NotSupported, "those types are not simulated"))?;
        // SAFETY: the caller passes scalars of the type in which it computes.
        let scalar = |value: *const c_void| unsafe {
            if arithmetic == Arithmetic::F64 {
                *value.cast()
            } else {
                f64::from(*value.cast::<f32>())
            }
        };
        let &mut Blas { stream, workspace } = gpu.blas.get(handle)?;
        if workspace.is_none() {
            gpu.ensure_running(stream, "cuBLAS's allocation of a workspace")?;
        }
        let gemm = Gemm {
            arithmetic,
            alpha: scalar(alpha),
            a: Matrix::new(a, [m, k], a_operation != 0, a_leading, a_stride)?,
            b: Matrix::new(b, [k, n], b_operation != 0, b_leading, b_stride)?,
            beta: scalar(beta),
            c: Matrix::new(c, [m, n], false, c_leading, c_stride)?,
            count: count.max(0) as usize,
            workspace,
        };
        gpu.queue(stream, gemm)
    })
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
pub unsafe extern "C" fn cublasGemmEx(
    handle: Handle, a_operation: u32, b_operation: u32, m: i32, n: i32, k: i32,
    alpha: *const c_void, a: Address, a_type: u32, a_leading: i32,
    b: Address, b_type: u32, b_leading: i32,
    beta: *const c_void, c: Address, c_type: u32, c_leading: i32,
    compute_type: u32, algorithm: i32,
) -> BlasStatus {
    // SAFETY: the caller vouches for the scalars.
    unsafe {
        cublasGemmStridedBatchedEx(
            handle, a_operation, b_operation, m, n, k,
            alpha, a, a_type, a_leading, 0,
            b, b_type, b_leading, 0,
            beta, c, c_type, c_leading, 0,
            1, compute_type, algorithm,
        )
    }
}

#[unsafe(no_mangle)]
#[rustfmt::skip]
pub unsafe extern "C" fn cublasDgemmStridedBatched(
    handle: Handle, a_operation: u32, b_operation: u32, m: i32, n: i32, k: i32,
    alpha: *const c_void, a: Address, a_leading: i32, a_stride: i64,
    b: Address, b_leading: i32, b_stride: i64,
    beta: *const c_void, c: Address, c_leading: i32, c_stride: i64,
    count: i32,
) -> BlasStatus {
    // SAFETY: the caller vouches for the scalars.
    unsafe {
        cublasGemmStridedBatchedEx(
            handle, a_operation, b_operation, m, n, k,
            alpha, a, R_64F, a_leading, a_stride,
            b, R_64F, b_leading, b_stride,
            beta, c, R_64F, c_leading, c_stride,
            count, COMPUTE_64F, 0,
        )
    }
}
