//! Rows of inputs, in their own units.

use std::collections::HashMap;

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};
use spinglass::Key;

use super::layout::{Form, Layout};
use crate::format::values::Values;

/// The input columns of some sources. Bytes stay bytes; all else is f32, with NaN for a blank.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) layout: Layout,
    pub(super) values: Values,
    pub(super) row_names: Option<Vec<String>>,
    pub(super) weights: Option<Vec<f32>>,
    pub(super) notes: Vec<String>,
    pub(super) parts: Vec<Part>,
    pub(super) origins: Vec<Origin>,
}

/// A source, as messages describe it.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub source: String,
    pub has_lines: bool,
    /// What this source calls each input.
    pub labels: Vec<String>,
}

/// Where a row came from. In an array, `line` is its number from 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub part: u32,
    pub line: u32,
}

impl Table {
    pub fn rows(&self) -> usize {
        self.origins.len()
    }

    /// The number of inputs. A category or a site is one.
    pub fn columns(&self) -> usize {
        self.parts[0].labels.len()
    }

    pub fn row_names(&self) -> Option<&[String]> {
        self.row_names.as_deref()
    }

    pub fn weights(&self) -> Option<&[f32]> {
        self.weights.as_deref()
    }

    /// The same rows, each counting once.
    pub fn unweighted(self) -> Self {
        Self { weights: None, ..self }
    }

    /// What was inferred or left out, for the user to read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A hash of the shape, the values and the weights, whatever format they came in.
    pub fn fingerprint(&self) -> String {
        let mut hash = Sha256::new();
        hash.update(format!("{} {} ", self.rows(), self.columns()));
        let floats = match &self.values {
            Values::Bytes(bytes) => {
                hash.update(bytes);
                &[][..]
            }
            Values::Floats(floats) => floats,
        };
        for &value in floats.iter().chain(self.weights().unwrap_or_default()) {
            hash.update(if value.is_nan() { f32::NAN } else { value }.to_le_bytes());
        }
        format!("{:x}", hash.finalize())
    }

    /// The given rows, in the given order. Panics if one is not below [`rows`](Self::rows).
    pub fn select(&self, rows: &[u32]) -> Self {
        fn pick<T: Clone>(items: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| items[row as usize].clone()).collect()
        }
        let mut values = Values::default();
        for start in rows.iter().map(|&row| row as usize * self.columns()) {
            values.extend_from(&self.values, start..start + self.columns());
        }
        Self {
            layout: self.layout.clone(),
            values,
            row_names: self.row_names().map(|names| pick(names, rows)),
            weights: self.weights().map(|weights| pick(weights, rows)),
            notes: self.notes.clone(),
            parts: self.parts.clone(),
            origins: pick(&self.origins, rows),
        }
    }

    /// Training rows, and about `fraction` of the rows to hold out, each in their first order.
    /// Identical sequences stay on one side, and some row always trains.
    pub fn split(&self, fraction: f64, key: Key) -> (Self, Self) {
        let wanted = (fraction * self.rows() as f64).round().max(f64::from(fraction > 0.0));
        let wanted = (wanted as usize).min(self.rows());
        let groups = self.inseparable_rows();
        let (mut training, mut held_out) = (Vec::new(), Vec::new());
        for index in key.permutation(groups.len()) {
            let group = &groups[index as usize];
            let grown = held_out.len() + group.len();
            let comes_no_farther = grown + held_out.len() <= 2 * wanted;
            if comes_no_farther && grown < self.rows() { &mut held_out } else { &mut training }
                .extend_from_slice(group);
        }
        training.sort_unstable();
        held_out.sort_unstable();
        (self.select(&training), self.select(&held_out))
    }

    fn inseparable_rows(&self) -> Vec<Vec<u32>> {
        let (Form::Alignment, Values::Bytes(letters)) = (self.layout.form, &self.values) else {
            return (0..self.rows() as u32).map(|row| vec![row]).collect();
        };
        let mut by_sequence: HashMap<_, Vec<u32>> = HashMap::new();
        for (row, sequence) in (0..).zip(letters.chunks_exact(self.columns())) {
            by_sequence.entry(sequence).or_default().push(row);
        }
        let mut groups: Vec<_> = by_sequence.into_values().collect();
        groups.sort_unstable();
        groups
    }

    /// Stacks `other` below. Where only one has row names, the other's are empty.
    pub(super) fn append(&mut self, other: Self) {
        if self.row_names.is_some() || other.row_names.is_some() {
            let (above, below) = (self.rows(), other.rows());
            let names = self.row_names.get_or_insert_with(|| vec![String::new(); above]);
            names.extend(other.row_names.unwrap_or_else(|| vec![String::new(); below]));
        }
        if let Some(weights) = other.weights {
            self.weights.get_or_insert_default().extend(weights);
        }
        self.values.extend_from(&other.values, 0..other.values.len());
        let shift = self.parts.len() as u32;
        self.origins.extend(other.origins.iter().map(|it| Origin { part: it.part + shift, ..*it }));
        self.parts.extend(other.parts);
        self.notes.extend(other.notes);
    }

    /// The values of one input, without blanks.
    pub(super) fn known(&self, column: usize) -> impl Iterator<Item = f32> {
        let cells = (column..self.values.len()).step_by(self.columns());
        cells.map(|cell| self.values.get(cell)).filter(|value| !value.is_nan())
    }

    pub(super) fn ensure_finite(&self) -> Result<()> {
        if let Values::Floats(floats) = &self.values
            && let Some(cell) = floats.iter().position(|value| value.is_infinite())
        {
            bail!(
                "{}: the value is infinite or beyond ±3e38; correct it, or make it a blank",
                self.place_in_source(cell)
            );
        }
        Ok(())
    }

    /// "iris.csv, line 7".
    pub(super) fn row_place(&self, row: usize) -> String {
        let (part, line) = self.origin(row);
        format!("{}, {line}", part.source)
    }

    /// "iris.csv: line 7, column `width`", for an index into the values.
    pub(super) fn place(&self, cell: usize) -> String {
        format!("{}: {}", self.origin(cell / self.columns()).0.source, self.place_in_source(cell))
    }

    fn place_in_source(&self, cell: usize) -> String {
        let (part, line) = self.origin(cell / self.columns());
        let noun = if self.layout.form == Form::Alignment { "site" } else { "column" };
        format!("{line}, {noun} {}", part.labels[cell % self.columns()])
    }

    fn origin(&self, row: usize) -> (&Part, String) {
        let Origin { part, line } = self.origins[row];
        let part = &self.parts[part as usize];
        (part, format!("{} {line}", if part.has_lines { "line" } else { "row" }))
    }
}
