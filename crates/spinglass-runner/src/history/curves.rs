//! The learning curves: what is measured after each epoch.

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
#[non_exhaustive]
pub struct CurvePoint {
    /// The stage that the epoch belongs to.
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

    pub(super) fn loss_in(&self, measures: &Measures) -> Option<f64> {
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

    pub(super) fn watched(&self) -> (&'static str, &Measures) {
        if self.held_out.is_empty() {
            ("training", &self.training)
        } else {
            ("held-out", &self.held_out)
        }
    }
}
