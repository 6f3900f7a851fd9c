//! Scores for rows with a category or a value that training never saw.

use anyhow::Result;
use candle_core::Tensor;
use spinglass::Key;
use spinglass::rows::{Batches, Rows, TensorRows};

use super::Imputer;
use crate::dataset::TableRows;

/// What each such category adds, as if it were e times rarer than the rarest.
const SURPRISE: f64 = 1.0;
const ROWS_AT_A_TIME: usize = 100;

/// As [`Imputer::scores`]. Each unseen category in turn becomes whichever of the rarest
/// makes its row most anomalous, and then adds a little more.
pub fn score_table(model: &dyn Imputer, rows: &TableRows, key: Key) -> Result<Vec<f64>> {
    let mut scores = model.scores(rows, key)?;
    for group in rows.unseen().chunks(ROWS_AT_A_TIME) {
        let batches = Batches::new(rows, group.iter().map(|it| it.0).collect(), ROWS_AT_A_TIME)?;
        let mut values = batches.get(0)?.values.to_vec2::<f32>()?;
        for round in 0..group.iter().map(|(_, unseen)| unseen.len()).max().unwrap_or(0) {
            let (mut owners, mut trials) = (Vec::new(), Vec::new());
            for (place, (row, unseen)) in group.iter().enumerate() {
                let Some(unseen) = unseen.get(round) else { continue };
                scores[*row as usize] = f64::NEG_INFINITY;
                for columns in &unseen.rarest {
                    let mut trial = values[place].clone();
                    trial[unseen.first_column..][..columns.len()].copy_from_slice(columns);
                    owners.push(place);
                    trials.push(trial);
                }
            }
            let tried =
                TensorRows::new(Tensor::new(trials.clone(), rows.device())?, rows.units().clone())?;
            for ((place, trial), score) in
                owners.into_iter().zip(trials).zip(model.scores(&tried, key)?)
            {
                let (worst, score) =
                    (&mut scores[group[place].0 as usize], score + SURPRISE * (round + 1) as f64);
                if score > *worst {
                    (*worst, values[place]) = (score, trial);
                }
            }
        }
    }
    Ok(scores.into_iter().zip(rows.surprises()).map(|(score, surprise)| score + surprise).collect())
}
