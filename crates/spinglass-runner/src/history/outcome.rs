//! How a finished model did beside its baseline.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::wording::figure;

/// One figure for a model, and the same for a simpler one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether the rows were held out, or were trained on.
    pub held_out: bool,
    /// What was measured, in words.
    pub measure: String,
    /// True of an error, and false of a likelihood.
    pub lower_is_better: bool,
    /// The model's figure.
    pub figure: f64,
    /// The simpler model, in words.
    pub baseline: String,
    /// The baseline's figure, on the same rows.
    pub baseline_figure: f64,
}

impl Outcome {
    /// How much better the model is, as a share of the baseline's figure.
    pub fn gain(&self) -> f64 {
        let excess = (self.figure - self.baseline_figure) / self.baseline_figure.abs().max(1e-12);
        if self.lower_is_better { -excess } else { excess }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { measure, baseline, .. } = self;
        let (ours, theirs) = (figure(self.figure), figure(self.baseline_figure));
        let rows = if self.held_out { "Held-out" } else { "Training" };
        write!(out, "{rows} {measure} {ours}, against {theirs} for {baseline}")
    }
}
