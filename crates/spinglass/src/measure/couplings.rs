//! One number for how strongly each two units are coupled.

use std::ops::Range;

use candle_core::Tensor;
use nalgebra::DMatrix;

use crate::Result;
use crate::kernel::multiply;
use crate::model::{Boltzmann, Rbm};
use crate::units::{Kind, Span, Units};

/// (i, j, value) for each two units with i < j, counted from 0 with the visible ones first.
///
/// Between units of two states the value is the signed weight, as [`two_states_as_bits`] has it. For
/// any other pair it is the Frobenius norm of the block in the zero-sum gauge, less the average-product
/// correction (Dunn and others 2008).
pub fn couplings(net: &Boltzmann) -> Result<Vec<(usize, usize, f64)>> {
    let net = two_states_as_bits(net)?;
    let (weight, units) = (net.weight.to_vec2::<f32>()?, net.units());
    let units = Vec::from_iter(units.each().map(|unit| unit.columns));
    let mut pairs = corrected(norms(&weight, &units), units.len());
    for (i, j, value) in &mut pairs {
        if units[*i].len() == 1 && units[*j].len() == 1 {
            *value = weight[units[*i].start][units[*j].start].into();
        }
    }
    Ok(pairs)
}

/// The same distribution of pairs, with each category of two states as one bit, which is on in the second.
/// Any triples are left out, with those bits off.
pub fn two_states_as_bits(net: &Boltzmann) -> Result<Boltzmann> {
    const TWO: Kind = Kind::Categorical(2);
    if !net.visible.any(|kind| kind == TWO) {
        return Ok(Boltzmann { triple: None, ..net.clone() });
    }
    // Each new column is an old one, less any first state that it takes the place of.
    let (mut columns, mut all_off) = (Vec::new(), vec![0f32; net.bias.elem_count()]);
    for unit in net.units().each() {
        if unit.kind == TWO {
            all_off[unit.columns.start] = 1.0;
            columns.push((unit.columns.start + 1, Some(unit.columns.start)));
        } else {
            columns.extend(unit.columns.map(|column| (column, None)));
        }
    }
    let (device, mut weight) = (net.bias.device(), net.weight.clone());
    let all_off = Tensor::new(all_off, device)?.unsqueeze(0)?;
    if let Some(triple) = &net.triple {
        weight = (weight
            + multiply(&all_off, &triple.flatten_from(1)?)?.reshape(net.weight.shape())?)?;
    }
    let reduce = |row: &Vec<f32>| {
        Vec::from_iter(columns.iter().map(|&(on, off)| row[on] - off.map_or(0.0, |off| row[off])))
    };
    let reduce_rows = |matrix: Tensor| -> Result<Tensor> {
        Ok(Tensor::new(Vec::from_iter(matrix.to_vec2()?.iter().map(reduce)), device)?)
    };
    let kinds =
        net.visible.each().map(|unit| if unit.kind == TWO { Kind::Bernoulli } else { unit.kind });
    Ok(Boltzmann {
        weight: reduce_rows(reduce_rows(weight)?.t()?)?,
        bias: reduce_rows(net.inputs(&all_off)?)?.squeeze(0)?,
        triple: None,
        visible: kinds.collect(),
        hidden: net.hidden.clone(),
    })
}

/// For each pair in the order of [`couplings`], the slope β of its block of weights, which is nearest to
/// β x y and terms in x or y alone. The states count as often as the visible `means` say.
///
/// `values` has the numbers x that a visible unit's states stand for, if they are ordered. Units of
/// two states need none. Other pairs have no slope.
pub fn linear_couplings(
    net: &Boltzmann,
    means: &[f32],
    values: &[Option<&[f64]>],
) -> Result<Vec<Option<f64>>> {
    let contrast = |(number, Span { columns, .. }): (usize, Span)| {
        let coefficients = match columns.len() {
            1 => vec![1.0],
            2 => vec![-1.0, 1.0],
            _ => regression(values.get(number).copied()??, &means[columns.clone()]),
        };
        Some(Vec::from_iter(columns.zip(coefficients)))
    };
    let (weight, units) = (net.weight.to_vec2::<f32>()?, net.units());
    let contrasts = Vec::from_iter(units.each().enumerate().map(contrast));
    let slope = |(i, j): (usize, usize)| {
        let (first, second) = contrasts[i].as_ref().zip(contrasts[j].as_ref())?;
        let along = |row: &[f32]| second.iter().map(|&(j, y)| y * f64::from(row[j])).sum::<f64>();
        Some(first.iter().map(|&(i, x)| x * along(&weight[i])).sum())
    };
    Ok(each_pair(contrasts.len()).map(slope).collect())
}

/// What to multiply a function of some `values` by, to get its slope by weighted least squares.
fn regression(values: &[f64], shares: &[f32]) -> Vec<f64> {
    let states = || values.iter().zip(shares.iter().map(|&share| f64::from(share)));
    let mean =
        states().map(|(x, share)| share * x).sum::<f64>() / states().map(|it| it.1).sum::<f64>();
    let variance: f64 = states().map(|(x, share)| share * (x - mean).powi(2)).sum();
    states().map(|(x, share)| share * (x - mean) / variance).collect()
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

pub(super) fn each_pair(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |i| (i + 1..count).map(move |j| (i, j)))
}

/// Of the block of weights between each two of these runs of columns, in the zero-sum gauge.
pub(super) fn norms(weight: &[Vec<f32>], units: &[Range<usize>]) -> Vec<(usize, usize, f64)> {
    let norm = |first: &Range<usize>, second: &Range<usize>| {
        let cell = |i: usize, j: usize| f64::from(weight[first.start + i][second.start + j]);
        let mut block = DMatrix::from_fn(first.len(), second.len(), cell);
        // What all of a category's states share is a bias on the other unit, not a coupling.
        for _side in 0..2 {
            for mut column in block.column_iter_mut().filter(|column| column.len() > 1) {
                column.add_scalar_mut(-column.mean());
            }
            block = block.transpose();
        }
        block.norm()
    };
    each_pair(units.len()).map(|(i, j)| (i, j, norm(&units[i], &units[j]))).collect()
}

/// Takes the average-product correction off the norms of all pairs of so many units.
pub(super) fn corrected(
    mut norms: Vec<(usize, usize, f64)>,
    count: usize,
) -> Vec<(usize, usize, f64)> {
    let mut means = vec![0f64; count];
    for &(i, j, norm) in &norms {
        [i, j].into_iter().for_each(|unit| means[unit] += norm / (count - 1) as f64);
    }
    let overall = (means.iter().sum::<f64>() / count as f64).max(f64::MIN_POSITIVE);
    // With one pair there is no background to take off, and a pair that was held at zero has none.
    for (i, j, norm) in norms.iter_mut().filter(|pair| count > 2 && pair.2 > 0.0) {
        *norm -= means[*i] * means[*j] / overall;
    }
    norms
}
