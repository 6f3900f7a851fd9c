//! What the probability models share when they are asked for a likelihood.

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;
use spinglass::Key;
use spinglass::measure::{Annealed, Annealing, LogLikelihood, Method};
use spinglass::model::Scaling;
use spinglass::rows::{Batches, Rows, are_states, weighted_mean};

use crate::dataset::{Schema, TableRows};
use crate::output::cells;
use crate::wording::figure;
use crate::{Monitor, Usage, memory};

const NO_GREY_LIKELIHOOD: &str =
    "grey levels have no likelihood under binary units; train with ‹binarize› to get one";

/// How a model is evaluated.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvalOptions {
    /// How to find a likelihood. By default it is exact where that takes seconds.
    pub method: Option<Method>,
    /// The temperatures of annealed importance sampling (AIS).
    pub steps: Option<usize>,
    /// The runs of AIS.
    pub chains: Option<usize>,
    /// Rows to sample and compare with the data. 0 skips that.
    pub samples: usize,
    /// The inverse temperature at which the model is evaluated.
    pub beta: f32,
}

impl Default for EvalOptions {
    fn default() -> Self {
        Self { method: None, steps: None, chains: None, samples: 2000, beta: 1.0 }
    }
}

/// By name, in the order in which they are shown.
pub type Figures = Vec<(&'static str, Value)>;

/// Rows whose likelihood is wanted.
pub struct Evaluator<'a> {
    pub(crate) rows: &'a TableRows,
    pub(crate) schema: &'a Schema,
    pub(crate) scaling: &'a Scaling,
    pub(crate) options: &'a EvalOptions,
    pub(crate) key: Key,
    pub(crate) monitor: &'a dyn Monitor,
}

impl Evaluator<'_> {
    /// The `usual` annealing, with what the options override.
    pub(super) fn annealing(&self, usual: Annealing) -> Result<Annealing> {
        let runs = self.options.chains.unwrap_or(usual.runs);
        let bytes = 4.0 * 12.0 * runs as f64 * self.rows.units().columns() as f64;
        memory::ensure_room("AIS", bytes, "lower ‹chains›")?;
        Ok(Annealing { runs, temperatures: self.options.steps.unwrap_or(usual.temperatures) })
    }

    /// The figures of a model with a partition function. It names its method for when that is
    /// enumerated, and for when it is annealed.
    pub(super) fn normalised(
        &self,
        [enumerated, annealed]: [&str; 2],
        estimate: impl FnOnce(Option<Method>, Annealing) -> spinglass::Result<LogLikelihood>,
    ) -> Result<Figures> {
        if self.schema.has_grey_levels() || !are_states(self.rows)? {
            return self.no_likelihood(NO_GREY_LIKELIHOOD);
        }
        let annealing = self.annealing(Annealing::default())?;
        let found = estimate(self.options.method, annealing).map_err(offer_ais)?;
        let log_jacobian = log_jacobian(self.rows, self.schema, self.scaling)?;
        let mut figures: Figures = vec![("log_likelihood", (found.value - log_jacobian).into())];
        if let Some(Annealed { standard_error, reverse }) = found.annealed {
            figures.extend([
                ("log_likelihood_reverse", (reverse.value - log_jacobian).into()),
                ("standard_error", standard_error.into()),
            ]);
            if found.estimates_disagree() {
                self.monitor.warn(format!(
                    "AIS and reverse AIS disagree by {} nats, so neither can be trusted more closely than that; raise ‹steps› from {}",
                    figure((found.value - reverse.value).abs()),
                    annealing.temperatures
                ));
            }
        }
        let method = if found.annealed.is_some() { annealed } else { enumerated };
        figures.extend([("log_z", found.log_z.into()), ("method", method.into())]);
        Ok(figures)
    }

    /// The figures of a model that gives each row's likelihood exactly.
    pub(super) fn exact(&self, mean: impl FnOnce() -> spinglass::Result<f64>) -> Result<Figures> {
        let EvalOptions { method, steps, chains, .. } = *self.options;
        ensure!(
            method != Some(Method::Ais) && (steps, chains) == (None, None),
            Usage(
                "this model's likelihood is exact; leave out ‹method›, ‹steps› and ‹chains›".into()
            )
        );
        if self.schema.has_grey_levels() || !are_states(self.rows)? {
            return self.no_likelihood(NO_GREY_LIKELIHOOD);
        }
        let value = mean()? - log_jacobian(self.rows, self.schema, self.scaling)?;
        Ok(vec![("log_likelihood", value.into()), ("method", name_of(Method::Exact).into())])
    }

    /// No figures, which is an error only if the user insisted on a method.
    pub(super) fn no_likelihood(&self, reason: &str) -> Result<Figures> {
        ensure!(self.options.method.is_none(), Usage(reason.into()));
        self.monitor.note(format!("There is no log-likelihood: {reason}."));
        Ok(Figures::new())
    }
}

/// The mean of what a row's known values are stretched by, which takes a density from the
/// model's units to the data's.
pub fn log_jacobian(rows: &TableRows, schema: &Schema, scaling: &Scaling) -> Result<f64> {
    let (scales, mut sums) = (cells(&scaling.scale)?, Vec::new());
    let of_row = |row: &[f64]| {
        let known = row.iter().zip(&scales).filter(|(value, _)| !value.is_nan());
        known.map(|(_, scale)| scale.ln()).sum::<f64>() - schema.log_slope(row)
    };
    let batches = Batches::in_order(rows)?;
    for index in 0..batches.count() {
        let columns = cells(&scaling.undo(&batches.get(index)?.values)?)?;
        sums.extend(columns.chunks(scales.len()).map(of_row));
    }
    Ok(weighted_mean(rows, &sums))
}

pub fn name_of(method: Method) -> &'static str {
    match method {
        Method::Exact => "exact",
        Method::Ais => "ais",
    }
}

pub fn offer_ais(error: spinglass::Error) -> anyhow::Error {
    match error {
        spinglass::Error::TooManyStates => anyhow!("{error}; use ‹method ais›"),
        error => error.into(),
    }
}
