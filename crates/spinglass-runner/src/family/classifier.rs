//! The classifier: pretrain on every row, and fine-tune on those with labels.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::thresholds::WIDTH_FOR_PUBLISHED_LAYERS;
use spinglass::learn::{Classifying, Pretraining, Stage, classify, pretrain};
use spinglass::model::{Classifier, Layer, NamedTensors, Network, Stack};
use spinglass::rows::{Rows, for_each_batch, visits_per_epoch, weighted_mean};
use spinglass::units::Kind;

use super::capabilities::sizes_of;
use super::network::{self, Stream, finetuning, pretraining};
use super::{
    About, Capabilities, Definition, InTraining, Model, Options, Predictor, Shape, Supervisor,
    TrainingData, Work,
};
use crate::dataset::{Labels, Purpose, TableRows};
use crate::history::curves::ERROR_RATE;
use crate::history::{Measures, Outcome};
use crate::wording::{counted, listed, quoted};
use crate::{Monitor, Usage};

const MOST_CLASSES: usize = 10_000;
/// Among this many labelled rows, a label that under [`FEWEST_OF_A_CLASS`] have is not stored: it
/// cannot be learned, and may be one person's.
const MANY_LABELLED: usize = 100;
const FEWEST_OF_A_CLASS: usize = 3;

#[derive(Serialize)]
pub struct ClassifierPlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    #[serde(skip)]
    classes: Vec<String>,
    pretraining: Pretraining,
    classifying: Classifying,
}

impl Definition for ClassifierPlan {
    type Model = Classifier;

    const ABOUT: About = About {
        article: "a",
        summary: "A classifier on a pretrained stack: predicts labels, and learns from unlabelled rows too",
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
    };
    const IS_SUPERVISED: bool = true;

    fn new(options: &Options, data: &TrainingData, _: Key, monitor: &dyn Monitor) -> Result<Self> {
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
        let mut counts = labels.counts(&classes).into_iter();
        classes.retain(|_| counts.next() >= Some(FEWEST_OF_A_CLASS) || count < MANY_LABELLED);
        if data.start.is_some() {
            classes = among_earlier(labels, classes, &data.classes)?;
        }
        let kept: usize = labels.counts(&classes).iter().sum();
        if kept < count {
            monitor.note(format!(
                "Labels that only one or two rows have are not learned, which leaves {} unlabelled.",
                counted(count - kept, "more row")
            ));
        }
        let labelled = labelled(data, &classes);
        ensure!(
            (2..=MOST_CLASSES).contains(&classes.len()) && !labelled.is_empty(),
            "a classifier takes 2 to {MOST_CLASSES} different labels, some among its training rows, \
             and these rows have {}; check ‹labels›",
            classes.len()
        );
        monitor.note(format!("{kept} rows have one of {} labels.", classes.len()));
        let (units, visits) = (labelled.units(), visits_per_epoch(&labelled));
        let (suited, sizes) = match data.schema.picture() {
            None if units.any(Kind::is_real_valued) && options.recipe.is_none() => {
                let size = units.columns().clamp(128, 256).min(visits.max(64));
                (Classifying::for_numbers(visits, units), vec![size; 2])
            }
            _ => (Classifying::suited_to(visits, units), default_sizes(&data.rows)),
        };
        Ok(Self {
            hidden: options.sizes(|| sizes)?,
            classes,
            pretraining: Pretraining { linear_code: false, ..pretraining(options, data)? },
            classifying: Classifying {
                finetuning: finetuning(options, suited.finetuning, data)?,
                ..suited
            },
        })
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        let sizes = [&self.hidden[..], &[self.classes.len()]].concat();
        network::memory(data, &sizes, &self.classifying.finetuning)
    }

    fn work(&self, data: &TrainingData) -> Work {
        let share = labelled(data, &self.classes).len() as f64 / data.rows.len() as f64;
        network::work(data, &self.hidden, &self.pretraining, &self.classifying.finetuning, share)
    }

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<Classifier>,
    ) -> Result<Classifier> {
        let keys = [Stream::Pretraining, Stream::Finetuning].map(|it| key.fold(it));
        let start = match &data.start {
            Some(Model::Classifier(net)) => net.clone(),
            _ => pretrain(&data.rows, &self.hidden, &self.pretraining, keys[0], run.observer())?
                .with_head(self.classes.len())?,
        };
        let some = labelled(data, &self.classes);
        // The whole set may be on a GPU already.
        let rows = if some.len() == data.rows.len() { &data.rows } else { &some };
        let classes = self.classes_of(rows);
        Ok(classify(&start, rows, &classes, &self.classifying, keys[1], run.observer())?)
    }

    fn compare(&self, net: &Classifier, data: &TrainingData) -> Result<Outcome> {
        let held_out = data.samples.held_out.as_ref().filter(|it| !self.classes_of(it).is_empty());
        let (rows, commonest) = (held_out.unwrap_or(&data.rows), self.commonest(&data.rows));
        let ours = share_missed(net, &places(rows, &self.classes), rows)?.unwrap_or(f64::NAN);
        let figures = [ours, 1.0 - self.shares(rows)[commonest]];
        let outcome = data.outcome("error rate", figures, "always predicting the commonest label");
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

    fn commonest(&self, rows: &TableRows) -> usize {
        let shares = self.shares(rows);
        (0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap_or(0)
    }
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

fn labelled(data: &TrainingData, classes: &[String]) -> TableRows {
    let rows = (0..).zip(places(&data.rows, classes)).filter_map(|(row, place)| place.map(|_| row));
    data.rows.select(&Vec::from_iter(rows))
}

/// The paper's net for rows as wide as its images, and two layers for the rest.
pub fn default_sizes(rows: &dyn Rows) -> Vec<usize> {
    match rows.units().columns() {
        WIDTH_FOR_PUBLISHED_LAYERS.. => vec![500, 500, 2000],
        columns => vec![(4 * columns).clamp(64, 500); 2],
    }
}

/// The share of the labelled rows that are misclassified, if there are any. A label that is not
/// among the `classes` always is, and is an error if most rows have such a one.
pub fn error_rate(
    net: &dyn Predictor,
    classes: &[String],
    rows: &TableRows,
    monitor: &dyn Monitor,
) -> Result<Option<f64>> {
    let Some(labels) = rows.dataset().labels() else { return Ok(None) };
    let truths = labels.among(classes);
    let is_unknown = |row: &usize| truths[*row].is_some_and(|it| it as usize >= classes.len());
    let unknown =
        Vec::from_iter((0..truths.len()).filter(is_unknown).filter_map(|it| labels.of(it)));
    if !unknown.is_empty() {
        let (count, all) = (unknown.len(), labels.labelled_rows().len());
        let names = listed(BTreeSet::from_iter(unknown).into_iter().map(quoted));
        let found =
            format!("the model has not learned the label of {count} of {all} rows: {names}");
        let known = listed(classes.iter().map(|class| quoted(class)));
        ensure!(2 * count <= all, "{found}; write the labels as in training: {known}");
        monitor.warn(format!("{found}; those rows count as errors"));
    }
    share_missed(net, &truths, rows)
}

fn share_missed(
    net: &dyn Predictor,
    truths: &[Option<u32>],
    rows: &TableRows,
) -> Result<Option<f64>> {
    if truths.is_empty() {
        return Ok(None);
    }
    let mut misses = Vec::new();
    let miss = |(&row, predicted): (&u32, u32)| {
        truths[row as usize].map_or(f64::NAN, |truth| (truth != predicted).into())
    };
    for_each_batch(rows, |batch| {
        misses.extend(batch.numbers.iter().zip(net.predict(&batch.values)?).map(miss));
        Ok(())
    })?;
    Ok(Some(weighted_mean(rows, &misses)).filter(|rate| !rate.is_nan()))
}

impl InTraining<Classifier> for Stack {
    fn snapshot(&self, classes: &[String]) -> Result<Classifier> {
        Ok(self.with_head(classes.len())?)
    }

    fn measure(&self, stage: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        network::measure_stack(self, stage, rows)
    }
}

impl InTraining<Classifier> for Classifier {
    fn snapshot(&self, _: &[String]) -> Result<Classifier> {
        Ok(self.clone())
    }

    fn measure(&self, _: Stage, rows: &TableRows, classes: &[String]) -> Result<Measures> {
        Ok(Measures::from_iter(
            share_missed(self, &places(rows, classes), rows)?.map(|rate| (ERROR_RATE.into(), rate)),
        ))
    }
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
