//! Synthetic rows, drawn afresh or around known values.

use std::iter::repeat_n;
use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use serde::Deserialize;
use spinglass::Key;
use spinglass::model::Scaling;
use spinglass::rows::{Batch, Rows};

use super::{Fitted, Job};
use crate::checkpoint::Generator;
use crate::dataset::TableRows;
use crate::family::ensure_count;
use crate::history::resemblance::Findings;
use crate::output::{Grid, cells};
use crate::{Results, Table, Usage, memory};

/// Past this everything is frozen already, and the sums could overflow.
const COLDEST: f32 = 1000.0;
/// A field that no couplings can outweigh.
const FORBIDDEN: f64 = 200.0;
const COOLING_SWEEPS: usize = 200;

/// How rows are drawn. A bare number converts to one that draws that many.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sampling {
    /// The rows to draw: in all, or for each given row.
    pub count: usize,
    /// Exactly this many Gibbs sweeps of each chain, in place of the well-mixed default.
    pub steps: Option<usize>,
    /// The inverse temperature. Above 1, samples are more typical and less varied.
    pub beta: f32,
}

impl From<usize> for Sampling {
    fn from(count: usize) -> Self {
        Self { count, steps: None, beta: 1.0 }
    }
}

impl Fitted {
    /// New rows from a probability model. A nade's have missing values as its training rows did.
    pub fn sample(&self, sampling: impl Into<Sampling>) -> Result<Results> {
        self.sampled(sampling.into(), false)
    }

    /// The same, with no missing values.
    pub fn sample_complete(&self, sampling: impl Into<Sampling>) -> Result<Results> {
        self.sampled(sampling.into(), true)
    }

    fn sampled(&self, sampling: Sampling, is_complete: bool) -> Result<Results> {
        let (model, scaling) = self.tempered(sampling)?;
        let mut drawn = match self.without_gaps(&*model, sampling)? {
            Some(model) => self.draw_between_gaps(&*model, sampling.count)?,
            None => self.draw(&*model, sampling.count, sampling.steps, self.key)?,
        };
        if !is_complete {
            drawn = self.metadata().with_blanks(&**self.model(), drawn, self.key)?;
        }
        let found = self.metadata().resemblance.as_ref().and_then(|check| check.current());
        for fault in found.into_iter().flat_map(|it| Findings::new(it, self.schema()).faults()) {
            self.monitor.warn(format!("training found that {fault}"));
        }
        let rows = scaling.to_device(&Device::Cpu)?.undo(&drawn)?;
        Ok(Results::of_rows(self.schema(), None, &rows)?.with_monitor(self.monitor.clone()))
    }

    /// Copies of each row, with its missing values drawn jointly and its known ones kept.
    /// As a table, they end in the columns `row` and `draw`, which count from 1.
    pub fn sample_given(&self, table: &Table, sampling: impl Into<Sampling>) -> Result<Results> {
        let sampling = sampling.into();
        let (model, scaling) = self.tempered(sampling)?;
        let given = self.rows_scaled_by(table, &scaling)?;
        self.schema().far_outside(given.dataset()).into_iter().for_each(|it| self.monitor.warn(it));
        self.ensure_room_for(given.len().saturating_mul(sampling.count))?;
        let copies = (0..given.len() as u32).flat_map(|row| repeat_n(row, sampling.count));
        let rows = Arc::new(given.select(&Vec::from_iter(copies)));
        let plain = Grid::of_inputs_for(self.schema(), rows.dataset());
        let grid = Grid { draws: Some(sampling.count), ..plain };
        let results = self.by_batch(grid, &rows, move |fitted, rows, batch| {
            let key = fitted.key.fold(batch.numbers[0]);
            let drawn = model.sample_missing(&batch.values, sampling.steps, key)?;
            let mut drawn = cells(&scaling.undo(&drawn)?)?;
            fitted.redraw_in_groups(rows, batch, &mut drawn, key)?;
            let mut drawn = fitted.schema().decode(drawn);
            rows.keep_known(batch.numbers, &mut drawn);
            Ok(drawn)
        });
        Ok(results.around(rows))
    }

    /// A draw may fall on a bit of a group that is known to be off. It is then made again among the blanks.
    fn redraw_in_groups(
        &self,
        rows: &TableRows,
        batch: &Batch,
        drawn: &mut [f64],
        key: Key,
    ) -> Result<()> {
        spinglass::streams! { enum Stream { Race = 100 } }
        let (groups, width) = (self.schema().one_hot_places(), self.schema().units().columns());
        if groups.is_empty() {
            return Ok(());
        }
        let luck = cells(&key.fold(Stream::Race).uniform((1, drawn.len()), &Device::Cpu)?)?;
        let probabilities = self.expected(batch)?;
        for start in (0..drawn.len()).step_by(width) {
            // The largest probability over an exponential number is a draw, which an allowed one outweighs.
            for cell in groups.iter().flat_map(|[_, own]| own.clone()).map(|it| start + it) {
                drawn[cell] += 1e-12 * probabilities[cell] / (1e-9 - luck[cell].ln());
            }
        }
        rows.keep_known_in_groups(batch.numbers, drawn);
        Ok(())
    }

    /// The model at the temperature asked for, and the scaling that its Gaussian units then need.
    pub(super) fn tempered(
        &self,
        Sampling { count, steps, beta }: Sampling,
    ) -> Result<(Box<dyn Generator>, Scaling)> {
        let model = self.model().as_generator().ok_or_else(|| self.lacks(Job::Sample))?;
        ensure_count("count", Some(count), 1)?;
        ensure_count("steps", steps, 0)?;
        ensure!(
            beta > 0.0 && beta <= COLDEST,
            Usage(format!("‹beta› must be above 0 and at most {COLDEST}"))
        );
        let Scaling { offset, scale } = self.checkpoint.scaling.clone();
        let cooling = if self.family().has_gaussian_noise() { beta.into() } else { 1.0 };
        let scale = (&scale * self.schema().units().std_devs_at(cooling, scale.device())?)?;
        Ok((model.at(beta.into())?, Scaling { offset, scale }))
    }

    /// Scaled rows on the CPU, with a warning if the chains have not mixed.
    pub(super) fn draw(
        &self,
        model: &dyn Generator,
        count: usize,
        sweeps: Option<usize>,
        key: Key,
    ) -> Result<Tensor> {
        self.ensure_room_for(count)?;
        let draws = self.monitor.watching(|| Ok(model.sample(count, sweeps, key)?))?;
        if draws.poorly_mixed {
            let advice = match sweeps {
                Some(_) => "raise ‹steps›, or leave it out",
                None => "a model trained with a higher ‹weight_decay› mixes better",
            };
            self.monitor.warn(format!(
                "chains from different starts disagree, so the samples may not be well mixed; {advice}"
            ));
        }
        Ok(draws.rows)
    }

    /// For an alignment at another temperature, the model with no gaps but those that are given.
    fn without_gaps(
        &self,
        model: &dyn Generator,
        sampling: Sampling,
    ) -> Result<Option<Box<dyn Generator>>> {
        match self.gap_columns()?.filter(|_| sampling.beta != 1.0 && sampling.steps.is_none()) {
            Some(is_gap) => {
                Ok(model.in_field(&(is_gap * (-FORBIDDEN * f64::from(sampling.beta.max(1.0))))?)?)
            }
            None => Ok(None),
        }
    }

    /// Gaps have no entropy to lose, so cooling would fill sequences with them. They are drawn at
    /// β = 1 instead, and then the residues around them.
    fn draw_between_gaps(&self, model: &dyn Generator, count: usize) -> Result<Tensor> {
        spinglass::streams! { enum Stream { Gaps = 0, Residues = 1 } }
        let (plain, _) = self.tempered(count.into())?;
        let drawn = self.draw(&*plain, count, None, self.key.fold(Stream::Gaps))?;
        let sites = drawn.reshape((count, self.schema().variables().count(), ()))?;
        let is_gap =
            sites.narrow(2, sites.dim(2)? - 1, 1)?.gt(0f32)?.broadcast_as(sites.shape())?;
        let known = is_gap.where_cond(&sites, &(&sites * f64::NAN)?)?.flatten_from(1)?;
        let (known, key) = (
            known.to_device(self.checkpoint.scaling.scale.device())?,
            self.key.fold(Stream::Residues),
        );
        let filled = self
            .monitor
            .watching(|| Ok(model.sample_missing(&known, Some(COOLING_SWEEPS), key)?))?;
        Ok(filled.to_device(&Device::Cpu)?)
    }

    /// For an alignment, 1 in each site's last column, which is its gap.
    fn gap_columns(&self) -> Result<Option<Tensor>> {
        let Some(states) = self.schema().alphabet().map(|it| it.letters().len()) else {
            return Ok(None);
        };
        let marks =
            (1..=self.schema().units().columns()).map(|it| f32::from(it.is_multiple_of(states)));
        Ok(Some(Tensor::from_iter(marks, self.checkpoint.scaling.scale.device())?))
    }

    fn ensure_room_for(&self, rows: usize) -> Result<()> {
        let columns =
            self.schema().units().columns() + self.metadata().hidden.iter().sum::<usize>();
        let bytes = 4.0 * 6.0 * rows as f64 * columns as f64;
        memory::ensure_room(&format!("drawing {rows} rows"), bytes, "ask for fewer")
    }
}
