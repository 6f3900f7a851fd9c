//! Choosing an RBM's L2 penalty on held-out rows, by short trial runs.

use anyhow::Result;
use spinglass::learn::{Learner, Likelihood, Observer, Progress, climb_likelihood};
use spinglass::model::Gibbs;
use spinglass::rows::{Rows, are_states, visits_per_epoch};
use spinglass::units::Kind;
use spinglass::{Key, Stop};

use super::TrainingData;
use super::machine::measure;
use crate::Monitor;
use crate::history::curves::PSEUDO_LIKELIHOOD;
use crate::wording::figure;

/// The ratio between the penalties that are tried, and the most times that the first is multiplied by it.
const RATIO: f32 = 4.0;
const MOST_RAISES: i32 = 5;
/// Trials that differ by less than this share of their pseudo-likelihood may do so by chance.
const NOISE: f64 = 0.002;
/// The real run is longer, and is taken to lose this share more of what a trial has overfitted.
const FURTHER_OVERFITTING: f64 = 0.5;
/// That guess excuses no greater loss than this in the trial itself.
const MOST_LOSS: f64 = 0.005;

/// Pseudo-likelihoods of the held-out rows: after a trial, and as expected after the real run.
struct Fit {
    held_out: f64,
    expected: f64,
}

/// Raises the penalty for as long as that helps the held-out pseudo-likelihood. It is never lowered,
/// since a short run is too short to show what a weak penalty costs.
pub fn with_chosen_penalty(
    settings: Likelihood,
    start: &Gibbs,
    data: &TrainingData,
    key: Key,
    monitor: &dyn Monitor,
) -> Result<Likelihood> {
    let Some(held_out) = &data.samples.held_out else { return Ok(settings) };
    if !held_out.units().all(Kind::is_discrete) || !are_states(held_out)? {
        return Ok(settings);
    }
    let rows = visits_per_epoch(&data.rows);
    let Some(trial) = settings.trial(rows) else { return Ok(settings) };
    monitor.note("Trying L2 penalties in short runs.");
    let fit_with = |weight_cost| -> Result<Fit> {
        let trial = Likelihood { weight_cost, ..trial };
        let gibbs = climb_likelihood(start, &data.rows, &trial, key, &mut Unseen(monitor));
        monitor.ensure_running()?;
        let gibbs = gibbs?;
        let fit = |rows| anyhow::Ok(measure(&gibbs, rows, true)?[PSEUDO_LIKELIHOOD]);
        let (training, held_out) = (fit(&data.samples.training)?, fit(held_out)?);
        Ok(Fit { held_out, expected: held_out - FURTHER_OVERFITTING * (training - held_out) })
    };
    let (mut best, mut chosen) = (fit_with(settings.weight_cost)?, settings.weight_cost);
    for cost in (1..=MOST_RAISES).map(|raises| RATIO.powi(raises) * settings.weight_cost) {
        let fit = fit_with(cost)?;
        let [gain, expected_gain] = [fit.held_out - best.held_out, fit.expected - best.expected]
            .map(|it| it / best.held_out.abs());
        if gain < -MOST_LOSS || expected_gain < -NOISE {
            break;
        }
        if expected_gain > NOISE {
            (best, chosen) = (fit, cost);
        }
    }
    let cost = figure(chosen.into());
    monitor.note(match chosen > settings.weight_cost {
        true => format!("The held-out rows chose an L2 penalty of {cost}."),
        false => format!("The L2 penalty stays at {cost}, since no stronger one helped."),
    });
    Ok(settings.with_weight_cost(chosen, rows))
}

/// A run that shows nothing, and can be cancelled.
struct Unseen<'a>(&'a dyn Monitor);

impl Observer<Gibbs> for Unseen<'_> {
    fn stepped(&mut self, _: &Progress, _: &dyn Learner<Model = Gibbs>) -> Result<(), Stop> {
        Ok(self.0.ensure_running()?)
    }
}
