//! `spinglass train classifier`: pretrain on every row, and fine-tune on those with labels.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Classifying, Pretraining, classify, pretrain};
use spinglass::rows::{Rows, visits_per_epoch};

use super::network::{self, finetuning, pretraining};
use super::{Flags, Plan, TrainingData};
use crate::checkpoint::{Model, Outcome};
use crate::dataset::{Labels, TableRows};
use crate::terminal::Usage;
use crate::training::{Run, Work, error_rate};

const MOST_CLASSES: usize = 10_000;

#[derive(Serialize)]
pub struct ClassifierPlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    #[serde(skip)]
    classes: Vec<String>,
    pretraining: Pretraining,
    classifying: Classifying,
}

impl Plan for ClassifierPlan {
    fn new(flags: &Flags, data: &TrainingData, _: Key) -> Result<Self> {
        let labels = data.labels.as_ref().context(Usage(
            "a classifier needs labels; name their column or file with --labels".into(),
        ))?;
        let (classes, labelled) = (labels.classes(), labelled(data));
        ensure!(
            (2..=MOST_CLASSES).contains(&classes.len()) && !labelled.is_empty(),
            "a classifier takes 2 to {MOST_CLASSES} different labels, some among its training rows, \
             and these rows have {}; check --labels",
            classes.len()
        );
        let count = labels.labelled_rows().len();
        ensure!(
            classes.len() <= 20 || 10 * classes.len() < 9 * count,
            "nearly every row has a label of its own, as measurements or names would; check --labels"
        );
        note!("{count} rows have one of {} labels.", classes.len());
        let suited = Classifying::suited_to(visits_per_epoch(&labelled), labelled.units());
        Ok(Self {
            hidden: flags.sizes(|| default_sizes(&data.rows))?,
            classes,
            pretraining: Pretraining {
                linear_code: false,
                ..pretraining(&flags.learning, &data.rows)
            },
            classifying: Classifying {
                finetuning: finetuning(&flags.learning, suited.finetuning, data)?,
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
        let share = labelled(data).len() as f64 / data.rows.len() as f64;
        network::work(data, &self.hidden, &self.pretraining, &self.classifying.finetuning, share)
    }

    fn train(&self, data: &TrainingData, key: Key, run: &mut Run) -> Result<Model> {
        let stack = pretrain(&data.rows, &self.hidden, &self.pretraining, key.fold(0), run)?;
        let (start, some) = (stack.with_head(self.classes.len())?, labelled(data));
        // The whole set may be on a GPU already.
        let rows = if some.len() == data.rows.len() { &data.rows } else { &some };
        let classes = self.classes_of(rows);
        Ok(Model::Classifier(classify(
            &start,
            rows,
            &classes,
            &self.classifying,
            key.fold(1),
            run,
        )?))
    }

    fn judge(&self, model: &Model, data: &TrainingData) -> Result<Outcome> {
        let Model::Classifier(net) = model else { bail!("the model is no classifier") };
        let held_out = data.samples.held_out.as_ref().filter(|it| !self.classes_of(it).is_empty());
        let (rows, commonest) = (held_out.unwrap_or(&data.rows), self.commonest(&data.rows));
        let ours = error_rate(net, &self.classes, rows)?.unwrap_or(f64::NAN);
        let figures = [ours, 1.0 - self.shares(rows)[commonest]];
        let outcome = data.outcome("error rate", figures, "always naming the commonest label");
        Ok(Outcome { held_out: held_out.is_some(), ..outcome })
    }
}

impl ClassifierPlan {
    /// Of the rows that have one.
    fn classes_of(&self, rows: &TableRows) -> Vec<u32> {
        let each = rows.table().labels().into_iter().flat_map(|labels| labels.among(&self.classes));
        each.flatten().collect()
    }

    /// Of each class among the labelled rows, by weight.
    fn shares(&self, rows: &TableRows) -> Vec<f64> {
        let mut totals = vec![0.0; self.classes.len()];
        let each = rows.table().labels().into_iter().flat_map(|labels| labels.among(&self.classes));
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

fn labelled(data: &TrainingData) -> TableRows {
    data.rows.select(&data.rows.table().labels().map_or(Vec::new(), Labels::labelled_rows))
}

/// The paper's net for rows as wide as its images, and two layers for the rest.
fn default_sizes(rows: &dyn Rows) -> Vec<usize> {
    match rows.units().columns() {
        500.. => vec![500, 500, 2000],
        columns => vec![(4 * columns).clamp(64, 500); 2],
    }
}
