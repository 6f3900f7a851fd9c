//! The known cells of some rows, as their tables have them. A model's encoding would change some.

use anyhow::Result;
use spinglass_data::delimited::Spellings;

use super::Dataset;

pub(crate) struct KnownCells<'a> {
    dataset: &'a Dataset,
    /// For each part that is a table, each input's cells.
    by_part: Vec<Vec<Spellings>>,
}

impl<'a> KnownCells<'a> {
    pub fn of(dataset: &'a Dataset) -> Result<Self> {
        let each = dataset.parts.iter().map(|part| match &part.origin {
            Some(origin) => origin.spellings(&part.columns),
            None => Ok(Vec::new()),
        });
        Ok(Self { dataset, by_part: each.collect::<Result<_>>()? })
    }

    /// For each input, its text if it is known and was given as text.
    pub fn in_row(&self, row: usize) -> Vec<Option<&str>> {
        let (place, mut cells) = (self.dataset.places[row], Vec::new());
        self.dataset.read([row], |_, inputs| {
            let each = self.by_part[place.part as usize].iter().zip(inputs);
            cells.extend(
                each.map(|(own, value)| own.get(place.row as usize).filter(|_| !value.is_nan())),
            );
        });
        cells.resize(self.dataset.columns(), None);
        cells
    }
}
