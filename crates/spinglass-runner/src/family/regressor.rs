//! The regressor: its labels, and how it is measured.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Finetuning, Stage, Supervision, Targets};
use spinglass::model::{Ensemble, Layer, NamedTensors, Network, Regressor, Stack};
use spinglass::rows::{Rows, for_each_batch, weighted_mean};

use super::capabilities::sizes_of;
use super::classifier::ClassifierPlan;
use super::supervised::Networks;
use super::{
    About, Capabilities, Definition, Estimator, Figures, InTraining, Model, Options, Shape,
    Supervisor, TrainingData, Work, network,
};
use crate::dataset::{Dataset, TableRows};
use crate::history::curves::{RMS_ERROR, VALUES};
use crate::history::{Measures, Outcome, Tolerance};
use crate::{Monitor, Usage};

/// Labels this many times their range from 0 get an origin, since f32 would blur them.
const FAR_FROM_ZERO: f64 = 100.0;

#[derive(Serialize)]
pub struct RegressorPlan {
    /// Of the training rows that have one.
    #[serde(skip)]
    labels: Vec<f64>,
    #[serde(flatten)]
    networks: Networks,
}

impl Definition for RegressorPlan {
    type Model = Regressor;

    const ABOUT: About = About {
        summary: "A regressor: predicts a number, and learns from unlabelled rows too",
        tolerance: Tolerance::ERROR,
        ..ClassifierPlan::ABOUT
    };
    const IS_SUPERVISED: bool = true;

    fn new(
        options: &Options,
        data: &TrainingData,
        key: Key,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let labels = data.labels.as_ref().context(Usage(
            "a regressor needs labels; name their column or file with ‹labels›".into(),
        ))?;
        let count = labels.numbers()?.iter().filter(|label| !label.is_nan()).count();
        let each = (0..).zip(labels_of(&data.rows)?).filter(|(_, label)| !label.is_nan());
        let (rows, mut labels): (Vec<u32>, Vec<f64>) = each.unzip();
        ensure!(
            rows.len() > 1,
            "a regressor needs labels for two or more of its training rows; check ‹labels›"
        );
        monitor.note(format!("{count} rows have a number as their label."));
        move_extremes_in(&mut labels, data.rows.select(&rows).dataset());
        let otherwise = |rows| Supervision {
            finetuning: Finetuning::for_regression(rows, data.rows.units()),
            smoothing: 0.0,
            averaged_share: 0.0,
        };
        Ok(Self { labels, networks: Networks::new(options, data, rows, otherwise, key)? })
    }

    fn hidden(&self) -> &[usize] {
        &self.networks.hidden
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        self.networks.memory(data, 1)
    }

    fn work(&self, data: &TrainingData) -> Work {
        self.networks.work(data)
    }

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<Regressor>,
    ) -> Result<Regressor> {
        let (mean, origin) = (self.mean(data), self.origin(self.mean(data)));
        let bias = [(mean - f64::from(origin)) as f32];
        let start = match &data.start {
            Some(Model::Regressor(net)) => net.clone().into(),
            _ => Ensemble { origin, ..self.networks.start(data, &bias, key, run.observer())? },
        };
        let labelled = (data, Targets::Numbers(&self.labels));
        Ok(self.networks.train(&start, labelled, key, run.observer())?.regressor()?)
    }

    fn compare(&self, net: &Regressor, data: &TrainingData) -> Result<Outcome> {
        let has_labels = |rows: &&TableRows| {
            rows.dataset().labels().is_some_and(|it| !it.labelled_rows().is_empty())
        };
        let held_out = data.samples.held_out.as_ref().filter(has_labels);
        let (rows, mean) = (held_out.unwrap_or(&data.rows), self.mean(data));
        let plain = Vec::from_iter(labels_of(rows)?.iter().map(|label| mean - label));
        let figures = [misses(|batch| net.estimates(batch), rows)?, plain]
            .map(|misses| rms(rows, &tamed(misses)));
        let outcome = data.outcome("RMS error", figures, "always predicting the mean");
        Ok(Outcome { held_out: held_out.is_some(), ..outcome })
    }

    fn load(shape: &Shape, tensors: VarBuilder) -> Result<Regressor> {
        let net = Regressor::load(&shape.visible, shape.hidden, tensors)?;
        Ok(Regressor { means: shape.means_or(net.means)?, ..net })
    }
}

impl RegressorPlan {
    fn mean(&self, data: &TrainingData) -> f64 {
        weighted_mean(&self.networks.labelled(data), &self.labels)
    }

    fn origin(&self, mean: f64) -> f32 {
        let [low, high] =
            [f64::min, f64::max].map(|pick| self.labels.iter().copied().fold(mean, pick));
        if mean.abs() > FAR_FROM_ZERO * (high - low) { mean as f32 } else { 0.0 }
    }
}

/// As with the inputs' bounds, one or two people's wild labels then do no harm and leave no trace.
fn move_extremes_in(labels: &mut [f64], dataset: &Dataset) {
    let (mut rows, fewest) = (Vec::from_iter(0..labels.len()), dataset.fewest_sharing());
    rows.sort_unstable_by(|&a, &b| labels[a].total_cmp(&labels[b]));
    let bound = |rows: &mut dyn Iterator<Item = &usize>| {
        let mut people = HashSet::new();
        let mut firsts = rows.filter(|&&row| people.insert(dataset.person(row)));
        firsts.nth(fewest - 1).map_or(f64::NAN, |&row| labels[row])
    };
    let (low, high) = (bound(&mut rows.iter()), bound(&mut rows.iter().rev()));
    labels.iter_mut().filter(|_| low <= high).for_each(|label| *label = label.clamp(low, high));
}

/// The figures of training are stored, and one or two wild labels would swamp them and show through.
fn tamed(mut misses: Vec<f64>) -> Vec<f64> {
    const WILD: f64 = 10.0;
    let mut sizes = Vec::from_iter(misses.iter().map(|it| it.abs()).filter(|it| !it.is_nan()));
    sizes.sort_unstable_by(|a, b| b.total_cmp(a));
    if let Some(&third) = sizes.get(2).filter(|&&third| third > 0.0) {
        misses.iter_mut().filter(|it| it.abs() > WILD * third).for_each(|it| *it = third);
    }
    misses
}

/// NaN for a row with none.
fn labels_of(rows: &TableRows) -> Result<Vec<f64>> {
    rows.dataset().labels().map_or(Ok(vec![f64::NAN; rows.len()]), |labels| labels.numbers())
}

/// Each row's prediction less its label, or NaN if it has none.
fn misses(
    predict: impl Fn(&Tensor) -> spinglass::Result<Vec<f64>>,
    rows: &TableRows,
) -> Result<Vec<f64>> {
    let mut predictions = Vec::new();
    for_each_batch(rows, |batch| predict(&batch.values).map(|part| predictions.extend(part)))?;
    Ok(predictions.into_iter().zip(labels_of(rows)?).map(|(ours, label)| ours - label).collect())
}

fn rms(rows: &TableRows, misses: &[f64]) -> f64 {
    weighted_mean(rows, &Vec::from_iter(misses.iter().map(|miss| miss * miss))).sqrt()
}

/// The errors on the labelled rows, if there are any.
pub fn regression_errors(net: &dyn Estimator, rows: &TableRows) -> Result<Option<Figures>> {
    let (misses, labels) = (misses(|batch| net.predict(batch), rows)?, labels_of(rows)?);
    let (error, mean) = (rms(rows, &misses), weighted_mean(rows, &labels));
    let spread = rms(rows, &Vec::from_iter(labels.iter().map(|label| label - mean)));
    let figures = [
        (RMS_ERROR, error),
        (
            "mean_absolute_error",
            weighted_mean(rows, &Vec::from_iter(misses.iter().map(|it| it.abs()))),
        ),
        ("r_squared", 1.0 - (error / spread).powi(2)),
    ];
    let finite = figures.into_iter().filter(|(_, figure)| figure.is_finite());
    Ok(error.is_finite().then(|| finite.map(|(name, figure)| (name, figure.into())).collect()))
}

impl InTraining<Regressor> for Stack {
    fn snapshot(&self, _: &[String]) -> Result<Regressor> {
        Ok(self.with_linear_head(0.0)?)
    }

    fn measure(&self, stage: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        network::measure_stack(self, stage, rows)
    }
}

impl InTraining<Regressor> for Ensemble {
    fn snapshot(&self, _: &[String]) -> Result<Regressor> {
        Ok(self.regressor()?)
    }

    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        let predict = |batch: &Tensor| {
            let outputs = self.predict(batch)?.flatten_all()?.to_vec1::<f32>()?;
            Ok(outputs.into_iter().map(|it| f64::from(it) + f64::from(self.origin)).collect())
        };
        Ok([(RMS_ERROR.into(), rms(rows, &tamed(misses(predict, rows)?)))].into())
    }

    fn cross_validated(&self) -> Measures {
        let figures =
            self.validation.map(|it| [(RMS_ERROR, it.loss.sqrt()), (VALUES, it.rows as f64)]);
        figures.into_iter().flatten().map(|(name, figure)| (name.into(), figure)).collect()
    }
}

impl Capabilities for Regressor {
    fn tensors(&self) -> NamedTensors {
        Regressor::tensors(self)
    }

    fn hidden_sizes(&self) -> Vec<usize> {
        sizes_of(&self.encoder)
    }

    fn means(&self) -> spinglass::Result<Vec<f32>> {
        Ok(self.means.to_vec1()?)
    }

    fn encode(&self, rows: &Tensor, _: Key) -> spinglass::Result<Tensor> {
        Regressor::encode(self, rows)
    }

    fn encoder(&self) -> Option<Network> {
        Some(self.encoder.clone())
    }

    fn as_estimator(&self) -> Option<&dyn Estimator> {
        Some(self)
    }
}

impl Estimator for Regressor {
    fn head(&self) -> &Layer {
        &self.head
    }

    fn predict(&self, rows: &Tensor) -> spinglass::Result<Vec<f64>> {
        self.estimates(rows)
    }

    fn origin(&self) -> f64 {
        self.origin.into()
    }
}
