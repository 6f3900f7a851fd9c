//! From a model's columns back to inputs, and how those are written.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Result, ensure};
use spinglass_data::{DateFormat, digits};

use super::{POOL, POOLED_CODE, Schema, Variable, one_hot};
use crate::dataset::Dataset;

/// How one column of results is written.
#[derive(Clone)]
pub(crate) enum CellFormat {
    Number,
    /// The word at the place that the number gives, or for NaN this mark.
    Word(Arc<[String]>, &'static str),
    /// Likewise a word in text, but in an array the number at that place.
    WordOrNumber(Arc<[String]>, Arc<[f64]>),
    /// A number, or the word for all the rare ones, which an array holds as NaN.
    PooledCode,
    /// Seconds since 1970, which an array holds as they are.
    Date(DateFormat),
}

impl CellFormat {
    pub fn word(&self, cell: f64) -> Option<Cow<'_, str>> {
        let (words, missing) = match self {
            Self::Number => return None,
            Self::PooledCode if cell == POOLED_CODE => return Some(POOL.into()),
            Self::PooledCode => return Some(digits(cell).into()),
            Self::Date(format) => return Some(format.spell(cell).into()),
            Self::Word(words, missing) => (words, *missing),
            Self::WordOrNumber(words, _) => (words, ""),
        };
        Some(
            words
                .get(cell as usize)
                .filter(|_| !cell.is_nan())
                .map_or(missing, String::as_str)
                .into(),
        )
    }

    /// What an array holds for a cell.
    pub fn number(&self, cell: f64) -> Result<f64> {
        let numbers = match self {
            Self::WordOrNumber(_, numbers) => numbers,
            Self::PooledCode if cell == POOLED_CODE => return Ok(f64::NAN),
            _ => return Ok(cell),
        };
        let number = numbers[cell as usize];
        ensure!(
            number.abs() < (1 << f32::MANTISSA_DIGITS) as f64,
            "labels past 16 million would be rounded in an array; write them as CSV"
        );
        Ok(number)
    }
}

impl Schema {
    /// Drawn states as rows of inputs. A category becomes its code, or the place of its word or letter.
    pub(crate) fn decode(&self, columns: Vec<f64>) -> Vec<f64> {
        self.by_input(&columns, |variable, _, own| match variable {
            Variable::Number(number) => number.drawn(own[0]),
            _ => likeliest(variable, own),
        })
    }

    /// Means as rows of values that the inputs can hold, given the `std_devs` of Gaussian units.
    /// Only pictures and documents keep their fractions, and with `keeps_means` bits and spins.
    pub(crate) fn decode_means(
        &self,
        columns: &[f64],
        std_devs: &[f64],
        keeps_means: bool,
    ) -> Vec<f64> {
        self.by_input(columns, |variable, column, own| match variable {
            Variable::Number(number) => number.expected(own[0], std_devs[column]),
            Variable::Ordinal(ordinal) => ordinal.expected(own),
            Variable::Bit | Variable::Binarized { .. } if !keeps_means => (own[0] > 0.5).into(),
            Variable::Spin if !keeps_means => 1f64.copysign(own[0]),
            // However many rare words there are, none of them is the likeliest.
            _ => likeliest(variable, &own[..variable.pool().unwrap_or(own.len())]),
        })
    }

    /// Means that keep the model's columns, with each spin as its probability of +1, and each
    /// number as a value. The means of bits and categories are probabilities already.
    pub(crate) fn probabilities(&self, means: &mut [f64], std_devs: &[f64]) {
        let columns =
            self.variables().flat_map(|it| std::iter::repeat_n(it, it.width())).zip(std_devs);
        for ((variable, &std_dev), mean) in columns.cycle().zip(means) {
            match variable {
                Variable::Spin => *mean = (1.0 + *mean) / 2.0,
                Variable::Number(number) => *mean = number.expected(*mean, std_dev),
                _ => {}
            }
        }
    }

    /// `value` gets each input's variable, its first column, and its part of a row.
    fn by_input(&self, rows: &[f64], value: impl Fn(&Variable, usize, &[f64]) -> f64) -> Vec<f64> {
        let (mut inputs, groups) = (Vec::new(), self.one_hot_places());
        for row in rows.chunks(self.model_columns()) {
            let (mut row, mut column) = (Cow::from(row), 0);
            groups.iter().for_each(|[_, own]| one_hot::choose(&mut row.to_mut()[own.clone()]));
            for (variable, count) in self.runs() {
                let width = variable.width();
                for _ in 0..count {
                    let own = &row[column..column + width];
                    let is_known = own.first().is_some_and(|first| !first.is_nan());
                    inputs.push(if is_known { value(variable, column, own) } else { f64::NAN });
                    column += width;
                }
            }
        }
        inputs
    }

    /// For each decoded input. A table that was read for this model may add words of its own.
    pub(crate) fn outputs(&self, dataset: Option<&Dataset>) -> Vec<CellFormat> {
        let inputs = self.variables().zip(self.layout.inputs()).enumerate();
        let outputs = inputs.map(|(input, (variable, column))| {
            let added =
                dataset.and_then(|dataset| dataset.vocabularies.get(&input)).map(|it| it.words());
            match (variable, added.or(variable.words())) {
                (_, Some(words)) => CellFormat::Word(words.into(), ""),
                (Variable::Site { alphabet }, _) => CellFormat::Word(
                    variable.state_names().unwrap_or_default().into(),
                    alphabet.unknown(),
                ),
                _ if variable.pool().is_some() => CellFormat::PooledCode,
                _ => self
                    .layout
                    .date_format(column)
                    .cloned()
                    .map_or(CellFormat::Number, CellFormat::Date),
            }
        });
        outputs.collect()
    }
}

/// A category's likeliest state, and any other unit's one column as it is.
fn likeliest(variable: &Variable, own: &[f64]) -> f64 {
    let state = || (0..own.len()).fold(0, |best, it| if own[it] > own[best] { it } else { best });
    match variable {
        Variable::YesNo { .. } => (own[0] > 0.5).into(),
        Variable::Tick { .. } if own[0] <= 0.5 => f64::NAN,
        Variable::Tick { words } => words.is_empty().into(),
        Variable::Code { codes, .. } => codes.get(state()).map_or(POOLED_CODE, |&it| it.into()),
        Variable::Ordinal(ordinal) => ordinal.values[state()],
        Variable::Category { .. } | Variable::Site { .. } => state() as f64,
        _ => own[0],
    }
}
