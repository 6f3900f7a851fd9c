//! Labels in a file of their own: a list, or names with a label for each.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use spinglass_data::{Expect, Hints, Table as Contents, folded};

use super::Dataset;
use super::file::File;
use super::source::Source;
use crate::wording::counted;

const HEADINGS: [&str; 5] = ["label", "labels", "class", "target", "category"];

/// A cell for each row of the table.
pub fn read(source: &Source, dataset: &Dataset, hints: Hints) -> Result<Vec<String>> {
    let hints = Hints { expect: Expect::List, ..hints };
    let mut file = File::read(source, hints, &())?;
    let (width, rows) = (file.headings().width, dataset.rows());
    let mut cells = match &file.contents {
        Contents::Array(array) if width == 1 || array.rows == 1 => {
            file.without_missing(array.as_labels()?)
        }
        Contents::Columns(_) if width <= 2 => file.labels(width - 1)?,
        _ => bail!("it has {width} columns; give one label for each row, perhaps after its name"),
    };
    if let Some(lines) = file.contents.lines().map(<[_]>::to_vec) {
        if width == 2
            && let Some(found) = by_name(&file.contents.cells(0)?, &cells, dataset)?
        {
            return Ok(found);
        }
        cells = with_empty_lines(cells, &lines, rows);
        let may_be_heading = HEADINGS.contains(&&*folded(&cells[0])) || cells.len() == rows + 1;
        let is_unlike_a_label = !cells[1..].contains(&cells[0]);
        cells.drain(..usize::from(may_be_heading && is_unlike_a_label));
    }
    ensure!(
        cells.len() == rows,
        "found {} for {}; give one for each row, NA for a row that has none, and `label` for any heading",
        counted(cells.len(), "label"),
        counted(rows, "row")
    );
    Ok(cells)
}

/// Each row's label by its name, its file's name or that without its extension, if any is listed.
fn by_name(names: &[String], cells: &[String], dataset: &Dataset) -> Result<Option<Vec<String>>> {
    ensure!(
        HashSet::<_>::from_iter(names).len() == names.len(),
        "it has two columns, and the first repeats a name; put quotes around labels that hold commas"
    );
    let listed: HashMap<&str, &String> = names.iter().map(String::as_str).zip(cells).collect();
    let label = |name: &String| {
        let parts = [Path::new(name).file_name(), Path::new(name).file_stem()];
        let mut spellings =
            [name.as_str()].into_iter().chain(parts.into_iter().filter_map(|it| it?.to_str()));
        spellings.find_map(|spelling| listed.get(spelling).copied())
    };
    let found = Vec::from_iter(dataset.row_names().unwrap_or_default().iter().map(label));
    let is_any = found.iter().any(Option::is_some);
    Ok(is_any.then(|| found.into_iter().map(|label| label.cloned().unwrap_or_default()).collect()))
}

/// An empty line stands for a row with no label, if that makes the count come out.
fn with_empty_lines(cells: Vec<String>, lines: &[u32], rows: usize) -> Vec<String> {
    let span = (lines[lines.len() - 1] - lines[0]) as usize + 1;
    if span != rows && span != rows + 1 {
        return cells;
    }
    let mut spaced = vec![String::new(); span];
    lines.iter().zip(cells).for_each(|(line, cell)| spaced[(line - lines[0]) as usize] = cell);
    spaced
}
