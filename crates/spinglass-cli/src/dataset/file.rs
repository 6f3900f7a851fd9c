//! One source with all its columns, whatever its format.

use anyhow::{Result, bail};

use super::identifier::Identifier;
use super::options::Headings;
use super::source;
use crate::format::delimited::{Column, Sample};
use crate::format::{Contents, quoted, values::Values};

pub struct File {
    pub contents: Contents,
    /// What was guessed or left out.
    pub notes: Vec<String>,
}

impl File {
    pub fn read(source: &str) -> Result<Self> {
        let mut notes = Vec::new();
        Ok(Self { contents: source::read(source, &mut notes)?, notes })
    }

    pub fn rows(&self) -> usize {
        match &self.contents {
            Contents::Array(array) => array.rows,
            Contents::Sheet(sheet) => sheet.lines.len(),
            Contents::Alignment(alignment) => alignment.lines.len(),
        }
    }

    /// The line of each row, if the file is text.
    pub fn lines(&self) -> Option<&[u32]> {
        match &self.contents {
            Contents::Array(_) => None,
            Contents::Sheet(sheet) => Some(&sheet.lines),
            Contents::Alignment(alignment) => Some(&alignment.lines),
        }
    }

    pub fn headings(&self) -> Headings<'_> {
        let (names, width) = match &self.contents {
            Contents::Array(array) => (None, array.columns),
            Contents::Sheet(sheet) => (sheet.header.as_deref(), sheet.columns.len()),
            Contents::Alignment(alignment) => (None, alignment.sites),
        };
        Headings { names, width }
    }

    pub fn identifier(&self, column: usize) -> Option<Identifier> {
        match &self.contents {
            Contents::Sheet(sheet) => Identifier::of(sheet, column),
            _ => None,
        }
    }

    pub fn is_empty(&self, column: usize) -> bool {
        self.column(column).is_some_and(|column| column.numbers + column.texts == 0)
    }

    pub fn is_text(&self, column: usize) -> bool {
        self.column(column).is_some_and(|column| column.texts > column.numbers)
    }

    /// An alignment's names, or the cells of the first identifier among `spare` columns.
    pub fn row_names(&self, spare: &[usize]) -> Option<Vec<String>> {
        if let Contents::Alignment(alignment) = &self.contents {
            return Some(alignment.names.clone());
        }
        let mut identifiers = spare.iter().filter(|&&column| self.identifier(column).is_some());
        let cells = identifiers.find_map(|&column| self.column(column)?.cells())?;
        Some(cells.map(str::to_owned).collect())
    }

    /// The numbers in `columns`, row by row. Letters are their ASCII codes.
    pub fn values(&self, columns: &[usize]) -> Result<Values> {
        self.ensure_no_text(columns)?;
        self.ensure_one_decimal_mark(columns)?;
        let width = self.headings().width;
        let cells = (0..self.rows()).flat_map(|row| columns.iter().map(move |&at| (row, at)));
        let values = cells.map(|(row, column)| match &self.contents {
            Contents::Array(array) => array.values.get(row * width + column),
            Contents::Sheet(sheet) => sheet.columns[column].values.get(row),
            Contents::Alignment(alignment) => alignment.letters[row * width + column].into(),
        });
        Ok(values.collect())
    }

    /// As [`values`](Self::values), but with no copy of an array that is taken whole.
    pub fn into_values(self, columns: &[usize]) -> Result<Values> {
        match self.contents {
            Contents::Array(array) if columns.iter().copied().eq(0..array.columns) => {
                Ok(array.values)
            }
            _ => self.values(columns),
        }
    }

    fn column(&self, index: usize) -> Option<&Column> {
        match &self.contents {
            Contents::Sheet(sheet) => Some(&sheet.columns[index]),
            _ => None,
        }
    }

    /// The first cell among `columns` that `pick` finds, and where it is.
    fn find(&self, columns: &[usize], pick: fn(&Column) -> &Option<Sample>) -> Option<String> {
        let samples = columns.iter().filter_map(|&it| Some((it, pick(self.column(it)?).as_ref()?)));
        let (column, Sample { line, text }) = samples.min_by_key(|(_, sample)| sample.line)?;
        Some(format!("line {line}, column {}: {}", self.headings().label(column), quoted(text)))
    }

    fn ensure_no_text(&self, columns: &[usize]) -> Result<()> {
        let Some(cell) = self.find(columns, |column| &column.first_text) else { return Ok(()) };
        let texts: Vec<_> = columns.iter().copied().filter(|&it| self.is_text(it)).collect();
        let Some(example) = self.find(&texts, |column| &column.first_text) else {
            bail!("{cell} is not a number; correct it, or write NA if it is unknown");
        };
        let numbers: Vec<_> = texts.iter().map(|column| (column + 1).to_string()).collect();
        bail!(
            "{example} is not a number; write plain numbers in {}, or use --ignore {}",
            self.headings().phrase(&texts),
            if numbers.len() <= 20 { numbers.join(",") } else { "COLUMNS".into() },
        );
    }

    fn ensure_one_decimal_mark(&self, columns: &[usize]) -> Result<()> {
        let Some(comma) = self.find(columns, |column| &column.first_comma) else { return Ok(()) };
        if let Some(point) = self.find(columns, |column| &column.first_point) {
            bail!(
                "{comma} has a comma, but {point} has a point; \
                 save the table with one decimal mark and no thousands separator"
            );
        }
        let mut all = (0..self.headings().width).filter_map(|column| self.column(column));
        if !all.any(|column| column.has_decimal_comma) {
            bail!(
                "{comma} may be a decimal or thousands; \
                 save the table with decimal points and no thousands separator"
            );
        }
        Ok(())
    }
}
