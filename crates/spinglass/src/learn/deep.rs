//! Greedy training of a deep belief net: each RBM learns the states drawn in the one below.

use candle_core::Tensor;

use super::likelihood::can_mirror;
use super::likelihood_learner::{LikelihoodLearner, POSITIVE_SWEEPS};
use super::{KEPT, Learner, Likelihood, Observer, Progress, Schedule, Stage, fit};
use crate::error::require;
use crate::model::{DeepBeliefNet, Gibbs, Machine, NamedTensors, Rbm, Stack};
use crate::modes::{correct_mode_weights, lean_to_clusters};
use crate::rows::{Adjusted, Batch, Propagated, Rows, smoothed_means, visits_per_epoch};
use crate::units::{Kind, Units};
use crate::{Key, Result, streams};

const INITIAL_STD_DEV: f64 = 0.01;
/// Hidden units beyond those that mirror the layer below start mostly off.
const SPARE_BIAS: f64 = -3.0;
/// Their weights must differ enough for a low rate to break the symmetry.
const SPARE_STD_DEV: f64 = 0.05;

/// Trains RBMs with hidden layers of these sizes, each with its own settings.
pub fn train_dbn(
    rows: &dyn Rows,
    layers: &[(usize, Likelihood)],
    key: Key,
    observer: &mut dyn Observer<DeepBeliefNet>,
) -> Result<DeepBeliefNet> {
    streams! { enum Stream { Modes = 4 } }
    let trained = continue_dbn(&[], rows, layers, key, observer)?;
    let temperatures =
        layers.iter().map(|it| it.1.temperatures_after(visits_per_epoch(rows))).max();
    correct_deep_mode_weights(
        &trained,
        rows,
        temperatures.unwrap_or_default(),
        key.fold(Stream::Modes),
    )
}

/// The same, where the lowest RBMs start as the `earlier` ones, and without [`correct_deep_mode_weights`].
pub fn continue_dbn(
    earlier: &[Gibbs],
    rows: &dyn Rows,
    layers: &[(usize, Likelihood)],
    key: Key,
    observer: &mut dyn Observer<DeepBeliefNet>,
) -> Result<DeepBeliefNet> {
    Ok(train_greedily(earlier, rows, layers, Purpose::BeliefNet, key, observer)?.0)
}

/// What a stack of RBMs is trained for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    BeliefNet,
    /// Another stage follows, in which the layers are joined.
    Pretraining,
}

/// Gives the net, and the [`KEPT`] tensors that it was built from.
pub(super) fn train_greedily(
    earlier: &[Gibbs],
    rows: &dyn Rows,
    layers: &[(usize, Likelihood)],
    purpose: Purpose,
    key: Key,
    observer: &mut dyn Observer<DeepBeliefNet>,
) -> Result<(DeepBeliefNet, NamedTensors)> {
    streams! { enum Stream { Chains = 0, Training = 1, Weights = 2, NextLayer = 3 } }
    require!(!layers.is_empty(), "a deep belief net needs at least one hidden layer");
    let (mut below, mut stack, mut kept) = (Vec::new(), Stack { layers: Vec::new() }, Vec::new());
    let keys = std::iter::successors(Some(key), |key| Some(key.fold(Stream::NextLayer)));
    for ((n, (size, settings)), key) in layers.iter().enumerate().zip(keys) {
        let rows = &Adjusted::divided(
            rows,
            below.first().and_then(|first: &Gibbs| first.std_devs.as_ref()),
        );
        let top = seen_above(rows, &stack.layers, |seen| {
            let mirrored = stack.layers.last().filter(|_| purpose == Purpose::BeliefNet);
            let fresh = || starting_point(seen, mirrored, *size, key.fold(Stream::Weights));
            let start = earlier.get(n).cloned().map_or_else(fresh, Ok)?;
            LikelihoodLearner::new(&start, seen, settings, key.fold(Stream::Chains))
        })?;
        for parameters in top.parameters() {
            kept.push((format!("{KEPT}{}", kept.len()), parameters.clone()));
        }
        let is_last = n + 1 == layers.len() && purpose == Purpose::BeliefNet;
        let stage = if is_last { Stage::Training } else { Stage::Pretraining(n) };
        let mut learner = DbnLearner {
            below: &below,
            stack: &stack,
            kept: &kept,
            has_missing: rows.has_missing(),
            stage,
            top,
        };
        fit(&mut learner, rows, key.fold(Stream::Training), observer)?;
        let net = learner.model()?;
        (below, stack) = (net.layers().to_vec(), net.stack().clone());
    }
    Ok((DeepBeliefNet::new(below)?, kept))
}

/// Has [`correct_mode_weights`] correct each RBM, from the data upward.
pub fn correct_deep_mode_weights(
    net: &DeepBeliefNet,
    rows: &dyn Rows,
    temperatures: usize,
    key: Key,
) -> Result<DeepBeliefNet> {
    let first = correct_mode_weights(&net.layers()[0], rows, temperatures, key.fold(0usize))?;
    let rows = &Adjusted::divided(rows, first.std_devs.as_ref());
    let mut corrected = DeepBeliefNet::new(vec![first])?;
    for (n, layer) in net.layers().iter().enumerate().skip(1) {
        let above = seen_above(rows, &corrected.stack().layers, |seen| {
            correct_mode_weights(layer, seen, temperatures, key.fold(n))
        })?;
        corrected = DeepBeliefNet::new([corrected.layers(), &[above]].concat())?;
    }
    Ok(corrected)
}

/// Lends `job` the rows as the RBM above these ones sees them.
fn seen_above<T>(
    rows: &dyn Rows,
    below: &[Rbm],
    job: impl FnOnce(&dyn Rows) -> Result<T>,
) -> Result<T> {
    if below.is_empty() {
        return job(rows);
    }
    // One NaN would spread to all of a row's hidden means.
    let filled = Adjusted::mean_imputed(rows, &smoothed_means(rows, 1.0)?);
    job(&Propagated::new(&filled, Stack { layers: below.to_vec() }.upward(), 0))
}

/// Where it can, an RBM starts as the transpose of the one below. The net then starts about as good
/// as it was without it.
fn starting_point(seen: &dyn Rows, below: Option<&Rbm>, size: usize, key: Key) -> Result<Gibbs> {
    let rbm = Rbm::random(
        seen.units().clone(),
        Units::new(Kind::Bernoulli, size),
        INITIAL_STD_DEV,
        key,
        seen.device(),
    )?;
    let means = smoothed_means(seen, 1.0)?;
    let Some(below) = below.filter(|it| can_mirror(&it.visible, size)) else {
        let start = Gibbs::new(Machine::Restricted(rbm), &means)?.biased_to_base()?;
        return lean_to_clusters(start, seen, key.fold(0usize));
    };
    let transposed = below.transposed()?;
    let (weight, hidden_bias) = (
        (&rbm.weight * (SPARE_STD_DEV / INITIAL_STD_DEV))?
            .slice_scatter0(&transposed.weight.contiguous()?, 0)?,
        (&rbm.hidden_bias + SPARE_BIAS)?,
    );
    let hidden_bias = hidden_bias.slice_scatter0(&transposed.hidden_bias, 0)?;
    Gibbs::new(
        Machine::Restricted(Rbm {
            weight,
            hidden_bias,
            visible_bias: transposed.visible_bias,
            ..rbm
        }),
        &means,
    )
}

/// The top RBM's learner, seen as a learner of the net so far.
struct DbnLearner<'a> {
    below: &'a [Gibbs],
    stack: &'a Stack,
    /// The parameters of every stage so far.
    kept: &'a [(String, Tensor)],
    has_missing: bool,
    stage: Stage,
    top: LikelihoodLearner,
}

impl Learner for DbnLearner<'_> {
    type Model = DeepBeliefNet;

    fn schedule(&self) -> Schedule {
        Schedule { stage: self.stage, ..self.top.schedule() }
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        // The other streams are the top learner's, so that the first RBM learns as it would alone.
        streams! { enum Stream { Imputation = 3, PassUp = 4 } }
        let mut values = match self.below.first() {
            Some(first) if self.has_missing => {
                first.complete(&batch.values, POSITIVE_SWEEPS, key.fold(Stream::Imputation))?
            }
            _ => batch.values.clone(),
        };
        for (n, rbm) in self.stack.layers.iter().enumerate() {
            values = rbm.upward().sample(&values, key.fold(Stream::PassUp).fold(n))?;
        }
        let seen =
            Batch { values, numbers: batch.numbers, device_numbers: batch.device_numbers.clone() };

        self.top.step(&seen, progress, key)
    }

    fn state(&self) -> NamedTensors {
        [self.kept, &self.top.state()].concat()
    }

    fn model(&self) -> Result<DeepBeliefNet> {
        DeepBeliefNet::new([self.below, &[self.top.model()?]].concat())
    }
}
