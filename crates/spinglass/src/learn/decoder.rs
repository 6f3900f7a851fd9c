//! A decoder for a deep Boltzmann machine's codes.
//!
//! The top layer only nudges the one below, so a pass down through the machine's own weights gives
//! much the same row for every code. Yet the codes vary with all that the first layer sees.

use candle_core::Tensor;
use nalgebra::DMatrix;

use crate::kernel::multiply;
use crate::model::{DeepBoltzmann, Layer, from_matrix, to_matrix};
use crate::{Error, Result};

/// The ridge, as a share of the codes' mean variance.
const RIDGE: f64 = 1e-3;

/// By least squares, from the codes of complete rows to the inputs that the first hidden layer gives the data's units.
pub fn fit_decoder(net: &DeepBoltzmann, rows: &Tensor) -> Result<Layer> {
    let (field, down) = (net.mean_field(rows)?, net.rbm.downward()?);
    let codes = net.top_of(&field)?;
    let inputs =
        net.observed_part(&multiply(&field.odd, &down.weight.t()?)?.broadcast_add(&down.bias)?)?;
    let (mean_code, mean_input) = (codes.mean_keepdim(0)?, inputs.mean_keepdim(0)?);
    let centred = codes.broadcast_sub(&mean_code)?;
    let covariance = to_matrix(&multiply(&centred.t()?, &centred)?)?;
    let (size, ridge) = (covariance.nrows(), RIDGE * covariance.diagonal().mean() + 1e-9);
    let root = (covariance + DMatrix::identity(size, size) * ridge).cholesky();
    let root = root.ok_or_else(|| Error::Invalid("the codes are not finite".into()))?;
    let products = to_matrix(&multiply(&centred.t()?, &inputs.broadcast_sub(&mean_input)?)?)?;
    let weight = from_matrix(&root.solve(&products), rows.device())?;
    let bias = (mean_input - multiply(&mean_code, &weight)?)?.squeeze(0)?;
    Ok(Layer { weight: weight.t()?.contiguous()?, bias, units: net.visible().clone() })
}
