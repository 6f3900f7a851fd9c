//! From rows to codes, and back.

use std::sync::Arc;

use anyhow::{Result, ensure};
use spinglass::model::{Network, Scaling};
use spinglass::rows::{Rows, TensorRows};
use spinglass::units::{Kind, Units};

use super::{Fitted, Job};
use crate::dataset::read_codes;
use crate::output::{Grid, cells};
use crate::{Results, Table};

impl Fitted {
    /// Each row's code: an autoencoder's bottleneck, or the means of hidden units.
    pub fn encode(&self, table: &Table) -> Result<Results> {
        let width = self.model().code_width();
        self.ensure_can(Job::Encode)?;
        let (rows, header) =
            (self.rows(table)?, (1..=width).map(|n| format!("code_{n}")).collect());
        let grid = Grid::of_numbers_for(header, rows.dataset());
        Ok(self.by_batch(grid, &rows, |fitted, _, batch| {
            cells(&fitted.model().encode(&batch.values, fitted.key)?)
        }))
    }

    /// The row that each code stands for.
    pub fn decode(&self, codes: &Table) -> Result<Results> {
        let (decoder, wanted) = (self.decoder_for(Job::Decode)?, self.model().code_width());
        let (values, names) = read_codes(codes, &*self.monitor)?;
        let found = values.dim(1)?;
        ensure!(
            found == wanted,
            "{} has {found} columns, and this model's codes have {wanted}; give it codes as encode writes them",
            codes.name()
        );
        let identity = Scaling::identity(wanted, self.checkpoint.scaling.scale.device())?;
        let rows = TensorRows::scaled(values, Units::new(Kind::Gaussian, wanted), identity)?;
        let grid = Grid::of_inputs(self.schema(), rows.len(), names.as_deref());
        Ok(self.by_batch(grid, &Arc::new(rows), move |fitted, _, batch| {
            fitted.checkpoint.values_for(&decoder.means(&batch.values)?)
        }))
    }

    /// Each row, encoded and then decoded.
    pub fn reconstruct(&self, table: &Table) -> Result<Results> {
        let (decoder, rows) = (self.decoder_for(Job::Reconstruct)?, self.rows(table)?);
        let grid = Grid::of_inputs_for(self.schema(), rows.dataset());
        Ok(self.by_batch(grid, &rows, move |fitted, rows, batch| {
            let codes = fitted.model().encode(&batch.values, fitted.key)?;
            let mut values = fitted.checkpoint.values_for(&decoder.means(&codes)?)?;
            rows.restore_lengths(batch.numbers, &mut values);
            Ok(values)
        }))
    }

    /// The same, with the probability of 1, of +1 or of each category in place of the likeliest.
    pub fn reconstruct_probabilities(&self, table: &Table) -> Result<Results> {
        let (decoder, rows) = (self.decoder_for(Job::Reconstruct)?, self.rows(table)?);
        let grid = Grid::of_numbers_for(self.schema().column_names(), rows.dataset());
        Ok(self.by_batch(grid, &rows, move |fitted, rows, batch| {
            let codes = fitted.model().encode(&batch.values, fitted.key)?;
            let mut columns = fitted.unscaled(&decoder.means(&codes)?)?;
            fitted.schema().probabilities(&mut columns, &fitted.std_devs()?);
            rows.restore_lengths(batch.numbers, &mut columns);
            Ok(columns)
        }))
    }

    fn decoder_for(&self, job: Job) -> Result<Network> {
        self.model().decoder()?.ok_or_else(|| self.lacks(job))
    }
}
