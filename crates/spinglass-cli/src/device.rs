//! Where the work is done.

use anyhow::{Result, bail};
use candle_core::Device;
use clap::ValueEnum;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum DeviceChoice {
    /// A GPU if this build can use one, and otherwise the CPU
    #[default]
    Auto,
    Cpu,
    /// An NVIDIA GPU, or an error
    Cuda,
}

impl DeviceChoice {
    pub fn open(self) -> Result<Device> {
        match self {
            Self::Auto | Self::Cpu => Ok(Device::Cpu),
            Self::Cuda => bail!("this build has no CUDA support; pass --device cpu"),
        }
    }
}
