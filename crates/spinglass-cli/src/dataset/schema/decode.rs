//! From a model's columns back to inputs, and how those are written.

use std::sync::Arc;

use super::{Schema, Variable};
use crate::dataset::Table;

/// How one column of results is written as text.
#[derive(Clone)]
pub(crate) enum Spelling {
    Number,
    /// The word at the place that the number gives, or for NaN this mark.
    Word(Arc<[String]>, &'static str),
}

impl Spelling {
    pub fn word(&self, cell: f32) -> Option<&str> {
        let Self::Word(words, blank) = self else { return None };
        Some(words.get(cell as usize).filter(|_| !cell.is_nan()).map_or(blank, String::as_str))
    }
}

impl Schema {
    /// Rows of model columns as rows of inputs. A category becomes its likeliest code, or the place
    /// of its likeliest word or letter.
    pub(crate) fn decode(&self, columns: Vec<f32>) -> Vec<f32> {
        if self.variables().all(|variable| variable.state_names().is_none()) {
            return columns;
        }
        let mut rest = columns.as_slice();
        let inputs = self.variables().cycle().map_while(|variable| {
            let group = rest.split_off(..variable.width())?;
            let likeliest = (0..group.len())
                .fold(0, |best, it| if group[it] > group[best] { it } else { best });
            Some(match variable {
                _ if group[0].is_nan() => f32::NAN,
                Variable::YesNo { .. } => (group[0] > 0.5).into(),
                Variable::Code { codes, .. } => codes[likeliest],
                Variable::Category { .. } | Variable::Site { .. } => likeliest as f32,
                _ => group[0],
            })
        });
        inputs.collect()
    }

    /// For each decoded input. A table that was read for this model may add words of its own.
    pub(crate) fn outputs(&self, table: Option<&Table>) -> Vec<Spelling> {
        let outputs = self.variables().enumerate().map(|(input, variable)| {
            let added = table.and_then(|table| table.vocabularies.get(&input)).map(|it| it.words());
            match (variable, added.or(variable.words())) {
                (_, Some(words)) => Spelling::Word(words.into(), ""),
                (Variable::Site { alphabet }, _) => Spelling::Word(
                    variable.state_names().unwrap_or_default().into(),
                    alphabet.unknown(),
                ),
                _ => Spelling::Number,
            }
        });
        outputs.collect()
    }

    /// Makes each bit or spin its likelier state. Levels and measurements stay means.
    pub(crate) fn likeliest(&self, means: &mut [f32]) {
        self.change_columns(means, |variable, mean| match variable {
            Variable::Bit | Variable::Binarized { .. } => f32::from(mean > 0.5),
            Variable::Spin => 1f32.copysign(mean),
            _ => mean,
        });
    }

    /// Makes each spin its chance of +1. The means of bits and categories are chances already.
    pub(crate) fn probabilities(&self, means: &mut [f32]) {
        self.change_columns(means, |variable, mean| match variable {
            Variable::Spin => (1.0 + mean) / 2.0,
            _ => mean,
        });
    }

    fn change_columns(&self, rows: &mut [f32], change: fn(&Variable, f32) -> f32) {
        let columns = self.variables().flat_map(|it| std::iter::repeat_n(it, it.width()));
        columns.cycle().zip(rows).for_each(|(variable, value)| *value = change(variable, *value));
    }
}
