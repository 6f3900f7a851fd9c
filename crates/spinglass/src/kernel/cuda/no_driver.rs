//! Takes the driver's place in a build without CUDA, where there is never a [`Gpu`].

use std::sync::Arc;

use candle_core::{Device, Tensor};

use super::schedule::Scheduled;
use super::{Call, Gpu, GpuInfo, Memory};
use crate::{Error, Result};

pub fn open() -> Result<Device> {
    Err(Error::Invalid("this build lacks the feature `cuda`".into()))
}

pub fn info(_: &Device) -> Result<Option<GpuInfo>> {
    Ok(None)
}

pub fn gpu(_: &Device) -> Option<Arc<Gpu>> {
    None
}

pub enum Driver {}

impl Driver {
    pub fn address(&self, _: &Tensor) -> Result<u64> {
        match *self {}
    }

    pub fn has_tf32(&self) -> bool {
        match *self {}
    }

    pub fn room_bytes(&self) -> usize {
        match *self {}
    }

    pub unsafe fn queue(&self, _: &Call) -> Result<()> {
        match *self {}
    }

    pub unsafe fn dot(&self, _: i32, _: Memory, _: Memory) -> Result<f64> {
        match *self {}
    }
}

pub enum Graph {}

impl Graph {
    pub fn capture(driver: &Driver, _: &[Scheduled]) -> Result<Self> {
        match *driver {}
    }

    pub unsafe fn launch(&self, _: &[u64]) -> Result<()> {
        match *self {}
    }
}
