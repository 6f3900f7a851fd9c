//! The classifier: its classes, and how it is measured.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Classifying, Stage, Targets};
use spinglass::model::{Classifier, Ensemble, Layer, NamedTensors, Network, Stack};
use spinglass::rows::Rows;

use super::capabilities::sizes_of;
use super::supervised::Networks;
use super::{
    About, Capabilities, Definition, InTraining, Model, Options, Predictions, Predictor, Shape,
    Supervisor, TrainingData, Work, network,
};
use crate::dataset::{Labels, Purpose, TableRows};
use crate::history::curves::{ERROR_RATE, LOG_LOSS, VALUES};
use crate::history::{Measures, Outcome, Tolerance};
use crate::wording::{counted, listed, quoted};
use crate::{Monitor, Usage};

const MOST_CLASSES: usize = 10_000;
/// Among this many labelled rows, a label that under [`FEWEST_OF_A_CLASS`] people have is not stored: it
/// cannot be learned, and may be one person's.
const MANY_LABELLED: usize = 100;
const FEWEST_OF_A_CLASS: usize = 3;

#[derive(Serialize)]
pub struct ClassifierPlan {
    #[serde(skip)]
    classes: Vec<String>,
    #[serde(flatten)]
    networks: Networks,
}

impl Definition for ClassifierPlan {
    type Model = Classifier;

    const ABOUT: About = About {
        summary: "A classifier: predicts labels, and learns from unlabelled rows too",
        hidden: "Hidden layer sizes from the data upward, such as 500,500,2000",
        purpose: Purpose::Network,
        options: &[
            "recipe paper",
            "pretrain_epochs",
            "optimizer",
            "hide",
            "dropout",
            "jitter",
            "confabulate",
        ],
        implied: &["sampler cd"],
        tolerance: Tolerance {
            // Among few held-out rows, some epoch always gets a handful more right by luck.
            slack: |point, _| if point.training.contains_key(LOG_LOSS) { 0.0 } else { 0.06 },
            ..Tolerance::LIKELIHOOD
        },
        ..About::USUAL
    };
    const IS_SUPERVISED: bool = true;

    fn new(
        options: &Options,
        data: &TrainingData,
        key: Key,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let labels = data.labels.as_ref().context(Usage(
            "a classifier needs labels; name their column or file with ‹labels›".into(),
        ))?;
        let (mut classes, count) = (labels.classes(), labels.labelled_rows().len());
        ensure!(
            classes.len() <= 20 || 10 * classes.len() < 9 * count,
            "nearly every row has a label of its own, as names would; check ‹labels›, or for numbers train a regressor"
        );
        ensure!(
            !labels.are_quantities(),
            "the labels are {} different numbers, which look like quantities; train a regressor, or write them as words if they are classes",
            classes.len()
        );
        let mut counts = data.people_with_each(&classes).into_iter();
        classes.retain(|_| counts.next() >= Some(FEWEST_OF_A_CLASS) || count < MANY_LABELLED);
        if data.start.is_some() {
            classes = among_earlier(labels, classes, &data.classes)?;
        }
        let kept: usize = labels.counts(&classes).iter().sum();
        if kept < count {
            monitor.note(format!(
                "Labels that only one or two people have are not learned, which leaves {} unlabelled.",
                counted(count - kept, "more row")
            ));
        }
        let places = (0..).zip(places(&data.rows, &classes));
        let labelled = Vec::from_iter(places.filter_map(|(row, place)| place.map(|_| row)));
        ensure!(
            (2..=MOST_CLASSES).contains(&classes.len()) && !labelled.is_empty(),
            "a classifier takes 2 to {MOST_CLASSES} different labels, some among its training rows, \
             and these rows have {}; check ‹labels›",
            classes.len()
        );
        monitor.note(format!("{kept} rows have one of {} labels.", classes.len()));
        let otherwise = |rows| Classifying::suited_to(rows, data.rows.units()).into();
        Ok(Self { classes, networks: Networks::new(options, data, labelled, otherwise, key)? })
    }

    fn hidden(&self) -> &[usize] {
        &self.networks.hidden
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        self.networks.memory(data, self.classes.len())
    }

    fn work(&self, data: &TrainingData) -> Work {
        self.networks.work(data)
    }

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<Classifier>,
    ) -> Result<Classifier> {
        let prior =
            |share: f64| if self.networks.is_calibrated() { log(share) as f32 } else { 0.0 };
        let biases = Vec::from_iter(self.shares(&data.rows).into_iter().map(prior));
        let start = match &data.start {
            Some(Model::Classifier(net)) => net.clone().into(),
            _ => self.networks.start(data, &biases, key, run.observer())?,
        };
        let classes = self.classes_of(&data.rows);
        let labelled = (data, Targets::Classes(&classes));
        Ok(self.networks.train(&start, labelled, key, run.observer())?.classifier()?)
    }

    fn compare(&self, net: &Classifier, data: &TrainingData) -> Result<Outcome> {
        let held_out = data.samples.held_out.as_ref().filter(|it| !self.classes_of(it).is_empty());
        let (rows, learned) = (held_out.unwrap_or(&data.rows), self.shares(&data.rows));
        let said = Predictions::of(|it| net.probabilities(it), &places(rows, &self.classes), rows)?;
        let shares = self.shares(rows).into_iter().zip(learned);
        let outcome = if self.networks.is_calibrated() {
            let plain = shares.map(|(own, learned)| -own * log(learned)).sum();
            data.outcome("log loss", [said.log_loss(), plain], "always giving each label's share")
        } else {
            let commonest = shares.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.0, |(own, _)| own);
            let figures = [said.error_rate(), 1.0 - commonest];
            data.outcome("error rate", figures, "always predicting the commonest label")
        };
        Ok(Outcome { held_out: held_out.is_some(), ..outcome })
    }

    fn load(shape: &Shape, tensors: VarBuilder) -> Result<Classifier> {
        let net = Classifier::load(&shape.visible, shape.hidden, shape.classes, tensors)?;
        Ok(Classifier { means: shape.means_or(net.means)?, ..net })
    }
}

impl ClassifierPlan {
    /// Of the rows that have one.
    fn classes_of(&self, rows: &TableRows) -> Vec<u32> {
        places(rows, &self.classes).into_iter().flatten().collect()
    }

    /// Of each class among the labelled rows, by weight.
    fn shares(&self, rows: &TableRows) -> Vec<f64> {
        let mut totals = vec![0.0; self.classes.len()];
        let each = places(rows, &self.classes).into_iter();
        for (row, class) in each.enumerate().filter_map(|(row, class)| Some((row, class?))) {
            totals[class as usize] += rows.weights().map_or(1.0, |weights| weights[row].into());
        }
        let all: f64 = totals.iter().sum();
        totals.iter().map(|total| total / all).collect()
    }
}

/// Of a share, which is 0 for a class whose rows are all held out.
fn log(share: f64) -> f64 {
    share.max(1e-6).ln()
}

/// The classes of the model that training starts from, which must include those `wanted`.
fn among_earlier(labels: &Labels, wanted: Vec<String>, earlier: &[String]) -> Result<Vec<String>> {
    let places = labels.among(&wanted).into_iter().zip(labels.among(earlier));
    let new = places.filter_map(|(own, old)| {
        wanted.get(own? as usize).filter(|_| old >= Some(earlier.len() as u32))
    });
    let new = BTreeSet::from_iter(new);
    ensure!(
        new.is_empty(),
        "the model in ‹from› has no class for {}; train a new one on the old and new rows together",
        listed(new.into_iter().map(|class| quoted(class)))
    );
    Ok(earlier.to_vec())
}

/// Each row's place among the classes. A row with any other label counts as unlabelled.
fn places(rows: &TableRows, classes: &[String]) -> Vec<Option<u32>> {
    let each = rows.dataset().labels().into_iter().flat_map(|labels| labels.among(classes));
    each.map(|place| place.filter(|&place| (place as usize) < classes.len())).collect()
}

impl InTraining<Classifier> for Stack {
    fn snapshot(&self, classes: &[String]) -> Result<Classifier> {
        Ok(self.with_head(classes.len())?)
    }

    fn measure(&self, stage: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        network::measure_stack(self, stage, rows)
    }
}

impl InTraining<Classifier> for Ensemble {
    fn snapshot(&self, _: &[String]) -> Result<Classifier> {
        Ok(self.classifier()?)
    }

    fn measure(&self, _: Stage, rows: &TableRows, classes: &[String]) -> Result<Measures> {
        let said = Predictions::of(|batch| self.predict(batch), &places(rows, classes), rows)?;
        let mut measures = measures(said.log_loss(), said.error_rate(), said.rows());
        // Smoothed labels make the log loss of pictures and documents a poor guide.
        measures.retain(|name, _| !self.is_smoothed || name == ERROR_RATE);
        Ok(measures)
    }

    fn cross_validated(&self) -> Measures {
        self.validation.map(|it| measures(it.loss, it.error_rate, it.rows)).unwrap_or_default()
    }
}

fn measures(log_loss: f64, error_rate: f64, rows: usize) -> Measures {
    let all = [(LOG_LOSS, log_loss), (ERROR_RATE, error_rate), (VALUES, rows as f64)];
    all.into_iter().filter(|_| rows > 0).map(|(name, figure)| (name.into(), figure)).collect()
}

impl Capabilities for Classifier {
    fn tensors(&self) -> NamedTensors {
        Classifier::tensors(self)
    }

    fn hidden_sizes(&self) -> Vec<usize> {
        sizes_of(&self.encoder)
    }

    fn means(&self) -> spinglass::Result<Vec<f32>> {
        Ok(self.means.to_vec1()?)
    }

    fn encode(&self, rows: &Tensor, _: Key) -> spinglass::Result<Tensor> {
        Classifier::encode(self, rows)
    }

    fn encoder(&self) -> Option<Network> {
        Some(self.encoder.clone())
    }

    fn as_predictor(&self) -> Option<&dyn Predictor> {
        Some(self)
    }
}

impl Predictor for Classifier {
    fn head(&self) -> &Layer {
        &self.head
    }

    fn probabilities(&self, rows: &Tensor) -> spinglass::Result<Tensor> {
        Classifier::probabilities(self, rows)
    }

    fn predict(&self, rows: &Tensor) -> spinglass::Result<Vec<u32>> {
        Classifier::predict(self, rows)
    }
}
