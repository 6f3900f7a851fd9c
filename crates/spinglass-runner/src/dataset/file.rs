//! One source with all its columns, whatever its format.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::headings::Headings;
use super::part::{Cells, Part};
use super::role::Role;
use super::source::Source;
use super::vocabulary::Vocabulary;
use crate::Monitor;
use crate::format::array::Array;
use crate::format::delimited::{Sample, TextColumn, digits};
use crate::format::{Contents, Hints, values::Values};
use crate::wording::quoted;

pub struct File {
    pub contents: Contents,
    /// What was guessed or left out.
    pub notes: Vec<String>,
    roles: Vec<Role>,
}

impl File {
    pub fn read(source: &Source, hints: Hints, monitor: &dyn Monitor) -> Result<Self> {
        let mut notes = Vec::new();
        let contents = source.read(hints, &mut notes, monitor)?;
        let roles = match &contents {
            Contents::Sheet(sheet) => {
                (0..sheet.columns.len()).map(|it| Role::of(sheet, it)).collect()
            }
            _ => Vec::new(),
        };
        Ok(Self { contents, notes, roles })
    }

    pub fn rows(&self) -> usize {
        match &self.contents {
            Contents::Array(array) => array.rows,
            Contents::Sparse(sparse) => sparse.rows(),
            Contents::Sheet(sheet) => sheet.rows(),
            Contents::Alignment(alignment) => alignment.lines.len(),
        }
    }

    /// The line of each row, if the file is text.
    pub fn lines(&self) -> Option<&[u32]> {
        match &self.contents {
            Contents::Array(_) => None,
            Contents::Sparse(sparse) => sparse.lines.as_deref(),
            Contents::Sheet(sheet) => sheet.lines(),
            Contents::Alignment(alignment) => Some(&alignment.lines),
        }
    }

    pub fn headings(&self) -> Headings<'_> {
        let (names, width) = match &self.contents {
            Contents::Array(array) => (None, array.columns),
            Contents::Sparse(sparse) => (None, sparse.columns()),
            Contents::Sheet(sheet) => (sheet.header.as_deref(), sheet.columns.len()),
            Contents::Alignment(alignment) => (None, alignment.sites),
        };
        Headings { names, width }
    }

    pub fn role(&self, column: usize) -> Role {
        self.roles.get(column).copied().unwrap_or(Role::Numbers)
    }

    pub fn has_text(&self, column: usize) -> bool {
        self.column(column).is_some_and(|column| column.texts > 0)
    }

    /// The first column of identifiers among `spare` ones.
    pub fn names_column(&self, spare: &[usize]) -> Option<usize> {
        let names = spare.iter().find(|&&column| self.role(column) == Role::Names);
        names.or_else(|| spare.iter().find(|&&it| self.role(it).tells_rows_apart())).copied()
    }

    /// The format's own names, or the cells of that column.
    pub fn row_names(&mut self, spare: &[usize]) -> Result<Option<Vec<String>>> {
        let column = self.names_column(spare);
        Ok(match &mut self.contents {
            Contents::Array(array) => array.names.take(),
            Contents::Alignment(alignment) => Some(std::mem::take(&mut alignment.names)),
            _ => column.map(|column| self.cells(column)).transpose()?,
        })
    }

    /// The labels that the format itself gives.
    pub fn own_labels(&mut self) -> Option<Vec<String>> {
        match &mut self.contents {
            Contents::Array(array) => array.labels.take(),
            Contents::Sparse(sparse) => sparse.labels.take(),
            _ => None,
        }
    }

    /// One column, as it is written.
    pub fn cells(&mut self, column: usize) -> Result<Vec<String>> {
        let Contents::Sheet(sheet) = &mut self.contents else {
            return Ok(self.numbers(&[column])?.iter().map(digits).collect());
        };
        sheet.keep_text_of(&[column])?;
        Ok(sheet.columns[column].cells().into_iter().flatten().map(str::to_owned).collect())
    }

    /// The same, where each must be UTF-8.
    pub fn words(&mut self, column: usize) -> Result<Vec<String>> {
        self.ensure_utf8(&[column])?;
        self.cells(column)
    }

    /// Words that are not UTF-8 lose the letters that tell them apart.
    pub fn ensure_utf8(&self, columns: &[usize]) -> Result<()> {
        let Some(cell) = self.find(columns, |column| &column.first_not_utf8) else { return Ok(()) };
        bail!(
            "{cell} is not UTF-8; save the file in that encoding, which spreadsheets call CSV UTF-8"
        )
    }

    /// The numbers in `columns`, row by row. Letters are their ASCII codes.
    pub fn numbers(&self, columns: &[usize]) -> Result<Values> {
        self.ensure_numbers(columns)?;
        Ok(self.pick(columns))
    }

    /// Keeps the inputs in `columns`. Those with a vocabulary are read as words, and add to it.
    pub fn into_part(
        mut self,
        source: &str,
        columns: Vec<usize>,
        vocabularies: &mut BTreeMap<usize, Vocabulary>,
    ) -> Result<Part> {
        let numeric = columns.iter().enumerate().filter(|(it, _)| !vocabularies.contains_key(it));
        self.ensure_numbers(&Vec::from_iter(numeric.map(|(_, &column)| column)))?;
        self.ensure_utf8(&Vec::from_iter(vocabularies.keys().map(|&input| columns[input])))?;
        let mut origin = None;
        if let Contents::Sheet(sheet) = &mut self.contents {
            sheet
                .keep_text_of(&Vec::from_iter(vocabularies.keys().map(|&input| columns[input])))?;
            for (&input, vocabulary) in vocabularies {
                let column = &mut sheet.columns[columns[input]];
                let places =
                    column.cells().into_iter().flatten().map(|cell| vocabulary.place(cell));
                column.values =
                    places.map(|place| place.map_or(f64::NAN, |it| it as f64)).collect();
            }
            origin = Some(sheet.origin.clone());
        }
        let (lines, Headings { names, width }) = (self.lines().map(<[_]>::to_vec), self.headings());
        let names = names.map(<[_]>::to_vec);
        let cells = match self.contents {
            Contents::Array(array) if columns.iter().copied().eq(0..width) => Cells::Inputs(array),
            Contents::Array(array) => Cells::Dense(array),
            Contents::Sparse(sparse) => Cells::Sparse(sparse),
            _ => Cells::Inputs(Array::new(columns.len(), self.pick(&columns))),
        };
        Ok(Part { source: source.to_owned(), cells, columns, names, width, lines, origin })
    }

    fn pick(&self, columns: &[usize]) -> Values {
        let (mut values, mut whole) = (Values::default(), vec![0.0; self.headings().width]);
        for row in 0..self.rows() {
            match &self.contents {
                Contents::Array(array) => array.read(row, &mut whole),
                Contents::Sparse(sparse) => sparse.read(row, &mut whole),
                Contents::Sheet(sheet) => {
                    columns.iter().for_each(|&it| whole[it] = sheet.columns[it].values.get(row));
                }
                Contents::Alignment(alignment) => {
                    let letters = &alignment.letters[row * alignment.sites..];
                    whole.iter_mut().zip(letters).for_each(|(cell, &letter)| *cell = letter.into());
                }
            }
            columns.iter().for_each(|&column| values.push(whole[column]));
        }
        values
    }

    fn column(&self, index: usize) -> Option<&TextColumn> {
        match &self.contents {
            Contents::Sheet(sheet) => Some(&sheet.columns[index]),
            _ => None,
        }
    }

    /// The first cell among `columns` that `pick` finds, and where it is.
    fn find(&self, columns: &[usize], pick: fn(&TextColumn) -> &Option<Sample>) -> Option<String> {
        let samples = columns.iter().filter_map(|&it| Some((it, pick(self.column(it)?).as_ref()?)));
        let (column, Sample { line, text }) = samples.min_by_key(|(_, sample)| sample.line)?;
        let noun = if self.lines().is_some() { "line" } else { "row" };
        Some(format!("{noun} {line}, column {}: {}", self.headings().label(column), quoted(text)))
    }

    fn ensure_numbers(&self, columns: &[usize]) -> Result<()> {
        if let Some(cell) = self.find(columns, |column| &column.first_text) {
            bail!(
                "{cell} is not a number; write plain numbers there, and NA for one that is \
                 missing, or train with ‹visible COLUMN=categorical› or ‹ignore COLUMN›"
            );
        }
        let Some(comma) = self.find(columns, |column| &column.first_comma) else { return Ok(()) };
        if let Some(point) = self.find(columns, |column| &column.first_point) {
            bail!(
                "{comma} has a comma, but {point} has a point; \
                 save the table with one decimal mark and no thousands separator"
            );
        }
        if matches!(&self.contents, Contents::Sheet(sheet) if !sheet.has_decimal_commas()) {
            bail!(
                "{comma} may be a decimal or thousands; \
                 save the table with decimal points and no thousands separator"
            );
        }
        Ok(())
    }
}
