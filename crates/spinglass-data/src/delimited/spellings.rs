//! A table's cells as the user gave them, for whatever writes them out again.

use anyhow::{Context, Result};

use super::cell::unguarded;
use super::{Origin, Original, Row};
use crate::frame::Column;
use crate::{text, unzip};

/// One column's cells. A column that never was text has none.
#[derive(Default)]
pub struct Spellings {
    text: String,
    ends: Vec<u32>,
}

impl Spellings {
    fn push(&mut self, cell: &str) -> Result<()> {
        self.text.push_str(cell);
        let end = u32::try_from(self.text.len()).ok();
        self.ends.push(end.context("a column has over 4 GB of text; give fewer rows at a time")?);
        Ok(())
    }

    /// Unless it is empty.
    pub fn get(&self, row: usize) -> Option<&str> {
        let end = *self.ends.get(row)? as usize;
        let start = row.checked_sub(1).map_or(0, |above| self.ends[above] as usize);
        Some(&self.text[start..end]).filter(|cell| !cell.is_empty())
    }

    /// Text, unless its cells are numbers, of which some have fractions and none is a code.
    pub fn to_column(&self) -> Column {
        let cells = (0..self.ends.len()).map(|row| self.get(row));
        let number = |cell: Option<&str>| match cell {
            Some(cell) => cell.parse().ok().filter(|_| !is_code(cell)),
            None => Some(f64::NAN),
        };
        match cells.clone().map(number).collect() {
            Some(numbers) if self.text.contains('.') => Column::Numbers(numbers),
            _ => Column::Words(cells.map(|cell| cell.map(String::from)).collect()),
        }
    }
}

/// Whether it is a whole number with a plus sign, leading zeros or more digits than f64 keeps.
pub fn is_code(cell: &str) -> bool {
    let digits = cell.strip_prefix(['+', '-']).unwrap_or(cell);
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && cell.parse::<f64>().is_ok_and(|number| format!("{number:.0}") != cell)
}

impl Origin {
    pub fn spellings(&self, wanted: &[usize]) -> Result<Vec<Spellings>> {
        let mut columns = Vec::from_iter(wanted.iter().map(|_| Spellings::default()));
        match self {
            Self::File(Original { bytes, dialect, lines, .. }) => {
                let mut rows = dialect.rows(text::decode(unzip(&bytes[..])?));
                let mut row = Row::default();
                for &line in lines.iter() {
                    while row.line < line && rows.read(&mut row)? {}
                    for (cells, &column) in columns.iter_mut().zip(wanted) {
                        cells.push(unguarded(row.cells.get(column).unwrap_or_default()))?;
                    }
                }
            }
            Self::Memory(frame) => {
                for (cells, &column) in columns.iter_mut().zip(wanted) {
                    let Column::Words(words) = frame.fields()[column].to_column() else { continue };
                    words
                        .iter()
                        .try_for_each(|it| cells.push(it.as_deref().unwrap_or_default()))?;
                }
            }
        }
        Ok(columns)
    }
}
