//! Maximum likelihood from a fit by pseudo-likelihood, whose couplings are good and whose samples are not.

use candle_core::Device;

use super::likelihood_learner::{LikelihoodLearner, POSITIVE_SWEEPS};
use super::pseudo::Coupled;
use super::{Learner, Likelihood, Observer, Progress, PseudoFit, Schedule, budget, fit};
use crate::kernel::Chains;
use crate::measure::Pca;
use crate::model::{Gibbs, Machine, NamedTensors, parameter_count};
use crate::modes::sample_of;
use crate::rows::{Batch, Rows, TensorRows, random_rows, visits_per_epoch};
use crate::{Key, Result, streams};

/// Steps × weights, and the steps that it is kept between.
const WORK: usize = 1_200_000_000;
const STEPS: [usize; 2] = [250, 8000];
/// The draws of one category in a step take as long as this many weights do.
const WORK_OF_A_CATEGORY: usize = 6000;
/// Beyond these, a step for each row makes the chains less noisy than the data is.
const FIRST_STEPS: usize = 1500;
/// The test of whether the steps gained anything has this share of their sweeps. It runs between so many
/// chains, for so many sweeps each.
const TEST_SHARE: f64 = 0.05;
const TEST_CHAINS: [usize; 2] = [200, 5000];
const TEST_SWEEPS: usize = 30;
/// In standard errors.
const CLEAR_SLOPE: f64 = 3.0;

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
        let categories = rows.units().each().filter(|unit| unit.kind.is_categorical()).count();
        let work = parameter_count(&machine.tensors()) + WORK_OF_A_CATEGORY * categories;
        let steps = (WORK / work).min(FIRST_STEPS + visits_per_epoch(rows));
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

/// Trains a copy of the machine, with the penalty on each coupling that its fit ended with. If the
/// steps add only their own noise, as they do to a good fit to very many rows, that fit is kept.
pub fn refine_couplings(
    start: PseudoFit,
    rows: &dyn Rows,
    settings: &Likelihood,
    key: Key,
    observer: &mut dyn Observer<Gibbs>,
) -> Result<Gibbs> {
    streams! { enum Stream { Chains = 0, Training = 1, Test = 2 } }
    let PseudoFit { gibbs, coupled, part: first, penalty, .. } = start;
    drop(gibbs);
    let rows = &coupled.rows_of(rows);
    let mut inner = LikelihoodLearner::new(&first, rows, settings, key.fold(Stream::Chains))?;
    inner.penalty = Some(penalty);
    let mut learner = WholeLearner { inner, coupled: &coupled };
    fit(&mut learner, rows, key.fold(Stream::Training), observer)?;
    let second = learner.inner.model()?;
    let chains = (TEST_SHARE * settings.sweeps(visits_per_epoch(rows))) as usize / TEST_SWEEPS;
    let chains = chains.clamp(TEST_CHAINS[0], TEST_CHAINS[1]);
    let is_better = settings.epochs > 0
        && gains_likelihood(&first, &second, rows, chains, key.fold(Stream::Test))?;
    coupled.extend(if is_better { second } else { Gibbs { modes: second.modes, ..first } })
}

/// Whether the likelihood clearly rises from the first machine toward the second. Its slope that way is
/// the change in log weight of the rows, less that of the first machine's samples.
fn gains_likelihood(
    first: &Gibbs,
    second: &Gibbs,
    rows: &dyn Rows,
    count: usize,
    key: Key,
) -> Result<bool> {
    streams! { enum Stream { Rows = 0, Missing = 1, Sweeps = 2 } }
    let known = random_rows(rows, count, key.fold(Stream::Rows))?;
    // Chains that start at the rows have the right share in each mode.
    let chains =
        Chains::free(first.complete(&known, POSITIVE_SWEEPS, key.fold(Stream::Missing))?);
    let changes = || -> Result<Vec<f32>> {
        let [before, after] = [first, second].map(|it| it.machine.log_weights(&chains.states));
        Ok((after? - before?)?.to_vec1()?)
    };
    let of_rows = changes()?;
    first.run(&chains, TEST_SWEEPS, key.fold(Stream::Sweeps))?;
    let slopes = of_rows.iter().zip(changes()?).map(|(row, sample)| f64::from(row - sample));
    let (sum, squares) =
        slopes.fold((0.0, 0.0), |(sum, squares), it| (sum + it, squares + it * it));
    Ok(sum > CLEAR_SLOPE * squares.sqrt())
}

/// The learner of the coupled units, seen as a learner of the whole machine.
struct WholeLearner<'a> {
    inner: LikelihoodLearner,
    coupled: &'a Coupled,
}

impl Learner for WholeLearner<'_> {
    type Model = Gibbs;

    fn schedule(&self) -> Schedule {
        self.inner.schedule()
    }

    /// Columns are picked out of a batch by candle's kernels.
    fn is_replayable(&self) -> bool {
        self.coupled.are_all()
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        self.inner.step(batch, progress, key)
    }

    fn state(&self) -> NamedTensors {
        self.inner.state()
    }

    fn model(&self) -> Result<Gibbs> {
        self.coupled.extend(self.inner.model()?)
    }
}
