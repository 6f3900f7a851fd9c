//! Rows with a change to each column.

use candle_core::{Device, Tensor};

use super::{Batch, Rows};
use crate::Result;
use crate::kernel::assign;
use crate::model::known_or;
use crate::units::Units;

/// Other rows, adjusted a batch at a time.
pub struct Adjusted<'a> {
    rows: &'a dyn Rows,
    means: Option<Tensor>,
    widths: Option<Tensor>,
}

impl<'a> Adjusted<'a> {
    /// With each blank as its column's mean.
    pub fn filled(rows: &'a dyn Rows, means: &Tensor) -> Self {
        Self { rows, means: rows.has_blanks().then(|| means.clone()), widths: None }
    }

    /// With each column divided by its width, if there are any.
    pub fn narrowed(rows: &'a dyn Rows, widths: Option<&Tensor>) -> Self {
        Self { rows, means: None, widths: widths.cloned() }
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

    fn has_blanks(&self) -> bool {
        self.rows.has_blanks() && self.means.is_none()
    }

    fn fill(&self, batch: &Batch) -> Result<()> {
        self.rows.fill(batch)?;
        if let Some(means) = &self.means {
            assign(&batch.values, &known_or(&batch.values, means)?)?;
        }
        if let Some(widths) = &self.widths {
            assign(&batch.values, &batch.values.broadcast_div(widths)?)?;
        }
        Ok(())
    }
}
