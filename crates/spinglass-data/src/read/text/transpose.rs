//! A table whose columns are the cases, rewritten so that its rows are.

use anyhow::{Result, ensure};

use super::dialect::{Dialect, Row};
use super::header::note_titles;
use crate::read::lines;
use crate::{Bytes, Hints, MOST_COLUMNS, memory, unzip};

pub const SEPARATOR: u8 = b'\t';

/// The file as it was saved.
pub struct Transposed {
    pub bytes: Bytes,
    pub dialect: Dialect,
    /// The line that each new column was.
    lines: Vec<u32>,
    /// Whether the first line has no cell above the row names, as R writes it.
    lacks_corner: bool,
}

impl Transposed {
    /// Also returns the new text, which has a line for each of the file's columns.
    pub fn of(
        opening: &str,
        bytes: &Bytes,
        hints: Hints,
        notes: &mut Vec<String>,
    ) -> Result<(Self, Bytes)> {
        let (dialect, _) = Dialect::detect(opening, hints)?;
        let (width, mut titles, mut rows) = (dialect.width, Vec::new(), Vec::<Row>::new());
        let mut lacks_corner = false;
        dialect.rows(lines::decode(unzip(&bytes[..])?)).each(|row| {
            let mut row = row.clone();
            if rows.is_empty() && row.is_title(width) {
                titles.push(row);
                return Ok(());
            } else if rows.is_empty() && row.cells.len() + 1 == width {
                row.cells = [""].into_iter().chain(&row.cells).collect();
                lacks_corner = true;
            }
            row.ensure_fits(width)?;
            ensure!(
                rows.len() < MOST_COLUMNS,
                "it has over {MOST_COLUMNS} rows to make columns of"
            );
            rows.push(row);
            memory::ensure_fits(rows.len(), width, 4 * size_of::<f64>())
        })?;
        ensure!(!rows.is_empty(), "it has no rows of data");
        note_titles(&titles, notes);
        let mut writer = csv::WriterBuilder::new().delimiter(SEPARATOR).from_writer(Vec::new());
        for column in 0..width {
            writer.write_record(rows.iter().map(|row| row.cells[column].replace('\n', " ")))?;
        }
        let lines = rows.iter().map(|row| row.line).collect();
        let text = Bytes::read(&writer.into_inner()?[..])?;
        Ok((Self { bytes: bytes.clone(), dialect, lines, lacks_corner }, text))
    }

    /// The line of the saved file, and the place in it, of a cell of the new text that it has.
    pub fn locate(&self, line: u32, column: usize) -> Option<(u32, usize)> {
        let lacking = usize::from(self.lacks_corner && column == 0);
        Some((self.lines[column], (line as usize).checked_sub(1 + lacking)?))
    }
}
