//! Between the data's own units and a model's.

use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::VarBuilder;

use super::stored;

/// A model sees each column as (x − offset) / scale.
#[derive(Clone, Debug)]
pub struct Scaling {
    /// One number for each column.
    pub offset: Tensor,
    /// One positive number for each column.
    pub scale: Tensor,
}

impl Scaling {
    /// The scaling that changes nothing.
    pub fn identity(columns: usize, device: &Device) -> Result<Self> {
        let offset = Tensor::zeros(columns, DType::F32, device)?;
        Ok(Self { scale: offset.ones_like()?, offset })
    }

    /// Reads `offset` and `scale`.
    pub fn load(columns: usize, tensors: VarBuilder) -> Result<Self> {
        let read = |name| stored(&tensors, columns, name).map_err(candle_core::Error::wrap);
        Ok(Self { offset: read("offset")?, scale: read("scale")? })
    }

    /// The same scaling on another device.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        Ok(Self { offset: self.offset.to_device(device)?, scale: self.scale.to_device(device)? })
    }

    /// Takes scaled rows back to the data's units.
    pub fn undo(&self, scaled: &Tensor) -> Result<Tensor> {
        scaled.broadcast_mul(&self.scale)?.broadcast_add(&self.offset)
    }
}

impl Module for Scaling {
    fn forward(&self, rows: &Tensor) -> Result<Tensor> {
        rows.to_dtype(DType::F32)?.broadcast_sub(&self.offset)?.broadcast_div(&self.scale)
    }
}
