//! How many times each row counts.

use anyhow::{Result, bail, ensure};
use spinglass_data::Hints;

use super::Dataset;
use super::file::File;
use super::source::Source;
use crate::wording::counted;

/// One column of numbers, perhaps after row names, or else one line of them.
pub fn read(source: &Source, hints: Hints) -> Result<Vec<f32>> {
    let mut file = File::read(source, hints, &())?;
    let columns: Vec<_> = match file.headings().width {
        2 if file.role(0).tells_rows_apart() => vec![1],
        width if width == 1 || file.contents.rows() == 1 => (0..width).collect(),
        width => bail!("it has {width} columns; give one number for each row"),
    };
    Ok(file.contents.numbers(&columns)?.into_floats())
}

pub fn checked(weights: Vec<f32>, dataset: &Dataset) -> Result<Vec<f32>> {
    ensure!(
        weights.len() == dataset.rows(),
        "found {} for {}; give one for each row",
        counted(weights.len(), "weight"),
        counted(dataset.rows(), "row")
    );
    if let Some(row) = weights.iter().position(|weight| !(0.0..f32::INFINITY).contains(weight)) {
        let (place, weight) = (dataset.row_place(row), weights[row]);
        bail!("the weight for {place} is {weight}; give a number that is 0 or more");
    }
    ensure!(
        weights.iter().any(|&weight| weight > 0.0),
        "every weight is zero; give some row weight"
    );
    Ok(weights)
}
