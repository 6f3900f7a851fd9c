//! A cuBLAS handle of our own, which gives a graph the same products as a plain step.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::cublas::CudaBlas;
use candle_core::cuda::cudarc::cublas::result::gemm_ex;
use candle_core::cuda::cudarc::cublas::sys::{
    cublasComputeType_t, cublasDdot_v2, cublasGemmAlgo_t, cublasOperation_t, cublasSetWorkspace_v2,
    cudaDataType_t::CUDA_R_32F,
};
use candle_core::cuda::cudarc::driver::{CudaSlice, CudaStream, DevicePtr};

use crate::kernel::cuda::Memory;
use crate::kernel::cuda::blas::{Factor, Gemm};
use crate::kernel::cuda::schedule::LANES;
use crate::{Precision, Result};

/// The compute capability at which tensor cores gained TF32 and bf16.
pub const AMPERE: (i32, i32) = (8, 0);
/// Hopper and the Blackwell of data centres, for which NVIDIA recommends the larger workspace.
const LARGE: Range<(i32, i32)> = (9, 0)..(11, 0);

/// It takes its scalars from the host. Its calls need the context bound to their thread.
pub struct Blas {
    blas: CudaBlas,
    /// A part for each lane of a graph, or cuBLAS would allocate inside it. Its size sways which kernels
    /// cuBLAS picks, so a plain step gets one such part too.
    workspace: CudaSlice<u8>,
    has_tf32: bool,
}

impl Blas {
    pub fn new(stream: &Arc<CudaStream>) -> Result<Self> {
        let capability = stream.context().compute_capability().w()?;
        let part = if LARGE.contains(&capability) { 32 << 20 } else { 4 << 20 };
        let mut own = Self {
            blas: CudaBlas::new(stream.clone()).w()?,
            workspace: stream.alloc_zeros(LANES * part).w()?,
            has_tf32: capability >= AMPERE,
        };
        own.move_to(stream, 0)?;
        Ok(own)
    }

    /// Only a stream that is being captured may stand in for the device's own.
    pub fn move_to(&mut self, stream: &Arc<CudaStream>, lane: usize) -> Result<()> {
        let start = self.workspace.device_ptr(self.workspace.stream()).0;
        let part = self.workspace.len() / LANES;
        let workspace = (start + (lane * part) as u64) as *mut c_void;
        // SAFETY: a lane's calls run in turn, and the workspace lasts as long as the handle.
        // Setting the stream unsets the workspace.
        unsafe {
            self.blas.set_stream(stream.clone()).w()?;
            Ok(cublasSetWorkspace_v2(*self.blas.handle(), workspace, part).result().w()?)
        }
    }

    fn compute_type(&self, precision: Precision) -> cublasComputeType_t {
        match precision {
            Precision::Auto if self.has_tf32 => cublasComputeType_t::CUBLAS_COMPUTE_32F_FAST_TF32,
            Precision::Bf16 if self.has_tf32 => cublasComputeType_t::CUBLAS_COMPUTE_32F_FAST_16BF,
            _ => cublasComputeType_t::CUBLAS_COMPUTE_32F,
        }
    }

    pub unsafe fn gemm(&self, call: &Gemm) -> Result<()> {
        let Gemm { m, n, k, alpha, a, b, beta, c, precision } = *call;
        // SAFETY: the caller vouches for the memory, and α and β are read before the call returns.
        let status = unsafe {
            gemm_ex(
                *self.blas.handle(),
                operation(a),
                operation(b),
                m,
                n,
                k,
                (&raw const alpha).cast(),
                a.stored.memory.address as *const c_void,
                CUDA_R_32F,
                a.stored.leading,
                b.stored.memory.address as *const c_void,
                CUDA_R_32F,
                b.stored.leading,
                (&raw const beta).cast(),
                c.memory.address as *mut c_void,
                CUDA_R_32F,
                c.leading,
                self.compute_type(precision),
                cublasGemmAlgo_t::CUBLAS_GEMM_DFALT,
            )
        };
        Ok(status.w()?)
    }

    pub unsafe fn dot(&self, n: i32, x: Memory, y: Memory) -> Result<f64> {
        let (x, y, mut sum) = (x.address as *const f64, y.address as *const f64, 0.0);
        // SAFETY: the caller vouches for the memory, and cuBLAS returns once it has written `sum`.
        unsafe { cublasDdot_v2(*self.blas.handle(), n, x, 1, y, 1, &mut sum) }.result().w()?;
        Ok(sum)
    }
}

fn operation(factor: Factor) -> cublasOperation_t {
    if factor.transposed { cublasOperation_t::CUBLAS_OP_T } else { cublasOperation_t::CUBLAS_OP_N }
}
