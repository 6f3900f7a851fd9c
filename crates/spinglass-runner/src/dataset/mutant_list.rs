//! A list of mutants, such as `H24A` and `H24A,K32E`.

use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, Result};
use spinglass_data::read::lines;
use spinglass_data::{Bytes, unzip};

use super::Table;

const HEADINGS: [&str; 7] =
    ["mutant", "mutants", "mutation", "mutations", "variant", "variants", "hgvs_pro"];

/// The column of a table that is headed `mutant`, or else each line of a file.
pub fn read_mutants(path: &Path) -> Result<Vec<String>> {
    let read = || -> Result<Vec<String>> {
        let bytes = Bytes::of(path)?;
        let mut lines = lines::decode(unzip(&bytes[..])?).lines().collect::<Result<Vec<_>, _>>()?;
        lines.retain(|line| line.contains(char::is_alphanumeric) && !line.starts_with('#'));
        let is_heading = |cell: &str| HEADINGS.iter().any(|it| it.eq_ignore_ascii_case(cell));
        let header = lines.iter().position(|line| cells(line).any(is_heading));
        if header.is_some_and(|header| cells(&lines[header]).count() > 1) {
            let table = Table::read(path)?;
            let column = table.cells_under(HEADINGS)?.into_iter().flatten().next();
            return column.context("it has a table with no column headed `mutant`");
        }
        let listed = lines[header.map_or(0, |header| header + 1)..].iter();
        Ok(listed.map(|line| Vec::from_iter(cells(line)).join(",")).collect())
    };
    read().with_context(|| format!("the file of mutants, {}", path.display()))
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    let cells = line.split([',', ';', '\t', '|']).map(|cell| cell.trim().trim_matches('"'));
    cells.filter(|cell| !cell.is_empty())
}
