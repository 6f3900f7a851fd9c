//! Excel and OpenDocument workbooks. A sheet is also spelled as CSV, in which its header is found and its
//! blanks are filled. Its numbers are taken as they are.

use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use calamine::{
    Data, DataType, Dimensions, ExcelDateTime, Reader, SheetType, SheetVisible, Sheets,
};

use super::{DAMAGED, Text};
use crate::memory;
use crate::wording::{listed, quoted};
use crate::write::csv::Writer;

/// Sixteen times as many as Excel has, which is LibreOffice's largest sheet.
const MOST_ROWS: u32 = 1 << 24;

/// More empty rows than this lead to a stray cell, and are not written in full.
const LONGEST_GAP: u32 = 1000;

type Book<'a> = Sheets<Cursor<&'a [u8]>>;

#[derive(Default)]
struct Cells {
    /// Those that hold something, with their columns. A stray one far from the table then costs nothing.
    rows: BTreeMap<u32, Vec<(u32, Data)>>,
    first_row_with_number: Option<u32>,
}

/// The sheet `wanted`, or else the only one that can be a table. Lines are numbered as its rows are.
pub fn read(bytes: &[u8], wanted: Option<&str>, notes: &mut Vec<String>) -> Result<Text> {
    let cells = pick(bytes, wanted, notes)?;
    let ([first, last], top) = (cells.columns(), cells.rows.keys().next().copied().unwrap_or(0));
    let width = (last - first) as usize + 1;
    ensure!(cells.rows.keys().all(|&row| row < MOST_ROWS), DAMAGED);
    memory::ensure_fits(cells.rows.len(), width, size_of::<f64>())?;
    let (mut text, mut next) = (b"\n".repeat(top as usize), top);
    let (mut csv, mut numbers, mut line_breaks) = (Writer::new(&mut text), HashMap::new(), 0);
    for (number, filled) in cells.rows {
        // An empty row is a missing value in a single column, and is otherwise skipped with a note.
        let is_far = number - next > LONGEST_GAP;
        let empty = vec![String::new(); if is_far { width.min(2) } else { width }];
        (next..number).try_for_each(|_| csv.row(&empty))?;
        next = number + 1;
        let (mut row, mut typed) = (vec![String::new(); width], vec![f64::NAN; width]);
        for (column, cell) in filled {
            let place = (column - first) as usize;
            row[place] = spelled(&cell).replace("\r\n", "\n").replace('\r', "\n");
            typed[place] = as_number(&cell).unwrap_or(f64::NAN);
        }
        numbers.insert(number + 1 + line_breaks, typed);
        line_breaks += row.concat().matches('\n').count() as u32;
        csv.row(&row)?;
    }
    csv.finish()?;
    Ok(Text { bytes: text.into(), encoding: None, numbers })
}

fn pick(bytes: &[u8], wanted: Option<&str>, notes: &mut Vec<String>) -> Result<Cells> {
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).ok().context(
        "it is damaged, has a password, or is a document other than a workbook; \
         save it again as .xlsx or CSV",
    )?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let choices = listed(sheets.iter().map(|sheet| quoted(&sheet.name)));
    sheets.retain(|sheet| match wanted {
        Some(wanted) => sheet.name.to_lowercase() == wanted.to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    });
    if let (Some(wanted), []) = (wanted, &sheets[..]) {
        bail!("it has no sheet {}; pick from {choices}", quoted(wanted));
    }
    let mut filled = Vec::new();
    for sheet in sheets {
        let cells = Cells::read(&mut book, &sheet.name);
        let cells =
            cells.with_context(|| format!("the sheet {}: {DAMAGED}", quoted(&sheet.name)))?;
        filled.extend((!cells.rows.is_empty()).then_some((sheet.name, cells)));
    }
    if filled.len() <= 1 {
        return Ok(filled.pop().context("it has no rows of data")?.1);
    }
    // A single column beside a table is that table's notes.
    let mut tables =
        filled.into_iter().filter(|(_, cells)| cells.columns()[0] < cells.columns()[1]);
    let (Some((name, only)), None) = (tables.next(), tables.next()) else {
        bail!("it holds the sheets {choices}; pick one as FILE.xlsx:NAME");
    };
    notes.push(format!("took the sheet {} from among {choices}", quoted(&name)));
    Ok(only)
}

impl Cells {
    fn read(book: &mut Book, sheet: &str) -> Result<Self> {
        let mut cells = Self::default();
        macro_rules! stream {
            ($book:expr) => {{
                let mut reader = $book.worksheet_cells_reader(sheet)?;
                while let Some(cell) = reader.next_cell()? {
                    cells.add(cell.get_position(), &cell.get_value().clone().into());
                }
            }};
        }
        match book {
            Sheets::Xlsx(book) => stream!(book),
            Sheets::Xlsb(book) => stream!(book),
            // calamine gives these only as a dense range.
            Sheets::Xls(_) | Sheets::Ods(_) => {
                let range = book.worksheet_range(sheet)?;
                let (top, left) = range.start().unwrap_or_default();
                for (row, column, value) in range.used_cells() {
                    cells.add((top + row as u32, left + column as u32), value);
                }
            }
        }
        let merged = match book {
            Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(sheet)?,
            Sheets::Xlsb(book) => book.merge_cells_by_sheet_name(sheet)?,
            Sheets::Xls(book) => book.merge_cells_by_sheet_name(sheet)?,
            Sheets::Ods(_) => Vec::new(),
        };
        cells.spread(&merged);
        Ok(cells)
    }

    fn add(&mut self, (row, column): (u32, u32), value: &Data) {
        if as_number(value).is_some() {
            self.first_row_with_number.get_or_insert(row);
        }
        if !value.is_empty() && value.get_string().is_none_or(|text| !text.trim().is_empty()) {
            self.rows.entry(row).or_default().push((column, value.clone()));
        }
    }

    /// The first and the last that hold anything.
    fn columns(&self) -> [u32; 2] {
        let all = self.rows.values().flatten().map(|&(column, _)| column);
        [all.clone().min().unwrap_or(0), all.max().unwrap_or(0)]
    }

    /// Gives a value that is merged down a column to each of its rows. A heading stays in its first row,
    /// or the units below its neighbours would pass for the header.
    fn spread(&mut self, merged: &[Dimensions]) {
        let top_of_table = self.rows.iter().find(|(_, row)| row.len() > 1).map(|(&top, _)| top);
        for &Dimensions { start: (top, left), end: (bottom, _) } in merged {
            let is_heading = match self.first_row_with_number {
                Some(first) => bottom < first,
                None => Some(top) <= top_of_table,
            };
            let first = self.rows.get(&top).and_then(|row| row.iter().find(|it| it.0 == left));
            if let Some(cell) = first.filter(|_| !is_heading && bottom > top).cloned() {
                self.rows.range_mut(top + 1..=bottom).for_each(|(_, row)| row.push(cell.clone()));
            }
        }
    }
}

fn as_number(cell: &Data) -> Option<f64> {
    cell.get_float().or(cell.get_int().map(|whole| whole as f64))
}

fn spelled(cell: &Data) -> String {
    match cell {
        Data::Bool(truth) => if *truth { "TRUE" } else { "FALSE" }.into(),
        Data::DateTime(moment) => date_or_time(moment),
        Data::DateTimeIso(moment) => moment.trim_end_matches("T00:00:00").replace('T', " "),
        _ => cell.to_string(),
    }
}

fn date_or_time(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400.0).round());
        let seconds = seconds as u64;
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, millis) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, millis) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date} {hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}.{millis:03}"),
    }
}
