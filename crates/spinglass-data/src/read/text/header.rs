//! Tells titles and the header from the data below them.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::cell::{Cell, unguarded};
use super::dialect::Row;
use super::numeric_header::{Verdict, judge};
use crate::Hints;
use crate::wording::{counted, quoted};

const COMMON_UNITS: [&str; 9] = ["%", "kg", "mg", "km", "cm", "mm", "ms", "°C", "years"];

/// What a model remembers of its training table.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    /// Of its inputs, if the table had a header.
    pub names: &'a [String],
    /// How many inputs it has.
    pub inputs: usize,
    /// Words that are data.
    pub words: &'a [String],
    /// Whether the user said that it had no header.
    pub had_no_header: bool,
    /// Whether it had durations, which were read in seconds. Otherwise any are read as they are stored.
    pub had_durations: bool,
}

/// What stands above the data.
#[derive(Default)]
pub struct Top {
    pub names: Option<Vec<String>>,
    pub has_index: bool,
    pub last_line: u32,
}

/// The first rows of a table.
struct Preview<'a> {
    rows: &'a [Row],
    width: usize,
    /// Whether each column has a number in it.
    numeric: Vec<bool>,
    hints: Hints<'a>,
}

pub fn find(rows: &[Row], width: usize, hints: Hints, notes: &mut Vec<String>) -> Result<Top> {
    let mut numeric = vec![false; width];
    for row in rows.iter().filter(|row| row.fits(width)) {
        for (numeric, cell) in numeric.iter_mut().zip(&row.cells) {
            *numeric |= Cell::parse(cell).number().is_some();
        }
    }
    let preview = Preview { rows, width, numeric, hints };
    let (titles, top) = match preview.header(notes)? {
        Some(found) => found,
        None => {
            let titles = (0..rows.len()).take_while(|&at| preview.cannot_be_data(at)).count();
            let last_line = rows[..titles].last().map_or(0, |row| row.line);
            (titles, Top { last_line, ..Top::default() })
        }
    };
    note_titles(&rows[..titles], notes);
    Ok(top)
}

pub fn note_titles(titles: &[Row], notes: &mut Vec<String>) {
    let Some(first) = titles.first() else { return };
    let text = quoted(first.cells.iter().collect::<Vec<_>>().join(" ").trim());
    let lines = counted(titles.len(), "line");
    notes.push(format!("skipped {lines} above the table, from line {}: {text}", first.line));
}

impl Row {
    /// Whether it has too few cells to be the header of so wide a table.
    pub fn is_title(&self, width: usize) -> bool {
        let is_lone = self.filled() == 1 && (width > 2 || !self.cells[0].is_empty());
        width > 1 && (is_lone || self.cells.len() + 1 < width)
    }
}

impl Preview<'_> {
    /// The header's place among the rows, and what it says.
    fn header(&self, notes: &mut Vec<String>) -> Result<Option<(usize, Top)>> {
        let Self { rows, width, hints, .. } = *self;
        let first = rows.iter().position(|row| !row.is_title(width));
        let (Some(first), None | Some(true)) = (first, hints.header) else { return Ok(None) };
        let named_at = |at: usize| named(&rows[at], &rows[at + 1..], width).map(|top| (at, top));
        let start = rows.iter().position(|row| self.is_data(row));
        if let Some((at, has_units)) = start.and_then(|start| self.text_header(start)) {
            let last_line = rows[at + usize::from(has_units)].line;
            if has_units {
                notes.push(format!("line {last_line} gives units, so it is not read"));
            }
            let top = named(&rows[at], &rows[start.unwrap_or(at)..], width)?;
            return Ok(Some((at, Top { last_line, ..top })));
        } else if hints.header.is_some() || self.has_known_names(&rows[first]) {
            return named_at(first).map(Some);
        }
        let Some(start) = start else {
            // With no numbers to go by, the first full row is a header unless it is like the rest.
            return (!self.recurs(first)).then(|| named_at(first)).transpose();
        };
        let (row, line) = (&rows[start], rows[start].line);
        match self.judge_numbers(first, start) {
            Verdict::Data => Ok(None),
            Verdict::Unclear => bail!(
                "line {line} has numbers in order, which may be data or the columns' names; \
                 say which with ‹header no› or ‹header yes›"
            ),
            Verdict::Names => {
                notes.push(format!(
                    "line {line} is read as the columns' names; ‹header no› reads it as data"
                ));
                named_at(start).map(Some)
            }
            Verdict::Numbering => {
                notes
                    .push(format!("line {line} numbers the columns; ‹header no› reads it as data"));
                let has_index = row.cells[0].is_empty();
                Ok(Some((start, Top { names: None, has_index, last_line: line })))
            }
        }
    }

    /// The row at `start` is the first with numbers, and that at `first` the first below any titles.
    fn judge_numbers(&self, first: usize, start: usize) -> Verdict {
        let (row, below) = (&self.rows[start], &self.rows[start + 1..]);
        if (first..start).any(|at| !self.cannot_be_data(at)) {
            return Verdict::Data;
        }
        let verdict = judge(row, below, self.text_over_numbers(row).next().is_some());
        let Some(Known { names, had_no_header, .. }) = self.hints.known else { return verdict };
        let has_numeric_names = names.iter().any(|name| Cell::parse(name).number().is_some());
        match verdict {
            _ if had_no_header => Verdict::Data,
            _ if has_numeric_names => verdict,
            Verdict::Numbering => verdict,
            Verdict::Names if names.is_empty() => verdict,
            _ => Verdict::Data,
        }
    }

    /// Among the rows before `start`, the header's place, and whether a row of units follows it.
    fn text_header(&self, start: usize) -> Option<(usize, bool)> {
        let mut candidates = (0..start).filter(|&at| self.names_columns(at));
        let (mut header, mut has_units) = (candidates.next()?, false);
        for at in candidates {
            let (row, above) = (&self.rows[at], &self.rows[header]);
            if at == header + 1 && self.gives_units(row, above) {
                has_units = true;
            } else if self.makes_title_of(row, above) {
                (header, has_units) = (at, false);
            }
        }
        Some((header, has_units))
    }

    /// Whether `row` is a better header than one `above` it. A row of data must never pass for one.
    fn makes_title_of(&self, row: &Row, above: &Row) -> bool {
        let names = |row: &Row| {
            let is_index = self.numeric[0] && row.cells[0].is_empty();
            self.text_over_numbers(row).count() + usize::from(is_index)
        };
        let is_apart =
            row.line > above.line + 1 && self.rows.iter().all(|it| it.line + 1 != row.line);
        let is_doubtful = !above.fits(self.width) || above.starts_with_hash() || is_apart;
        let is_all_text = row.numbers() == 0 && !has_repeats(row);
        (names(row) > names(above) && above.fits(self.width))
            || (is_all_text && (is_doubtful || (names(row) == names(above) && names(row) > 1)))
    }

    fn has_known_names(&self, row: &Row) -> bool {
        let names = self.hints.known.map_or(&[][..], |known| known.names);
        let cells = HashSet::<_>::from_iter(row.cells.iter().map(str::to_lowercase));
        !names.is_empty() && names.iter().all(|name| cells.contains(&name.to_lowercase()))
    }

    /// Whether half of a row's cells are known words or occur again below, as no names would.
    fn recurs(&self, at: usize) -> bool {
        let (row, below) = (&self.rows[at], &self.rows[at + 1..]);
        let words = self.hints.known.map_or(&[][..], |known| known.words);
        let words = HashSet::<_>::from_iter(words.iter().map(|word| word.to_lowercase()));
        let again = |&(column, cell): &(usize, &str)| {
            !cell.is_empty()
                && (words.contains(&cell.to_lowercase())
                    || below.iter().any(|row| row.cells.get(column) == Some(cell)))
        };
        2 * row.cells.iter().enumerate().filter(again).count() >= row.filled()
    }

    /// Whether a row at the top of a table with no header can only be a title.
    fn cannot_be_data(&self, at: usize) -> bool {
        let row = &self.rows[at];
        let is_lone = self.width > 1 && row.filled() == 1;
        self.has_text(row)
            && (!row.fits(self.width) || (is_lone && self.text_over_numbers(row).next().is_some()))
    }

    fn is_text(&self, cell: &str) -> bool {
        self.hints.missing.cell(cell) == Cell::Text
    }

    fn has_text(&self, row: &Row) -> bool {
        row.cells.iter().any(|cell| self.is_text(cell))
    }

    fn text_over_numbers<'a>(&self, row: &'a Row) -> impl Iterator<Item = (usize, &'a str)> {
        let cells = row.cells.iter().take(self.width).enumerate();
        cells.filter(|&(column, cell)| self.numeric[column] && self.is_text(cell))
    }

    /// Text such as `12kg`, or any that recurs in its column, is no name.
    fn names<'a>(&self, row: &'a Row) -> impl Iterator<Item = (usize, &'a str)> {
        self.text_over_numbers(row).filter(|&(column, cell)| {
            let mut alike = self.rows.iter().filter(|other| other.cells.get(column) == Some(cell));
            !cell.starts_with(char::is_numeric) && alike.nth(1).is_none()
        })
    }

    fn is_data(&self, row: &Row) -> bool {
        let numbers = row.numbers();
        numbers > 0
            && numbers > self.names(row).count()
            && (row.fits(self.width) || !self.has_text(row))
    }

    fn names_columns(&self, at: usize) -> bool {
        let row = &self.rows[at];
        let is_lone_title = self.width > 1 && row.filled() == 1 && !row.cells[0].is_empty();
        let is_one_short = row.cells.len() + 1 == self.width && self.has_text(row);
        // In a column that mixes codes with numbers, a code is no sign of a header.
        let is_mixed = |column: usize| {
            let cells = self.rows[at + 1..].iter().filter_map(|row| row.cells.get(column));
            let is_code = |cell: &str| self.is_text(cell) && cell.contains(char::is_numeric);
            is_code(&row.cells[column]) && cells.filter(|cell| is_code(cell)).nth(1).is_some()
        };
        let has_name = self.text_over_numbers(row).any(|(column, _)| !is_mixed(column));
        !is_lone_title && (is_one_short || (has_name && !self.recurs(at)))
    }

    /// Units stand in brackets or are well known, or else repeat over columns of numbers only.
    fn gives_units(&self, row: &Row, header: &Row) -> bool {
        let is_unit = |cell: &str| COMMON_UNITS.contains(&cell) || cell.starts_with(['(', '[']);
        let mut beside = row.cells.iter().zip(&self.numeric).filter(|(_, numeric)| !**numeric);
        let may_be_units = (has_repeats(row) || row.cells.iter().any(|cell| cell == "-"))
            && beside.all(|(cell, _)| matches!(cell, "" | "-"));
        header.fits(row.cells.len())
            && header.filled() >= row.filled().max(2)
            && (may_be_units || self.text_over_numbers(row).any(|(_, cell)| is_unit(cell)))
    }
}

fn has_repeats(row: &Row) -> bool {
    let mut seen = HashSet::new();
    row.cells.iter().any(|cell| !cell.is_empty() && !seen.insert(cell))
}

fn named(header: &Row, below: &[Row], width: usize) -> Result<Top> {
    let mut names: Vec<String> = header.cells.iter().map(|name| unguarded(name).into()).collect();
    if names.len() + 1 == width {
        let mut seen = HashSet::new();
        if below.iter().all(|row| row.fits(width - 1)) {
            names.push(String::new());
        } else if below.iter().all(|row| seen.insert(&row.cells[0])) {
            // R's write.table has no cell above the row names.
            names.insert(0, String::new());
        }
    }
    ensure!(
        names.len() == width || header.fits(width),
        "line {} has {} but the rows below have {width} cells; \
         give each column one name, or begin the line with `# ` if it is a title",
        header.line,
        counted(names.len(), "name"),
    );
    names.truncate(width);
    let has_index = width > 1 && matches!(names[0].as_str(), "" | "Unnamed: 0");
    Ok(Top { names: Some(names), has_index, last_line: header.line })
}
