//! Rows held in one tensor.

use candle_core::{DType, Device, Module, Tensor};

use super::{Batch, Rows};
use crate::Result;
use crate::error::require;
use crate::kernel::{Gather, Kernel, Total};
use crate::model::Scaling;
use crate::units::Units;

/// A matrix of u8 or f32, scaled a batch at a time so that bytes stay bytes.
#[derive(Clone, Debug)]
pub struct TensorRows {
    values: Tensor,
    units: Units,
    scaling: Scaling,
    weights: Option<Vec<f32>>,
    has_missing: bool,
}

impl TensorRows {
    /// Rows that need no scaling.
    pub fn new(values: Tensor, units: Units) -> Result<Self> {
        let scaling = Scaling::identity(units.columns(), values.device())?;
        Self::scaled(values, units, scaling)
    }

    /// Batches arrive on the scaling's device. If `values` is elsewhere, each one is copied over.
    pub fn scaled(values: Tensor, units: Units, scaling: Scaling) -> Result<Self> {
        let (columns, wanted) = (values.dims2()?.1, units.columns());
        require!(columns == wanted, "the rows have {columns} columns, and their units {wanted}");
        require!(
            scaling.offset.dims() == [columns] && scaling.scale.dims() == [columns],
            "the scaling does not have {columns} columns"
        );
        let values =
            if values.dtype() == DType::U8 { values } else { values.to_dtype(DType::F32)? };
        let values = values.contiguous()?.detach();
        let has_missing = values.dtype() == DType::F32 && Total::sum(&values)?.is_nan();
        Ok(Self { values, units, scaling, weights: None, has_missing })
    }

    /// The same rows, each counting as many times as its weight.
    pub fn weighted(self, weights: Vec<f32>) -> Result<Self> {
        require!(
            weights.len() == self.len(),
            "there are {} weights for {} rows",
            weights.len(),
            self.len()
        );
        let valid = weights.iter().all(|weight| (0.0..f32::INFINITY).contains(weight));
        require!(
            valid && weights.iter().any(|&weight| weight > 0.0),
            "weights must be 0 or more, and not all 0"
        );
        Ok(Self { weights: Some(weights), ..self })
    }

    /// The values as they are stored, before scaling.
    pub fn stored(&self) -> &Tensor {
        &self.values
    }

    /// The memory that the stored values take.
    pub fn bytes(&self) -> usize {
        self.values.elem_count() * self.values.dtype().size_in_bytes()
    }

    /// Moves the values to where batches arrive, so that none has to be copied over.
    pub fn upload(&mut self) -> Result<()> {
        self.values = self.values.to_device(self.device())?;
        Ok(())
    }
}

impl Rows for TensorRows {
    fn len(&self) -> usize {
        self.values.dims()[0]
    }

    fn units(&self) -> &Units {
        &self.units
    }

    fn device(&self) -> &Device {
        self.scaling.scale.device()
    }

    fn weights(&self) -> Option<&[f32]> {
        self.weights.as_deref()
    }

    fn has_missing(&self) -> bool {
        self.has_missing
    }

    fn fill(&self, batch: &Batch) -> Result<()> {
        if self.values.device().same_device(self.device()) {
            let Scaling { offset, scale } = &self.scaling;
            let numbers = &batch.device_numbers;
            return Gather { out: &batch.values, source: &self.values, numbers, offset, scale }
                .run();
        }
        let stored =
            self.values.index_select(&Tensor::new(batch.numbers, self.values.device())?, 0)?;
        // This happens at once, and so before the graph of a replayed step.
        let scaled = self.scaling.forward(&stored.to_device(self.device())?)?;
        Ok(batch.values.slice_set(&scaled, 0, 0)?)
    }
}
