//! Anomaly scores, each with its percentile and its reasons.

use std::collections::HashMap;

use anyhow::Result;
use spinglass::rows::Batches;
use spinglass_data::digits;

use super::{Fitted, Job};
use crate::dataset::CellFormat;
use crate::history::Percentiles;
use crate::output::Grid;
use crate::{Results, Table};

/// The least expected columns that are named for each row.
const REASONS: usize = 3;

impl Fitted {
    /// Each row's [`score`](Self::score) and its `percentile` among ordinary rows that were
    /// not learned. Then come its three least expected columns, as `column_N`,
    /// `value_N` and `expected_N`. Those values are words if any of the model's columns is.
    pub fn explain(&self, table: &Table) -> Result<Results> {
        let (model, rows) = (self.imputer_for(Job::Score)?, self.rows(table)?);
        let scores = self.scores(&rows)?;
        let percentiles = self.metadata().percentiles.clone().or_else(|| {
            self.monitor.note("The model has no record of its own rows' scores, so percentiles are among these rows.");
            Percentiles::of(&scores)
        });
        let (names, outputs) =
            (self.schema().header(), self.schema().outputs(Some(rows.dataset())));
        let has_words = outputs.iter().any(|output| !matches!(output, CellFormat::Number));
        let mut places = HashMap::new();
        let mut cell = |input: usize, value: f64| {
            if !has_words || value.is_nan() {
                return value;
            }
            let (word, next) = (
                outputs[input].word(value).map_or_else(|| digits(value), String::from),
                places.len(),
            );
            *places.entry(word).or_insert(next) as f64
        };

        let (batches, mut cells) = (Batches::in_order(&*rows)?, Vec::new());
        for index in 0..batches.count() {
            self.monitor.ensure_running()?;
            let batch = batches.get(index)?;
            let explained = self
                .monitor
                .watching(|| self.checkpoint.explain(model, &rows, &batch, self.key))?;
            for (&row, it) in batch.numbers.iter().zip(explained) {
                let score = scores[row as usize];
                cells.extend([score, percentiles.as_ref().map_or(f64::NAN, |all| all.rank(score))]);
                cells.extend((0..REASONS).flat_map(|place| match it.ranked.get(place) {
                    Some(&(input, _)) => [
                        input as f64,
                        cell(input, it.given[input]),
                        cell(input, it.expected[input]),
                    ],
                    None => [f64::NAN; 3],
                }));
            }
        }

        let mut words = vec![String::new(); places.len()];
        places.into_iter().for_each(|(word, place)| words[place] = word);
        let value = if has_words { CellFormat::Word(words.into(), "") } else { CellFormat::Number };
        let reason = [CellFormat::Word(names.into(), ""), value.clone(), value];
        let headings = (1..=REASONS)
            .flat_map(|n| ["column", "value", "expected"].map(|it| format!("{it}_{n}")));
        let header = ["score", "percentile"].map(String::from).into_iter().chain(headings);
        let mut grid = Grid::of_numbers_for(header.collect(), rows.dataset());
        grid.outputs[2..].chunks_mut(3).for_each(|outputs| outputs.clone_from_slice(&reason));
        Ok(Results::new(grid, self.monitor.clone(), move |emit| emit(&cells)))
    }
}
