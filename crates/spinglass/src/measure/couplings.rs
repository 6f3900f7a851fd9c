//! One number for how strongly each two units are coupled.

use std::ops::Range;

use candle_core::Tensor;
use nalgebra::{DMatrix, DVector};

use crate::Result;
use crate::kernel::multiply;
use crate::model::{Boltzmann, Rbm};
use crate::units::Units;

/// It keeps a residue that never occurs from counting for nothing.
const LEAST_FREQUENCY: f64 = 1e-3;

/// The columns of a unit that go into a norm, and how much each counts, with a mean of 1.
struct States {
    columns: Range<usize>,
    emphasis: DVector<f64>,
}

impl States {
    fn new(columns: Range<usize>, emphasis: impl Fn(usize) -> f64) -> Self {
        let emphasis = DVector::from_iterator(columns.len(), columns.clone().map(emphasis));
        Self { emphasis: &emphasis / emphasis.mean(), columns }
    }
}

/// (i, j, value) for each two units with i < j, counted from 0 with the visible ones first.
///
/// Between bits or spins the value is the weight. If any unit is a category, it is the Frobenius
/// norm of the block in the zero-sum gauge, less the average-product correction (Dunn and others 2008).
pub fn couplings(net: &Boltzmann) -> Result<Vec<(usize, usize, f64)>> {
    strengths(net, net.units().each().map(|unit| States::new(unit.columns, |_| 1.0)).collect())
}

/// The same for an alignment, without each site's last state. That is the gap, which comes in runs
/// whether or not the sites touch. The weights of a rare residue are mostly noise, so each counts as the
/// square root of its share in `frequencies`, which has one for each visible column.
pub fn couplings_without_gaps(
    net: &Boltzmann,
    frequencies: &[f32],
) -> Result<Vec<(usize, usize, f64)>> {
    let units = net.units();
    let residues = units
        .each()
        .map(|unit| unit.columns.start..unit.columns.end - usize::from(unit.kind.is_categorical()));
    let emphasis = |column| {
        frequencies.get(column).map_or(1.0, |&it| (f64::from(it) + LEAST_FREQUENCY).sqrt())
    };
    strengths(net, residues.map(|columns| States::new(columns, emphasis)).collect())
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

fn strengths(net: &Boltzmann, units: Vec<States>) -> Result<Vec<(usize, usize, f64)>> {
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

fn block_norm(weight: &[Vec<f32>], first: &States, second: &States) -> f64 {
    let cell = |row: usize, column: usize| {
        f64::from(weight[first.columns.start + row][second.columns.start + column])
    };
    let mut block = DMatrix::from_fn(first.columns.len(), second.columns.len(), cell);
    // What all of a category's states share is a bias on the other unit, not a coupling.
    for States { emphasis, .. } in [first, second] {
        for mut column in block.column_iter_mut().filter(|_| emphasis.len() > 1) {
            column.add_scalar_mut(-column.dot(emphasis) / emphasis.len() as f64);
        }
        block = block.transpose();
    }
    first.emphasis.dot(&(block.map(|it| it * it) * &second.emphasis)).sqrt()
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::Key;
    use crate::units::Kind;

    #[test]
    fn a_coupling_of_rare_residues_counts_for_less_and_a_field_for_nothing() -> Result<()> {
        let strength = |coupled: &dyn Fn(usize, usize) -> bool| {
            let (sites, cpu) = (Units::new(Kind::Categorical(4), 2), &Device::Cpu);
            let cells = (0..64).map(|it| it / 8 < 4 && it % 8 >= 4 && coupled(it / 8, it % 4));
            let half = Tensor::from_iter(cells.map(f32::from), cpu)?.reshape((8, 8))?;
            let net = Boltzmann::random(sites, 0, false, 0.0, Key::new(0), cpu)?;
            let net = Boltzmann { weight: (&half + half.t()?)?, ..net };
            Ok::<_, crate::Error>(
                couplings_without_gaps(&net, &[0.5, 0.4, 0.01, 0.09].repeat(2))?[0].2,
            )
        };
        let [common, rare] = [0, 2].map(|it| strength(&|a, b| a == it && b == it));
        assert!(common? > 2.0 * rare?);
        assert!(strength(&|a, _| a == 1)? < 1e-9);
        Ok(())
    }
}
