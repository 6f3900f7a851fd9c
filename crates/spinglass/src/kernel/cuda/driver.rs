//! A real GPU, through cudarc on candle's stream.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::{Arc, LazyLock, Mutex};

use candle_core::cuda::cudarc::cublas::result::{gemm_ex, sgemv};
use candle_core::cuda::cudarc::cublas::sys::{
    cublasComputeType_t, cublasDdot_v2, cublasGemmAlgo_t, cublasHandle_t, cublasOperation_t,
    cudaDataType_t::CUDA_R_32F,
};
use candle_core::cuda::cudarc::driver::result::{device::get_default_mem_pool, mem_pool};
use candle_core::cuda::cudarc::driver::sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
use candle_core::cuda::cudarc::driver::{
    CudaContext, CudaStream, DevicePtr, DriverError, LaunchConfig, PushKernelArg,
};
use candle_core::cuda::{CudaStorageSlice, DeviceId, WrapErr};
use candle_core::{CudaDevice, Device, Storage, Tensor};

use super::blas::Factor;
use super::kept::lock;
use super::{Backend, Gemm, Gemv, Gpu, GpuInfo, Grid, Kept, Memory, Parameter};
use crate::{Error, Precision, Result};

const MODULE: &str = "spinglass";
const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
/// The compute capability at which tensor cores gained TF32 and bf16.
const AMPERE: (i32, i32) = (8, 0);

pub fn open() -> Result<Device> {
    let unusable = |cause| Error::Invalid(format!("no GPU can be used ({cause:?})"));
    // Asking cudarc first gives the driver's own word for what is wrong.
    let context = CudaContext::new(0).map_err(|error| unusable(error.0))?;
    // A GPU or driver too old for our PTX should fail here, and not in the first step.
    context.load_module(PTX.into()).map_err(|error| unusable(error.0))?;
    keep_freed_memory(&context).w()?;
    let device = CudaDevice::new_with_stream(0)?;
    // SAFETY: the device has one stream, whose order is all that its tensors need.
    unsafe { device.disable_event_tracking() };
    Ok(Device::Cuda(device))
}

/// By default each wait hands freed memory back to the system, and the next tensor must map it anew.
fn keep_freed_memory(context: &CudaContext) -> std::result::Result<(), DriverError> {
    if !context.has_async_alloc() {
        return Ok(());
    }
    let mut threshold = u64::MAX;
    // SAFETY: the device has a pool, and this attribute is a u64.
    unsafe {
        let pool = get_default_mem_pool(context.cu_device())?;
        mem_pool::set_attribute(
            pool,
            CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
            (&raw mut threshold).cast(),
        )
    }
}

pub fn info(device: &CudaDevice) -> Result<GpuInfo> {
    let stream = device.cuda_stream();
    let (free_bytes, _) = stream.context().mem_get_info().w()?;
    Ok(GpuInfo { name: stream.context().name().w()?, free_bytes })
}

/// A device's one `Gpu`, which lasts as long as the process.
pub fn gpu(device: &CudaDevice) -> Arc<Gpu> {
    static GPUS: LazyLock<Mutex<HashMap<DeviceId, Arc<Gpu>>>> = LazyLock::new(Mutex::default);
    let create = || {
        let stream = device.cuda_stream();
        let has_tf32 = stream.context().compute_capability().is_ok_and(|it| it >= AMPERE);
        let backend = Box::new(Driver { device: device.clone(), stream, has_tf32 });
        Arc::new(Gpu { backend, kept: Kept::new(Device::Cuda(device.clone())) })
    };
    lock(&GPUS).entry(device.id()).or_insert_with(create).clone()
}

struct Driver {
    device: CudaDevice,
    stream: Arc<CudaStream>,
    has_tf32: bool,
}

impl Driver {
    /// cudarc does this for its own calls, but not for raw ones, and a new thread has no context.
    fn bind(&self) -> Result<()> {
        Ok(self.stream.context().bind_to_thread().w()?)
    }

    /// candle's handle, which is on our stream and takes its scalars from the host.
    fn cublas(&self) -> Result<cublasHandle_t> {
        self.bind()?;
        Ok(*self.device.cublas_handle().handle())
    }

    fn compute_type(&self, precision: Precision) -> cublasComputeType_t {
        match precision {
            Precision::Auto if self.has_tf32 => cublasComputeType_t::CUBLAS_COMPUTE_32F_FAST_TF32,
            Precision::Bf16 if self.has_tf32 => cublasComputeType_t::CUBLAS_COMPUTE_32F_FAST_16BF,
            _ => cublasComputeType_t::CUBLAS_COMPUTE_32F,
        }
    }
}

impl Backend for Driver {
    fn address(&self, tensor: &Tensor) -> Result<u64> {
        let refusal = || Error::Invalid(format!("a kernel on {:?} got {tensor:?}", self.device));
        let (storage, _) = tensor.storage_and_layout();
        let slice = match &*storage {
            Storage::Cuda(storage) if storage.device.id() == self.device.id() => &storage.slice,
            _ => return Err(refusal()),
        };
        // The guards that come with a pointer only order one stream after another.
        match slice {
            CudaStorageSlice::U8(slice) => Ok(slice.device_ptr(&self.stream).0),
            CudaStorageSlice::U32(slice) => Ok(slice.device_ptr(&self.stream).0),
            CudaStorageSlice::F32(slice) => Ok(slice.device_ptr(&self.stream).0),
            CudaStorageSlice::F64(slice) => Ok(slice.device_ptr(&self.stream).0),
            _ => Err(refusal()),
        }
    }

    unsafe fn launch(&self, kernel: &str, grid: Grid, parameters: &[Parameter]) -> Result<()> {
        self.bind()?;
        let function = self.device.get_or_load_custom_func(kernel, MODULE, PTX)?;
        let mut builder = function.builder();
        for parameter in parameters {
            // The driver copies as many bytes as the kernel's type has, and the low ones are first.
            builder.arg(&parameter.bits);
        }
        let config = LaunchConfig {
            grid_dim: (grid.blocks, 1, 1),
            block_dim: (grid.block_size, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: the caller vouches for the parameters.
        unsafe { builder.launch(config) }.w()?;
        Ok(())
    }

    unsafe fn gemm(&self, call: &Gemm) -> Result<()> {
        let Gemm { m, n, k, alpha, a, b, beta, c, precision } = *call;
        // SAFETY: the caller vouches for the memory, and α and β are read before the call returns.
        let status = unsafe {
            gemm_ex(
                self.cublas()?,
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

    unsafe fn gemv(&self, call: &Gemv) -> Result<()> {
        let Gemv { m, n, alpha, a, x, beta, y } = *call;
        let (handle, plain) = (self.cublas()?, cublasOperation_t::CUBLAS_OP_N);
        let (lda, a) = (a.leading, a.memory.address as *const f32);
        let (x, y) = (x.address as *const f32, y.address as *mut f32);
        // SAFETY: as for `gemm`.
        Ok(unsafe { sgemv(handle, plain, m, n, &alpha, a, lda, x, 1, &beta, y, 1) }.w()?)
    }

    unsafe fn dot(&self, n: i32, x: Memory, y: Memory) -> Result<f64> {
        let (x, y, mut sum) = (x.address as *const f64, y.address as *const f64, 0.0);
        // SAFETY: the caller vouches for the memory, and cuBLAS returns once it has written `sum`.
        unsafe { cublasDdot_v2(self.cublas()?, n, x, 1, y, 1, &mut sum) }.result().w()?;
        Ok(sum)
    }
}

fn operation(factor: Factor) -> cublasOperation_t {
    if factor.transposed { cublasOperation_t::CUBLAS_OP_T } else { cublasOperation_t::CUBLAS_OP_N }
}
