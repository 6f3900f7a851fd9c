//! Anomaly scores, and missing values filled in.

use anyhow::Result;
use spinglass::rows::Batch;

use super::{Fitted, Job};
use crate::checkpoint::Imputer;
use crate::dataset::TableRows;
use crate::family::score_table;
use crate::output::Grid;
use crate::wording::counted;
use crate::{Results, Table};

impl Fitted {
    /// A number for each row that is larger for more anomalous ones: an autoencoder's error, about
    /// a nade's negative log-likelihood, or else the free energy. For documents it is per word.
    pub fn score(&self, table: &Table) -> Result<Results> {
        self.ensure_can(Job::Score)?;
        let rows = self.rows(table)?;
        let (grid, scores) =
            (Grid::of_numbers_for(vec!["score".into()], rows.dataset()), self.scores(&rows)?);
        Ok(Results::new(grid, self.monitor.clone(), move |emit| emit(&scores)))
    }

    pub(super) fn scores(&self, rows: &TableRows) -> Result<Vec<f64>> {
        let model = self.imputer_for(Job::Score)?;
        let scores = self.monitor.watching(|| score_table(model, rows, self.key))?;
        // Scores are given as f32, and the wildest row must still get a number.
        Ok(scores
            .into_iter()
            .map(|score| (score as f32).clamp(f32::MIN, f32::MAX).into())
            .collect())
    }

    /// The rows, with each missing value imputed: a number by the possible value nearest to its
    /// mean, and anything else by its likeliest state.
    pub fn fill(&self, table: &Table) -> Result<Results> {
        self.ensure_can(Job::Fill)?;
        let rows = self.rows(table)?;
        self.monitor
            .note(format!("Filling {}.", counted(self.count_missing(&rows), "missing cell")));
        let grid = Grid::of_inputs_for(self.schema(), rows.dataset());
        let results = self.by_batch(grid, &rows, |fitted, rows, batch| {
            let (mut means, std_devs) = (fitted.expected(batch)?, fitted.std_devs()?);
            rows.keep_known_in_groups(batch.numbers, &mut means);
            let mut guesses = fitted.schema().decode_means(&means, &std_devs, false);
            rows.keep_known(batch.numbers, &mut guesses);
            Ok(guesses)
        });
        Ok(results.filling(rows))
    }

    /// The same, with the probability of 1, of +1 or of each category in place of the likeliest.
    pub fn fill_probabilities(&self, table: &Table) -> Result<Results> {
        self.ensure_can(Job::Fill)?;
        let rows = self.rows(table)?;
        let grid = Grid::of_numbers_for(self.schema().column_names(), rows.dataset());
        Ok(self.by_batch(grid, &rows, |fitted, rows, batch| {
            let mut means = fitted.expected(batch)?;
            fitted.schema().probabilities(&mut means, &fitted.std_devs()?);
            rows.keep_known_columns(batch.numbers, &mut means);
            Ok(means)
        }))
    }

    fn count_missing(&self, rows: &TableRows) -> usize {
        let (variables, mut count) = (Vec::from_iter(self.schema().variables()), 0);
        rows.dataset().scan(|_, inputs| {
            count +=
                variables.iter().zip(inputs).filter(|(it, value)| it.is_missing(**value)).count();
        });
        count
    }

    pub(super) fn expected(&self, batch: &Batch) -> Result<Vec<f64>> {
        self.unscaled(&self.imputer_for(Job::Fill)?.expect_missing(&batch.values, self.key)?)
    }

    pub(super) fn imputer_for(&self, job: Job) -> Result<&dyn Imputer> {
        self.model().as_imputer().ok_or_else(|| self.lacks(job))
    }
}
