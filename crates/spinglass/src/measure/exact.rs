//! The partition function, exactly.

use nalgebra::DMatrix;

use crate::model::{Machine, Rbm, to_matrix};
use crate::sample::{Enumeration, smaller_side};
use crate::units::{Kind, Units};
use crate::{Error, Result};

/// Roughly the nanoseconds that [`log_z`] takes, or infinity.
pub(super) fn cost(machine: &Machine) -> Result<f64> {
    if all_gaussian(machine).is_some() {
        return Ok(0.0);
    }
    Ok(Enumeration::new(smaller_side(machine)?.as_ref().unwrap_or(machine), &[]).cost())
}

/// Enumerates the states of the smaller side, unless there is a closed form.
pub(super) fn log_z(machine: &Machine) -> Result<f64> {
    match all_gaussian(machine) {
        Some(rbm) => gaussian_log_z(rbm),
        None => Enumeration::new(smaller_side(machine)?.as_ref().unwrap_or(machine), &[]).log_z(),
    }
}

fn all_gaussian(machine: &Machine) -> Option<&Rbm> {
    let gaussian = |units: &Units| units.all(Kind::is_linear);
    match machine {
        Machine::Restricted(rbm) if gaussian(&rbm.visible) && gaussian(&rbm.hidden) => Some(rbm),
        _ => None,
    }
}

/// With v integrated out, h is normal with precision I − WWᵀ and input c + Wb.
fn gaussian_log_z(rbm: &Rbm) -> Result<f64> {
    let (weight, visible_bias) =
        (to_matrix(&rbm.weight)?, to_matrix(&rbm.visible_bias.unsqueeze(1)?)?);
    let input = to_matrix(&rbm.hidden_bias.unsqueeze(1)?)? + &weight * &visible_bias;
    let precision =
        DMatrix::identity(weight.nrows(), weight.nrows()) - &weight * weight.transpose();
    let root =
        precision.cholesky().ok_or_else(|| Error::Invalid("the model has no normaliser".into()))?;
    Ok(0.5 * (visible_bias.norm_squared() + input.dot(&root.solve(&input)) - root.ln_determinant()))
}
