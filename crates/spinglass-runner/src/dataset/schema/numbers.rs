//! Chooses a variable for each column of numbers, from its values.

use std::collections::HashSet;

use rayon::prelude::*;

use super::Variable;
use super::number::{Domain, Number, Ordinal, Tally};
use crate::dataset::Dataset;

/// The cells that are held at a time. Larger data is judged by evenly spaced rows.
const MOST_CELLS: usize = 10_000_000;
const FEWEST_ROWS: usize = 2000;

/// What a model does with numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// It minimises squared errors, or only takes them as inputs.
    Network,
    /// It must be able to sample them.
    Density,
    /// Likewise, by chains that pass through a hidden layer.
    Rbm,
}

#[derive(Clone, Copy)]
struct Cell {
    value: f64,
    weight: f32,
    row: u32,
}

/// One for each of `inputs`. A column with few values is a category only if it `may_be_ordinal`.
pub fn variables(
    dataset: &Dataset,
    inputs: &[usize],
    purpose: Purpose,
    may_be_ordinal: bool,
) -> Vec<Variable> {
    let (is_density, fewest) = (purpose != Purpose::Network, dataset.fewest_sharing());
    let has_people = dataset.people().is_some();
    let variable = |cells: Vec<Cell>| {
        let cells = if has_people { once_for_each_person(cells, dataset, fewest) } else { cells };
        let cells = cells.into_iter().map(|cell| (cell.value, cell.weight)).collect();
        let Some(tally) = Tally::new(cells, fewest) else {
            return Variable::Withheld { is_words: false };
        };
        let domain = Domain::of(&tally);
        match Ordinal::of(&domain).filter(|_| is_density && may_be_ordinal) {
            Some(ordinal) => Variable::Ordinal(ordinal),
            None => Variable::Number(Box::new(Number::new(&tally, domain, is_density))),
        }
    };
    let count = dataset.rows().min((MOST_CELLS / inputs.len().max(1)).max(FEWEST_ROWS));
    let blocks = inputs.chunks(MOST_CELLS / count).flat_map(|block| {
        let mut columns = vec![Vec::new(); block.len()];
        dataset.read((0..count).map(|place| place * dataset.rows() / count), |row, values| {
            let weight = dataset.weights().map_or(1.0, |weights| weights[row]);
            let cells =
                columns.iter_mut().zip(block).map(|(column, &input)| (column, values[input]));
            let known = cells.filter(|(_, value)| weight > 0.0 && !value.is_nan());
            known.for_each(|(column, value)| column.push(Cell { value, weight, row: row as u32 }));
        });
        columns.into_par_iter().map(variable).collect::<Vec<_>>()
    });
    blocks.collect()
}

/// One variable for them all, if they are many columns of ratings: mostly blank, and with few values
/// between them. A column with a handful of cells would not show its scale alone.
pub fn shared_scale(dataset: &Dataset, inputs: &[usize], purpose: Purpose) -> Option<Variable> {
    if !inputs.iter().all(|&input| dataset.ranges()[input].has_missing) {
        return None;
    }
    let (count, mut cells) = (dataset.rows().min(MOST_CELLS / inputs.len()), Vec::new());
    dataset.read((0..count).map(|place| place * dataset.rows() / count), |_, values| {
        cells.extend(inputs.iter().map(|&input| (values[input], 1.0)).filter(|it| !it.0.is_nan()));
    });
    let is_mostly_blank = 2 * cells.len() < count * inputs.len();
    let tally = Tally::new(cells, dataset.fewest_sharing()).filter(|_| is_mostly_blank)?;
    let domain = Domain::of(&tally);
    let ordinal = Ordinal::of(&domain)?;
    Some(match purpose {
        Purpose::Network => Variable::Number(Box::new(Number::new(&tally, domain, false))),
        Purpose::Density | Purpose::Rbm => Variable::Ordinal(ordinal),
    })
}

/// A person counts once at each value, and once among the `fewest` people at either end.
fn once_for_each_person(mut cells: Vec<Cell>, dataset: &Dataset, fewest: usize) -> Vec<Cell> {
    let person = |cell: &Cell| dataset.person(cell.row as usize);
    cells.sort_unstable_by(|a, b| a.value.total_cmp(&b.value).then(person(a).cmp(&person(b))));
    cells.dedup_by(|next, kept| {
        let is_repeat = next.value == kept.value && person(next) == person(kept);
        kept.weight += if is_repeat { next.weight } else { 0.0 };
        is_repeat
    });
    for _end in 0..2 {
        let mut met = HashSet::new();
        cells.retain(|cell| met.len() >= fewest || met.insert(person(cell)));
        cells.reverse();
    }
    cells
}
