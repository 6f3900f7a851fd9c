//! Finds the separator, and parts lines into cells with it.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Result, ensure};
use csv::{ReaderBuilder, StringRecord};

use super::cell::Cell;
use crate::Hints;
use crate::wording::counted;

/// Enough rows to tell the dialect and the header by.
const PREVIEW_ROWS: usize = 100;

/// What the text is meant to be.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Expect {
    /// Rows of cells, with or without a header.
    #[default]
    Table,
    /// Labels, in which spaces are text and no row is told from the others.
    List,
}

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    /// The number of cells in most rows.
    pub width: usize,
    /// Whether the first column holds words, so that a full row may begin with `# `.
    begins_with_words: bool,
}

impl Dialect {
    /// The dialect that finds the most numbers in `opening`, and the rows that it finds there.
    pub fn detect(opening: &str, hints: Hints) -> Result<(Self, Vec<Row>)> {
        if let Some(separator) = hints.separator {
            return Self::trial(opening, separator);
        }
        let mut trials = Vec::new();
        // The last wins a tie, as between the comma and the semicolon of `1,5;2,5`.
        for &separator in &b" |,;\t"[usize::from(hints.expect == Expect::List)..] {
            trials.push(Self::trial(opening, separator)?);
        }
        let merit = |(dialect, preview): &(Self, Vec<Row>)| {
            let full = preview.iter().filter(|row| row.fits(dialect.width));
            // By length, since the commas of `1,234,567` part it into more numbers but fewer bytes.
            let cells = full.clone().flat_map(|row| &row.cells);
            let numbers: usize =
                cells.filter(|cell| Cell::parse(cell).number().is_some()).map(str::len).sum();
            // Spaces also occur inside cells, so they count only where nothing else parts them.
            let (parts, is_mark, full) =
                (dialect.width > 1, dialect.separator != b' ', full.count());
            let parts_words = parts && is_mark && 2 * full > preview.len();
            (numbers > 0 || parts_words, parts, is_mark, numbers, full)
        };
        Ok(trials.into_iter().max_by_key(merit).expect("there is a trial for each separator"))
    }

    /// The dialect with this separator, and the rows that it finds in `opening`.
    pub fn trial(opening: &str, separator: u8) -> Result<(Self, Vec<Row>)> {
        let mut dialect = Self { separator, width: 0, begins_with_words: false };
        let (mut reader, mut row, mut rows) =
            (dialect.rows(opening.as_bytes()), Row::default(), Vec::new());
        while reader.read_any(&mut row)? {
            rows.push(row.clone());
        }
        let plain = Vec::from_iter(rows.iter().filter(|row| !row.looks_like_comment(separator)));
        dialect.width = match plain.is_empty() {
            true => usual_width(rows.iter().filter(|row| row.numbers() > 0)),
            false => usual_width(plain.iter().copied()),
        };
        let full = plain.iter().filter(|row| row.fits(dialect.width));
        let firsts = full.map(|row| Cell::parse(&row.cells[0]));
        let numbers = firsts.clone().filter(|cell| cell.number().is_some()).count();
        let texts = firsts.filter(|&cell| cell == Cell::Text).count();
        dialect.begins_with_words = separator != b' ' && (numbers == 0 || numbers < texts);
        rows.retain(|row| !dialect.is_comment(row));
        rows.truncate(PREVIEW_ROWS);
        Ok((dialect, rows))
    }

    /// A line such as `# 2 pencil,4,7` is a row wherever it could be one.
    fn is_comment(self, row: &Row) -> bool {
        row.looks_like_comment(self.separator)
            && !(self.begins_with_words && row.fits(self.width) && self.width > 1)
    }

    /// Whether these may be single numbers under a name, cut in two at their decimal commas.
    pub fn may_cut_numbers(self, preview: &[Row]) -> bool {
        let is_cut = |row: &Row| {
            let whole = row.cells.iter().collect::<Vec<_>>().join(",");
            Cell::parse(&whole).number().is_some()
        };
        (self.separator, self.width) == (b',', 2)
            && matches!(preview, [name, rows @ ..] if name.cells.len() == 1 && rows.iter().all(is_cut))
    }

    pub fn rows<R: Read>(self, text: R) -> Rows<R> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.separator).has_headers(false).flexible(true);
        let reader = builder.from_reader(text);
        Rows { reader, dialect: self, record: StringRecord::new(), last_empty: 0, last_comment: 0 }
    }
}

/// The commonest width, first among rows with numbers, since titles and headers may have any.
fn usual_width<'a>(preview: impl Iterator<Item = &'a Row>) -> usize {
    let mut tally = BTreeMap::new();
    for row in preview {
        let (with_numbers, all) = tally.entry(row.cells.len()).or_insert((0, 0));
        *with_numbers += usize::from(row.numbers() > 0);
        *all += 1;
    }
    // A title with a year in it must not outvote a table of words.
    let merit = |(with_numbers, all): (usize, usize)| 3 * with_numbers + all;
    tally
        .into_iter()
        .max_by_key(|&(_, counts)| (merit(counts), counts))
        .map_or(0, |(width, _)| width)
}

#[derive(Clone, Default)]
pub struct Row {
    pub line: u32,
    /// Without spaces around them.
    pub cells: StringRecord,
    /// Whether it ends in a line break inside quotes, as it does if they are never closed.
    pub ends_in_quotes: bool,
}

impl Row {
    /// Whether it has `width` cells, not counting empty ones after those.
    pub fn fits(&self, width: usize) -> bool {
        self.cells.len() == width
            || (self.cells.len() > width && self.cells.iter().skip(width).all(str::is_empty))
    }

    pub fn ensure_fits(&self, width: usize) -> Result<()> {
        ensure!(
            self.fits(width),
            "line {} has {} where other rows have {width}; \
             write NA for a missing value, and put quotes around text that holds the separator",
            self.line,
            counted(self.cells.len(), "cell"),
        );
        Ok(())
    }

    pub fn numbers(&self) -> usize {
        self.cells.iter().filter_map(|cell| Cell::parse(cell).number()).count()
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether a cell holds whole rows, as it does between two quotes that were meant as text.
    fn swallows_rows(&self, Dialect { separator, width, .. }: Dialect) -> bool {
        let is_row =
            |line: &str| line.bytes().filter(|&byte| byte == separator).count() + 1 == width;
        self.cells.as_slice().contains('\n')
            && width > 2
            && separator != b' '
            && self.cells.iter().any(|cell| cell.lines().filter(|line| is_row(line)).count() > 1)
    }

    /// `#1` may be a row's name, `#N/A` a missing value and `#` a column's.
    fn looks_like_comment(&self, separator: u8) -> bool {
        let first = self.cells.get(0).unwrap_or_default();
        first.starts_with("# ") || first.starts_with("##") || (first == "#" && separator == b' ')
    }

    pub fn starts_with_hash(&self) -> bool {
        self.cells.as_slice().starts_with('#')
    }
}

/// The rows of a text, without empty ones and comments.
pub struct Rows<R> {
    reader: csv::Reader<R>,
    dialect: Dialect,
    record: StringRecord,
    /// The last line so far that had separators and nothing else.
    pub last_empty: u32,
    /// The last comment so far that might have been a row.
    pub last_comment: u32,
}

impl<R: Read> Rows<R> {
    /// Shows `visit` every row, and refuses a quote that is left open.
    pub fn each(&mut self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let (mut row, mut next) = (Row::default(), Row::default());
        let mut has_next = self.read(&mut next)?;
        while has_next {
            std::mem::swap(&mut row, &mut next);
            has_next = self.read(&mut next)?;
            ensure!(
                (has_next || !row.ends_in_quotes) && !row.swallows_rows(self.dialect),
                "line {} opens a quote; close it",
                row.line
            );
            visit(&row)?;
        }
        Ok(())
    }

    /// Fills `row`, or returns false at the end.
    pub fn read(&mut self, row: &mut Row) -> Result<bool> {
        while self.read_any(row)? {
            if !self.dialect.is_comment(row) {
                return Ok(true);
            } else if row.fits(self.dialect.width) {
                self.last_comment = row.line;
            }
        }
        Ok(false)
    }

    /// The same, with comments.
    fn read_any(&mut self, row: &mut Row) -> Result<bool> {
        let runs_are_one = self.dialect.separator == b' ';
        while self.reader.read_record(&mut self.record)? {
            row.cells.clear();
            let cells = self.record.iter().map(trimmed);
            row.cells.extend(cells.filter(|cell| !(runs_are_one && cell.is_empty())));
            // A record's own position lies before any empty lines above it.
            let text = self.record.as_slice();
            row.ends_in_quotes = text.ends_with('\n');
            let lines = text.split_inclusive('\n').count().max(1) as u64;
            row.line = self.reader.position().line().saturating_sub(lines).max(1) as u32;
            match row.cells.as_slice() {
                "" if row.cells.len() > 1 => self.last_empty = row.line,
                // As pandas writes a missing value in a single column.
                "" if self.dialect.width == 1 && row.cells.len() == 1 && text.is_empty() => {
                    return Ok(true);
                }
                "" => {}
                _ => return Ok(true),
            }
        }
        Ok(false)
    }
}

/// The CSV reader leaves the quotes on a cell if a space comes before them.
fn trimmed(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
}
