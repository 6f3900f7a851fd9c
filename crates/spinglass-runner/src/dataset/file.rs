//! One source with all its columns, whatever its format.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::headings::Headings;
use super::part::{Cells, Part};
use super::role::Role;
use super::source::Source;
use super::vocabulary::{Vocabulary, doubtful_marker};
use crate::wording::quoted;
use crate::{Monitor, Usage};
use spinglass_data::array::Array;
use spinglass_data::delimited::{Missing, Sample, Style, TextColumn, digits};
use spinglass_data::{Contents, Hints, values::Values};

pub struct File {
    pub contents: Contents,
    /// What was guessed or left out.
    pub notes: Vec<String>,
    missing: Missing,
    roles: Vec<Role>,
}

impl File {
    pub fn read(source: &Source, hints: Hints, monitor: &dyn Monitor) -> Result<Self> {
        let mut notes = Vec::new();
        let contents = source.read(hints, &mut notes, monitor)?;
        if let Contents::Array(array) = &contents {
            notes.extend(note_on_axes(array));
        }
        let contents = if hints.transpose { transposed(contents)? } else { contents };
        let missing = match &contents {
            Contents::Sheet(sheet) => sheet.missing.clone(),
            _ => hints.missing.clone(),
        };
        let roles = match &contents {
            Contents::Sheet(sheet) => {
                (0..sheet.columns.len()).map(|it| Role::of(sheet, it)).collect()
            }
            _ => Vec::new(),
        };
        Ok(Self { contents, notes, missing, roles })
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

    /// Whether its first column is where our own results have their row names.
    pub fn begins_with_names(&self) -> bool {
        self.headings().name(0) == Some("name") || matches!(self.role(0), Role::Names | Role::Dates)
    }

    /// How a column's numbers are written, once they are [settled](Self::settle_numbers).
    pub fn style(&self, column: usize) -> Style {
        self.column(column).map_or(Style::default(), |column| column.style)
    }

    pub fn has_text(&self, column: usize) -> bool {
        self.column(column).is_some_and(|column| column.texts + column.truths > 0)
    }

    pub fn may_be_words(&self, column: usize) -> bool {
        self.column(column).is_some_and(TextColumn::may_be_words)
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
        let labels = match &mut self.contents {
            Contents::Array(array) => array.labels.take(),
            Contents::Sparse(sparse) => sparse.labels.take(),
            _ => None,
        };
        labels.map(|labels| self.without_missing(labels))
    }

    /// The same words, with an empty one for each missing value.
    pub fn without_missing(&self, mut words: Vec<String>) -> Vec<String> {
        words.iter_mut().filter(|word| self.missing.has_word(word)).for_each(String::clear);
        words
    }

    /// One column, as it is written.
    pub fn cells(&mut self, column: usize) -> Result<Vec<String>> {
        let Contents::Sheet(sheet) = &mut self.contents else {
            return Ok(self.numbers(&[column])?.iter().map(digits).collect());
        };
        sheet.keep_text_of(&[column])?;
        Ok(sheet.columns[column].cells().into_iter().flatten().map(str::to_owned).collect())
    }

    pub fn column_under(&self, heading: &str) -> Option<usize> {
        self.headings().names?.iter().position(|name| name.eq_ignore_ascii_case(heading))
    }

    /// The same as words, which must be UTF-8 and are empty where they are missing.
    pub fn words(&mut self, column: usize) -> Result<Vec<String>> {
        self.ensure_utf8(&[column])?;
        let cells = self.cells(column)?;
        self.ensure_clear_markers(column, &Vocabulary::default())?;
        Ok(self.without_missing(cells))
    }

    fn ensure_clear_markers(&self, column: usize, known: &Vocabulary) -> Result<()> {
        let Some(cells) = self.column(column).and_then(TextColumn::cells) else { return Ok(()) };
        let Some((row, text)) = doubtful_marker(cells, known, &self.missing) else { return Ok(()) };
        let line = self.lines().map_or(row as u32 + 1, |lines| lines[row]);
        bail!(
            "{} may be a missing value, or a code like the others there; \
             pass ‹missing {text}›, or ‹missing \"\"› if only empty cells are missing",
            self.describe(column, &Sample { line, text: text.into() })
        )
    }

    /// Words that are not UTF-8 lose the letters that tell them apart.
    pub fn ensure_utf8(&self, columns: &[usize]) -> Result<()> {
        let Some(cell) = self.find(columns, |column| &column.first_not_utf8) else { return Ok(()) };
        bail!(
            "{cell} is not UTF-8; name the file's encoding, as in ‹encoding windows-1252›, \
             or save it as CSV UTF-8"
        )
    }

    /// The numbers in `columns`, row by row. Letters are their ASCII codes.
    pub fn numbers(&mut self, columns: &[usize]) -> Result<Values> {
        self.settle_numbers(&Vec::from_iter(columns.iter().map(|&column| (column, None))))?;
        Ok(self.pick(columns))
    }

    /// Keeps the inputs in `columns`. Those with a vocabulary are read as words, and add to it.
    /// The others must have been [settled](Self::settle_numbers).
    pub fn into_part(
        mut self,
        source: &str,
        columns: Vec<usize>,
        vocabularies: &mut BTreeMap<usize, Vocabulary>,
    ) -> Result<Part> {
        let of_words = Vec::from_iter(vocabularies.keys().map(|&input| columns[input]));
        self.ensure_utf8(&of_words)?;
        if let Contents::Sheet(sheet) = &mut self.contents {
            sheet.keep_text_of(&of_words)?;
        }
        for (&column, known) in of_words.iter().zip(vocabularies.values()) {
            self.ensure_clear_markers(column, known)?;
        }
        let (mut origin, mut placeholders) = (None, Vec::new());
        match &mut self.contents {
            Contents::Sheet(sheet) => {
                for (&column, vocabulary) in of_words.iter().zip(vocabularies.values_mut()) {
                    let column = &mut sheet.columns[column];
                    let places = column.cells().into_iter().flatten().map(|cell| {
                        vocabulary.place(if vocabulary.lacks(cell, &self.missing) {
                            ""
                        } else {
                            cell
                        })
                    });
                    column.values =
                        places.map(|place| place.map_or(f64::NAN, |it| it as f64)).collect();
                }
                origin = Some(sheet.origin());
            }
            Contents::Array(_) | Contents::Sparse(_) => placeholders.extend(self.missing.numbers()),
            Contents::Alignment(_) => {}
        }
        let (lines, Headings { names, width }) = (self.lines().map(<[_]>::to_vec), self.headings());
        let names = names.map(<[_]>::to_vec);
        let cells = match self.contents {
            Contents::Array(array) if columns.iter().copied().eq(0..width) => Cells::Inputs(array),
            Contents::Array(array) => Cells::Dense(array),
            Contents::Sparse(sparse) => Cells::Sparse(sparse),
            _ => Cells::Inputs(Array::new(columns.len(), self.pick(&columns))),
        };
        Ok(Part {
            source: source.to_owned(),
            cells,
            columns,
            names,
            width,
            lines,
            origin,
            placeholders,
        })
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
    pub(super) fn find(
        &self,
        columns: &[usize],
        pick: fn(&TextColumn) -> &Option<Sample>,
    ) -> Option<String> {
        let samples = columns.iter().filter_map(|&it| Some((it, pick(self.column(it)?).as_ref()?)));
        let (column, sample) = samples.min_by_key(|(_, sample)| sample.line)?;
        Some(self.describe(column, sample))
    }

    /// "line 7, column `mass`: `12kg`".
    pub(super) fn describe(&self, column: usize, Sample { line, text }: &Sample) -> String {
        let noun = if self.lines().is_some() { "line" } else { "row" };
        format!("{noun} {line}, column {}: {}", self.headings().label(column), quoted(text))
    }
}

/// Square pictures need none. Other arrays of many axes may be batches, with their cases elsewhere.
fn note_on_axes(Array { axes, rows, columns, picture, .. }: &Array) -> Option<String> {
    let is_clear = axes.len() <= 2 || picture.is_some_and(|it| it.width == it.height);
    let shape = Vec::from_iter(axes.iter().map(u64::to_string)).join("×");
    (!is_clear).then(|| {
        format!(
            "an array of {shape} is read as {rows} rows of {columns} values; \
             reshape it if its first axis does not count all the cases"
        )
    })
}

/// A table of text has been transposed already, since that decides where its header is.
fn transposed(contents: Contents) -> Result<Contents> {
    const ONLY: &str = "‹transpose› takes a text table, or an array or matrix with no labels";
    Ok(match contents {
        Contents::Array(array) if array.labels.is_none() && array.names.is_none() => {
            Contents::Array(array.transposed()?)
        }
        Contents::Sparse(sparse) if sparse.labels.is_none() => {
            Contents::Sparse(sparse.transposed()?)
        }
        Contents::Sheet(sheet) if sheet.is_transposed() => Contents::Sheet(sheet),
        _ => bail!(Usage(format!("{ONLY}; leave it out"))),
    })
}
