//! The GPU, through cudarc on candle's stream.

mod blas;
mod graph;
mod kernels;

use std::collections::HashMap;
use std::process;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use candle_core::cuda::cudarc::driver::result::{device::get_default_mem_pool, mem_pool};
use candle_core::cuda::cudarc::driver::sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
use candle_core::cuda::cudarc::driver::{CudaContext, CudaStream, DevicePtr, DriverError};
use candle_core::cuda::{CudaStorageSlice, DeviceId, WrapErr};
use candle_core::{CudaDevice, Device, Storage, Tensor};

use super::kept::lock;
use super::{Call, Gpu, GpuInfo, Kept, Memory};
use crate::error::require;
use crate::{Error, Result};
use blas::{AMPERE, Blas};
pub use graph::Graph;
use kernels::Kernels;

/// Always the same device, since each one's `Gpu` and workspace are never freed.
pub fn open() -> Result<Device> {
    static OPENED: Mutex<Option<Device>> = Mutex::new(None);
    ensure_not_forked()?;
    let mut opened = lock(&OPENED);
    let device = opened.clone().map_or_else(open_anew, Ok)?;
    // candle leaves this to its caller when it looks up a kernel.
    device.as_cuda_device()?.cuda_stream().context().bind_to_thread().w()?;
    Ok(opened.insert(device).clone())
}

fn open_anew() -> Result<Device> {
    let unusable =
        |error: DriverError| Error::Invalid(format!("no GPU can be used ({:?})", error.0));
    // Asking cudarc first gives the driver's own word for what is wrong.
    let context = CudaContext::new(0).map_err(unusable)?;
    // A GPU or driver too old for our kernels should fail here, and not in the first step.
    Kernels::load(&context).map_err(unusable)?;
    keep_freed_memory(&context).w()?;
    let device = CudaDevice::new_with_stream(0)?;
    // SAFETY: the device has one stream, whose order is all that its tensors need.
    unsafe { device.disable_event_tracking() };
    Ok(Device::Cuda(device))
}

/// CUDA does not survive a fork, and cannot be started again after one.
fn ensure_not_forked() -> Result<()> {
    static STARTER: OnceLock<u32> = OnceLock::new();
    require!(
        *STARTER.get_or_init(process::id) == process::id(),
        "no GPU can be used by a process that was forked after CUDA had started"
    );
    Ok(())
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

/// Hands the pool's freed memory back first, or the driver would count it as used.
pub fn info(device: &Device) -> Result<Option<GpuInfo>> {
    let Device::Cuda(device) = device else { return Ok(None) };
    let stream = device.cuda_stream();
    let context = stream.context();
    if context.has_async_alloc() {
        stream.synchronize().w()?;
        // SAFETY: the device has a pool, and trimming leaves alone all that is in use.
        unsafe {
            get_default_mem_pool(context.cu_device()).and_then(|it| mem_pool::trim_to(it, 0))
        }
        .w()?;
    }
    Ok(Some(GpuInfo { name: context.name().w()?, free_bytes: context.mem_get_info().w()?.0 }))
}

/// A device's one `Gpu`, which lasts as long as the process.
pub fn gpu(device: &Device) -> Option<Arc<Gpu>> {
    static GPUS: LazyLock<Mutex<HashMap<DeviceId, Arc<Gpu>>>> = LazyLock::new(Mutex::default);
    let Device::Cuda(device) = device else { return None };
    let create = || {
        let stream = device.cuda_stream();
        let kernels = Arc::new(Kernels::load(stream.context()));
        let has_tf32 = stream.context().compute_capability().is_ok_and(|it| it >= AMPERE);
        let driver = Driver { id: device.id(), has_tf32, stream, kernels, blas: Arc::default() };
        Arc::new(Gpu { driver, kept: Kept::new(Device::Cuda(device.clone())) })
    };
    Some(lock(&GPUS).entry(device.id()).or_insert_with(create).clone())
}

/// The calls that reach a device. They queue on one stream, and only `dot` waits for it.
///
/// The unsafe ones need memory that is alive, and as long as the call's sizes imply.
#[derive(Clone)]
pub struct Driver {
    id: DeviceId,
    has_tf32: bool,
    stream: Arc<CudaStream>,
    kernels: Arc<std::result::Result<Kernels, DriverError>>,
    blas: Arc<Mutex<Option<Blas>>>,
}

impl Driver {
    fn with_blas<T>(&self, body: impl FnOnce(&mut Blas) -> Result<T>) -> Result<T> {
        // cudarc does this for its own calls, but not for raw ones, and a new thread has no context.
        self.stream.context().bind_to_thread().w()?;
        let mut slot = lock(&self.blas);
        let blas = slot.take().map_or_else(|| Blas::new(&self.stream), Ok)?;
        body(slot.insert(blas))
    }

    fn kernels(&self) -> Result<&Kernels> {
        Ok(self.kernels.as_ref().as_ref().map_err(|&cause| cause).w()?)
    }

    /// Where a tensor's storage starts.
    pub fn address(&self, tensor: &Tensor) -> Result<u64> {
        let refusal = || Error::Invalid(format!("a kernel on {:?} got {tensor:?}", self.id));
        let (storage, _) = tensor.storage_and_layout();
        let slice = match &*storage {
            Storage::Cuda(storage) if storage.device.id() == self.id => &storage.slice,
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

    pub fn has_tf32(&self) -> bool {
        self.has_tf32
    }

    /// The most shared memory that a launch may ask for.
    pub fn room_bytes(&self) -> usize {
        self.kernels().map_or(0, Kernels::room_bytes)
    }

    pub unsafe fn queue(&self, call: &Call) -> Result<()> {
        match call {
            Call::Launch(launch) => {
                // SAFETY: the caller vouches for the call.
                Ok(unsafe { self.kernels()?.launch(&self.stream, launch, 0) }.w()?)
            }
            // SAFETY: likewise.
            Call::Gemm(gemm) => self.with_blas(|blas| unsafe { blas.gemm(gemm) }),
        }
    }

    /// `cublasDdot`, with both increments 1.
    pub unsafe fn dot(&self, n: i32, x: Memory, y: Memory) -> Result<f64> {
        // SAFETY: the caller vouches for the memory.
        self.with_blas(|blas| unsafe { blas.dot(n, x, y) })
    }
}
