//! Keeps a normaliser for an RBM with Gaussian visible units and rectified hidden ones.
//!
//! Data that varies widely pulls the singular values of the weights between them toward 1. One noisy
//! step past that, and the chains run away.

use candle_core::Tensor;
use nalgebra::DMatrix;

use crate::Result;
use crate::kernel::{assign, multiply, must_wait};
use crate::model::{Rbm, from_matrix, to_matrix};
use crate::units::Kind;

/// It lets a direction have a hundred times the variance of its noise, and mix in as many sweeps.
const LARGEST_GAIN: f64 = 0.995;

/// Lowers any larger singular value to the limit, in place. Other machines stay as they are.
pub fn limit_gain(rbm: &Rbm) -> Result<()> {
    if !(rbm.visible.any(Kind::is_linear) && rbm.hidden.any(|kind| kind == Kind::Relu)) {
        return Ok(());
    }
    must_wait()?;
    let (weight, device) = (&rbm.weight.t()?, rbm.weight.device());
    let is_gaussian = Tensor::new(rbm.visible.by_column(|it| f32::from(it.is_linear())), device)?;
    let between = weight.broadcast_mul(&is_gaussian.unsqueeze(1)?)?;
    // A NaN is left for the check at the end of the epoch.
    let products = to_matrix(&multiply(&between.t()?, &between)?)?;
    let Some(eigen) = products.try_symmetric_eigen(1e-9, 100 * rbm.hidden.columns()) else {
        return Ok(());
    };
    let cuts = eigen.eigenvalues.map(|square| 1.0 - LARGEST_GAIN / square.sqrt().max(LARGEST_GAIN));
    let cuts = &eigen.eigenvectors * DMatrix::from_diagonal(&cuts) * eigen.eigenvectors.transpose();
    assign(weight, &(weight - multiply(&between, &from_matrix(&cuts, device)?)?)?)
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::Key;
    use crate::units::Units;

    #[test]
    fn only_large_singular_values_of_the_gaussian_columns_change() -> Result<()> {
        let visible = Units::new(Kind::Gaussian, 5).beside(&Units::new(Kind::Bernoulli, 2));
        let rbm = Rbm::random(visible, Units::new(Kind::Relu, 4), 0.5, Key::new(0), &Device::Cpu)?;
        // A learner keeps its weights transposed.
        let rbm = Rbm { weight: rbm.weight.t()?.contiguous()?.t()?, ..rbm };
        let before = to_matrix(&rbm.weight)?;
        limit_gain(&rbm)?;
        let after = to_matrix(&rbm.weight)?;
        let [old, new] = [&before, &after].map(|it| it.columns(0, 5).singular_values());
        assert!(old.max() > 1.0 && old.min() < 0.9);
        assert!((old.map(|it| it.min(LARGEST_GAIN)) - new).amax() < 1e-5);
        assert_eq!(before.columns(5, 2), after.columns(5, 2));
        Ok(())
    }
}
