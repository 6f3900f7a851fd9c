//! Maximum pseudo-likelihood for fully visible machines. It has an exact gradient and needs no chains,
//! and it is the usual first fit of Ising and Potts models.

mod errors;
mod graph;
mod objective;
mod prior;

use candle_core::{DType, Tensor};
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::kernel::{Combine, Fold, Kernel, Pairs, Prior, assign, ops, zeros};
use crate::model::{Boltzmann, Gibbs, Machine};
use crate::optim::{Until, minimise};
use crate::progress::{Meter, Task};
use crate::rows::{Rows, TensorRows, effective_rows, map};
use crate::units::Kind;
use crate::{Error, Key, Result};
use errors::{RESAMPLES, standard_errors};
pub(super) use graph::Coupled;
pub use graph::Graph;
use objective::PseudoLoss;
use prior::Trial;

/// The first cost that is tried, times the rows, for each unit.
const FIRST_COST: f32 = 0.25;
/// An alignment's cost, times the rows, for each residue of each site.
const ALIGNMENT_COST: f32 = 0.0125;
/// In effective sequences.
const SMALL_FAMILY: f32 = 500.0;
/// However little is asked for, this keeps a constant column's couplings finite.
const LEAST_COST: f32 = 0.01;
/// Nats that a step must gain over all the rows: in any case, and for each coupling.
const TOLERANCES: [f64; 2] = [0.003, 3e-5];
/// While a cost is tried, a step must also gain this share of what those before it did.
const TRIAL_TOLERANCE: f64 = 0.05;
/// Rows are kept in memory as they are encoded, up to this many cells.
const MOST_KEPT_CELLS: usize = 1 << 29;

/// The settings of a fit by pseudo-likelihood.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pseudo {
    /// The most passes over the rows, for each weight cost.
    pub epochs: usize,
    /// A plain L2 penalty on the weights. Without one, held-out rows choose its size, and
    /// whether it spares strong couplings.
    pub weight_cost: Option<f32>,
    /// The L1 penalty on weights.
    pub l1_cost: f32,
    /// Whether to find the couplings' standard errors, if the units are bits or spins.
    pub standard_errors: bool,
}

impl Default for Pseudo {
    fn default() -> Self {
        Self { epochs: 200, weight_cost: None, l1_cost: 0.0, standard_errors: false }
    }
}

impl Pseudo {
    /// A fixed penalty for an alignment of so many coupled sites, which is near plmc's. Held-out
    /// sequences have relatives among the rest, and so choose weaker ones that find fewer contacts and
    /// score mutants worse. Only a small family, whose held-out rows may choose the sparse prior, has none.
    pub fn cost_for_alignment(rows: &dyn Rows, sites: usize, has_held_out: bool) -> Option<f32> {
        let (count, states) = (total_weight(rows), rows.units().each().next()?.columns.len());
        let cost = ALIGNMENT_COST * (sites * (states - 1)) as f32 / count;
        (count >= SMALL_FAMILY || !has_held_out).then_some(cost)
    }
}

/// A machine that was fitted by pseudo-likelihood.
#[derive(Clone, Debug)]
pub struct PseudoFit {
    /// With any standard errors.
    pub gibbs: Gibbs,
    /// The L2 penalty on weak couplings, as it was given or chosen.
    pub weight_cost: f32,
    /// For [`refine_couplings`](super::refine_couplings): the coupled units, their own machine, and
    /// the penalty that it ended with.
    pub(super) coupled: Coupled,
    pub(super) part: Gibbs,
    pub(super) penalty: Penalty,
}

/// A quadratic penalty on each coupling.
#[derive(Clone, Debug)]
pub(super) struct Penalty {
    ridges: Tensor,
    mask: Option<Tensor>,
}

impl Penalty {
    /// Adds its slope to the gradient of these couplings, and holds those off the graph at zero.
    pub fn apply(&self, out: &Tensor, couplings: &Tensor) -> Result<()> {
        let values = &ops::mul(couplings, &self.ridges)?;
        Combine { out, keep: 1.0, scale: 1.0, values }.run()?;
        self.mask.as_ref().map_or(Ok(()), |mask| assign(out, &ops::mul(out, mask)?))
    }
}

/// Fits a copy of a fully visible machine of pairs. A missing value is not predicted, and counts as
/// its column's mean in predicting the others.
pub fn maximise_pseudo_likelihood(
    start: &Gibbs,
    rows: &dyn Rows,
    held_out: Option<&dyn Rows>,
    settings: &Pseudo,
    key: Key,
) -> Result<PseudoFit> {
    let graph = &Graph::complete(start.machine.visible());
    maximise_pseudo_likelihood_on(graph, start, rows, held_out, settings, key)
}

/// The same, with couplings only between the pairs of a graph.
pub fn maximise_pseudo_likelihood_on(
    graph: &Graph,
    start: &Gibbs,
    rows: &dyn Rows,
    held_out: Option<&dyn Rows>,
    settings: &Pseudo,
    key: Key,
) -> Result<PseudoFit> {
    let net = pairwise(start)?;
    require!(&net.visible == rows.units(), "the machine does not have the units of the rows");
    let coupled = Coupled::new(graph, start, net)?;
    let held_out = held_out.map(|rows| coupled.rows_of(rows));
    let (part, weight_cost, penalty) = fit(
        (&coupled.restrict(net)?, coupled.mask.as_ref()),
        &coupled.rows_of(rows),
        held_out.as_ref().map(|rows| rows as &dyn Rows),
        settings,
        key,
    )?;
    Ok(PseudoFit { gibbs: coupled.extend(part.clone())?, weight_cost, coupled, part, penalty })
}

fn pairwise(gibbs: &Gibbs) -> Result<&Boltzmann> {
    gibbs.machine.as_pairwise().ok_or_else(|| {
        Error::Invalid("pseudo-likelihood is for a machine of pairs with no hidden units".into())
    })
}

/// Gives the fitted machine, the cost that was chosen, and the whole penalty.
fn fit(
    (start, mask): (&Gibbs, Option<&Tensor>),
    rows: &dyn Rows,
    held_out: Option<&dyn Rows>,
    settings: &Pseudo,
    key: Key,
) -> Result<(Gibbs, f32, Penalty)> {
    let (net, device, means) = (pairwise(start)?, rows.device(), start.means());
    let pairs = &Pairs::new(&net.visible, device)?;
    let squares = net.visible.by_column(|kind| kind.is_signed());
    let variances = means.to_vec1::<f32>()?.into_iter().zip(squares);
    let variances = &Tensor::from_iter(
        variances.map(|(mean, is_spin)| if is_spin { 1.0 } else { mean } - mean * mean),
        device,
    )?;
    let (units, count) = (net.visible.each().count(), total_weight(rows));
    let cost =
        settings.weight_cost.unwrap_or(FIRST_COST * units as f32 / count).max(LEAST_COST / count);
    let prior = Prior { cost, rows: count, is_sparse: false, l1_cost: settings.l1_cost };
    let curvatures = &zeros(pairs.len + pairs.columns, device)?;
    let loss_on = |rows| PseudoLoss {
        pairs,
        rows,
        shares: shares(rows, |_| 0.0),
        means,
        variances,
        base: &start.base,
        prior,
        mask,
        curvatures,
    };
    let kept = kept_as_bytes(rows)?;
    let mut loss = loss_on(kept.as_ref().map_or(rows, |it| it));
    // The copy has no weights of its own.
    loss.shares = shares(rows, |_| 0.0);

    let mut values = curvatures.zeros_like()?;
    let [couplings, _] = &loss.split(&values)?;
    Fold { out: couplings, matrix: &(&net.weight / 2.0)?, pairs }.run()?;
    loss.hold_off_the_graph(couplings)?;
    values.slice_set(&net.inputs(&means.unsqueeze(0)?)?.squeeze(0)?, 0, pairs.len)?;
    let tolerance = (TOLERANCES[0] + TOLERANCES[1] * pairs.len as f64) / f64::from(count);
    let until = Until { gain: tolerance, share_of_gains: 0.0, gradients: settings.epochs };
    let wants_errors = settings.standard_errors && net.visible.all(Kind::is_binary);
    let meter = Meter::start(Task::Fitting, Trial::MOST + usize::from(wants_errors) * RESAMPLES)?;
    minimise(&mut loss, &values, until)?;
    if let Some(held_out) = held_out.filter(|_| settings.weight_cost.is_none()) {
        let (judge, weight) = (loss_on(held_out), f64::from(total_weight(held_out)));
        let mut best = Trial { loss: judge.loss(&values)? * weight, prior, values };
        best.improve(|prior, values| {
            loss.prior = prior;
            minimise(&mut loss, values, Until { share_of_gains: TRIAL_TOLERANCE, ..until })?;
            meter.advance(1)?;
            Ok(judge.loss(values)? * weight)
        })?;
        (loss.prior, values) = (best.prior, best.values);
        if loss.prior != prior {
            minimise(&mut loss, &values, until)?;
        }
    }

    let ([weight, bias], cost, penalty) =
        (loss.plain(&values)?, loss.prior.cost, loss.penalty(&values)?);
    let errors = wants_errors.then(|| standard_errors(loss, (&values, until), rows, &meter, key));
    let fitted = Gibbs {
        standard_errors: errors.transpose()?,
        machine: Machine::General(Boltzmann { weight, bias, ..net.clone() }),
        ..start.clone()
    };
    Ok((fitted, cost, penalty))
}

/// Weights count as rows, unless they are so small that they can only be shares.
fn total_weight(rows: &dyn Rows) -> f32 {
    let total = rows.weights().map_or(rows.len() as f32, |weights| weights.iter().sum());
    if total < 2.0 { effective_rows(rows) as f32 } else { total }
}

/// The rows' weights, with a sum of 1. A `noise` of ±1 moves each as far as drawing the rows again would,
/// which for a row of weight 1 is to 2 or to 0.
fn shares(rows: &dyn Rows, noise: impl Fn(usize) -> f32) -> Vec<f32> {
    let weight = |row| {
        let own = rows.weights().map_or(1.0, |weights| weights[row]);
        own + noise(row) * own.min(own.sqrt())
    };
    match (0..rows.len()).map(|row| f64::from(weight(row))).sum() {
        0.0 => vec![1.0 / rows.len() as f32; rows.len()],
        total => (0..rows.len()).map(|row| weight(row) / total as f32).collect(),
    }
}

/// A copy that needs no encoding on each pass, if the rows are complete zeros and ones and fit.
fn kept_as_bytes(rows: &dyn Rows) -> Result<Option<TensorRows>> {
    let units = rows.units();
    if rows.has_missing()
        || units.any(Kind::is_signed)
        || rows.len() * units.columns() > MOST_KEPT_CELLS
    {
        return Ok(None);
    }
    let bytes = map(rows, rows.device(), |values| Ok(values.to_dtype(DType::U8)?))?;
    TensorRows::new(bytes, units.clone()).map(Some)
}
