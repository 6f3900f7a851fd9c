//! The class that each row is said to have.

use std::collections::HashSet;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use spinglass_data::Vocabulary;

/// A label for each row of a table, or none.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    /// Shared, since a regressor's has a word for each row.
    pub(super) vocabulary: Arc<Vocabulary>,
    pub(super) places: Vec<Option<u32>>,
}

impl Labels {
    /// The distinct labels as they were written: numbers by size, and the rest by the alphabet.
    pub fn classes(&self) -> Vec<String> {
        self.vocabulary.sorted()
    }

    /// Each row's place among `classes`. A label that is not among them gets a place past the end.
    pub fn among(&self, classes: &[String]) -> Vec<Option<u32>> {
        let known = self.vocabulary.among(classes);
        let place =
            |own: u32| known[own as usize].map_or(classes.len() as u32 + own, |it| it as u32);
        self.places.iter().map(|own| own.map(place)).collect()
    }

    /// The number of rows with each of these classes.
    pub(crate) fn counts(&self, classes: &[String]) -> Vec<usize> {
        self.people_with(classes, |row| row as u64)
    }

    /// The same, with all the rows of one `person` counting once.
    pub(crate) fn people_with(
        &self,
        classes: &[String],
        person: impl Fn(usize) -> u64,
    ) -> Vec<usize> {
        let each = self.among(classes).into_iter().enumerate();
        let pairs = HashSet::<_>::from_iter(each.filter_map(|(row, it)| Some((it?, person(row)))));
        let mut counts = vec![0; classes.len()];
        let places = pairs.into_iter().map(|(place, _)| place as usize);
        places.filter(|&place| place < classes.len()).for_each(|place| counts[place] += 1);
        counts
    }

    /// One row's label.
    pub fn of(&self, row: usize) -> Option<&str> {
        Some(&self.vocabulary.words()[self.places[row]? as usize])
    }

    /// The rows that have one.
    pub fn labelled_rows(&self) -> Vec<u32> {
        (0..).zip(&self.places).filter_map(|(row, place)| place.map(|_| row)).collect()
    }

    /// A hash of which rows share a label.
    pub(crate) fn fingerprint(&self) -> String {
        let mut hash = Sha256::new();
        self.places.iter().for_each(|place| hash.update(place.unwrap_or(u32::MAX).to_le_bytes()));
        format!("{:x}", hash.finalize())
    }

    /// Adds the labels of some rows from `first` on. Any that were skipped have none.
    pub(super) fn extend(&mut self, first: usize, cells: &[String]) {
        self.places.resize(first, None);
        let vocabulary = Arc::make_mut(&mut self.vocabulary);
        self.places.extend(cells.iter().map(|cell| Some(vocabulary.place(cell)? as u32)));
    }

    pub(super) fn select(&self, rows: &[u32]) -> Self {
        let places = rows.iter().map(|&row| self.places[row as usize]).collect();
        Self { vocabulary: self.vocabulary.clone(), places }
    }
}
