//! The penalty on couplings.
//!
//! In some data a few pairs of units are strongly coupled and the rest hardly at all. A ridge that
//! holds the many to zero shrinks the few, so under a sparse prior each pair's block of couplings J costs
//! κ log(1 + ‖J‖²/δ²): a ridge for a weak block, and next to nothing more for a strong one.

use super::pairs::Pairs;
use crate::kernel::L1_KNEE;

/// κ is ½ for a pair of bits, and grows by this share of that with each further free coupling in a block.
const KAPPA_FOR_EACH_COUPLING: f32 = 1.0 / 8.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prior {
    /// The L2 penalty on weak couplings, beside the mean log-likelihood.
    pub cost: f32,
    /// The effective number of rows.
    pub rows: f32,
    pub is_sparse: bool,
    pub l1_cost: f32,
}

impl Prior {
    /// The L2 penalty that has this one's slope at these couplings, for each of them.
    pub fn ridges(&self, pairs: &Pairs, couplings: &[f32]) -> Vec<f32> {
        let mut ridges = vec![self.cost; pairs.len];
        for (first, second) in pairs.blocks().filter(|_| self.is_sparse) {
            let rows = || first.clone().map(|column| pairs.places(column, second));
            let square: f32 =
                rows().map(|row| couplings[row].iter().map(|it| it * it).sum::<f32>()).sum();
            let free = (first.len().max(2) - 1) * (second.len().max(2) - 1);
            let kappa = 0.5 * (1.0 + KAPPA_FOR_EACH_COUPLING * (free - 1) as f32);
            let ridge = self.cost / (1.0 + square * self.cost * self.rows / (2.0 * kappa));
            rows().for_each(|row| ridges[row].fill(ridge));
        }
        if self.l1_cost > 0.0 {
            let each = ridges.iter_mut().zip(couplings);
            each.for_each(|(ridge, coupling)| *ridge += self.l1_cost / coupling.abs().max(L1_KNEE));
        }
        ridges
    }
}
