//! Excel and OpenDocument workbooks. A sheet becomes CSV, so that it is read as its export would be.

use std::io::Cursor;

use anyhow::{Context, Result, bail};
use calamine::{Data, ExcelDateTime, Range, Reader, SheetType, SheetVisible};
use zip::ZipArchive;

use super::array::DAMAGED;
use super::delimited::Writer;
use crate::wording::{listed, quoted};

/// The container of `.xls` files, and of any workbook with a password.
pub const OLD_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
const ZIPPED_PARTS: [&str; 3] = ["[Content_Types].xml", "xl/workbook.xml", "content.xml"];

pub fn recognises(bytes: &[u8]) -> bool {
    let has_part =
        |zip: ZipArchive<_>| ZIPPED_PARTS.iter().any(|it| zip.index_for_name(it).is_some());
    bytes.starts_with(OLD_MAGIC) || ZipArchive::new(Cursor::new(bytes)).is_ok_and(has_part)
}

/// The sheet `wanted`, or else the only one that can be a table. Lines are numbered as its rows are.
pub fn to_csv(bytes: &[u8], wanted: Option<&str>, notes: &mut Vec<String>) -> Result<Vec<u8>> {
    let sheet = pick(bytes, wanted, notes)?;
    let mut text = b"\n".repeat(sheet.start().map_or(0, |(row, _)| row as usize));
    let mut csv = Writer::new(&mut text);
    for row in sheet.rows() {
        row.iter().try_for_each(|cell| csv.text(&spelled(cell)))?;
        csv.end_row()?;
    }
    csv.finish()?;
    Ok(text)
}

fn pick(bytes: &[u8], wanted: Option<&str>, notes: &mut Vec<String>) -> Result<Range<Data>> {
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
        let cells = book.worksheet_range(&sheet.name);
        let cells =
            cells.with_context(|| format!("the sheet {}: {DAMAGED}", quoted(&sheet.name)))?;
        filled.extend((!cells.is_empty()).then_some((sheet.name, cells)));
    }
    if filled.len() <= 1 {
        return Ok(filled.pop().context("it has no rows of data")?.1);
    }
    // A single column beside a table is that table's notes.
    let mut tables = filled.into_iter().filter(|(_, cells)| cells.width() > 1);
    let (Some((name, only)), None) = (tables.next(), tables.next()) else {
        bail!("it holds the sheets {choices}; pick one as FILE.xlsx:NAME");
    };
    notes.push(format!("took the sheet {} from among {choices}", quoted(&name)));
    Ok(only)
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
