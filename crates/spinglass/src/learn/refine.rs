//! Maximum likelihood from a fit by pseudo-likelihood, whose couplings are good and whose samples are not.

use candle_core::Device;

use super::likelihood_learner::LikelihoodLearner;
use super::{Learner, Likelihood, Observer, PseudoFit, budget, fit};
use crate::measure::Pca;
use crate::model::{Gibbs, Machine, parameter_count};
use crate::modes::sample_of;
use crate::rows::{Rows, TensorRows, visits_per_epoch};
use crate::{Key, Result, streams};

/// Steps × weights, and the steps that it is kept between.
const WORK: usize = 1_200_000_000;
const STEPS: [usize; 2] = [250, 8000];
/// Beyond these, a step for each row makes the chains less noisy than the data is.
const FIRST_STEPS: usize = 1500;

impl Likelihood {
    /// Settings for [`refine_couplings`]. Its steps are plain descent, which mends what the samples
    /// clearly get wrong and leaves the rest as it is.
    pub fn suited_to_refining(rows: &dyn Rows, machine: &Machine, key: Key) -> Result<Self> {
        let suited = Self::suited_to(visits_per_epoch(rows), machine);
        // On the CPU, since a run can resume on another device only if its rate has the same bits.
        let sample =
            TensorRows::new(sample_of(rows, key)?.to_device(&Device::Cpu)?, rows.units().clone())?;
        let widest =
            Pca::fit(&sample, 1)?.encode(sample.stored())?.sqr()?.mean_all()?.to_scalar::<f32>()?;
        let steps =
            (WORK / parameter_count(&machine.tensors())).min(FIRST_STEPS + visits_per_epoch(rows));
        let steps = steps.clamp(STEPS[0], STEPS[1]);
        Ok(Self {
            epochs: budget::epochs(steps, visits_per_epoch(rows), suited.batch_size, 1..=1000),
            // The likelihood's sharpest curvature is about the square of the rows' largest variance.
            rate: 0.1 / (4.0 + widest * widest),
            softness: 1.0,
            weight_cost: 0.0,
            ..suited
        })
    }
}

/// Trains a copy of the machine, with the penalty on each coupling that its fit ended with.
pub fn refine_couplings(
    start: PseudoFit,
    rows: &dyn Rows,
    settings: &Likelihood,
    key: Key,
    observer: &mut dyn Observer<Gibbs>,
) -> Result<Gibbs> {
    streams! { enum Stream { Chains = 0, Training = 1 } }
    let PseudoFit { gibbs, ridges, .. } = start;
    let mut learner = LikelihoodLearner::new(&gibbs, rows, settings, key.fold(Stream::Chains))?;
    learner.ridges = Some(ridges);
    drop(gibbs);
    fit(&mut learner, rows, key.fold(Stream::Training), observer)?;
    learner.model()
}
