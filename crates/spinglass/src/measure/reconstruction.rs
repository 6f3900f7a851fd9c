//! Squared error, summed over a row's scaled values.

use candle_core::{DType, Tensor};

use crate::Result;
use crate::kernel::Total;
use crate::rows::{Rows, for_each_batch};

/// Each row's squared distance from its reconstruction, in f64.
pub fn row_errors(rows: &Tensor, reconstructions: &Tensor) -> Result<Tensor> {
    Ok((reconstructions - rows)?.to_dtype(DType::F64)?.sqr()?.sum(1)?)
}

/// The mean of [`row_errors`] under any way to reconstruct a batch.
pub fn squared_error(
    rows: &dyn Rows,
    reconstruct: impl Fn(&Tensor) -> Result<Tensor>,
) -> Result<f64> {
    let mut total = 0.0;
    for_each_batch(rows, |batch| {
        let miss = (reconstruct(&batch.values)? - &batch.values)?;
        total += Total::dot(&miss, &miss)?;
        Ok(())
    })?;
    Ok(total / rows.len() as f64)
}
