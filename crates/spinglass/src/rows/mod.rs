//! Batches, and what fills them.

mod batch;
mod tensor;
mod through;

use candle_core::{Device, Tensor};

use crate::Result;
use crate::error::require;
use crate::kernel::{ColumnSums, Kernel, zeros};
use crate::units::Units;
pub use batch::{Batch, Batches};
pub use tensor::TensorRows;
pub use through::Through;

/// Rows at a time in a pass that does not learn.
const PASS: usize = 500;

/// A data set, which learners see only in batches.
pub trait Rows: Sync {
    /// How many rows there are.
    fn len(&self) -> usize;

    /// What a row's values are states of.
    fn units(&self) -> &Units;

    /// Where batches are wanted.
    fn device(&self) -> &Device;

    /// Writes the rows that the batch names into its values.
    fn fill(&self, batch: &Batch) -> Result<()>;

    /// Whether there are no rows.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// Shows `visit` every row, in order and in batches.
pub fn for_each_batch(rows: &dyn Rows, mut visit: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
    let batches = Batches::new(rows, (0..rows.len() as u32).collect(), PASS)?;
    (0..batches.count()).try_for_each(|index| visit(&batches.get(index)?))
}

/// Stacks on `device` what `transform` makes of each batch's values.
pub fn map(
    rows: &dyn Rows,
    device: &Device,
    transform: impl Fn(&Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    let mut stacked: Option<Tensor> = None;
    for_each_batch(rows, |batch| {
        let part = transform(&batch.values)?.to_device(device)?.contiguous()?;
        let stacked = match &stacked {
            Some(stacked) => stacked,
            None => {
                let shape = [&[rows.len()], &part.dims()[1..]].concat();
                stacked.insert(Tensor::zeros(shape, part.dtype(), device)?)
            }
        };
        Ok(stacked.slice_set(&part, 0, batch.numbers[0] as usize)?)
    })?;
    stacked.ok_or_else(|| crate::Error::Invalid("there are no rows".into()))
}

/// Each column's mean.
pub fn column_means(rows: &dyn Rows) -> Result<Tensor> {
    require!(!rows.is_empty(), "there are no rows");
    let means = zeros(rows.units().columns(), rows.device())?;
    let scale = 1.0 / rows.len() as f32;
    for_each_batch(rows, |batch| {
        ColumnSums { out: &means, keep: 1.0, scale, values: &batch.values }.run()
    })?;
    Ok(means)
}
