//! The kernels of a fit by pseudo-likelihood, run on random arguments.

use candle_core::Tensor;

use super::trial::Trial;
use crate::Result;
use crate::kernel::{Fold, Pairs, Penalise, Prior, Unfold};
use crate::units::{Kind, Units};

fn pairs(trial: &mut Trial) -> Result<Pairs> {
    let kinds = [Kind::Bernoulli, Kind::Spin, Kind::Categorical(3), Kind::Categorical(21)];
    let (kinds, count) = (&kinds[..trial.pick(&[2, 3, 4])], trial.pick(&[2, 3, 20]));
    Pairs::new(&Units::from_iter((0..count).map(|_| trial.pick(kinds))), &trial.device)
}

pub fn fold(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let pairs = &pairs(trial)?;
    let (out, matrix) = (trial.vector(pairs.len)?, &trial.matrix(pairs.columns, pairs.columns)?);
    trial.run(Fold { out: &out, matrix, pairs })?;
    Ok(vec![trial.run(Unfold { values: &out, pairs })?, out])
}

pub fn penalise(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let pairs = &pairs(trial)?;
    let (gradient, curvatures) = (&trial.vector(pairs.len)?, &trial.vector(pairs.len)?);
    let (couplings, variances) =
        (&(trial.vector(pairs.len)? * 0.1)?, &trial.vector(pairs.columns)?);
    let (is_sparse, l1_cost) = (trial.either(), trial.pick(&[0.0, 0.02]));
    let prior = Prior { cost: 0.5, rows: 100.0, is_sparse, l1_cost };
    trial.run(Penalise { gradient, curvatures, couplings, variances, pairs, prior })?;
    Ok(vec![gradient.clone(), curvatures.clone()])
}
