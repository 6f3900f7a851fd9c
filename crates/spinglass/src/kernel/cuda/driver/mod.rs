//! A real GPU, through cudarc on candle's stream.

mod blas;
mod graph;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use candle_core::cuda::cudarc::driver::result::{device::get_default_mem_pool, mem_pool};
use candle_core::cuda::cudarc::driver::sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
use candle_core::cuda::cudarc::driver::{
    CudaContext, CudaStream, DevicePtr, DriverError, LaunchConfig, PushKernelArg,
};
use candle_core::cuda::{CudaStorageSlice, DeviceId, WrapErr};
use candle_core::{CudaDevice, Device, Storage, Tensor};

use super::kept::lock;
use super::launch::MOST_PARAMETERS;
use super::{Backend, Call, Gpu, GpuInfo, Graph, Kept, Launch, Memory};
use crate::{Error, Result};
use blas::Blas;
use graph::Captured;

const MODULE: &str = "spinglass";
const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

/// Always the same device, since each one's `Gpu` and workspace are never freed.
pub fn open() -> Result<Device> {
    static OPENED: Mutex<Option<Device>> = Mutex::new(None);
    let mut opened = lock(&OPENED);
    let device = opened.clone().map_or_else(open_anew, Ok)?;
    Ok(opened.insert(device).clone())
}

fn open_anew() -> Result<Device> {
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
        let (stream, blas) = (device.cuda_stream(), Arc::default());
        let backend = Box::new(Driver { device: device.clone(), stream, blas });
        Arc::new(Gpu { backend, kept: Kept::new(Device::Cuda(device.clone())) })
    };
    lock(&GPUS).entry(device.id()).or_insert_with(create).clone()
}

#[derive(Clone)]
struct Driver {
    device: CudaDevice,
    stream: Arc<CudaStream>,
    blas: Arc<Mutex<Option<Blas>>>,
}

impl Driver {
    /// cudarc does this for its own calls, but not for raw ones, and a new thread has no context.
    fn bind(&self) -> Result<()> {
        Ok(self.stream.context().bind_to_thread().w()?)
    }

    fn with_blas<T>(&self, body: impl FnOnce(&mut Blas) -> Result<T>) -> Result<T> {
        self.bind()?;
        let mut slot = lock(&self.blas);
        let blas = slot.take().map_or_else(|| Blas::new(&self.stream), Ok)?;
        body(slot.insert(blas))
    }

    /// The kernel reads its parameters at the address `stored`, unless that is 0.
    unsafe fn launch(&self, stream: &CudaStream, launch: &Launch, stored: u64) -> Result<()> {
        self.bind()?;
        let function = self.device.get_or_load_custom_func(launch.kernel, MODULE, PTX)?;
        let mut given = [0u64; MOST_PARAMETERS];
        given.iter_mut().zip(&launch.parameters).for_each(|(word, it)| *word = it.bits);
        let config = LaunchConfig {
            grid_dim: (launch.grid.blocks, 1, 1),
            block_dim: (launch.grid.block_size, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: every `KERNEL` takes these two, and the caller vouches for what is in them.
        unsafe { stream.launch_builder(&function).arg(&given).arg(&stored).launch(config) }.w()?;
        Ok(())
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

    unsafe fn queue(&self, call: &Call) -> Result<()> {
        match call {
            // SAFETY: the caller vouches for the call.
            Call::Launch(launch) => unsafe { self.launch(&self.stream, launch, 0) },
            // SAFETY: likewise.
            Call::Gemm(gemm) => self.with_blas(|blas| unsafe { blas.gemm(gemm) }),
        }
    }

    unsafe fn dot(&self, n: i32, x: Memory, y: Memory) -> Result<f64> {
        // SAFETY: the caller vouches for the memory.
        self.with_blas(|blas| unsafe { blas.dot(n, x, y) })
    }

    fn capture(&self, calls: &[&Call]) -> Result<Box<dyn Graph>> {
        Ok(Box::new(Captured::new(self, calls)?))
    }
}
