//! One number for how strongly each two units are coupled.

use std::ops::Range;

use candle_core::Tensor;
use nalgebra::DMatrix;

use crate::Result;
use crate::kernel::multiply;
use crate::model::{Boltzmann, Rbm};
use crate::units::Units;

/// (i, j, value) for each two units with i < j, counted from 0 with the visible ones first.
///
/// Between bits or spins the value is the weight. If any unit is a category, it is the Frobenius
/// norm of the block in the zero-sum gauge, less the average-product correction (Dunn and others 2008).
pub fn couplings(net: &Boltzmann) -> Result<Vec<(usize, usize, f64)>> {
    strengths(net, net.units().each().map(|unit| unit.columns).collect())
}

/// The same for an alignment, without each site's last state. That is the gap, which comes in runs
/// whether or not the sites touch.
pub fn couplings_without_gaps(net: &Boltzmann) -> Result<Vec<(usize, usize, f64)>> {
    let units = net.units();
    let residues = units
        .each()
        .map(|unit| unit.columns.start..unit.columns.end - usize::from(unit.kind.is_categorical()));
    strengths(net, residues.collect())
}

/// The machine of pairs that is nearest to an RBM around some states: each hidden unit's Γ is expanded
/// to second order (Tubiana and others 2019).
pub fn effective_pairs(rbm: &Rbm, states: &Tensor) -> Result<Boltzmann> {
    let variances = rbm.hidden.slope(&rbm.upward().means(states)?)?.mean(0)?.unsqueeze(1)?;
    let weight = multiply(&rbm.weight.t()?, &rbm.weight.broadcast_mul(&variances)?)?;
    Ok(Boltzmann {
        weight: (weight * rbm.visible.coupling_mask(states.device())?)?,
        bias: rbm.visible_bias.clone(),
        triple: None,
        visible: rbm.visible.clone(),
        hidden: Units::from_iter([]),
    })
}

fn strengths(net: &Boltzmann, units: Vec<Range<usize>>) -> Result<Vec<(usize, usize, f64)>> {
    let (weight, n) = (net.weight.to_vec2::<f32>()?, units.len());
    let pairs = (0..n).flat_map(|i| (i + 1..n).map(move |j| (i, j)));
    if n == weight.len() {
        return Ok(pairs.map(|(i, j)| (i, j, weight[i][j].into())).collect());
    }
    let mut norms =
        Vec::from_iter(pairs.map(|(i, j)| (i, j, block_norm(&weight, &units[i], &units[j]))));
    let mut means = vec![0f64; n];
    for &(i, j, norm) in &norms {
        [i, j].into_iter().for_each(|unit| means[unit] += norm / (n - 1) as f64);
    }
    let overall = (means.iter().sum::<f64>() / n as f64).max(f64::MIN_POSITIVE);
    // With one pair there is no background to take off.
    for (i, j, norm) in norms.iter_mut().filter(|_| n > 2) {
        *norm -= means[*i] * means[*j] / overall;
    }
    Ok(norms)
}

fn block_norm(weight: &[Vec<f32>], first: &Range<usize>, second: &Range<usize>) -> f64 {
    let cell =
        |row: usize, column: usize| f64::from(weight[first.start + row][second.start + column]);
    let mut block = DMatrix::from_fn(first.len(), second.len(), cell);
    // What all of a category's states share is a bias on the other unit, not a coupling.
    for _ in 0..2 {
        if block.nrows() > 1 {
            block.column_iter_mut().for_each(|mut column| column.add_scalar_mut(-column.mean()));
        }
        block = block.transpose();
    }
    block.norm()
}
