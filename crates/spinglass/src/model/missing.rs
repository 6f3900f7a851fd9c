//! What a network takes in place of a missing value.

use candle_core::{Device, Tensor};

use crate::Result;
use crate::kernel::zeros;
use crate::units::Units;

/// The known values, and a guess for each NaN. `guesses` is one row, or a row for each.
pub fn replace_missing(values: &Tensor, guesses: &Tensor) -> Result<Tensor> {
    Ok(values.eq(values)?.where_cond(values, &guesses.broadcast_as(values.shape())?)?)
}

/// The means of units whose states are all alike, which stand in until the data's are known.
pub(crate) fn uniform_means(units: &Units, device: &Device) -> Result<Tensor> {
    Ok(units.mean(&zeros((1, units.columns()), device)?)?.squeeze(0)?)
}
