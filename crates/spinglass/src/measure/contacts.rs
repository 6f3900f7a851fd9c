//! How likely each two sites of an alignment are to touch.

use super::couplings::{corrected, each_pair, norms};
use crate::Result;
use crate::model::Boltzmann;

/// A pair gains this share of the strength of each of the eight pairs around it in the contact map.
const NEIGHBOUR_SHARE: f64 = 0.2;
/// A neighbour counts for at most this many median strengths, so that a clear contact always comes
/// before the neighbours of a far stronger one.
const LARGEST_NEIGHBOUR: f64 = 12.0;

/// (i, j, strength) for each two units with i < j, counted from 0 with the visible ones first.
///
/// A strength starts as the norm that [`couplings`](super::couplings) gives, without each site's last
/// state. That is the gap, which comes in runs whether or not the sites touch. Where two residues touch,
/// their neighbours in the chain are close too, so each pair then borrows from those around it. Sites
/// with no couplings play no part, and their pairs get 0.
pub fn couplings_without_gaps(net: &Boltzmann) -> Result<Vec<(usize, usize, f64)>> {
    let (weight, units) = (net.weight.to_vec2::<f32>()?, net.units());
    let is_coupled = |rows: &[Vec<f32>]| rows.iter().flatten().any(|&it| it != 0.0);
    let coupled =
        units.each().enumerate().filter(|(_, unit)| is_coupled(&weight[unit.columns.clone()]));
    let (numbers, residues): (Vec<_>, Vec<_>) = coupled
        .map(|(number, unit)| {
            (number, unit.columns.start..unit.columns.end - usize::from(unit.kind.is_categorical()))
        })
        .unzip();
    let mut pairs = corrected(norms(&weight, &residues), residues.len());
    let (count, visible) = (units.each().count(), net.visible.each().count());
    borrow_from_neighbours(&mut pairs, numbers.partition_point(|&number| number < visible));
    let mut strengths = vec![0.0; count * count];
    pairs.into_iter().for_each(|(i, j, value)| strengths[numbers[i] * count + numbers[j]] = value);
    Ok(each_pair(count).map(|(i, j)| (i, j, strengths[i * count + j])).collect())
}

/// Only the first units are `sites` of the chain.
fn borrow_from_neighbours(pairs: &mut [(usize, usize, f64)], sites: usize) {
    let mut sizes = Vec::from_iter(pairs.iter().map(|pair| pair.2.abs()));
    sizes.sort_by(f64::total_cmp);
    let largest = LARGEST_NEIGHBOUR * sizes.get(sizes.len() / 2).unwrap_or(&0.0);
    // With a margin of zeros all round.
    let mut lent = vec![vec![0.0; sites + 2]; sites + 2];
    for &(i, j, value) in pairs.iter().filter(|pair| pair.1 < sites) {
        lent[i + 1][j + 1] = value.min(largest).max(-largest);
    }
    for (i, j, value) in pairs.iter_mut().filter(|pair| pair.1 < sites && pair.2 != 0.0) {
        let square: f64 = lent[*i..*i + 3].iter().flat_map(|row| &row[*j..*j + 3]).sum();
        *value += NEIGHBOUR_SHARE * (square - lent[*i + 1][*j + 1]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_gains_from_a_stem_but_its_neighbours_do_not_pass_a_clear_contact() {
        let planted = |i, j| match (i, j) {
            (3, 20) | (4, 19) => 4.0,
            (5, 18) | (10, 26) => 0.3,
            _ => 0.01,
        };
        let mut pairs = Vec::from_iter(each_pair(30).map(|(i, j)| (i, j, planted(i, j))));
        borrow_from_neighbours(&mut pairs, 30);
        let of = |i, j| pairs.iter().find(|pair| (pair.0, pair.1) == (i, j)).unwrap().2;
        assert!(of(5, 18) > of(10, 26) + 0.02, "{} {}", of(5, 18), of(10, 26));
        assert!(of(10, 26) > 2.0 * of(3, 19), "{} {}", of(10, 26), of(3, 19));
    }
}
