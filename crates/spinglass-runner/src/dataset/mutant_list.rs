//! A list of mutants, such as `H24A` and `H24A,K32E`.

use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, Result};
use spinglass_data::read::lines;
use spinglass_data::{Bytes, unzip};

use super::Table;

/// In the order of preference.
const HEADINGS: [&str; 8] =
    ["hgvs_pro", "mutant", "mutants", "mutation", "mutations", "variant", "variants", "residue"];
/// Parquet's, and that of a workbook's zip file.
const MAGIC_NUMBERS: [&[u8]; 2] = [b"PAR1", b"PK\x03\x04"];

/// The column of a table that is headed `mutant`, or else each line of a file.
pub fn read_mutants(path: &Path) -> Result<Vec<String>> {
    let read = || -> Result<Vec<String>> {
        let bytes = Bytes::of(path)?;
        if MAGIC_NUMBERS.iter().any(|magic| bytes.starts_with(magic)) {
            return in_table(path);
        }
        let mut lines = lines::decode(unzip(&bytes[..])?).lines().collect::<Result<Vec<_>, _>>()?;
        lines.retain(|line| line.contains(char::is_alphanumeric) && !line.starts_with('#'));
        let is_heading = |cell: &str| HEADINGS.iter().any(|it| it.eq_ignore_ascii_case(cell));
        let header = lines.iter().position(|line| cells(line).any(is_heading));
        if header.is_some_and(|header| cells(&lines[header]).count() > 1) {
            return in_table(path);
        }
        let listed = lines[header.map_or(0, |header| header + 1)..].iter();
        Ok(listed.map(|line| Vec::from_iter(cells(line)).join(",")).collect())
    };
    read().with_context(|| format!("the file of mutants, {}", path.display()))
}

/// A column of new residues alone is joined to those of the positions and of any old residues.
fn in_table(path: &Path) -> Result<Vec<String>> {
    let table = Table::read(path)?;
    let names = table.cells_under(HEADINGS)?.into_iter().flatten().next();
    let names = names.context("it has a table with no column headed `mutant`")?;
    let [position, site, pos, old @ ..] =
        table.cells_under(["position", "site", "pos", "wildtype", "wild_type", "wt"])?;
    let is_residue = |name: &String| !name.contains(|it: char| it.is_ascii_digit());
    let Some(positions) = position.or(site).or(pos).filter(|_| names.iter().all(is_residue)) else {
        return Ok(names);
    };
    let old = old.into_iter().flatten().next().unwrap_or_else(|| vec![String::new(); names.len()]);
    let parts = old.into_iter().zip(positions).zip(names);
    Ok(parts.map(|((old, position), new)| format!("{old}{position}{new}")).collect())
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    let cells = line.split([',', ';', '\t', '|']).map(|cell| cell.trim().trim_matches('"'));
    cells.filter(|cell| !cell.is_empty())
}
