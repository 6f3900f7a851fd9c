//! A table that is in memory already, which is read just as if it had been saved as text.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::number::{Mark, Number, Style};
use super::{Filling, Missing, Origin, Sheet, TextColumn};
use crate::MOST_COLUMNS;
use crate::bytes::Bytes;
use crate::values::is_among;
use crate::wording::quoted;

/// One column of a table in memory.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// NaN is a missing value.
    Numbers(Vec<f64>),
    /// Each is read as a cell of a CSV file would be, but only `None` and "" are missing values.
    Words(Vec<Option<String>>),
}

impl Column {
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Words(words) => words.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One cell as text, which is empty for a missing value.
    pub fn text(&self, row: usize) -> String {
        match self {
            Self::Numbers(numbers) if numbers[row].is_nan() => String::new(),
            Self::Numbers(numbers) => numbers[row].to_string(),
            Self::Words(words) => words[row].as_deref().unwrap_or_default().trim().to_owned(),
        }
    }

    /// That of the first number in a column of text.
    fn style(&self) -> Style {
        let Self::Words(words) = self else { return Style::default() };
        let first = words.iter().flatten().find_map(|word| Number::parse(word.trim()));
        first.map_or(Style::default(), |Number { mark, style, .. }| Style {
            decimal_comma: mark == Mark::Comma,
            decimals: 0,
            ..style
        })
    }

    pub fn set(&mut self, row: usize, filling: &Filling) {
        let text = match filling {
            Filling::Number(number) => self.style().spell(*number),
            Filling::Text(text) => (*text).to_owned(),
        };
        match (&mut *self, text.parse()) {
            (Self::Numbers(numbers), Ok(number)) => numbers[row] = number,
            (Self::Words(words), _) => words[row] = Some(text),
            // A column with nothing known may have come as numbers, and yet be one of words.
            (Self::Numbers(_), Err(_)) => {
                let word = |row| Some(self.text(row)).filter(|word| !word.is_empty());
                *self = Self::Words((0..self.len()).map(word).collect());
                self.set(row, filling);
            }
        }
    }
}

/// Named columns of one length, and any Parquet file that they were read from.
#[derive(Clone)]
pub struct Frame(Arc<[(String, Column)]>, Option<Bytes>);

impl Frame {
    pub fn new(columns: Vec<(String, Column)>) -> Result<Self> {
        let (width, rows) = (columns.len(), columns.first().map_or(0, |(_, first)| first.len()));
        ensure!(width <= MOST_COLUMNS, "it has {width} columns, past the limit of {MOST_COLUMNS}");
        if let Some((name, odd)) = columns.iter().find(|(_, column)| column.len() != rows) {
            bail!("column {} has {} rows where the first has {rows}", quoted(name), odd.len());
        }
        ensure!(rows > 0, "it has no rows of data");
        ensure!(u32::try_from(rows).is_ok(), "it has {rows} rows, past the limit of 2^32");
        Ok(Self(columns.into(), None))
    }

    pub fn with_parquet(self, file: Bytes) -> Self {
        Self(self.0, Some(file))
    }

    pub fn parquet(&self) -> Option<&Bytes> {
        self.1.as_ref()
    }

    pub fn columns(&self) -> &[(String, Column)] {
        &self.0
    }

    /// It has its own way to say that a value is missing, so only listed markers apply.
    pub fn sheet(&self, missing: &Missing) -> Result<Sheet> {
        let missing = match missing {
            Missing::Usual => Missing::Listed(Vec::new()),
            other => other.clone(),
        };
        let listed = Vec::from_iter(missing.numbers());
        let rows = self.0[0].1.len();
        let columns = self.0.iter().map(|(_, given)| {
            let mut column = TextColumn::new(false);
            for (row, number) in (0..rows).zip(1..) {
                match given {
                    Column::Numbers(numbers) if is_among(numbers[row], &listed) => {
                        column.push_number(f64::NAN)
                    }
                    Column::Numbers(numbers) => column.push_number(numbers[row]),
                    Column::Words(_) => column.push(&given.text(row), number, &missing),
                }
            }
            column
        });
        let names = Vec::from_iter(self.0.iter().map(|(name, _)| name.trim().to_owned()));
        let has_index = names[0].is_empty() && names.iter().any(|name| !name.is_empty());
        let columns = columns.collect();
        Sheet::new(Some(names), has_index, columns, missing, Origin::Memory(self.clone()))
    }
}
