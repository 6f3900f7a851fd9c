//! Squared error, summed over a row's scaled values.

use candle_core::{DType, Device, Tensor};

use crate::Result;
use crate::kernel::zeros;
use crate::model::replace_missing;
use crate::rows::{Rows, map, weighted_mean};

/// Each row's squared distance from its reconstruction, in f64. A row with missing values is scaled
/// up from its observed ones, and one with none gets NaN.
pub fn row_errors(rows: &Tensor, reconstructions: &Tensor) -> Result<Tensor> {
    let (values, columns) = (rows.flatten_all()?.to_vec1::<f32>()?, rows.dim(1)?);
    let guesses = reconstructions.broadcast_as(rows.shape())?.flatten_all()?.to_vec1()?;
    let errors = values.chunks(columns).zip(guesses.chunks(columns)).map(|(row, guesses)| {
        let known = row.iter().zip(guesses).filter(|(value, _)| !value.is_nan());
        // A guess is NaN only where it has overflowed.
        let square = |(value, guess): (&f32, &f32)| f64::from(guess - value).powi(2).min(1e300);
        known.clone().map(square).sum::<f64>() * (columns as f64 / known.count() as f64)
    });
    Ok(Tensor::from_iter(errors, rows.device())?)
}

/// For documents of one length, each one's cross-entropy under its reconstruction, in nats a word.
pub fn word_errors(rows: &Tensor, reconstructions: &Tensor) -> Result<Tensor> {
    let rows = replace_missing(rows, &zeros((), rows.device())?)?;
    let shares = reconstructions.broadcast_div(&reconstructions.sum_keepdim(1)?)?;
    let costs = (shares.maximum(1e-30f32)?.log()?.neg()?.broadcast_mul(&rows))?.sum(1)?;
    Ok((costs / rows.sum(1)?)?.to_dtype(DType::F64)?)
}

/// The mean of [`row_errors`] under any way to reconstruct a batch.
pub fn squared_error(
    rows: &dyn Rows,
    reconstruct: impl Fn(&Tensor) -> Result<Tensor>,
) -> Result<f64> {
    mean_over(rows, |batch| row_errors(batch, &reconstruct(batch)?))
}

/// The mean of a figure for each row, which is left out where it is NaN.
pub fn mean_over(rows: &dyn Rows, figures: impl Fn(&Tensor) -> Result<Tensor>) -> Result<f64> {
    Ok(weighted_mean(rows, &map(rows, &Device::Cpu, figures)?.to_vec1()?))
}
