//! The kernels of a NADE.

mod binned;
mod conceal;
mod conditionals;
mod draw_unit;
mod embed;
mod log_loss;
mod rectify;

use std::ops::Range;

use candle_core::Tensor;

use crate::Result;
pub use conceal::Conceal;
pub use conditionals::Conditionals;
pub use draw_unit::DrawUnit;
pub use embed::Embed;
pub use log_loss::LogLoss;
pub use rectify::{Rectify, RectifyBack};

/// A copy of some columns.
pub fn columns_of(rows: &Tensor, columns: &Range<usize>) -> Result<Tensor> {
    super::ops::copy(&rows.narrow(1, columns.start, columns.len())?)
}

/// The columns at these places.
fn select(rows: &Tensor, columns: &[u32]) -> Result<Tensor> {
    Ok(rows.contiguous()?.index_select(&Tensor::new(columns, rows.device())?, 1)?)
}

/// `values` where `tested` is a number, and 0 where it is NaN.
fn where_known(tested: &Tensor, values: &Tensor) -> Result<Tensor> {
    let known = tested.eq(tested)?.broadcast_as(values.shape())?;
    Ok(known.where_cond(values, &values.zeros_like()?)?)
}
