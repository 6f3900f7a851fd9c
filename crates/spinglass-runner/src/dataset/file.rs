//! One source with all its columns, and what each of them is for.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use spinglass_data::{
    Array, DateFormat, Headings, Hints, Missing, Style, Table as Contents, TypedColumn, Vocabulary,
};

use super::part::Part;
use super::people::Keys;
use super::role::Role;
use super::source::Source;
use crate::{Monitor, Usage};

pub struct File {
    pub contents: Contents,
    /// What was guessed or left out.
    pub notes: Vec<String>,
    /// The lines of those that say that a column is no input, though nobody asked for that.
    pub omissions: Vec<String>,
    /// The columns that have been read as dates or times.
    pub dates: BTreeMap<usize, DateFormat>,
    missing: Missing,
    roles: Vec<Role>,
}

impl File {
    pub fn read(source: &Source, hints: Hints, monitor: &dyn Monitor) -> Result<Self> {
        // A wrong label is refused even for rows that are no text.
        hints.encoding.map(spinglass_data::read::encoding).transpose()?;
        let mut notes = Vec::new();
        let contents = source.read(hints, &mut notes, monitor)?;
        if let Contents::Array(array) = &contents {
            notes.extend(note_on_axes(array));
        }
        let contents = if hints.transpose { transposed(contents)? } else { contents };
        let (missing, roles) = match &contents {
            Contents::Columns(columns) => {
                let roles = (0..columns.all.len()).map(|place| Role::of(columns, place));
                (columns.missing.clone(), roles.collect())
            }
            _ => (hints.missing.clone(), Vec::new()),
        };
        Ok(Self { contents, notes, omissions: Vec::new(), dates: BTreeMap::new(), missing, roles })
    }

    pub fn headings(&self) -> Headings<'_> {
        self.contents.headings()
    }

    pub fn role(&self, column: usize) -> Role {
        self.roles.get(column).copied().unwrap_or(Role::Numbers)
    }

    pub fn omit(&mut self, note: String) {
        self.omissions.push(note.clone());
        self.notes.push(note);
    }

    /// An array has its dates as seconds already.
    pub fn read_dates(&mut self, column: usize, trained: Option<&DateFormat>) -> Result<()> {
        let format = match &mut self.contents {
            Contents::Columns(table) => Some(table.read_dates(column, trained)?),
            _ => trained.cloned(),
        };
        self.dates.extend(format.map(|format| (column, format)));
        Ok(())
    }

    /// Reads those of these columns of a training table that look like dates, as far as they can be.
    pub fn find_dates(&mut self, columns: impl Iterator<Item = usize>) {
        for column in columns {
            if self.role(column) == Role::Dates
                && let Err(cause) = self.read_dates(column, None)
            {
                self.roles[column] = Role::UnclearDates;
                self.notes.push(cause.to_string());
            }
        }
    }

    /// Sets aside the repeated identifiers, unless they are `forced` to be inputs. Gives the column
    /// that says whose each row is.
    pub fn find_people(
        &mut self,
        offered: &[usize],
        forced: &BTreeSet<usize>,
        named: Option<usize>,
    ) -> Option<usize> {
        let Contents::Columns(table) = &self.contents else {
            self.roles.resize(named.map_or(0, |column| column + 1), Role::Numbers);
            return named.inspect(|&column| self.roles[column] = Role::People);
        };
        let free = Vec::from_iter(offered.iter().copied().filter(|it| !forced.contains(it)));
        let Keys { identifiers, group } = Keys::find(table, &self.roles, &free, named);
        for column in identifiers.into_iter().filter(|column| !forced.contains(column)) {
            if self.roles[column] != Role::Names {
                self.roles[column] = Role::People;
            }
        }
        group
    }

    /// Whether its first column is where our own results have their row names.
    pub fn begins_with_names(&self) -> bool {
        self.headings().name(0) == Some("name") || matches!(self.role(0), Role::Names | Role::Dates)
    }

    /// Whether its first column passes for identifiers, but has only these words.
    pub fn begins_with(&mut self, known: &Vocabulary) -> Result<bool> {
        Ok(self.role(0) == Role::Names && self.contents.cells(0)?.iter().all(|it| known.has(it)))
    }

    pub fn style(&self, column: usize) -> Style {
        self.contents.column(column).map_or(Style::default(), |column| column.style)
    }

    /// Whether a column is typed, and passes the test.
    pub fn column_is(&self, column: usize, test: fn(&TypedColumn) -> bool) -> bool {
        self.contents.column(column).is_some_and(test)
    }

    /// The first column of identifiers among `spare` ones, or else of dates or row numbers.
    pub fn names_column(&self, spare: &[usize]) -> Option<usize> {
        let names = spare.iter().find(|&&column| self.role(column) == Role::Names);
        let others = spare.iter().filter(|&&column| self.role(column).tells_rows_apart());
        names.or_else(|| others.chain(self.dates.keys()).min()).copied()
    }

    /// The format's own names, or the cells of that column.
    pub fn row_names(&mut self, spare: &[usize]) -> Result<Option<Vec<String>>> {
        let column = self.names_column(spare);
        Ok(match &mut self.contents {
            Contents::Array(array) => array.names.take(),
            Contents::Alignment(alignment) => Some(std::mem::take(&mut alignment.names)),
            contents => column.map(|column| contents.cells(column)).transpose()?,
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

    pub fn column_under(&self, heading: &str) -> Option<usize> {
        self.headings().names?.iter().position(|name| name.eq_ignore_ascii_case(heading))
    }

    /// One column's cells as labels, which are empty where they are missing.
    pub fn labels(&mut self, column: usize) -> Result<Vec<String>> {
        if let Contents::Columns(columns) = &mut self.contents {
            columns.ensure_legible(column, &Vocabulary::default())?;
        }
        let cells = self.contents.cells(column)?;
        Ok(self.without_missing(cells))
    }

    /// Keeps the inputs in `columns`. Those with a vocabulary are read as words, and add to it.
    /// The numbers of the others must have been settled.
    pub fn into_part(
        mut self,
        source: &str,
        columns: Vec<usize>,
        vocabularies: &mut BTreeMap<usize, Vocabulary>,
    ) -> Result<Part> {
        let (mut origin, mut placeholders) = (None, Vec::new());
        match &mut self.contents {
            Contents::Columns(table) => {
                table.keep_words(&Vec::from_iter(vocabularies.keys().map(|&it| columns[it])))?;
                for (&input, vocabulary) in vocabularies {
                    table.number_words(columns[input], vocabulary)?;
                }
                origin = Some(table.origin.clone());
            }
            Contents::Array(_) | Contents::Sparse(_) => placeholders.extend(self.missing.numbers()),
            Contents::Alignment(_) => {}
        }
        let Headings { names, width } = self.headings();
        // Rows are read again and again, so these are laid out by rows once.
        let is_copied = matches!(self.contents, Contents::Columns(_) | Contents::Alignment(_));
        Ok(Part {
            source: source.to_owned(),
            names: names.map(<[_]>::to_vec),
            width,
            lines: self.contents.lines().map(<[_]>::to_vec),
            styles: columns.iter().map(|&column| self.style(column)).collect(),
            dates: columns.iter().map(|column| self.dates.remove(column)).collect(),
            has_only_inputs: is_copied || columns.iter().copied().eq(0..width),
            cells: match is_copied {
                true => Contents::Array(Array::new(columns.len(), self.contents.pick(&columns))),
                false => self.contents,
            },
            columns,
            origin,
            placeholders,
        })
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
        Contents::Columns(table) if table.origin.is_transposed() => Contents::Columns(table),
        _ => bail!(Usage(format!("{ONLY}; leave it out"))),
    })
}
