//! The known cells of some rows, as their tables have them. A model's encoding would change some.

use anyhow::Result;
use spinglass_data::Words;

use super::Dataset;
use super::part::Part;

pub(crate) struct KnownCells<'a> {
    dataset: &'a Dataset,
    /// For each part, the inputs that were given as text, with that text.
    by_part: Vec<Vec<(usize, Words)>>,
}

impl<'a> KnownCells<'a> {
    pub fn of(dataset: &'a Dataset) -> Result<Self> {
        let texts = |Part { origin, columns, .. }: &Part| {
            let Some(origin) = origin else { return Ok(Vec::new()) };
            let texts =
                columns.iter().enumerate().filter(|(_, column)| !origin.is_numbers(**column));
            let (inputs, columns): (Vec<usize>, Vec<usize>) = texts.unzip();
            Ok(inputs.into_iter().zip(origin.words(&columns)?).collect())
        };
        Ok(Self {
            dataset,
            by_part: dataset.parts.iter().map(|part| texts(part)).collect::<Result<_>>()?,
        })
    }

    /// For each input, its text if it is known and was given as text.
    pub fn in_row(&self, row: usize) -> Vec<Option<&str>> {
        let (place, mut cells) = (self.dataset.places[row], vec![None; self.dataset.columns()]);
        self.dataset.read([row], |_, values| {
            for (input, words) in &self.by_part[place.part as usize] {
                cells[*input] =
                    (!values[*input].is_nan()).then(|| words.written(place.row as usize));
            }
        });
        cells
    }
}
