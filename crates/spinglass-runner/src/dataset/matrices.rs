//! Small tables that describe a machine, and are not rows to learn from.

use anyhow::{Result, ensure};

use super::Table;
use super::file::File;
use spinglass_data::Hints;

/// A square of numbers.
pub(crate) struct Square {
    pub size: usize,
    /// Of its columns, or empty if it has no header.
    pub names: Vec<String>,
    /// Row by row.
    pub cells: Vec<f64>,
}

impl Table {
    /// Its numbers, if they make a square, perhaps beside a first column of the rows' names.
    pub(crate) fn square(&self) -> Result<Option<Square>> {
        let mut file = self.first_file()?;
        let (size, width) = (file.contents.rows(), file.headings().width);
        // pandas numbers the rows, under a line of numbers that is not taken for names.
        let counts_rows = |cells: Vec<String>| {
            (0..2).any(|first| {
                cells.iter().cloned().eq((first..first + size).map(|it| it.to_string()))
            })
        };
        let has_names = width == size + 1
            && (file.headings().names.is_some() || counts_rows(file.contents.cells(0)?));
        if width != size && !has_names {
            return Ok(None);
        }
        let columns = Vec::from_iter(width - size..width);
        let name = |&column| file.headings().name(column).unwrap_or_default().to_owned();
        let names = Vec::from_iter(columns.iter().map(name));
        Ok(Some(Square { size, names, cells: file.contents.numbers(&columns)?.iter().collect() }))
    }

    /// The cells under `i` and `j`, or else those of its first two columns after any row names. Its
    /// first row is a header unless one of those cells `is_member`.
    pub(crate) fn pairs(&self, is_member: impl Fn(&str) -> bool) -> Result<Vec<[String; 2]>> {
        let zip = |first: Vec<String>, second| first.into_iter().zip(second).map(<[_; 2]>::from);
        if let [Some(first), Some(second)] = self.cells_under(["i", "j"])? {
            return Ok(zip(first, second).collect());
        }
        // A header above words or numbers is hard to tell from them, so the members decide.
        let hints = Hints { header: Some(false), ..Hints::default() };
        let mut file = File::read(&self.sources[0], hints, &())?;
        let (width, is_typed) = (file.headings().width, file.headings().names.is_some());
        ensure!(width >= 2, "it has one column; give two inputs on each line");
        // R and pandas write row names first, under an empty heading.
        let first = usize::from(width > 2 && file.contents.cells(0)?[0].is_empty());
        let mut pairs =
            Vec::from_iter(zip(file.contents.cells(first)?, file.contents.cells(first + 1)?));
        let is_heading = |cell: &String| !is_member(cell) && cell.parse::<f64>().is_err();
        if first == 1 || (!is_typed && pairs[0].iter().all(is_heading)) {
            pairs.remove(0);
        }
        Ok(pairs)
    }
}
