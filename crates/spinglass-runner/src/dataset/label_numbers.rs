//! Labels that are quantities, as a regressor takes them.

use anyhow::{Context, Result, ensure};
use spinglass_data::{Cell, Mark};

use super::Labels;
use crate::wording::quoted;

/// No more different numbers than this may well be classes, such as grades.
const MOST_GRADES: usize = 20;

impl Labels {
    /// Each row's label as a number, or NaN if it has none.
    pub(crate) fn numbers(&self) -> Result<Vec<f64>> {
        let words = self.vocabulary.words();
        let has = |mark| {
            words.iter().any(|it| matches!(Cell::parse(it), Cell::Number(it) if it.mark == mark))
        };
        let (has_point, has_comma) = (has(Mark::Point), has(Mark::Comma));
        let value = |word: &String| {
            let (cell, shown) = (Cell::parse(word), quoted(word));
            let value = cell.number().filter(|it| it.abs() < 1e30).with_context(|| {
                format!("the label {shown} is not a number within ±1e30; correct it, name it in ‹missing›, or train a classifier")
            })?;
            let is_thousands = match cell {
                Cell::Number(it) if it.mark == Mark::PointOrThousands => has_comma && !has_point,
                Cell::Number(it) if it.mark == Mark::CommaOrThousands => {
                    ensure!(
                        has_point != has_comma,
                        "the comma in the label {shown} may part decimals or thousands; write the labels without commas"
                    );
                    has_point
                }
                _ => false,
            };
            Ok(if is_thousands { (1000.0 * value).round() } else { value })
        };
        let values = words.iter().map(value).collect::<Result<Vec<_>>>()?;
        Ok(self
            .places
            .iter()
            .map(|place| place.map_or(f64::NAN, |place| values[place as usize]))
            .collect())
    }

    /// Whether they are many numbers that do not look like the numbers of classes: some are
    /// fractions, or many are rare and they do not count up from 0 or 1.
    pub(crate) fn are_quantities(&self) -> bool {
        let words = self.classes();
        let values = Option::<Vec<f64>>::from_iter(words.iter().map(|it| Cell::parse(it).number()));
        let Some(values) = values.filter(|values| values.len() > MOST_GRADES) else { return false };
        let rare = self.counts(&words).into_iter().filter(|&rows| rows < 3).count();
        let count_up = values.iter().all(|it| (0.0..=1.1 * values.len() as f64).contains(it));
        values.iter().any(|it| it.fract() != 0.0) || (10 * rare > values.len() && !count_up)
    }
}
