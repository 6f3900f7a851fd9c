//! Chooses a variable for each column of numbers, from its values.

use rayon::prelude::*;

use super::Variable;
use super::number::{Domain, Number, Ordinal, Tally};
use super::rare::fewest_sharing;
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

/// One for each of `inputs`. A column with few values is a category only if it `may_be_ordinal`.
pub fn variables(
    dataset: &Dataset,
    inputs: &[usize],
    purpose: Purpose,
    may_be_ordinal: bool,
) -> Vec<Variable> {
    let (is_density, fewest) = (purpose != Purpose::Network, fewest_sharing(dataset.rows()));
    let variable = |cells| {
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
            known.for_each(|(column, value)| column.push((value, weight)));
        });
        columns.into_par_iter().map(variable).collect::<Vec<_>>()
    });
    blocks.collect()
}
