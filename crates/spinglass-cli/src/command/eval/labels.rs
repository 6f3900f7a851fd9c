//! What `eval` says of rows that have labels.

use anyhow::{Context, Result};
use spinglass::Key;
use spinglass::measure::Index;
use spinglass::model::Classifier;
use spinglass::rows::{Rows, map};

use super::Figures;
use crate::checkpoint::Checkpoint;
use crate::dataset::TableRows;
use crate::training::error_rate;

const DEPTHS: [(&str, usize); 4] = [
    ("precision_at_1", 1),
    ("precision_at_7", 7),
    ("precision_at_31", 31),
    ("precision_at_127", 127),
];
/// Retrieval takes time in the square of the rows.
const MOST_ROWS: usize = 10_000;

pub fn errors(net: &Classifier, classes: &[String], rows: &TableRows) -> Result<Figures> {
    let rate = error_rate(net, classes, rows)?.context(
        "these rows have no labels; name their column or file with --labels, or use predict",
    )?;
    Ok(vec![("error_rate", rate.into())])
}

/// Each labelled row queries the others by the cosine of their codes.
pub fn retrieval(checkpoint: &Checkpoint, rows: &TableRows, key: Key) -> Result<Figures> {
    let Some(labels) = rows.table().labels() else { return Ok(Figures::new()) };
    let labelled = labels.labelled_rows();
    let mut chosen = key.permutation(labelled.len());
    chosen.truncate(MOST_ROWS);
    chosen.sort_unstable();
    let chosen: Vec<u32> = chosen.into_iter().map(|place| labelled[place as usize]).collect();
    let (names, depths): (Vec<_>, Vec<_>) =
        DEPTHS.into_iter().filter(|it| it.1 < chosen.len()).unzip();
    if depths.is_empty() {
        return Ok(Figures::new());
    }
    let (all, rows) = (labels.among(&[]), rows.select(&chosen));
    let classes: Vec<u32> = chosen.iter().filter_map(|&row| all[row as usize]).collect();
    let index =
        Index::new(&map(&rows, rows.device(), |values| checkpoint.model.encode(values, key))?)?;
    let precisions = index.precision(&classes, &Vec::from_iter(0..rows.len() as u32), &depths)?;
    Ok(names.into_iter().zip(precisions.into_iter().map(Into::into)).collect())
}
