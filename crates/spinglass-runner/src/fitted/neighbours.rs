//! Nearest rows, by the cosine of their codes.

use anyhow::{Result, ensure};
use spinglass::measure::Index;
use spinglass::rows::{Rows, map};

use super::{Fitted, Job};
use crate::dataset::CellFormat;
use crate::family::ensure_count;
use crate::output::Grid;
use crate::{Results, Table, memory};

/// Which neighbours are wanted. A bare number converts to that many from among the other rows.
#[derive(Clone, Debug)]
pub struct Neighbours {
    /// For each row, or as many as there are.
    pub count: usize,
    /// Rows to search, in place of the table's other rows.
    pub among: Option<Table>,
    /// Whether each neighbour's cosine similarity is given too.
    pub cosines: bool,
}

impl From<usize> for Neighbours {
    fn from(count: usize) -> Self {
        Self { count, among: None, cosines: false }
    }
}

impl Fitted {
    /// Each row's nearest neighbours, by their names or else their numbers from 1.
    pub fn neighbours(&self, table: &Table, wanted: impl Into<Neighbours>) -> Result<Results> {
        let Neighbours { count, among, cosines } = wanted.into();
        self.ensure_can(Job::Neighbours)?;
        ensure_count("count", Some(count), 1)?;
        let (rows, is_among_own) = (self.rows(table)?, among.is_none());
        let among = among.map_or(Ok(rows.clone()), |others| self.rows(&others))?;
        let count = count.min(among.len() - usize::from(is_among_own));
        ensure!(count > 0, "one row has no neighbours; give more rows, or others with ‹among›");
        ensure!(
            among.len() < 1 << f32::MANTISSA_DIGITS,
            "at most 16 million rows can be searched; give fewer"
        );
        let bytes = 12.0 * among.len() as f64 * self.model().code_width() as f64;
        memory::ensure_room("searching so many rows", bytes, "search fewer")?;

        let encode = |values: &_| self.model().encode(values, self.key);
        let index =
            self.monitor.watching(|| Ok(Index::new(&map(&*among, among.device(), encode)?)?))?;
        let stems = if cosines { &["neighbour", "cosine"][..] } else { &["neighbour"] };
        let header = stems.iter().flat_map(|stem| (1..=count).map(move |n| format!("{stem}_{n}")));
        let mut grid = Grid::of_numbers_for(header.collect(), rows.dataset());
        let names = among.dataset().row_names();
        if let Some(names) = names {
            let numbers = (1..=names.len()).map(|number| number as f64).collect();
            grid.outputs[..count].fill(CellFormat::WordOrNumber(names.into(), numbers));
        }
        let first_number = u32::from(names.is_none());
        Ok(self.by_batch(grid, &rows, move |fitted, _, batch| {
            let found = match is_among_own {
                true => index.around(batch.numbers, count)?,
                false => {
                    index.nearest(&fitted.model().encode(&batch.values, fitted.key)?, count)?
                }
            };
            let cells = found.iter().flat_map(|found| {
                let numbers = found.iter().map(|it| (it.row + first_number) as f64);
                numbers.chain(found.iter().filter(|_| cosines).map(|it| it.cosine.into()))
            });
            Ok(cells.collect())
        }))
    }
}
