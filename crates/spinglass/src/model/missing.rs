//! Replacements for missing values.

use candle_core::{Device, Tensor};

use crate::Result;
use crate::kernel::{Total, zeros};
use crate::units::Units;

/// The values, with each NaN replaced. `guesses` is one row, or a row for each.
pub fn replace_missing(values: &Tensor, guesses: &Tensor) -> Result<Tensor> {
    Ok(values.eq(values)?.where_cond(values, &guesses.broadcast_as(values.shape())?)?)
}

pub(crate) fn has_missing(rows: &Tensor) -> Result<bool> {
    Ok(Total::sum(&rows.contiguous()?)?.is_nan())
}

/// The units' means at zero input, where discrete states are equally likely.
pub(crate) fn uniform_means(units: &Units, device: &Device) -> Result<Tensor> {
    Ok(units.mean(&zeros((1, units.columns()), device)?)?.squeeze(0)?)
}
