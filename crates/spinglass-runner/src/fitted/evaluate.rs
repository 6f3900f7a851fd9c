//! How well a model fits some rows.

use std::fmt;

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use serde_json::{Map, Value};
use spinglass::measure::{
    Agreement, Index, Moments, Resemblance, agreement_of_real_rows, mean_over, squared_error,
    word_errors,
};
use spinglass::rows::{Rows, TensorRows, map};
use spinglass::units::Kind;

use super::{Fitted, Job, Sampling};
use crate::dataset::TableRows;
use crate::family::{
    EvalOptions, Evaluator, Figures, Predictions, ensure_count, observables, regression_errors,
    truths,
};
use crate::history::resemblance::{Findings, compare_samples};
use crate::wording::{figure, listed, quoted};
use crate::{Table, Usage};

const DEPTHS: [(&str, usize); 4] = [
    ("precision_at_1", 1),
    ("precision_at_7", 7),
    ("precision_at_31", 31),
    ("precision_at_127", 127),
];
const NO_LABELS: &str =
    "these rows have no labels; name their column or file with ‹labels›, or use predict";
/// Retrieval takes time in the square of the rows.
const MOST_QUERIES: usize = 10_000;

spinglass::streams! { enum Stream { Likelihood = 0, Samples = 1, Retrieval = 2, Clusters = 3 } }

/// Whichever figures apply to a model, by name. It displays as a table.
#[derive(Clone, Debug)]
pub struct Evaluation(Figures);

impl Evaluation {
    /// A number such as `log_likelihood`, `squared_error` or `error_rate`.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|(own, _)| *own == name)?.1.as_f64()
    }

    /// The figures, as `eval --json` prints them.
    pub fn to_json(&self) -> Map<String, Value> {
        self.0.iter().map(|(name, value)| ((*name).into(), value.clone())).collect()
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let width = self.0.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        let lines = self.0.iter().map(|(name, value)| {
            let text = match (value, value.as_f64()) {
                (Value::String(word), _) => word.clone(),
                (Value::Array(names), _) if names.is_empty() => "none".into(),
                (Value::Array(names), _) => {
                    listed(names.iter().filter_map(Value::as_str).map(quoted))
                }
                (_, Some(number)) if value.is_f64() => figure(number),
                _ => value.to_string(),
            };
            format!("{:<width$}  {text}", name.replace('_', " "))
        });
        out.write_str(&Vec::from_iter(lines).join("\n"))
    }
}

impl Fitted {
    /// Errors, likelihoods in the input's units, retrieval by label, and how samples match the rows.
    pub fn evaluate(&self, table: &Table, options: &EvalOptions) -> Result<Evaluation> {
        let EvalOptions { method, steps, chains, samples, beta } = *options;
        ensure_count("steps", steps, 1)?;
        ensure_count("chains", chains, 1)?;
        ensure_count("samples", Some(samples), 0)?;
        if (method, steps, chains, beta) != (None, None, None, 1.0) {
            self.ensure_can(Job::Likelihood)?;
        }
        ensure!(
            beta == 1.0 || self.schema().units().all(Kind::is_discrete),
            Usage(
                "only bits, spins and categories can be evaluated at a ‹beta›; leave it out".into()
            )
        );
        let rows = self.rows(table)?;
        self.monitor.watching(|| self.figures(&rows, options)).map(Evaluation)
    }

    fn figures(&self, rows: &TableRows, options: &EvalOptions) -> Result<Figures> {
        let (model, monitor) = (self.model(), &*self.monitor);
        let mut figures: Figures = vec![("rows", rows.len().into())];
        if let Some(predictor) = model.as_predictor() {
            let classes = &self.metadata().classes;
            let truths = truths(classes, rows, monitor)?;
            let said = Predictions::of(|batch| predictor.probabilities(batch), &truths, rows)?;
            ensure!(!said.error_rate().is_nan(), NO_LABELS);
            let all = [
                ("error_rate", said.error_rate()),
                ("log_loss", said.log_loss()),
                ("auc", if classes.len() == 2 { said.auc() } else { f64::NAN }),
                ("calibration_error", said.calibration_error()),
            ];
            figures.extend(
                all.into_iter().filter(|it| !it.1.is_nan()).map(|(name, it)| (name, it.into())),
            );
        }
        if let Some(estimator) = model.as_estimator() {
            figures.extend(regression_errors(estimator, rows)?.context(NO_LABELS)?);
            return Ok(figures);
        }
        let sampling = Sampling { beta: options.beta, ..1.into() };
        let tempered = model.as_generator().map(|_| self.tempered(sampling)).transpose()?;
        if let Some((generator, _)) = &tempered {
            let (schema, scaling) = (self.schema(), &self.checkpoint.scaling);
            let (rows, key) = (&rows.for_likelihood(), self.key.fold(Stream::Likelihood));
            figures.extend(generator.likelihood(&Evaluator {
                rows,
                schema,
                scaling,
                options,
                key,
                monitor,
            })?);
        }
        if let Some(decoder) = model.decoder()? {
            let reconstruct = |batch: &Tensor| decoder.means(&model.encode(batch, self.key)?);
            figures.push(("squared_error", squared_error(rows, reconstruct)?.into()));
            if rows.units().document_length().is_some() {
                let error = mean_over(rows, |batch| word_errors(batch, &reconstruct(batch)?))?;
                figures.push(("word_error", error.into()));
            }
        }
        if model.has_direct_codes() {
            figures.extend(self.retrieval(rows)?);
        }
        if let Some(((generator, _), plain)) =
            tempered.zip(model.as_generator()).filter(|_| options.samples > 0)
        {
            let count = options.samples;
            monitor.note(format!(
                "Drawing {count} samples to compare with the data; ‹samples 0› skips this."
            ));
            let drawing = self.key.fold(Stream::Samples);
            let mut samples = self.draw(&*generator, count, None, drawing)?;
            if rows.has_missing() {
                samples = self.metadata().with_blanks(&**model, samples, drawing)?;
            }
            let (rows, key) = (&self.checkpoint.comparable(rows)?, self.key.fold(Stream::Clusters));
            if rows.units().all(Kind::is_signed) {
                figures.extend(observables(plain, options.beta.into(), &samples, rows)?);
            }
            figures.extend(moments(&samples, rows)?);
            let real = agreement_of_real_rows(rows, count, key)?;
            figures.extend(real.map(|r| ("correlations_r_real", r.into())));
            if let Some(found) = compare_samples(&samples, rows, key, monitor)? {
                let findings = Findings::new(&found, self.schema());
                // At another temperature the samples are not meant to match.
                if options.beta == 1.0 {
                    findings.faults().into_iter().for_each(|fault| monitor.warn(fault));
                }
                figures.extend(verdict(&found, &findings));
            }
        }
        Ok(figures)
    }

    /// Each labelled row queries the others by the cosine of their codes.
    fn retrieval(&self, rows: &TableRows) -> Result<Figures> {
        let Some(labels) = rows.dataset().labels() else { return Ok(Figures::new()) };
        let (labelled, key) = (labels.labelled_rows(), self.key.fold(Stream::Retrieval));
        let mut chosen = key.permutation(labelled.len());
        chosen.truncate(MOST_QUERIES);
        chosen.sort_unstable();
        let chosen: Vec<u32> = chosen.into_iter().map(|place| labelled[place as usize]).collect();
        let (names, depths): (Vec<_>, Vec<_>) =
            DEPTHS.into_iter().filter(|it| it.1 < chosen.len()).unzip();
        if depths.is_empty() {
            return Ok(Figures::new());
        }
        let (all, rows) = (labels.among(&[]), rows.select(&chosen));
        let classes: Vec<u32> = chosen.iter().filter_map(|&row| all[row as usize]).collect();
        let index =
            Index::new(&map(&rows, rows.device(), |values| self.model().encode(values, key))?)?;
        let precisions =
            index.precision(&classes, &Vec::from_iter(0..rows.len() as u32), &depths)?;
        Ok(names.into_iter().zip(precisions.into_iter().map(Into::into)).collect())
    }
}

/// How the means and pair correlations of samples follow the data's.
fn moments(samples: &Tensor, rows: &dyn Rows) -> Result<Figures> {
    let samples = TensorRows::new(samples.to_device(rows.device())?, rows.units().clone())?;
    // Means that differ by no more than this, as those of fair spins do, have no pattern to follow.
    let chance = 2.0 / (rows.len().min(samples.len()) as f64).sqrt();
    let (data, samples) = (Moments::of(rows)?, Moments::of(&samples)?);
    let means = Agreement::between(&data.means, &samples.means);
    let pairs = Agreement::between(&data.correlations, &samples.correlations);
    let figures = [
        ("means_r", if means.std_dev > chance { means.r } else { f64::NAN }),
        ("means_rms", means.rms),
        ("correlations_r", pairs.r),
        ("correlations_rms", pairs.rms),
    ];
    let finite = figures.into_iter().filter(|(_, value)| value.is_finite());
    Ok(finite.map(|(name, value)| (name, value.into())).collect())
}

fn verdict(found: &Resemblance, findings: &Findings) -> Figures {
    let group = found.worst_group.iter().flat_map(|group| {
        [("worst_group_real", group.real.into()), ("worst_group_sampled", group.sampled.into())]
    });
    let verdict = [
        ("strays", found.strays.into()),
        ("samples_match", found.faults.is_empty().into()),
        ("mismatched_columns", findings.mismatched_columns().into()),
    ];
    group.chain(verdict).collect()
}
