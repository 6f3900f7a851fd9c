//! Keeps a normaliser for an RBM with Gaussian visible units and rectified hidden ones.
//!
//! Data that varies widely pulls the singular values of the weights between them toward 1. One noisy
//! step past that, and the chains run away.

use candle_core::Tensor;
use nalgebra::DMatrix;

use super::Progress;
use crate::Result;
use crate::kernel::{assign, multiply, must_wait};
use crate::model::{Machine, from_matrix, to_matrix};
use crate::units::Kind;

/// It lets a direction have five hundred times the variance of its noise.
const LARGEST_GAIN: f64 = 0.999;
/// The limit costs the cube of the smaller layer, and so waits a step longer for each so many of its units.
const UNITS_FOR_A_STEP: usize = 16;

/// Lowers any larger singular value to the limit, in place, now and then and as each epoch ends.
/// Other machines stay as they are.
pub fn limit_gain(machine: &Machine, progress: &Progress) -> Result<()> {
    let Machine::Restricted(rbm) = machine else { return Ok(()) };
    if !(rbm.visible.any(Kind::is_linear) && rbm.hidden.any(|kind| kind == Kind::Relu)) {
        return Ok(());
    }
    must_wait()?;
    let smaller = rbm.visible.columns().min(rbm.hidden.columns());
    let steps_left = progress.steps_per_epoch - 1 - progress.step % progress.steps_per_epoch;
    if !steps_left.is_multiple_of(smaller.div_ceil(UNITS_FOR_A_STEP)) {
        return Ok(());
    }
    let (weight, device) = (&rbm.weight.t()?, rbm.weight.device());
    let is_gaussian = Tensor::new(rbm.visible.by_column(|it| f32::from(it.is_linear())), device)?;
    let between = weight.broadcast_mul(&is_gaussian.unsqueeze(1)?)?;
    let is_tall = rbm.hidden.columns() == smaller;
    let excess = if is_tall { excess(&between)? } else { excess(&between.t()?)?.t()? };
    assign(weight, &(weight - excess)?)
}

/// What a tall matrix has beyond the limit.
fn excess(tall: &Tensor) -> Result<Tensor> {
    let products = to_matrix(&multiply(&tall.t()?, tall)?)?;
    // A NaN is left for the check at the end of the epoch.
    let Some(eigen) = products.try_symmetric_eigen(1e-9, 100 * tall.dim(1)?) else {
        return Ok(tall.zeros_like()?);
    };
    let cuts = eigen.eigenvalues.map(|square| 1.0 - LARGEST_GAIN / square.sqrt().max(LARGEST_GAIN));
    let cuts = &eigen.eigenvectors * DMatrix::from_diagonal(&cuts) * eigen.eigenvectors.transpose();
    multiply(tall, &from_matrix(&cuts, tall.device())?)
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::Key;
    use crate::learn::Stage;
    use crate::model::Rbm;
    use crate::units::Units;

    #[test]
    fn only_large_singular_values_of_the_gaussian_columns_change() -> Result<()> {
        let last = Progress { stage: Stage::Training, step: 6, steps_per_epoch: 7, epochs: 1 };
        for hidden in [10, 40] {
            let visible = Units::new(Kind::Gaussian, 18).beside(&Units::new(Kind::Bernoulli, 2));
            let rbm = Rbm::random(
                visible,
                Units::new(Kind::Relu, hidden),
                0.2,
                Key::new(0),
                &Device::Cpu,
            )?;
            // A learner keeps its weights transposed.
            let rbm = Rbm { weight: rbm.weight.t()?.contiguous()?.t()?, ..rbm };
            let before = to_matrix(&rbm.weight)?;
            limit_gain(&Machine::Restricted(rbm.clone()), &last)?;
            let after = to_matrix(&rbm.weight)?;
            let [old, new] = [&before, &after].map(|it| it.columns(0, 18).singular_values());
            assert!(old.max() > 1.0 && old.min() < 0.9);
            assert!((old.map(|it| it.min(LARGEST_GAIN)) - new).amax() < 1e-5);
            assert!((before.columns(18, 2) - after.columns(18, 2)).amax() < 1e-6);
        }
        Ok(())
    }
}
