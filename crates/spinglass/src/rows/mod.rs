//! Batches, and what fills them.

mod adjusted;
mod batch;
mod joint;
mod propagated;
mod tensor;
mod visits;

use candle_core::{Device, Tensor};

use crate::error::require;
use crate::kernel::read_in_place;
use crate::model::uniform_means;
use crate::units::Units;
use crate::{Key, Result};
pub use adjusted::Adjusted;
pub use batch::{Batch, Batches};
pub(crate) use joint::JointRows;
pub use propagated::Propagated;
pub use tensor::TensorRows;
pub use visits::{effective_rows, shuffled_visits, visits_per_epoch, weighted_mean};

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

    /// How many times each row counts, if not once.
    fn weights(&self) -> Option<&[f32]> {
        None
    }

    /// Whether any value is missing. A batch has NaN in each column of a missing unit.
    fn has_missing(&self) -> bool {
        false
    }

    /// Whether there are no rows.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// Shows `visit` every row once, in order and in batches.
pub fn for_each_batch(rows: &dyn Rows, visit: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
    Batches::in_order(rows)?.for_each(visit)
}

/// Rows at a time in a pass that does not learn. A batch of very wide rows is kept well under 32 MB,
/// past which glibc maps fresh pages for every tensor.
pub fn pass_size(rows: &dyn Rows) -> usize {
    const MOST_CELLS: usize = 4_000_000;
    (MOST_CELLS / rows.units().columns().max(1)).clamp(1, 500)
}

/// How many batches [`for_each_batch`] and [`map`] make.
pub(crate) fn batch_count(rows: &dyn Rows) -> usize {
    rows.len().div_ceil(pass_size(rows))
}

/// Like [`for_each_batch`], but each row as often as its weight says.
pub(crate) fn for_each_visit(
    rows: &dyn Rows,
    visit: impl FnMut(&Batch) -> Result<()>,
) -> Result<()> {
    Batches::new(rows, visits::visits(rows, Key::new(0)), pass_size(rows))?.for_each(visit)
}

/// `count` rows at random, with repeats if there are too few.
pub(crate) fn random_rows(rows: &dyn Rows, count: usize, key: Key) -> Result<Tensor> {
    let order = shuffled_visits(rows, key).into_iter().cycle().take(count).collect();
    Ok(Batches::new(rows, order, count)?.get(0)?.values)
}

/// Cuts rows into parts with about `most` values of work, where a row makes `each`.
pub(crate) fn in_parts(rows: &Tensor, each: usize, most: usize) -> Result<Vec<Tensor>> {
    require!(rows.dim(0)? > 0, "there are no rows");
    Ok(rows.chunk(rows.dim(0)?.div_ceil(most.div_ceil(each)), 0)?)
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

/// Each column's mean over its observed values, smoothed by `extra` pseudo-rows in which all states
/// are equally likely.
pub fn smoothed_means(rows: &dyn Rows, extra: f64) -> Result<Tensor> {
    let alike = uniform_means(rows.units(), &Device::Cpu)?;
    let mut sums =
        Vec::from_iter(alike.to_vec1()?.into_iter().map(|mean: f32| extra * f64::from(mean)));
    let mut counts = vec![extra; sums.len()];
    for_each_visit(rows, |batch| {
        let values = batch.values.to_device(&Device::Cpu)?;
        for row in read_in_place::<f32>(&values)?.chunks(sums.len()) {
            for ((sum, count), &value) in sums.iter_mut().zip(&mut counts).zip(row) {
                *sum += f64::from(if value.is_nan() { 0.0 } else { value });
                *count += f64::from(!value.is_nan());
            }
        }
        Ok(())
    })?;
    Ok(Tensor::from_iter(
        sums.iter().zip(counts).map(|(sum, count)| (sum / count) as f32),
        rows.device(),
    )?)
}

/// Whether every value is a state of its unit or missing, and none is a grey level.
pub fn are_states(rows: &dyn Rows) -> Result<bool> {
    let mut all = true;
    for_each_batch(rows, |batch| {
        all = all && batch.values.to_vec2::<f32>()?.iter().all(|row| rows.units().are_states(row));
        Ok(())
    })?;
    Ok(all)
}
