//! From a model's columns back to inputs, and how those are written.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Schema, Variable};
use crate::dataset::Dataset;

/// How one column of results is written.
#[derive(Clone)]
pub(crate) enum CellFormat {
    Number,
    /// The word at the place that the number gives, or for NaN this mark.
    Word(Arc<[String]>, &'static str),
    /// Likewise a word in text, but in an array the number at that place.
    WordOrNumber(Arc<[String]>, Arc<[f64]>),
}

impl CellFormat {
    pub fn word(&self, cell: f64) -> Option<&str> {
        let (words, missing) = match self {
            Self::Number => return None,
            Self::Word(words, missing) => (words, *missing),
            Self::WordOrNumber(words, _) => (words, ""),
        };
        Some(words.get(cell as usize).filter(|_| !cell.is_nan()).map_or(missing, String::as_str))
    }

    /// What an array holds for a cell.
    pub fn number(&self, cell: f64) -> Result<f64> {
        let Self::WordOrNumber(_, numbers) = self else { return Ok(cell) };
        let number = numbers[cell as usize];
        ensure!(
            number.abs() < (1 << f32::MANTISSA_DIGITS) as f64,
            "labels past 16 million would be rounded in an array; write them as CSV"
        );
        Ok(number)
    }
}

impl Schema {
    /// Rows of model columns as rows of inputs. A category becomes its likeliest code, or the place
    /// of its likeliest word or letter.
    pub(crate) fn decode(&self, columns: Vec<f64>) -> Vec<f64> {
        if self.variables().all(|variable| variable.state_names().is_none()) {
            return columns;
        }
        let mut rest = columns.as_slice();
        let inputs = self.variables().cycle().map_while(|variable| {
            let group = rest.split_off(..variable.width())?;
            let likeliest = (0..group.len())
                .fold(0, |best, it| if group[it] > group[best] { it } else { best });
            Some(match variable {
                _ if group[0].is_nan() => f64::NAN,
                Variable::YesNo { .. } => (group[0] > 0.5).into(),
                Variable::Code { codes, .. } => codes[likeliest].into(),
                Variable::Category { .. } | Variable::Site { .. } => likeliest as f64,
                _ => group[0],
            })
        });
        inputs.collect()
    }

    /// For each decoded input. A table that was read for this model may add words of its own.
    pub(crate) fn outputs(&self, dataset: Option<&Dataset>) -> Vec<CellFormat> {
        let outputs = self.variables().enumerate().map(|(input, variable)| {
            let added =
                dataset.and_then(|dataset| dataset.vocabularies.get(&input)).map(|it| it.words());
            match (variable, added.or(variable.words())) {
                (_, Some(words)) => CellFormat::Word(words.into(), ""),
                (Variable::Site { alphabet }, _) => CellFormat::Word(
                    variable.state_names().unwrap_or_default().into(),
                    alphabet.unknown(),
                ),
                _ => CellFormat::Number,
            }
        });
        outputs.collect()
    }

    /// Makes each bit or spin its likelier state. Grey levels and real values stay means.
    pub(crate) fn likeliest(&self, means: &mut [f64]) {
        self.change_columns(means, |variable, mean| match variable {
            Variable::Bit | Variable::Binarized { .. } => f64::from(mean > 0.5),
            Variable::Spin => 1f64.copysign(mean),
            _ => mean,
        });
    }

    /// Makes each spin its chance of +1. The means of bits and categories are chances already.
    pub(crate) fn probabilities(&self, means: &mut [f64]) {
        self.change_columns(means, |variable, mean| match variable {
            Variable::Spin => (1.0 + mean) / 2.0,
            _ => mean,
        });
    }

    fn change_columns(&self, rows: &mut [f64], change: fn(&Variable, f64) -> f64) {
        let columns = self.variables().flat_map(|it| std::iter::repeat_n(it, it.width()));
        columns.cycle().zip(rows).for_each(|(variable, value)| *value = change(variable, *value));
    }
}
