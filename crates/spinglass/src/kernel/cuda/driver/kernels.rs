//! Our own kernels, loaded on a device.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use candle_core::cuda::cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
use candle_core::cuda::cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use candle_core::cuda::cudarc::driver::{
    CudaContext, CudaFunction, CudaModule, CudaStream, DriverError, LaunchConfig, PushKernelArg,
};
use candle_core::cuda::cudarc::nvrtc::Ptx;

use crate::kernel::cuda::Launch;
use crate::kernel::cuda::kept::lock;
use crate::kernel::cuda::launch::MOST_PARAMETERS;

const COMPILED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kernels.fatbin"));
/// More than the shared arrays that any kernel declares beside its room.
const DECLARED_BYTES: i32 = 2 << 10;

pub struct Kernels {
    module: Arc<CudaModule>,
    functions: Mutex<HashMap<&'static str, CudaFunction>>,
    /// The most shared memory that a block can have.
    shared_bytes: i32,
}

impl Kernels {
    pub fn load(context: &Arc<CudaContext>) -> Result<Self, DriverError> {
        Ok(Self {
            module: context.load_module(Ptx::from_binary(COMPILED.into()))?,
            functions: Mutex::default(),
            shared_bytes: context
                .attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        })
    }

    pub fn room_bytes(&self) -> usize {
        (self.shared_bytes - DECLARED_BYTES) as usize
    }

    /// The kernel reads its parameters at the address `stored`, unless that is 0.
    pub unsafe fn launch(
        &self,
        stream: &CudaStream,
        launch: &Launch,
        stored: u64,
    ) -> Result<(), DriverError> {
        stream.context().bind_to_thread()?;
        let function = self.function(launch.kernel)?;
        let mut given = [0u64; MOST_PARAMETERS];
        given.iter_mut().zip(&launch.parameters).for_each(|(word, it)| *word = it.bits);
        let config = LaunchConfig {
            grid_dim: (launch.grid.blocks, 1, 1),
            block_dim: (launch.grid.block_size, 1, 1),
            shared_mem_bytes: launch.grid.room_bytes,
        };
        #[cfg(test)]
        crate::kernel::cuda::simulator::describe(launch);
        // SAFETY: every `KERNEL` takes these two, and the caller vouches for what is in them.
        unsafe { stream.launch_builder(&function).arg(&given).arg(&stored).launch(config) }
            .map(drop)
    }

    fn function(&self, name: &'static str) -> Result<CudaFunction, DriverError> {
        let mut functions = lock(&self.functions);
        if let Some(function) = functions.get(name) {
            return Ok(function.clone());
        }
        let function = self.module.load_function(name)?;
        let room = self.shared_bytes - function.shared_size_bytes()?;
        function.set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, room)?;
        Ok(functions.entry(name).or_insert(function).clone())
    }
}
