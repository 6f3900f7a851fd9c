//! Whether an RBM with real-valued units on both sides has a partition function.
//!
//! Along a direction h of those hidden units, their own energy grows as ½|h|², and the visible units
//! give back ½|Wᵀh|². So |Wᵀh| must be under |h| in every direction that the hidden units can take.

use nalgebra::DMatrix;

use super::{Rbm, to_matrix};
use crate::Result;
use crate::error::require;
use crate::units::{Kind, Units};

/// Of the search among directions with no negative part.
const SEARCH_ROUNDS: usize = 200;

impl Rbm {
    pub(crate) fn ensure_normalisable(&self) -> Result<()> {
        let gain = self.largest_gain()?;
        require!(
            gain < 1.0,
            "the model has no normaliser: the weights between its real-valued units have a gain of {gain:.3}, which must be under 1; use Bernoulli hidden units"
        );
        Ok(())
    }

    /// The largest |Wᵀh|/|h| that is found, or an upper bound on it that is under 1.
    fn largest_gain(&self) -> Result<f64> {
        let (hidden, visible) = (real_columns(&self.hidden), real_columns(&self.visible));
        if hidden.is_empty() || visible.is_empty() {
            return Ok(0.0);
        }
        let between = to_matrix(&self.weight)?.select_rows(&hidden).select_columns(&visible);
        let products = &between * between.transpose();
        let largest = products.symmetric_eigenvalues().max().sqrt();
        let is_rectified = !self.hidden.any(Kind::is_linear);
        Ok(if largest >= 1.0 && is_rectified { largest_rectified_gain(&products) } else { largest })
    }
}

fn real_columns(units: &Units) -> Vec<usize> {
    units.spans().filter(|span| span.kind.is_real_valued()).flat_map(|span| span.columns).collect()
}

/// Rectified units that inhibit each other are never large together, so only directions with no negative
/// part count. No fast method is sure to find the worst, and this climbs from each unit by power iteration.
fn largest_rectified_gain(products: &DMatrix<f64>) -> f64 {
    let mut directions = DMatrix::identity(products.nrows(), products.nrows());
    for _ in 0..SEARCH_ROUNDS {
        directions = (products * &directions).map(|part| part.max(0.0));
        for mut direction in directions.column_iter_mut() {
            direction /= direction.norm().max(f64::MIN_POSITIVE);
        }
    }
    (products * &directions).component_mul(&directions).row_sum().max().sqrt()
}
