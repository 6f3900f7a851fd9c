//! The columns of a file that options set aside.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use spinglass_data::{Headings, folded};

use super::Table;
use super::source::source_path;

pub struct Claims {
    /// Those that are left to be inputs or names.
    pub offered: Vec<usize>,
    pub labels: Option<usize>,
    pub weights: Option<usize>,
    pub group: Option<usize>,
    labels_are_named: bool,
}

impl Claims {
    pub fn of(table: &Table, headings: Headings) -> Result<Self> {
        let options = &table.options;
        let column_or_file = |option: &str, value: &Option<String>| -> Result<Option<usize>> {
            let Some(value) = value else { return Ok(None) };
            let columns = match headings.select(value) {
                Err(_) if source_path(value).is_some_and(|path| path.exists()) => return Ok(None),
                columns => columns.with_context(|| format!("{option} names no file or column"))?,
            };
            ensure!(columns.len() == 1, "{option} names {} columns; name one", columns.len());
            Ok(columns.first().copied())
        };
        let weights = column_or_file("‹weights›", &options.weights)?;
        let labels = column_or_file("‹labels›", &options.labels)?;
        let group =
            options.group.as_ref().map(|name| match Vec::from_iter(headings.select(name)?)[..] {
                [column] => Ok(column),
                ref columns => bail!("it names {} columns; name one", columns.len()),
            });
        let group = group.transpose().context("‹group›")?;
        let mut taken: BTreeSet<usize> = weights.into_iter().chain(labels).collect();
        for list in &options.ignore {
            taken.extend(headings.select(list).context("‹ignore›")?);
        }
        let offered = (0..headings.width).filter(|column| !taken.contains(column)).collect();
        let labels_are_named = options.labels.is_some() || table.labels.is_some();
        Ok(Self { offered, labels, weights, group, labels_are_named })
    }

    /// A column headed `label`, where no option names the labels.
    pub fn guess_labels(&self, headings: Headings) -> Option<usize> {
        let is_labels = |column: &usize| {
            headings.name(*column).is_some_and(|name| matches!(&*folded(name), "label" | "labels"))
        };
        self.offered.iter().copied().find(is_labels).filter(|_| !self.labels_are_named)
    }

    pub fn take_labels(&mut self, column: usize) {
        self.offered.retain(|&offered| offered != column);
        self.labels = Some(column);
    }
}
