//! What a kernel's CUDA body is written with.
//!
//! [`Gpu`] checks tensors and turns them into the plain numbers that CUDA takes. Only the last
//! step differs between a real GPU and the simulator, so tests see every argument as it is passed.
#![cfg_attr(
    not(any(test, feature = "cuda")),
    expect(dead_code, reason = "only a backend reads the calls, and this build has none")
)]

mod blas;
mod coding_table;
#[cfg(feature = "cuda")]
mod driver;
mod kept;
mod launch;
mod replay;
mod schedule;
#[cfg(test)]
pub mod simulator;
mod tape;
mod unit_table;
#[cfg(feature = "without-curand")]
mod without_curand;

use std::sync::Arc;

use candle_core::{DType, Device, Shape, Tensor};

use crate::Result;
use crate::error::require;
use blas::Gemm;
use kept::Kept;
use launch::Launch;
pub use launch::{Argument, BLOCK, LARGEST_BLOCK, WARP};
pub use replay::Replayer;
use schedule::{Access, Scheduled};
pub use tape::must_wait;
pub use unit_table::UnitTable;

/// A GPU's name, and how much room it has now.
#[derive(Clone, Debug)]
pub struct GpuInfo {
    /// Such as "NVIDIA H100 80GB HBM3".
    pub name: String,
    /// Memory that no program holds.
    pub free_bytes: usize,
}

/// Opens the first NVIDIA GPU, or says why it cannot.
///
/// Prefer this to `Device::new_cuda`, which gives each thread a stream of its own, so that a
/// tensor which passes between threads may be read before it is written. Every call gives the same
/// device, and a new thread must call it before using that device's tensors.
pub fn open_gpu() -> Result<Device> {
    #[cfg(feature = "cuda")]
    return driver::open();
    #[cfg(not(feature = "cuda"))]
    Err(crate::Error::Invalid("this build lacks the feature `cuda`".into()))
}

/// Describes a CUDA device. Any other gives `None`.
pub fn gpu_info(device: &Device) -> Result<Option<GpuInfo>> {
    match device {
        #[cfg(feature = "cuda")]
        Device::Cuda(device) => driver::info(device).map(Some),
        _ => Ok(None),
    }
}

/// Whether kernels take their CUDA bodies on a device.
pub fn is_gpu(device: &Device) -> bool {
    Gpu::of(device).is_some()
}

/// Work that is queued, and not waited for.
#[derive(Clone)]
enum Call {
    Launch(Launch),
    Gemm(Gemm),
}

impl Call {
    fn accesses(&self) -> Vec<Access> {
        match self {
            Self::Launch(launch) => launch.parameters.iter().filter_map(|it| it.access()).collect(),
            Self::Gemm(gemm) => gemm.accesses().into(),
        }
    }
}

/// The calls that reach a device. They queue on one stream, and only `dot` waits for it.
///
/// The unsafe ones need memory that is alive, and as long as the call's sizes imply.
trait Backend: Send + Sync {
    /// Where a tensor's storage starts.
    fn address(&self, tensor: &Tensor) -> Result<u64>;

    fn has_tf32(&self) -> bool;

    /// The most shared memory that a launch may ask for.
    fn room_bytes(&self) -> usize;

    unsafe fn queue(&self, call: &Call) -> Result<()>;

    /// `cublasDdot`, with both increments 1.
    unsafe fn dot(&self, n: i32, x: Memory, y: Memory) -> Result<f64>;

    /// A graph of these calls, which are not made now.
    fn capture(&self, plan: &[Scheduled]) -> Result<Box<dyn Graph>>;
}

trait Graph {
    /// Queues all its calls. `words` are the bits of each parameter of each launch, in order.
    unsafe fn launch(&self, words: &[u64]) -> Result<()>;
}

/// A contiguous tensor's elements, on its device.
#[derive(Clone, Copy, PartialEq)]
struct Memory {
    address: u64,
    len: usize,
}

pub struct Gpu {
    backend: Box<dyn Backend>,
    pub kept: Kept,
}

impl Gpu {
    /// What runs the CUDA bodies for tensors on `device`, if anything does.
    pub fn of(device: &Device) -> Option<Arc<Self>> {
        match device {
            #[cfg(feature = "cuda")]
            Device::Cuda(device) => Some(driver::gpu(device)),
            #[cfg(test)]
            Device::Cpu => simulator::current(),
            _ => None,
        }
    }

    pub fn has_tf32(&self) -> bool {
        self.backend.has_tf32()
    }

    /// A new tensor. In a recorded step, it is the one that earlier steps had at this point.
    pub(super) fn buffer(&self, shape: Shape, dtype: DType, cleared: bool) -> Result<Tensor> {
        let allocate = || {
            #[cfg(test)]
            simulator::record("allocate");
            if cleared {
                return Ok(Tensor::zeros(&shape, dtype, &self.kept.device)?);
            }
            // SAFETY: any bits are a number, and nothing depends on those that no kernel has written.
            Ok(unsafe { Tensor::empty(&shape, dtype, &self.kept.device) }?)
        };
        let Some(buffer) = tape::buffer(&shape, dtype, allocate)? else { return allocate() };
        if cleared {
            self.clear(&buffer)?;
        }
        Ok(buffer)
    }

    /// The call must be fit for the backend.
    unsafe fn queue(&self, call: Call) -> Result<()> {
        // SAFETY: the caller vouches for the call.
        tape::call(call, |call| unsafe { self.backend.queue(call) })
    }

    /// A device checks nothing, so a tensor must be exactly what the call takes it for.
    fn memory(&self, tensor: &Tensor, dtype: DType, len: usize) -> Result<Memory> {
        require!(
            tensor.dtype() == dtype && tensor.elem_count() == len && tensor.is_contiguous(),
            "expected {len} contiguous {dtype:?}, not {:?} in {:?}",
            tensor.dtype(),
            tensor.layout()
        );
        Ok(Memory { address: self.address(tensor)?, len })
    }

    /// Of a tensor's first element.
    fn address(&self, tensor: &Tensor) -> Result<u64> {
        let storage = self.backend.address(tensor)?;
        tape::storage(storage, tensor)?;
        Ok(storage + (tensor.layout().start_offset() * tensor.dtype().size_in_bytes()) as u64)
    }
}

/// A count, in the narrower type that a CUDA call has for it.
fn narrow<T: TryFrom<usize>>(count: usize) -> Result<T> {
    T::try_from(count).map_err(|_| crate::Error::Invalid(format!("{count} is too many for CUDA")))
}
