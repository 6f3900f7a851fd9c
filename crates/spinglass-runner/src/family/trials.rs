//! The short runs by which held-out rows choose an RBM's L2 penalty.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use spinglass::Key;
use spinglass::learn::{Likelihood, Observer, Verdict, climb_likelihood};
use spinglass::rows::{Rows, are_states, visits_per_epoch};
use spinglass::sample::Gibbs;
use spinglass::units::Kind;

use super::machine::measure;
use super::{Definition, TrainingData};
use crate::Monitor;
use crate::history::curves::PSEUDO_LIKELIHOOD;

/// The ratio between the penalties that are tried, and the most times that the first is multiplied by it.
/// It is never lowered, since a short run cannot show what a weak penalty costs.
const RATIO: f32 = 4.0;
const MOST_RAISES: i32 = 5;
/// Trials whose pseudo-likelihoods differ by less than this share may do so by chance.
const NOISE: f64 = 0.002;
/// The real run is longer, so its gap between training and held-out rows is taken to be this much wider.
/// Without that allowance, a wide machine on few rows gets far too weak a penalty.
const FURTHER_OVERFITTING: f64 = 0.5;
/// The largest relative drop in held-out pseudo-likelihood that is accepted.
const MOST_LOSS: f64 = 0.005;

/// The plans that trials choose among, and how to try each.
pub struct Trials<D: Definition> {
    /// Each with its penalty, from the weakest up.
    pub candidates: Vec<(f32, D)>,
    start: Gibbs,
    settings: Likelihood,
    key: Key,
    /// A trial's machine as the family's own model, for a partial file.
    as_model: fn(Gibbs) -> spinglass::Result<D::Model>,
}

/// The pseudo-likelihoods that one trial ended with.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Trial {
    training: f64,
    held_out: f64,
}

impl<D: Definition> Trials<D> {
    /// For an RBM that is to be trained with these settings, if the rows can judge it. `plan` makes a
    /// whole plan from the settings of a candidate.
    pub fn new(
        start: impl FnOnce() -> Result<Gibbs>,
        (settings, key): (Likelihood, Key),
        data: &TrainingData,
        plan: impl Fn(Likelihood) -> Result<D>,
        as_model: fn(Gibbs) -> spinglass::Result<D::Model>,
    ) -> Result<Option<Self>> {
        let rows = visits_per_epoch(&data.rows);
        let Some((held_out, trial)) = data.samples.held_out.as_ref().zip(settings.trial(rows))
        else {
            return Ok(None);
        };
        if !held_out.units().all(Kind::is_discrete) || !are_states(held_out)? {
            return Ok(None);
        }
        let costs = (0..=MOST_RAISES).map(|raises| RATIO.powi(raises) * settings.weight_cost);
        let candidates = costs.map(|cost| Ok((cost, plan(settings.with_weight_cost(cost, rows))?)));
        Ok(Some(Self {
            candidates: candidates.collect::<Result<_>>()?,
            start: start()?,
            settings: trial,
            key,
            as_model,
        }))
    }

    /// Runs one, unless the monitor cancels it.
    pub fn run(
        &self,
        weight_cost: f32,
        data: &TrainingData,
        monitor: &dyn Monitor,
    ) -> Result<(Trial, D::Model)> {
        let (settings, observer) =
            (&Likelihood { weight_cost, ..self.settings }, &mut UntilCancelled(monitor));
        let gibbs = climb_likelihood(&self.start, &data.rows, settings, self.key, observer)?;
        monitor.ensure_running()?;
        let fit = |rows| anyhow::Ok(measure(&gibbs, rows, true)?[PSEUDO_LIKELIHOOD]);
        let trial =
            Trial { training: fit(&data.samples.training)?, held_out: fit(data.judged_on())? };
        Ok((trial, (self.as_model)(gibbs)?))
    }
}

impl Trial {
    pub fn beside(&self, best: &Self) -> Verdict {
        let gain = (self.held_out - best.held_out) / best.held_out.abs();
        let expected_gain = (self.expected() - best.expected()) / best.held_out.abs();
        match expected_gain {
            _ if gain < -MOST_LOSS || expected_gain < -NOISE => Verdict::Worse,
            _ if expected_gain > NOISE => Verdict::Better,
            _ => Verdict::Level,
        }
    }

    /// On the held-out rows, after the real run.
    fn expected(&self) -> f64 {
        self.held_out - FURTHER_OVERFITTING * (self.training - self.held_out)
    }
}

struct UntilCancelled<'a>(&'a dyn Monitor);

impl Observer<Gibbs> for UntilCancelled<'_> {
    fn has_seen_enough(&self) -> bool {
        self.0.is_cancelled()
    }
}
