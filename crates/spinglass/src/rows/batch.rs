//! A few rows at a time.

use candle_core::Tensor;

use super::{Rows, pass_size};
use crate::Result;
use crate::error::require;
use crate::kernel::{host, zeros};

/// Some rows of a data set, scaled and on its device.
pub struct Batch<'a> {
    /// `[rows, columns]`. The next batch overwrites it.
    pub values: Tensor,
    /// Which rows they are.
    pub numbers: &'a [u32],
    /// The same numbers, on the device.
    pub device_numbers: Tensor,
}

impl Batch<'_> {
    /// Lets `fill` write all the values, row by row. On the CPU they are written in place.
    pub fn write(&self, fill: impl FnOnce(&mut [f32])) -> Result<()> {
        let Self { values, .. } = self;
        if values.device().is_cpu() {
            return host::write(values, |values| {
                fill(values);
                Ok(())
            });
        }
        let mut staged = vec![0.0; values.elem_count()];
        fill(&mut staged);
        // This happens at once, and so before the graph of a replayed step.
        Ok(values.slice_set(&Tensor::from_vec(staged, values.shape(), values.device())?, 0, 0)?)
    }
}

/// Rows in some order, cut into batches. The last may be short.
pub struct Batches<'a> {
    rows: &'a dyn Rows,
    order: Vec<u32>,
    device_order: Tensor,
    size: usize,
    values: Tensor,
}

impl<'a> Batches<'a> {
    /// The order goes to the device once, so that no batch needs a transfer.
    pub fn new(rows: &'a dyn Rows, order: Vec<u32>, size: usize) -> Result<Self> {
        require!(size > 0, "a batch needs at least one row");
        require!(!order.is_empty(), "there are no rows");
        require!(order.iter().all(|&n| (n as usize) < rows.len()), "a row number is past the end");
        let size = size.min(order.len());
        let device_order = Tensor::new(order.as_slice(), rows.device())?;
        let values = zeros((size, rows.units().columns()), rows.device())?;
        Ok(Self { rows, order, device_order, size, values })
    }

    /// As many rows in another order, in the same buffers, which a CUDA graph may hold.
    pub(crate) fn reordered(self, order: Vec<u32>) -> Result<Self> {
        require!(order.len() == self.order.len(), "each epoch must have as many rows");
        self.device_order.slice_set(&Tensor::new(order.as_slice(), self.rows.device())?, 0, 0)?;
        Ok(Self { order, ..self })
    }

    /// Every row once, for a pass that does not learn.
    pub fn in_order(rows: &'a dyn Rows) -> Result<Self> {
        Self::new(rows, (0..rows.len() as u32).collect(), pass_size(rows))
    }

    /// How many batches there are.
    pub fn count(&self) -> usize {
        self.order.len().div_ceil(self.size)
    }

    /// Fills each in turn.
    pub fn for_each(&self, mut visit: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        (0..self.count()).try_for_each(|index| visit(&self.get(index)?))
    }

    /// Fills one of them.
    pub fn get(&self, index: usize) -> Result<Batch<'_>> {
        require!(index < self.count(), "there is no batch {index}");
        let start = index * self.size;
        let len = self.size.min(self.order.len() - start);
        let batch = Batch {
            values: self.values.narrow(0, 0, len)?,
            numbers: &self.order[start..start + len],
            device_numbers: self.device_order.narrow(0, start, len)?,
        };
        self.rows.fill(&batch)?;
        Ok(batch)
    }
}
