//! Squared error, summed over a row's scaled values.

use candle_core::{DType, Device, Tensor};

use crate::Result;
use crate::rows::{Rows, map, weighted_mean};

/// Each row's squared distance from its reconstruction, in f64.
pub fn row_errors(rows: &Tensor, reconstructions: &Tensor) -> Result<Tensor> {
    Ok((reconstructions - rows)?.to_dtype(DType::F64)?.sqr()?.sum(1)?)
}

/// The mean of [`row_errors`] under any way to reconstruct a batch.
pub fn squared_error(
    rows: &dyn Rows,
    reconstruct: impl Fn(&Tensor) -> Result<Tensor>,
) -> Result<f64> {
    let errors = map(rows, &Device::Cpu, |batch| row_errors(batch, &reconstruct(batch)?))?;
    Ok(weighted_mean(rows, &errors.to_vec1()?))
}
