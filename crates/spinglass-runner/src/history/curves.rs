//! The learning curves: what is measured after each epoch, and how epochs compare.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spinglass::learn::Stage;

use crate::wording::figure;

pub const SQUARED_ERROR: &str = "squared_error";
pub const WORD_ERROR: &str = "word_error";
pub const ERROR_RATE: &str = "error_rate";
pub const RMS_ERROR: &str = "rms_error";
pub const LOG_LOSS: &str = "log_loss";
/// How many values the rows of a log loss or of a cross-validation have.
pub const VALUES: &str = "values";
pub const PSEUDO_LIKELIHOOD: &str = "pseudo_likelihood";
pub const LIKELIHOOD_BOUND: &str = "log_likelihood_bound";
pub const FREE_ENERGY: &str = "free_energy";
/// These stand in where there is no pseudo-likelihood. They say too little to choose an epoch by.
pub const RECONSTRUCTION_ERROR: &str = "reconstruction_error";
pub const GIVEN_HIDDEN: &str = "pseudo_likelihood_given_hidden_states";

/// What to call each figure but the free energy and the count of values.
pub const WORDS: [(&str, &str); 9] = [
    (SQUARED_ERROR, "error"),
    (WORD_ERROR, "error per word"),
    (LOG_LOSS, "log loss"),
    (ERROR_RATE, "error rate"),
    (RMS_ERROR, "RMS error"),
    (RECONSTRUCTION_ERROR, "error"),
    (PSEUDO_LIKELIHOOD, "pseudo-likelihood"),
    (GIVEN_HIDDEN, "fit"),
    (LIKELIHOOD_BOUND, "log-likelihood bound"),
];

/// Figures by name, such as `squared_error`.
pub type Measures = BTreeMap<String, f64>;

/// How a model stood at the end of an epoch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CurvePoint {
    pub stage: Stage,
    /// 0 is the start of the main stage.
    pub epoch: usize,
    /// Since training began.
    pub seconds: f64,
    /// On a fixed sample of the training rows.
    pub training: Measures,
    /// Empty if no rows were held out.
    pub held_out: Measures,
}

impl CurvePoint {
    /// The figures that the progress bar shows.
    pub fn headline(&self) -> String {
        let (rows, measures) = self.watched();
        let mut parts: Vec<_> = WORDS
            .iter()
            .filter_map(|(name, words)| {
                Some(format!("{rows} {words} {}", figure(*measures.get(*name)?)))
            })
            .collect();
        if let Some((held_out, training)) =
            self.held_out.get(FREE_ENERGY).zip(self.training.get(FREE_ENERGY))
        {
            parts.push(format!("free-energy gap {:.2}", held_out - training));
        }
        parts.join(", ")
    }

    /// The positive figure by which epochs are compared, if there is one. Lower is better.
    pub fn loss(&self) -> Option<f64> {
        self.loss_in(self.watched().1)
    }

    fn loss_in(&self, measures: &Measures) -> Option<f64> {
        let likelihood = measures
            .get(PSEUDO_LIKELIHOOD)
            .or(measures.get(LIKELIHOOD_BOUND).filter(|_| !self.held_out.is_empty()));
        let error = [SQUARED_ERROR, WORD_ERROR, LOG_LOSS, ERROR_RATE, RMS_ERROR]
            .into_iter()
            .find_map(|it| measures.get(it));
        error.copied().or(likelihood.map(|value| -value))
    }

    /// The same, unless this is pretraining.
    pub(crate) fn main_loss(&self) -> Option<f64> {
        self.loss().filter(|_| self.stage.is_main())
    }

    /// Whether the other epoch should be saved in place of this one.
    pub fn is_clearly_worse_than(&self, other: &Self) -> bool {
        // The likelihoods are rough, and blind to what the last, small steps settle.
        let has = |name| self.training.contains_key(name);
        let margin =
            if has(SQUARED_ERROR) || has(WORD_ERROR) || has(RMS_ERROR) { 1.02 } else { 1.05 };
        // The fewer the values, the more the best epoch owes to luck.
        // Labels are the same at every epoch, so there is less of it than in a nade's random splits.
        let luck = if has(RMS_ERROR) || has(ERROR_RATE) { 0.1 } else { 0.4 };
        let margin = self.watched().1.get(VALUES).map_or(margin, |it| 1.0 + luck / it.sqrt());
        // A short annealing falls further short of a sharper net, on the training rows as on any.
        let bounds = other.training.get(LIKELIHOOD_BOUND).zip(self.training.get(LIKELIHOOD_BOUND));
        let slack = bounds.map_or(0.0, |(then, now)| (then - now).max(0.0));
        // Among few held-out rows, some epoch always gets a handful more right by luck.
        let slack = if has(ERROR_RATE) && !has(LOG_LOSS) { 0.06 } else { slack };
        self.loss().zip(other.loss()).is_some_and(|(own, other)| own - slack > margin * other)
    }

    fn watched(&self) -> (&'static str, &Measures) {
        if self.held_out.is_empty() {
            ("training", &self.training)
        } else {
            ("held-out", &self.held_out)
        }
    }
}

/// Whether the whole later half of a stage so far has fitted the training rows better than its `best`
/// epoch did, and the held-out rows clearly worse. A mere plateau is no reason to stop, since the
/// falling learning rate gains most at the end.
pub fn has_long_overfitted(curves: &[CurvePoint], best: &CurvePoint) -> bool {
    const FEWEST_EPOCHS: usize = 10;
    let Some(end) = curves.last().filter(|end| end.epoch >= FEWEST_EPOCHS) else { return false };
    let training = |point: &CurvePoint| point.loss_in(&point.training);
    let mut later = curves.iter().rev().take_while(|point| 2 * point.epoch >= end.epoch);
    later.all(|point| point.is_clearly_worse_than(best) && training(point) < training(best))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lasting_overfitting_is_a_reason_to_stop() {
        let stops = |errors: fn(f64) -> [f64; 2]| {
            let curves = Vec::from_iter((0..=20).map(|epoch| {
                let [training, held_out] =
                    errors(epoch as f64).map(|it| [(SQUARED_ERROR.into(), it)].into());
                CurvePoint { stage: Stage::Finetuning, epoch, seconds: 0.0, training, held_out }
            }));
            has_long_overfitted(&curves, &curves[4])
        };
        assert!(stops(|epoch| [30.0 - epoch, 30.0 + (epoch - 4.0).abs()]));
        assert!(!stops(|epoch| [30.0 - epoch, 30.0]), "a plateau");
        assert!(!stops(|epoch| [30.0 + (epoch - 4.0).abs(); 2]), "too high a rate");
        assert!(!stops(|epoch| [30.0 - epoch, 30.0 + epoch % 4.0]), "noise");
    }

    #[test]
    fn a_bound_that_falls_only_on_held_out_rows_marks_overfitting() {
        let point = |training: f64, held_out: f64| CurvePoint {
            stage: Stage::Training,
            epoch: 0,
            seconds: 0.0,
            training: [(LIKELIHOOD_BOUND.into(), training)].into(),
            held_out: [(LIKELIHOOD_BOUND.into(), held_out)].into(),
        };
        assert!(point(-90.0, -119.0).is_clearly_worse_than(&point(-104.0, -110.0)));
        assert!(!point(-112.0, -119.0).is_clearly_worse_than(&point(-104.0, -110.0)));
    }
}
