//! Rows of inputs, in their own units.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};
use spinglass::Key;
use spinglass_data::Vocabulary;

use super::labels::Labels;
use super::layout::{Form, Layout};
use super::part::{Part, row_place};
use super::range::Range;
use crate::Monitor;

/// The input columns of some sources, read on demand. A missing value is NaN, a letter is its ASCII code,
/// and a word is its place in its column's vocabulary.
#[derive(Clone)]
pub struct Dataset {
    pub(super) layout: Layout,
    pub(super) parts: Vec<Arc<Part>>,
    pub(super) places: Vec<RowPlace>,
    /// For each input that holds words.
    pub(super) vocabularies: BTreeMap<usize, Vocabulary>,
    /// The inputs whose numbers stand for categories, unless an option names them.
    pub(super) codes: BTreeSet<usize>,
    pub(super) row_names: Option<Vec<String>>,
    pub(super) names_heading: Option<String>,
    pub(super) is_named_by_input: bool,
    pub(super) labels: Option<Labels>,
    /// What the column that gave them is called.
    pub(super) labels_heading: Option<String>,
    pub(super) weights: Option<Vec<f32>>,
    /// Whose each row is. A row with no label here is a person of its own.
    pub(super) people: Option<Labels>,
    pub(super) notes: Vec<String>,
    /// Those of the notes that tell of a column that is left out.
    pub(super) omissions: Vec<String>,
    pub(super) ranges: OnceLock<Vec<Range>>,
}

/// Where a row lies.
#[derive(Clone, Copy)]
pub(super) struct RowPlace {
    pub part: u32,
    pub row: u32,
}

impl fmt::Debug for Dataset {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Dataset({} rows, {} inputs)", self.rows(), self.columns())
    }
}

impl Dataset {
    /// How many there are.
    pub fn rows(&self) -> usize {
        self.places.len()
    }

    /// The number of inputs. A category or a site is one.
    pub fn columns(&self) -> usize {
        self.parts[0].columns.len()
    }

    /// The name of each row, if the source gave any.
    pub fn row_names(&self) -> Option<&[String]> {
        self.row_names.as_deref()
    }

    /// What the column that they came from is called, if one with a name gave them.
    pub fn names_heading(&self) -> Option<&str> {
        self.names_heading.as_deref()
    }

    pub(crate) fn is_named_by_input(&self) -> bool {
        self.is_named_by_input
    }

    /// The labels, if any row has one.
    pub fn labels(&self) -> Option<&Labels> {
        self.labels.as_ref()
    }

    /// How many times each row counts, if not once.
    pub fn weights(&self) -> Option<&[f32]> {
        self.weights.as_deref()
    }

    /// The same rows, each counting once.
    pub(crate) fn unweighted(self) -> Self {
        Self { weights: None, ..self }
    }

    /// What was inferred or left out, for the user to read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn tell_notes(&self, monitor: &dyn Monitor) {
        for line in &self.notes {
            match self.omissions.contains(line) {
                true => monitor.left_out(&monitor.respell(line)),
                false => monitor.note(line),
            }
        }
    }

    /// A number that is the same for all the rows of one person.
    pub(crate) fn person(&self, row: usize) -> u64 {
        let named = self.people.as_ref().and_then(|people| people.places[row]);
        named.map_or((1 << u32::BITS) + row as u64, u64::from)
    }

    /// How many people there are, if any has several rows.
    pub(crate) fn people(&self) -> Option<usize> {
        self.people.as_ref()?;
        let people = HashSet::<u64>::from_iter((0..self.rows()).map(|row| self.person(row))).len();
        Some(people).filter(|&people| people < self.rows())
    }

    /// What says whose each row is, for a message.
    pub(crate) fn group_label(&self) -> Option<String> {
        Some(self.layout.headings().label(self.layout.group?))
    }

    /// Whether each input has a missing value.
    pub(crate) fn have_missing(&self) -> impl Iterator<Item = bool> {
        self.ranges().iter().map(|range| range.has_missing)
    }

    /// Shows `visit` the inputs of each of these rows, with its number.
    pub(crate) fn read(
        &self,
        rows: impl IntoIterator<Item = usize>,
        mut visit: impl FnMut(usize, &[f64]),
    ) {
        let (mut inputs, mut spare) = (vec![0.0; self.columns()], Vec::new());
        for number in rows {
            let (part, row) = self.locate(number);
            part.read(row, &mut inputs, &mut spare);
            visit(number, &inputs);
        }
    }

    /// The same, for every row.
    pub(crate) fn scan(&self, visit: impl FnMut(usize, &[f64])) {
        self.read(0..self.rows(), visit);
    }

    /// The row, input and value of the first cell that `is_wanted`, given its input and value.
    pub(super) fn find(
        &self,
        is_wanted: impl Fn(usize, f64) -> bool,
    ) -> Option<(usize, usize, f64)> {
        let mut found = None;
        self.scan(|row, inputs| {
            let place = || inputs.iter().enumerate().position(|(input, &it)| is_wanted(input, it));
            found = found.or_else(|| place().map(|input| (row, input, inputs[input])));
        });
        found
    }

    /// Whether no value has a fraction.
    pub(crate) fn is_whole(&self) -> bool {
        self.ranges().iter().all(|range| range.is_whole)
    }

    /// Of each input.
    pub(super) fn ranges(&self) -> &[Range] {
        self.ranges.get_or_init(|| Range::of_columns(self))
    }

    /// A hash of the shape, the values and the weights, whatever format they came in.
    pub fn fingerprint(&self) -> String {
        let (mut hash, mut bytes) = (Sha256::new(), Vec::new());
        hash.update(format!("{} {} ", self.rows(), self.columns()));
        let are_bytes = Range::union(self.ranges().iter().copied()).is_bytes();
        let wide = |value: f64| if value.is_nan() { f32::NAN } else { value as f32 }.to_le_bytes();
        // Words are numbered as they are met, whatever model the rows were read for.
        let mut met = BTreeMap::from_iter(self.vocabularies.keys().map(|&it| (it, HashMap::new())));
        self.scan(|_, inputs| {
            let mut inputs = Cow::from(inputs);
            for (&input, places) in &mut met {
                if !inputs[input].is_nan() {
                    let next = places.len();
                    inputs.to_mut()[input] =
                        *places.entry(inputs[input] as usize).or_insert(next) as f64;
                }
            }
            match are_bytes {
                true => bytes.extend(inputs.iter().map(|&value| value as u8)),
                false => bytes.extend(inputs.iter().copied().flat_map(wide)),
            }
            hash.update(bytes.drain(..));
        });
        self.weights().into_iter().flatten().for_each(|&weight| hash.update(wide(weight.into())));
        format!("{:x}", hash.finalize())
    }

    /// The given rows, in the given order. Panics if one is not below [`rows`](Self::rows).
    pub fn select(&self, rows: &[u32]) -> Self {
        fn pick<T: Clone>(items: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| items[row as usize].clone()).collect()
        }
        Self {
            layout: self.layout.clone(),
            parts: self.parts.clone(),
            places: pick(&self.places, rows),
            vocabularies: self.vocabularies.clone(),
            codes: self.codes.clone(),
            row_names: self.row_names().map(|names| pick(names, rows)),
            names_heading: self.names_heading.clone(),
            is_named_by_input: self.is_named_by_input,
            labels: self.labels().map(|labels| labels.select(rows)),
            labels_heading: self.labels_heading.clone(),
            weights: self.weights().map(|weights| pick(weights, rows)),
            people: self.people.as_ref().map(|people| people.select(rows)),
            notes: self.notes.clone(),
            omissions: self.omissions.clone(),
            ranges: OnceLock::new(),
        }
    }

    /// The numbers of the training rows, and of about `fraction` of the rows to hold out, in order.
    /// Identical sequences stay on one side, as do a person's rows, and some row always trains.
    pub fn split(&self, fraction: f64, key: Key) -> [Vec<u32>; 2] {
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
        [training, held_out]
    }

    /// Deals the rows into so many folds of about one size, and gives each row's. Rows that a split
    /// keeps together stay so.
    pub(crate) fn folds(&self, count: usize, key: Key) -> Vec<u32> {
        let (groups, mut folds, mut sizes) =
            (self.inseparable_rows(), vec![0; self.rows()], vec![0; count]);
        for group in key.permutation(groups.len()).into_iter().map(|it| &groups[it as usize]) {
            let smallest = (0..count).min_by_key(|&fold| sizes[fold]).unwrap_or(0);
            sizes[smallest] += group.len();
            group.iter().for_each(|&row| folds[row as usize] = smallest as u32);
        }
        folds
    }

    fn inseparable_rows(&self) -> Vec<Vec<u32>> {
        if self.layout.form != Form::Alignment {
            let mut rows = Vec::from_iter(0..self.rows() as u32);
            let person = |row: &u32| self.person(*row as usize);
            rows.sort_by_key(person);
            return rows.chunk_by(|a, b| person(a) == person(b)).map(Vec::from).collect();
        }
        let mut by_sequence: HashMap<Vec<u8>, Vec<u32>> = HashMap::new();
        self.scan(|row, letters| {
            let sequence = letters.iter().map(|&letter| letter as u8).collect();
            by_sequence.entry(sequence).or_default().push(row as u32);
        });
        let mut groups: Vec<_> = by_sequence.into_values().collect();
        groups.sort_unstable();
        groups
    }

    pub(super) fn ensure_finite(&self) -> Result<()> {
        let largest = f64::from(f32::MAX);
        if self.ranges().iter().any(|range| !range.is_within(-largest, largest))
            && let Some((row, input, _)) = self.find(|_, value| value.abs() > largest)
        {
            let place = self.place(row, input);
            bail!(
                "{place}: the value is infinite or beyond ±3e38; correct it, or mark it as missing"
            );
        }
        Ok(())
    }

    /// "iris.csv, line 7".
    pub(super) fn row_place(&self, row: usize) -> String {
        let (part, row) = self.locate(row);
        format!("{}, {}", part.source, row_place(part.lines.as_deref(), row))
    }

    /// "iris.csv: line 7, column `width`".
    pub(super) fn place(&self, row: usize, input: usize) -> String {
        let (part, row) = self.locate(row);
        let noun = if self.layout.form == Form::Alignment { "site" } else { "column" };
        format!(
            "{}: {}, {noun} {}",
            part.source,
            row_place(part.lines.as_deref(), row),
            part.label(input)
        )
    }

    /// A row's number among all those of its sources, whatever has been selected since.
    pub(crate) fn source_number(&self, row: usize) -> usize {
        let RowPlace { part, row } = self.places[row];
        self.parts[..part as usize].iter().map(|part| part.cells.rows()).sum::<usize>()
            + row as usize
    }

    pub(super) fn locate(&self, row: usize) -> (&Part, usize) {
        let RowPlace { part, row } = self.places[row];
        (&self.parts[part as usize], row as usize)
    }
}
