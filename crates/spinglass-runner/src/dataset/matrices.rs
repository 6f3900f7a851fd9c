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
        let has_names = file.headings().names.is_some() && width == size + 1;
        if width != size && !has_names {
            return Ok(None);
        }
        let columns = Vec::from_iter(width - size..width);
        let name = |&column| file.headings().name(column).unwrap_or_default().to_owned();
        let names = Vec::from_iter(columns.iter().map(name));
        Ok(Some(Square { size, names, cells: file.contents.numbers(&columns)?.iter().collect() }))
    }

    /// The cells under `i` and `j`, or else those of its first two columns. Its first row is then a
    /// header unless one of those cells `is_member`.
    pub(crate) fn pairs(&self, is_member: impl Fn(&str) -> bool) -> Result<Vec<[String; 2]>> {
        let zip = |first: Vec<String>, second| first.into_iter().zip(second).map(<[_; 2]>::from);
        if let [Some(first), Some(second)] = self.cells_under(["i", "j"])? {
            return Ok(zip(first, second).collect());
        }
        let headings = self.first_file()?;
        ensure!(headings.headings().width >= 2, "it has one column; give two inputs on each line");
        let is_pair = (0..2).filter_map(|it| headings.headings().name(it)).any(&is_member);
        let has_header = headings.headings().names.is_some() && !is_pair;
        let hints = Hints { header: Some(has_header), ..Hints::default() };
        let mut file = File::read(&self.sources[0], hints, &())?;
        let mut pairs = Vec::from_iter(zip(file.contents.cells(0)?, file.contents.cells(1)?));
        // A header above words is hard to tell from them.
        let is_heading = |cell: &String| !is_member(cell) && cell.parse::<f64>().is_err();
        if !has_header && pairs.first().is_some_and(|first| first.iter().all(is_heading)) {
            pairs.remove(0);
        }
        Ok(pairs)
    }
}
