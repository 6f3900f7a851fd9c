//! One number for how strongly each two units are coupled.

use nalgebra::DMatrix;

use crate::Result;
use crate::model::{Boltzmann, to_matrix};
use crate::units::Span;

/// (i, j, value) for each two units with i < j, counted from 0 with the visible ones first.
///
/// Between bits or spins the value is the weight. If any unit is a category, it is the Frobenius
/// norm of the block in the zero-sum gauge, less the average-product correction (Dunn and others 2008).
pub fn couplings(net: &Boltzmann) -> Result<Vec<(usize, usize, f64)>> {
    let (weight, units) = (to_matrix(&net.weight)?, net.units().each().collect::<Vec<_>>());
    let n = units.len();
    let strengths = if n == weight.nrows() {
        weight
    } else {
        let norms = DMatrix::from_fn(n, n, |i, j| block_norm(&weight, &units[i], &units[j]));
        let means = norms.column_sum() / (n - 1) as f64;
        // With one pair there is no background to take off.
        let background = &means * means.transpose() / means.mean().max(f64::MIN_POSITIVE);
        if n > 2 { norms - background } else { norms }
    };
    Ok((0..n)
        .flat_map(|i| (i + 1..n).map(move |j| (i, j)))
        .map(|(i, j)| (i, j, strengths[(i, j)]))
        .collect())
}

fn block_norm(weight: &DMatrix<f64>, first: &Span, second: &Span) -> f64 {
    let shape = (first.columns.len(), second.columns.len());
    let mut block = weight.view((first.columns.start, second.columns.start), shape).into_owned();
    // What all of a category's states share is a bias on the other unit, not a coupling.
    for _ in 0..2 {
        if block.nrows() > 1 {
            block.column_iter_mut().for_each(|mut column| column.add_scalar_mut(-column.mean()));
        }
        block = block.transpose();
    }
    block.norm()
}
