//! A list of mutants, such as `H24A` and `H24A,K32E`, with one on each line.

use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, Result};

use super::bytes::Bytes;
use super::{text, unzip};

/// The mutants in a file. A heading, and any further columns such as a measured fitness, are left out.
pub fn read_mutants(path: &Path) -> Result<Vec<String>> {
    let read = || -> Result<Vec<String>> {
        let bytes = Bytes::of(path)?;
        let lines = text::decode(unzip(&bytes[..])?).lines().collect::<Result<Vec<_>, _>>()?;
        let lines =
            lines.iter().map(|line| line.trim()).filter(|it| it.contains(char::is_alphanumeric));
        // No heading has a digit between two letters.
        let lines = lines
            .filter(|line| !line.starts_with('#'))
            .skip_while(|line| !line.contains(|it: char| it.is_ascii_digit()));
        Ok(lines.map(mutant_in).collect())
    };
    read().with_context(|| path.display().to_string())
}

/// The first cell, and those after it that are changes too.
fn mutant_in(line: &str) -> String {
    let is_change = |cell: &&str| {
        let is_letter = |it: char| it.is_ascii_alphabetic();
        cell.starts_with(is_letter)
            && cell.get(1..).is_some_and(|it| it.starts_with(|it: char| it.is_ascii_digit()))
    };
    let mut cells = line
        .split([',', ';', '\t', ' '])
        .map(|cell| cell.trim_matches('"'))
        .filter(|it| !it.is_empty());
    let first = cells.next();
    Vec::from_iter(first.into_iter().chain(cells.take_while(is_change))).join(",")
}
