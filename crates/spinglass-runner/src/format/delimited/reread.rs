//! Columns of a text table, read again as they are written.

use anyhow::Result;

use super::cell::unguarded;
use super::{Column, Original, Row};
use crate::format::{text, unzip};

impl Original {
    /// Each is text, unless all its cells are empty or plain decimal fractions.
    pub fn columns(&self, wanted: &[usize]) -> Result<Vec<Column>> {
        let mut rows = self.dialect.rows(text::decode(unzip(&self.bytes[..])?));
        let (mut row, mut columns) = (Row::default(), vec![Vec::new(); wanted.len()]);
        for &line in self.lines.iter() {
            while row.line < line && rows.read(&mut row)? {}
            for (cells, &column) in columns.iter_mut().zip(wanted) {
                let cell = row.cells.get(column).filter(|cell| !cell.is_empty());
                cells.push(cell.map(|cell| unguarded(cell).to_owned()));
            }
        }
        Ok(columns.into_iter().map(typed).collect())
    }
}

fn typed(cells: Vec<Option<String>>) -> Column {
    let number = |cell: &Option<String>| cell.as_ref().map_or(Some(f64::NAN), |it| it.parse().ok());
    // Whole numbers may be codes, with leading zeros or more digits than f64 keeps.
    let has_fractions = cells.iter().flatten().any(|cell| cell.contains('.'));
    match cells.iter().map(number).collect() {
        Some(numbers) if has_fractions => Column::Numbers(numbers),
        _ => Column::Words(cells),
    }
}
