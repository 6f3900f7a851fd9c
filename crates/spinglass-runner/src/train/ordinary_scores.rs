//! The scores of rows that the model scoring them has not seen, which set a model's percentiles.

use anyhow::Result;
use spinglass::Key;
use spinglass::learn::thresholds::FEWEST_ROWS_TO_HOLD_OUT;
use spinglass::rows::{Rows, shuffled_visits};

use super::Plan;
use crate::Monitor;
use crate::checkpoint::Checkpoint;
use crate::dataset::Dataset;
use crate::family::{Options, TrainingData, score_table};
use crate::history::Percentiles;
use crate::monitor::Quiet;

const MOST_ROWS: usize = 2000;
const FOLDS: usize = 3;

// The learners leave this label of the plan's key free.
spinglass::streams! { enum Stream { Folds = 10 } }

impl Plan {
    /// From the held-out rows. If those are fewer than `wanted`, the run is repeated without each
    /// fold of the other rows in turn, until there are enough.
    pub(super) fn percentiles(
        &self,
        model: &Checkpoint,
        wanted: usize,
        monitor: &dyn Monitor,
    ) -> Result<Option<Percentiles>> {
        if model.model.as_imputer().is_none() || self.is_for_a_fold {
            return Ok(None);
        }
        let (training, held_out) = (self.data.rows.dataset(), &self.data.samples.held_out);
        // Many rows that are all learned were meant to be, and a weighted row stands for many.
        let is_small = held_out.is_some() || training.rows() < FEWEST_ROWS_TO_HOLD_OUT;
        if !is_small || training.weights().is_some() {
            return Ok(Percentiles::of(&scores(model, self.data.judged_on().dataset())?));
        }
        let mut found =
            held_out.as_ref().map_or(Ok(Vec::new()), |it| scores(model, it.dataset()))?;
        let wanted = if held_out.is_some() { wanted } else { training.rows() };
        let folds = training.folds(FOLDS, self.key.fold(Stream::Folds));
        for fold in 0..FOLDS as u32 {
            if found.len() < wanted {
                let (unseen, seen): (Vec<u32>, _) =
                    (0..folds.len() as u32).partition(|&row| folds[row as usize] == fold);
                // A part of a tiny table may be too little to learn from.
                let more = self.scores_of_fold(
                    model,
                    [&seen, &unseen].map(|it| training.select(it)),
                    monitor,
                );
                monitor.ensure_running()?;
                found.extend(more.unwrap_or_default());
            }
        }
        Ok(Percentiles::of(&found))
    }

    /// Two models' free energies differ by a constant, so the scores are moved by the difference of
    /// the two medians on rows that both have seen.
    fn scores_of_fold(
        &self,
        model: &Checkpoint,
        [seen, unseen]: [Dataset; 2],
        monitor: &dyn Monitor,
    ) -> Result<Vec<f64>> {
        anyhow::ensure!(seen.rows() > 0 && unseen.rows() > 0, "the fold is empty");
        let hidden = Some(self.metadata.hidden.clone());
        let options =
            Options { hidden, holdout: Some(0.0), samples: Some(0), ..self.options.clone() };
        let (monitor, key) = (&Quiet(monitor), self.key.fold(Stream::Folds));
        let data = TrainingData::of(seen.clone(), &options, self.earlier.as_ref(), key, monitor)?;
        let plan = Self { is_for_a_fold: true, ..Self::of(data, None, &options, monitor)? };
        let lesser = plan.trainer.run(&plan, None, monitor)?;
        let shift = median(scores(model, &seen)?) - median(scores(&lesser, &seen)?);
        Ok(scores(&lesser, &unseen)?.into_iter().map(|score| score + shift).collect())
    }
}

/// Of as many of the rows as is affordable, as `score` would give them.
fn scores(checkpoint: &Checkpoint, dataset: &Dataset) -> Result<Vec<f64>> {
    let Checkpoint { metadata, model, scaling, .. } = checkpoint;
    let (rows, key) = (metadata.columns.stream(dataset.clone(), scaling)?, Key::new(0));
    let mut chosen = shuffled_visits(&rows, key);
    chosen.truncate((model.affordable_rows(rows.has_missing()) / 4).clamp(100, MOST_ROWS));
    let score = |imputer| score_table(imputer, &rows.select(&chosen), key);
    model.as_imputer().map_or(Ok(Vec::new()), score)
}

fn median(mut scores: Vec<f64>) -> f64 {
    scores.retain(|score| !score.is_nan());
    scores.sort_unstable_by(f64::total_cmp);
    scores.get(scores.len() / 2).copied().unwrap_or(f64::NAN)
}
