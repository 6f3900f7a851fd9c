//! A classifier's or a regressor's labels.

use anyhow::{Result, ensure};

use super::{Fitted, Job};
use crate::checkpoint::Predictor;
use crate::dataset::CellFormat;
use crate::output::{Grid, cells};
use crate::{Results, Table, Usage};

impl Fitted {
    /// Each row's likeliest label. An array holds the labels themselves if they are numbers, and
    /// otherwise their places among the classes. A regressor gives its estimate of the label.
    pub fn predict(&self, table: &Table) -> Result<Results> {
        self.ensure_can(Job::Predict)?;
        let (rows, classes) = (self.rows(table)?, &self.metadata().classes[..]);
        if let Some(net) = self.model().as_estimator() {
            let plain = Grid::of_numbers_for(vec![self.label_name().into()], rows.dataset());
            let grid = Grid { needs_doubles: net.origin() != 0.0, ..plain };
            return Ok(self.by_batch(grid, &rows, |fitted, _, batch| {
                let net =
                    fitted.model().as_estimator().ok_or_else(|| fitted.lacks(Job::Predict))?;
                Ok(net.predict(&batch.values)?)
            }));
        }
        let numbers: Option<Vec<f64>> = classes.iter().map(|class| class.parse().ok()).collect();
        let output = match numbers {
            Some(numbers) => CellFormat::WordOrNumber(classes.into(), numbers.into()),
            None => CellFormat::Word(classes.into(), ""),
        };
        let plain = Grid::of_numbers_for(vec![self.label_name().into()], rows.dataset());
        Ok(self.by_batch(Grid { outputs: vec![output], ..plain }, &rows, |fitted, _, batch| {
            let places = fitted.predictor()?.predict(&batch.values)?;
            Ok(places.into_iter().map(|place| place as f64).collect())
        }))
    }

    /// The probability of each label, for each row.
    pub fn predict_probabilities(&self, table: &Table) -> Result<Results> {
        self.ensure_can(Job::Predict)?;
        ensure!(
            self.model().as_predictor().is_some(),
            Usage(
                "a regressor has no classes to give ‹probabilities› of; train a classifier".into()
            )
        );
        let (rows, name) = (self.rows(table)?, self.label_name());
        let header = self.metadata().classes.iter().map(|class| format!("{name}_{class}"));
        let grid = Grid::of_numbers_for(header.collect(), rows.dataset());
        Ok(self.by_batch(grid, &rows, |fitted, _, batch| {
            cells(&fitted.predictor()?.probabilities(&batch.values)?)
        }))
    }

    fn label_name(&self) -> &str {
        self.schema().label_name().unwrap_or("label")
    }

    fn predictor(&self) -> Result<&dyn Predictor> {
        self.model().as_predictor().ok_or_else(|| self.lacks(Job::Predict))
    }
}
