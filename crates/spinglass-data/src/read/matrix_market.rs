//! Matrix Market: a banner, the sizes, and then an entry on each line.

use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};

use super::DAMAGED;
use crate::table::array::flattened;
use crate::wording::quoted;
use crate::{Array, Sparse, Table};

pub const BANNER: &str = "%%MatrixMarket matrix coordinate real general";

pub fn recognises(opening: &str) -> bool {
    let start = opening.trim_start().trim_start_matches('%').get(.."MatrixMarket ".len());
    start.is_some_and(|start| start.trim_end().eq_ignore_ascii_case("MatrixMarket"))
}

struct Banner {
    /// Whether entries give their places, and are not just every value, column by column.
    is_sparse: bool,
    /// Whether entries have no values, and stand for ones.
    is_pattern: bool,
    /// The factor from an entry to its mirror image, if only one triangle is listed.
    mirror: Option<f64>,
}

impl Banner {
    fn parse(line: &str) -> Result<Self> {
        let line = line.to_ascii_lowercase();
        let words = Vec::from_iter(line.split_whitespace());
        let [_, "matrix", layout @ ("coordinate" | "array"), field, symmetry] = words[..] else {
            bail!("its first line must be like `{BANNER}`");
        };
        let (is_sparse, is_pattern) = (layout == "coordinate", field == "pattern");
        ensure!(
            matches!(field, "real" | "double" | "integer" | "unsigned-integer")
                || (is_pattern && is_sparse),
            "its values are {}; save real numbers or integers",
            quoted(field)
        );
        let mirror = match symmetry {
            "general" => None,
            "symmetric" | "hermitian" => Some(1.0),
            "skew-symmetric" => Some(-1.0),
            _ => bail!("its symmetry {} is unknown; save it as `general`", quoted(symmetry)),
        };
        Ok(Self { is_sparse, is_pattern, mirror })
    }
}

/// A line's number and its text.
type Line = (u32, String);

pub fn read(text: impl BufRead) -> Result<Table> {
    let lines = (1..).zip(text.lines()).map(|(line, content)| anyhow::Ok((line, content?)));
    let mut lines = lines.filter(|it| !it.as_ref().is_ok_and(|(_, text)| text.trim().is_empty()));
    let banner = Banner::parse(&lines.next().context(DAMAGED)??.1)?;
    let mut lines =
        lines.filter(|it| !it.as_ref().is_ok_and(|(_, text)| text.trim().starts_with('%')));
    let (line, sizes) = lines.next().context(DAMAGED)??;
    let sizes: Option<Vec<u64>> = sizes.split_whitespace().map(|it| it.parse().ok()).collect();
    let sizes = sizes.filter(|it| it.len() == 2 + usize::from(banner.is_sparse));
    let sizes = sizes.with_context(|| {
        let entries = if banner.is_sparse { ", and then of entries" } else { "" };
        format!("line {line} must give the number of rows and of columns{entries}")
    })?;
    let (rows, columns) = flattened(&sizes[..2])?;
    ensure!(banner.mirror.is_none() || rows == columns, "it is symmetric, but not square");
    match banner.is_sparse {
        true => sparse(lines, &banner, [rows, columns], sizes[2]).map(Table::Sparse),
        false => dense(lines, &banner, [rows, columns]).map(Table::Array),
    }
}

fn sparse(
    lines: impl Iterator<Item = Result<Line>>,
    banner: &Banner,
    [rows, columns]: [usize; 2],
    promised: u64,
) -> Result<Sparse> {
    let (mut entries, mut found) = (Vec::new(), 0);
    for line in lines {
        let (line, text) = line?;
        let (row, column, value) = entry(&text, banner.is_pattern).with_context(|| {
            let value = if banner.is_pattern { "" } else { ", and then a number" };
            format!("line {line}: {} is not a row and a column{value}", quoted(text.trim()))
        })?;
        ensure!(
            (1..=rows).contains(&row) && (1..=columns).contains(&column),
            "line {line}: {} lies outside {rows} rows and {columns} columns, which count from 1",
            quoted(text.trim())
        );
        let (row, column) = (row as u32 - 1, column as u32 - 1);
        entries.push((row, column, value as f32));
        if let Some(sign) = banner.mirror.filter(|_| row != column) {
            entries.push((column, row, (sign * value) as f32));
        }
        found += 1;
    }
    ensure_all_found(found, promised)?;
    Sparse::from_coordinates(entries, [rows, columns])
}

fn entry(text: &str, is_pattern: bool) -> Option<(usize, usize, f64)> {
    let mut words = text.split_whitespace();
    let (row, column) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    let value = if is_pattern { 1.0 } else { words.next()?.parse().ok()? };
    words.next().is_none().then_some((row, column, value))
}

fn dense(
    lines: impl Iterator<Item = Result<Line>>,
    banner: &Banner,
    [rows, columns]: [usize; 2],
) -> Result<Array> {
    let mut listed = Vec::new();
    for line in lines {
        let (line, text) = line?;
        for word in text.split_whitespace() {
            let number = word.parse::<f64>().ok();
            let fault = || format!("line {line}: {} is not a number", quoted(word));
            listed.push(number.with_context(fault)?);
        }
    }
    // A skew-symmetric matrix leaves out its diagonal too.
    let top = |column| banner.mirror.map_or(0, |sign| column + usize::from(sign < 0.0));
    let promised = (0..columns).map(|column| (rows - top(column)) as u64).sum();
    ensure_all_found(listed.len() as u64, promised)?;
    let places = (0..columns).flat_map(|column| (top(column)..rows).map(move |row| (row, column)));
    let mut values = vec![0.0; rows * columns];
    for ((row, column), value) in places.zip(listed) {
        if let Some(sign) = banner.mirror {
            values[column * columns + row] = sign * value;
        }
        values[row * columns + column] = value;
    }
    Ok(Array::new(columns, values.into_iter().collect()))
}

fn ensure_all_found(found: u64, promised: u64) -> Result<()> {
    ensure!(found >= promised, "found {found} of {promised} entries: {DAMAGED}");
    ensure!(found == promised, "it has {found} entries, where its header promises {promised}");
    Ok(())
}
