//! How well a classifier's probabilities fit the labels of some rows.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use candle_core::Tensor;
use spinglass::rows::{Rows, for_each_batch};

use crate::Monitor;
use crate::dataset::TableRows;
use crate::wording::{listed, quoted};

/// Rows are compared with their probabilities in this many groups.
const CALIBRATION_GROUPS: usize = 10;

/// What a classifier said of each labelled row.
pub struct Predictions(Vec<Prediction>);

struct Prediction {
    weight: f64,
    /// The probability of the row's own class, unless the model lacks that class.
    of_truth: Option<f64>,
    is_miss: bool,
    /// With two classes the probability of the second, and otherwise of the likeliest.
    claim: f64,
    is_claim_true: bool,
}

impl Predictions {
    /// `truths` has each row's class. One past the model's own is always missed.
    pub fn of(
        probabilities: impl Fn(&Tensor) -> spinglass::Result<Tensor>,
        truths: &[Option<u32>],
        rows: &TableRows,
    ) -> Result<Self> {
        let mut all = Vec::new();
        for_each_batch(rows, |batch| {
            for (&row, each) in
                batch.numbers.iter().zip(probabilities(&batch.values)?.to_vec2::<f32>()?)
            {
                let Some(&Some(truth)) = truths.get(row as usize) else { continue };
                let likeliest = (0..each.len())
                    .fold(0, |best, it| if each[it] > each[best] { it } else { best });
                let (truth, claimed) =
                    (truth as usize, if each.len() == 2 { 1 } else { likeliest });
                all.push(Prediction {
                    weight: rows.weights().map_or(1.0, |weights| weights[row as usize].into()),
                    of_truth: each.get(truth).map(|&it| it.into()),
                    is_miss: truth != likeliest,
                    claim: each[claimed].into(),
                    is_claim_true: truth == claimed,
                });
            }
            Ok(())
        })?;
        all.sort_by(|a, b| a.claim.total_cmp(&b.claim));
        Ok(Self(all))
    }

    pub fn rows(&self) -> usize {
        self.0.len()
    }

    /// NaN if no row has a label, as all these figures are.
    pub fn error_rate(&self) -> f64 {
        mean(&self.0, |row| Some(row.is_miss.into()))
    }

    pub fn log_loss(&self) -> f64 {
        mean(&self.0, |row| Some(-row.of_truth?.max(f32::MIN_POSITIVE.into()).ln()))
    }

    /// With two classes, the probability that a row of the second ranks above one of the first.
    pub fn auc(&self) -> f64 {
        let (mut totals, mut area) = ([0.0; 2], 0.0);
        for tied in self.0.chunk_by(|a, b| a.claim == b.claim) {
            let [first, second] = [false, true].map(|side| {
                let own =
                    tied.iter().filter(|it| it.of_truth.is_some() && it.is_claim_true == side);
                own.map(|row| row.weight).sum::<f64>()
            });
            area += second * (totals[0] + first / 2.0);
            totals = [totals[0] + first, totals[1] + second];
        }
        area / (totals[0] * totals[1])
    }

    /// For equal groups of rows by rising probability: their weight, their mean probability, and how
    /// often it came true.
    pub fn calibration(&self) -> Vec<[f64; 3]> {
        let groups = self.0.chunks(self.0.len().div_ceil(CALIBRATION_GROUPS).max(1));
        let figures = groups.map(|group| {
            let observed = mean(group, |row| Some(row.is_claim_true.into()));
            [group.iter().map(|row| row.weight).sum(), mean(group, |row| Some(row.claim)), observed]
        });
        figures.filter(|[weight, ..]| *weight > 0.0).collect()
    }

    /// The mean distance between those two, known as the expected calibration error.
    pub fn calibration_error(&self) -> f64 {
        let groups = self.calibration();
        let gaps = groups.iter().map(|[weight, claim, observed]| weight * (claim - observed).abs());
        gaps.sum::<f64>() / groups.iter().map(|[weight, ..]| weight).sum::<f64>()
    }
}

fn mean(rows: &[Prediction], figure: impl Fn(&Prediction) -> Option<f64>) -> f64 {
    let terms = rows.iter().filter_map(|row| Some([row.weight * figure(row)?, row.weight]));
    let [sum, weight] =
        terms.fold([0.0; 2], |[sum, weight], term| [sum + term[0], weight + term[1]]);
    sum / weight
}

/// Each row's place among the `classes`. A label that is not among them gets a warning, and is an
/// error if most rows have such a one.
pub fn truths(
    classes: &[String],
    rows: &TableRows,
    monitor: &dyn Monitor,
) -> Result<Vec<Option<u32>>> {
    let Some(labels) = rows.dataset().labels() else { return Ok(Vec::new()) };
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
    Ok(truths)
}
