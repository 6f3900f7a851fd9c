//! What a report is about: a model, perhaps some rows, and what several sections need of them.

use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::Tensor;
use spinglass::Key;
use spinglass::measure::Resemblance;
use spinglass::rows::{Rows, for_each_batch, map};
use spinglass::sample::Draws;
use spinglass::sample::Gibbs;

use super::reconstructions::Reconstructions;
use crate::Monitor;
use crate::checkpoint::{Checkpoint, Model};
use crate::dataset::{Schema, TableRows};
use crate::history::resemblance::compare_samples;

const SAMPLE_ROWS: usize = 2000;
const DRAWS: usize = 500;

spinglass::streams! { enum Stream { Samples = 0, Clusters = 1 } }

pub struct Subject<'a> {
    pub(super) checkpoint: &'a Checkpoint,
    pub(super) data: Option<Data>,
    pub(super) draws: Option<Draws>,
    /// Of the draws to the data.
    pub(super) resemblance: Option<Resemblance>,
    pub(super) reconstructions: Option<Reconstructions>,
    pub(super) key: Key,
    pub(super) monitor: &'a dyn Monitor,
}

pub(super) struct Data {
    pub rows: Arc<TableRows>,
    /// The numbers of the rows with anything known, at random, so that the first few are a fair sample.
    pub order: Vec<u32>,
    /// How many the model can take in a few seconds.
    pub affordable: usize,
    /// Of the first in that order, if the model has any.
    pub codes: Option<Tensor>,
}

impl<'a> Subject<'a> {
    pub fn new(
        checkpoint: &'a Checkpoint,
        rows: Option<Arc<TableRows>>,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let (model, key) = (&checkpoint.model, Key::new(0));
        let draws = model.as_generator().map(|generator| {
            let temperatures = affordable_temperatures(generator.swept_parameters().unwrap_or(1));
            let key = key.fold(Stream::Samples);
            let Draws { rows, poorly_mixed } =
                generator.sample_through(temperatures, DRAWS, key)?;
            anyhow::Ok(Draws {
                rows: checkpoint.metadata.with_blanks(&**model, rows, key)?,
                poorly_mixed,
            })
        });
        let data = rows.map(|rows| -> Result<Data> {
            let (order, affordable) =
                (shuffled_without_empty(&rows, key)?, model.affordable_rows(rows.has_missing()));
            let mut data = Data { rows, order, affordable, codes: None };
            if model.code_width() > 0 {
                let sample = data.sample(SAMPLE_ROWS.min(affordable));
                data.codes = Some(map(&sample, sample.device(), |rows| model.encode(rows, key))?);
            }
            Ok(data)
        });
        let (data, draws) = (data.transpose()?, draws.transpose()?);
        let resemblance = data.as_ref().zip(draws.as_ref()).map(|(data, draws)| {
            compare_samples(
                &draws.rows,
                &data.for_comparing(checkpoint)?,
                key.fold(Stream::Clusters),
                &(),
            )
        });
        let reconstructions = data.as_ref().map(|data| Reconstructions::of(checkpoint, data));
        Ok(Self {
            checkpoint,
            resemblance: resemblance.transpose()?.flatten(),
            reconstructions: reconstructions.transpose()?.flatten(),
            data,
            draws,
            key,
            monitor,
        })
    }

    pub(super) fn schema(&self) -> &Schema {
        &self.checkpoint.metadata.columns
    }

    pub(super) fn model(&self) -> &Model {
        &self.checkpoint.model
    }
}

impl Data {
    pub fn sample(&self, most: usize) -> TableRows {
        self.rows.select(&self.order[..most.min(self.order.len())])
    }

    /// The rows that samples are compared with.
    pub fn for_comparing(&self, checkpoint: &Checkpoint) -> Result<TableRows> {
        checkpoint.comparable(&self.sample(10_000))
    }

    /// A row's name, or else its number from 1.
    pub fn name(&self, row: u32) -> String {
        let name = self.rows.dataset().row_names().map(|names| &names[row as usize]);
        name.filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| format!("row {}", row + 1))
    }
}

/// All of some rows, scaled.
pub(super) fn values(rows: &TableRows) -> Result<Tensor> {
    Ok(map(rows, rows.device(), |values| Ok(values.clone()))?)
}

fn shuffled_without_empty(rows: &TableRows, key: Key) -> Result<Vec<u32>> {
    let (mut order, mut is_known) = (key.permutation(rows.len()), Vec::new());
    if rows.has_missing() {
        for_each_batch(rows, |batch| {
            is_known.extend(batch.values.eq(&batch.values)?.max(1)?.to_vec1::<u8>()?);
            Ok(())
        })?;
        order.retain(|&row| is_known[row as usize] == 1);
    }
    ensure!(!order.is_empty(), "every value is missing; name other rows, or none");
    Ok(order)
}

/// A large machine gets fewer than `sample` gives it, so that a report takes seconds.
fn affordable_temperatures(weights: usize) -> usize {
    (300_000_000 / weights).clamp(20, Gibbs::TEMPERATURES)
}
