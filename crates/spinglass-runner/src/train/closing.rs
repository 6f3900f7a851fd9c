//! What is measured of a finished model, and kept in its file.

use anyhow::Result;
use candle_core::Tensor;
use spinglass::Key;
use spinglass::measure::Resemblance;
use spinglass::rows::{Rows, shuffled_visits};

use crate::Monitor;
use crate::checkpoint::{Capabilities, Checkpoint};
use crate::family::{TrainingData, score_table};
use crate::history::Percentiles;
use crate::history::resemblance::{compare_samples, faults, summary, warn_of_faults};

/// Enough to show that a mode of 5% is lost.
const SAMPLES: usize = 500;

// The learners leave this label of the plan's key free.
spinglass::streams! { enum Stream { Samples = 9 } }

/// Compares samples with the held-out rows, or else the training rows, and says how they differ.
pub fn check_samples(
    model: &dyn Capabilities,
    std_devs: Option<&Tensor>,
    data: &TrainingData,
    temperatures: usize,
    key: Key,
    monitor: &dyn Monitor,
) -> Result<Option<Resemblance>> {
    let (Some(generator), key) = (model.as_generator(), key.fold(Stream::Samples)) else {
        return Ok(None);
    };
    let mut samples = generator.sample_through(temperatures, SAMPLES, key)?.rows;
    if let Some(std_devs) = std_devs {
        samples = samples.broadcast_mul(&std_devs.to_device(samples.device())?)?;
    }
    let (rows, others, which) = match &data.samples.held_out {
        Some(held_out) => (held_out, Some(&data.rows), "held-out rows"),
        None => (&data.rows, None, "training rows"),
    };
    let found = compare_samples(&samples, rows, others, key)?;
    if let Some(found) = &found {
        monitor.note(summary(found, which));
        warn_of_faults(found, monitor);
        if !faults(found).is_empty() {
            monitor
                .note("More ‹epochs›, more hidden units or another kind of model may mend that.");
        }
    }
    Ok(found)
}

/// Of the scores of the held-out rows, or else of some training rows, as `score` would give them.
pub fn percentiles(checkpoint: &Checkpoint, data: &TrainingData) -> Result<Option<Percentiles>> {
    const MOST_ROWS: usize = 2000;
    let (model, rows, key) = (&checkpoint.model, data.judged_on(), Key::new(0));
    let Some(imputer) = model.as_imputer() else { return Ok(None) };
    let mut chosen = shuffled_visits(rows, key);
    chosen.truncate((model.affordable_rows(rows.has_missing()) / 4).clamp(100, MOST_ROWS));
    let rows = data.schema.stream(rows.dataset().select(&chosen), &checkpoint.scaling)?;
    Ok(Percentiles::of(&score_table(imputer, &rows, key)?))
}
