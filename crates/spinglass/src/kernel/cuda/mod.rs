//! What a kernel's CUDA body is written with.
//!
//! [`Gpu`] checks tensors and turns them into the plain numbers that the driver takes.
#![cfg_attr(
    not(feature = "cuda"),
    expect(dead_code, reason = "only the driver reads the calls, and this build has none")
)]

mod blas;
mod coding_table;
#[cfg_attr(not(feature = "cuda"), path = "no_driver.rs")]
mod driver;
mod kept;
mod launch;
mod replay;
mod schedule;
#[cfg(all(test, feature = "cuda"))]
pub mod simulator;
mod tape;
#[cfg(all(test, feature = "cuda"))]
mod tests;
mod unit_table;
#[cfg(feature = "without-curand")]
mod without_curand;

use std::sync::Arc;

use candle_core::{DType, Device, Shape, Tensor};

use crate::Result;
use crate::error::require;
use blas::Gemm;
use driver::{Driver, Graph};
use kept::Kept;
use launch::Launch;
pub use launch::{Argument, BLOCK, LARGEST_BLOCK, WARP};
pub use replay::Replayer;
use schedule::Access;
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
    driver::open()
}

/// Describes a CUDA device. Any other gives `None`.
pub fn gpu_info(device: &Device) -> Result<Option<GpuInfo>> {
    driver::info(device)
}

/// The CPU, and in a CUDA build the GPU too.
#[cfg(test)]
pub fn test_devices() -> Vec<Device> {
    let gpu = cfg!(feature = "cuda").then(|| open_gpu().expect("there is a GPU, or the simulator"));
    [Device::Cpu].into_iter().chain(gpu).collect()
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

/// A contiguous tensor's elements, on its device.
#[derive(Clone, Copy, PartialEq)]
struct Memory {
    address: u64,
    len: usize,
}

pub struct Gpu {
    driver: Driver,
    pub kept: Kept,
}

impl Gpu {
    /// What runs the CUDA bodies for tensors on `device`, if anything does.
    pub fn of(device: &Device) -> Option<Arc<Self>> {
        driver::gpu(device)
    }

    pub fn has_tf32(&self) -> bool {
        self.driver.has_tf32()
    }

    /// A new tensor. In a recorded step, it is the one that earlier steps had at this point.
    pub(super) fn buffer(&self, shape: Shape, dtype: DType, cleared: bool) -> Result<Tensor> {
        let allocate = || {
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

    /// The call must be fit for the driver.
    unsafe fn queue(&self, call: Call) -> Result<()> {
        // SAFETY: the caller vouches for the call.
        tape::call(call, |call| unsafe { self.driver.queue(call) })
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
        let storage = self.driver.address(tensor)?;
        tape::storage(storage, tensor)?;
        Ok(storage + (tensor.layout().start_offset() * tensor.dtype().size_in_bytes()) as u64)
    }
}

/// A count, in the narrower type that a CUDA call has for it.
fn narrow<T: TryFrom<usize>>(count: usize) -> Result<T> {
    T::try_from(count).map_err(|_| crate::Error::Invalid(format!("{count} is too many for CUDA")))
}
