//! The regressor: pretrain on every row, and fine-tune on those with a number as their label.

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Finetuning, Pretraining, Stage, pretrain, regress};
use spinglass::model::{Layer, NamedTensors, Network, Regressor, Stack};
use spinglass::rows::{Rows, for_each_batch, visits_per_epoch, weighted_mean};

use super::capabilities::sizes_of;
use super::classifier::{ClassifierPlan, default_sizes};
use super::network::{self, Stream, finetuning, pretraining};
use super::{
    About, Capabilities, Definition, Estimator, Figures, InTraining, Model, Options, Shape,
    Supervisor, TrainingData, Work,
};
use crate::dataset::{TableRows, fewest_sharing};
use crate::history::curves::RMS_ERROR;
use crate::history::{Measures, Outcome};
use crate::{Monitor, Usage};

#[derive(Serialize)]
pub struct RegressorPlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    /// The training rows that have a label, and those labels.
    #[serde(skip)]
    labelled: (Vec<u32>, Vec<f64>),
    pretraining: Pretraining,
    finetuning: Finetuning,
}

impl Definition for RegressorPlan {
    type Model = Regressor;

    const ABOUT: About = About {
        summary: "A regressor on a pretrained stack: predicts a number, and learns from unlabelled rows too",
        ..ClassifierPlan::ABOUT
    };
    const IS_SUPERVISED: bool = true;

    fn new(options: &Options, data: &TrainingData, _: Key, monitor: &dyn Monitor) -> Result<Self> {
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
        move_extremes_in(&mut labels);
        let some = data.rows.select(&rows);
        let suited = Finetuning::for_regression(visits_per_epoch(&some), some.units());
        Ok(Self {
            hidden: options.sizes(|| default_sizes(&data.rows))?,
            labelled: (rows, labels),
            pretraining: Pretraining { linear_code: false, ..pretraining(options, data)? },
            finetuning: finetuning(options, suited, data)?,
        })
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        network::memory(data, &self.hidden, &self.finetuning)
    }

    fn work(&self, data: &TrainingData) -> Work {
        let share = self.labelled.0.len() as f64 / data.rows.len() as f64;
        network::work(data, &self.hidden, &self.pretraining, &self.finetuning, share)
    }

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<Regressor>,
    ) -> Result<Regressor> {
        let keys = [Stream::Pretraining, Stream::Finetuning].map(|it| key.fold(it));
        let start = match &data.start {
            Some(Model::Regressor(net)) => net.clone(),
            _ => pretrain(&data.rows, &self.hidden, &self.pretraining, keys[0], run.observer())?
                .with_linear_head(self.mean(data))?,
        };
        let (some, labels) = (data.rows.select(&self.labelled.0), &self.labelled.1);
        // The whole set may be on a GPU already.
        let rows = if some.len() == data.rows.len() { &data.rows } else { &some };
        Ok(regress(&start, rows, labels, &self.finetuning, keys[1], run.observer())?)
    }

    fn compare(&self, net: &Regressor, data: &TrainingData) -> Result<Outcome> {
        let has_labels = |rows: &&TableRows| {
            rows.dataset().labels().is_some_and(|it| !it.labelled_rows().is_empty())
        };
        let held_out = data.samples.held_out.as_ref().filter(has_labels);
        let (rows, mean) = (held_out.unwrap_or(&data.rows), self.mean(data));
        let plain = Vec::from_iter(labels_of(rows)?.iter().map(|label| mean - label));
        let figures = [misses(net, rows)?, plain].map(|misses| rms(rows, &tamed(misses)));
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
        weighted_mean(&data.rows.select(&self.labelled.0), &self.labelled.1)
    }
}

/// As with the inputs' bounds, one or two wild labels then do no harm and leave no trace.
fn move_extremes_in(labels: &mut [f64]) {
    let (mut sorted, fewest) = (labels.to_vec(), fewest_sharing(labels.len()));
    sorted.sort_unstable_by(f64::total_cmp);
    let (low, high) = (sorted[fewest - 1], sorted[sorted.len() - fewest]);
    labels.iter_mut().for_each(|label| *label = label.clamp(low, high));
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
pub fn misses(net: &dyn Estimator, rows: &TableRows) -> Result<Vec<f64>> {
    let mut predictions = Vec::new();
    for_each_batch(rows, |batch| net.predict(&batch.values).map(|part| predictions.extend(part)))?;
    Ok(predictions
        .into_iter()
        .zip(labels_of(rows)?)
        .map(|(ours, label)| f64::from(ours) - label)
        .collect())
}

fn rms(rows: &TableRows, misses: &[f64]) -> f64 {
    weighted_mean(rows, &Vec::from_iter(misses.iter().map(|miss| miss * miss))).sqrt()
}

/// The errors on the labelled rows, if there are any.
pub fn regression_errors(net: &dyn Estimator, rows: &TableRows) -> Result<Option<Figures>> {
    let (misses, labels) = (misses(net, rows)?, labels_of(rows)?);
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

impl InTraining<Regressor> for Regressor {
    fn snapshot(&self, _: &[String]) -> Result<Regressor> {
        Ok(self.clone())
    }

    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        Ok([(RMS_ERROR.into(), rms(rows, &tamed(misses(self, rows)?)))].into())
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

    fn predict(&self, rows: &Tensor) -> spinglass::Result<Vec<f32>> {
        Regressor::predict(self, rows)
    }
}
