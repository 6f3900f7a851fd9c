//! Rows with a change to each column.

use candle_core::{Device, Tensor};

use super::{Batch, Rows};
use crate::Result;
use crate::kernel::{assign, ops};
use crate::units::Units;

/// Other rows, adjusted a batch at a time.
pub struct Adjusted<'a> {
    rows: &'a dyn Rows,
    means: Option<Tensor>,
    std_devs: Option<Tensor>,
}

impl<'a> Adjusted<'a> {
    /// With each missing value replaced by its column's mean.
    pub(crate) fn mean_imputed(rows: &'a dyn Rows, means: &Tensor) -> Self {
        Self { rows, means: rows.has_missing().then(|| means.clone()), std_devs: None }
    }

    /// With each column divided by its standard deviation, if any are given.
    pub fn divided(rows: &'a dyn Rows, std_devs: Option<&Tensor>) -> Self {
        Self { rows, means: None, std_devs: std_devs.cloned() }
    }
}

impl Rows for Adjusted<'_> {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn units(&self) -> &Units {
        self.rows.units()
    }

    fn device(&self) -> &Device {
        self.rows.device()
    }

    fn weights(&self) -> Option<&[f32]> {
        self.rows.weights()
    }

    fn has_missing(&self) -> bool {
        self.rows.has_missing() && self.means.is_none()
    }

    fn fill(&self, batch: &Batch) -> Result<()> {
        self.rows.fill(batch)?;
        if let Some(means) = &self.means {
            assign(&batch.values, &ops::or_else(&batch.values, means)?)?;
        }
        if let Some(std_devs) = &self.std_devs {
            assign(&batch.values, &ops::div(&batch.values, std_devs)?)?;
        }
        Ok(())
    }
}
