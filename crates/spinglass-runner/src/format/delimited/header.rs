//! Tells titles and the header from the data below them.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::cell::{Cell, unguarded};
use super::dialect::Row;
use crate::wording::{counted, quoted};

const COMMON_UNITS: [&str; 10] = ["-", "%", "kg", "mg", "km", "cm", "mm", "ms", "°C", "years"];

/// What stands above the data.
#[derive(Default)]
pub struct Top {
    pub names: Option<Vec<String>>,
    pub has_index: bool,
    pub last_line: u32,
}

/// `words` are known to be data.
pub fn find(
    preview: &[Row],
    width: usize,
    words: &[String],
    notes: &mut Vec<String>,
) -> Result<Top> {
    let mut numeric = vec![false; width];
    for row in preview.iter().filter(|row| row.fits(width)) {
        for (numeric, cell) in numeric.iter_mut().zip(&row.cells) {
            *numeric |= Cell::parse(cell).number().is_some();
        }
    }
    let start = preview.iter().position(|row| is_data(row, &numeric, preview));
    let (above, below) = preview.split_at(start.unwrap_or(0));
    let is_header = |row: &Row| names_columns(row, &numeric);
    let (titles, top) = if start.is_none() {
        above_words(preview, width, words)?
    } else if let Some(at) = above.iter().rposition(is_header) {
        let units = &above[at];
        let has_units = at > 0 && gives_units(units, &above[at - 1]);
        if has_units {
            notes.push(format!("line {} gives units, so it is not read", units.line));
        }
        let at = at - usize::from(has_units);
        (&above[..at], Top { last_line: units.line, ..named(&above[at], below, width)? })
    } else if let Some(top) = numbered(below, width, notes) {
        (above, top)
    } else if let Some((first, below)) =
        below.split_first().filter(|it| names_by_numbers(it.0, it.1))
    {
        notes.push(format!(
            "line {} is read as the columns' names, though they are numbers",
            first.line
        ));
        (above, named(first, below, width)?)
    } else {
        let is_title = |row: &&Row| has_text(row) && (row.filled() == 1 || !row.fits(width));
        let titles = &above[..above.iter().take_while(is_title).count()];
        (titles, Top { last_line: titles.last().map_or(0, |row| row.line), ..Top::default() })
    };
    if let Some(first) = titles.first() {
        let text = quoted(first.cells.iter().collect::<Vec<_>>().join(" ").trim());
        let lines = counted(titles.len(), "line");
        notes.push(format!("skipped {lines} above the table, from line {}: {text}", first.line));
    }
    Ok(top)
}

/// With no numbers to go by, the first full row is a header unless it is like those below.
fn above_words<'a>(preview: &'a [Row], width: usize, words: &[String]) -> Result<(&'a [Row], Top)> {
    let is_title = |row: &&Row| width > 1 && (row.filled() == 1 || row.cells.len() + 1 < width);
    let start = preview.iter().position(|row| !is_title(&row));
    let (titles, rows) = preview.split_at(start.unwrap_or(0));
    let top = match rows {
        [first, below @ ..] if start.is_some() && !recurs(rows, words) => {
            named(first, below, width)?
        }
        _ => Top { last_line: titles.last().map_or(0, |row| row.line), ..Top::default() },
    };
    Ok((titles, top))
}

/// Whether half of the first row's cells are known words or occur again in their columns, as no names would.
fn recurs(rows: &[Row], words: &[String]) -> bool {
    let Some((first, below)) = rows.split_first() else { return false };
    let again = |&(at, cell): &(usize, &str)| {
        words.iter().any(|word| word.eq_ignore_ascii_case(cell))
            || below.iter().any(|row| row.cells.get(at) == Some(cell))
    };
    2 * first.cells.iter().enumerate().filter(again).count() >= first.cells.len()
}

fn has_text(row: &Row) -> bool {
    row.cells.iter().any(|cell| Cell::parse(cell) == Cell::Text)
}

fn text_over_numbers<'a>(row: &'a Row, numeric: &[bool]) -> impl Iterator<Item = (usize, &'a str)> {
    let cells = row.cells.iter().take(numeric.len()).enumerate();
    cells.filter(|&(column, cell)| numeric[column] && Cell::parse(cell) == Cell::Text)
}

/// A cell such as `12kg`, or one that recurs in its column, is no name and does not count against a row.
fn is_data(row: &Row, numeric: &[bool], preview: &[Row]) -> bool {
    let is_name = |&(column, cell): &(usize, &str)| {
        let mut alike = preview.iter().filter(|other| other.cells.get(column) == Some(cell));
        !cell.starts_with(char::is_numeric) && alike.nth(1).is_none()
    };
    let numbers = row.numbers();
    numbers > 0
        && numbers > text_over_numbers(row, numeric).filter(is_name).count()
        && (row.fits(numeric.len()) || !has_text(row))
}

fn names_columns(row: &Row, numeric: &[bool]) -> bool {
    let width = numeric.len();
    let is_lone_title = width > 1 && row.filled() == 1 && !row.cells[0].is_empty();
    let is_one_short = row.cells.len() + 1 == width && has_text(row);
    !is_lone_title && (is_one_short || text_over_numbers(row, numeric).next().is_some())
}

/// Units repeat, or stand in brackets, or are well known; and every one has a name above it.
fn gives_units(row: &Row, header: &Row) -> bool {
    let mut seen = HashSet::new();
    let mut is_unit = |cell| {
        !seen.insert(cell) || COMMON_UNITS.contains(&cell) || str::starts_with(cell, ['(', '['])
    };
    header.fits(row.cells.len())
        && header.filled() >= row.filled().max(2)
        && row.cells.iter().filter(|cell| !cell.is_empty()).any(&mut is_unit)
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

/// Recognises a header of years, wavelengths or doses: numbers that rise, and lie far from those below.
fn names_by_numbers(first: &Row, below: &[Row]) -> bool {
    let number = |row: &Row, column| Cell::parse(row.cells.get(column)?).number();
    let names =
        Vec::from_iter((0..first.cells.len()).filter_map(|it| Some((it, number(first, it)?))));
    let is_apart = |&&(column, name): &&(usize, f64)| {
        let data = below.iter().filter_map(|row| number(row, column));
        let [low, high] = [f64::min, f64::max].map(|pick| data.clone().fold(f64::NAN, pick));
        name < low - (high - low) || name > high + (high - low)
    };
    let are_years =
        names.iter().all(|(_, name)| name.fract() == 0.0 && (1800.0..2200.0).contains(name));
    let apart = names.iter().filter(is_apart).count();
    names.len() > 1
        && names.is_sorted_by(|left, right| left.1 < right.1)
        && ((are_years && apart == names.len())
            || (below.len() >= 8 && apart >= names.len().div_ceil(2).max(3)))
}

/// Recognises a first row that numbers the columns, as pandas' `0,1,2,…` does.
fn numbered(rows: &[Row], width: usize, notes: &mut Vec<String>) -> Option<Top> {
    let (first, below) = rows.split_first().filter(|(_, below)| !below.is_empty())?;
    let skip = usize::from(first.cells[0].parse::<u32>().is_err());
    let cells = first.cells.iter().take(width).skip(skip);
    let numbers: Vec<u32> = cells.map(|cell| cell.parse().ok()).collect::<Option<_>>()?;
    let &[lowest, .., highest] = numbers.as_slice() else { return None };
    if !numbers.iter().copied().eq(lowest..=highest) || (lowest > 0 && numbers.len() < 8) {
        return None;
    }
    // Among bits or genotypes, `0,1` or `0,1,2` is a row like any other.
    let data = below.iter().flat_map(|row| row.cells.iter().skip(skip));
    let data = data.filter_map(|cell| Cell::parse(cell).number());
    let has_index = first.cells[0].is_empty();
    let is_like_the_data = data.clone().any(|number| number == f64::from(highest))
        && data.clone().all(|it| it.fract() == 0.0 && (0.0..=highest.into()).contains(&it));
    let line = first.line;
    if is_like_the_data && !has_index {
        notes.push(format!("line {line} is read as data; delete it if it numbers the columns"));
        return None;
    }
    notes.push(format!("line {line} numbers the columns, so it is not read as data"));
    Some(Top { names: None, has_index, last_line: line })
}
