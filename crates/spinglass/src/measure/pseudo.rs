//! Pseudo-likelihood: how well each unit is predicted from all the others. It needs no normaliser.

use candle_core::{DType, Tensor};
use rayon::prelude::*;

use crate::Result;
use crate::error::require;
use crate::kernel::{Kernel, Loss, cumulant, multiply, zeros};
use crate::model::{Machine, Rbm};
use crate::sample::log_sum_exp;
use crate::units::{Kind, Span};

/// Σ log P(unit | the rest of the state) over the units that are not NaN in each `known` row.
///
/// For an RBM that costs a pass for each unit. Only every `stride`-th is tried, from a different
/// one in each row, and the sum is scaled up.
pub fn pseudo_likelihoods(
    machine: &Machine,
    states: &Tensor,
    known: &Tensor,
    stride: usize,
) -> Result<Vec<f64>> {
    require!(
        machine.visible().all(Kind::is_discrete),
        "pseudo-likelihood is for bits, spins and categories"
    );
    match machine {
        Machine::Restricted(rbm) => {
            restricted(rbm, states, &known.to_vec2()?, stride.clamp(1, rbm.visible.each().count()))
        }
        Machine::General(net) => {
            let (units, targets) = (&net.visible, &known.contiguous()?);
            let values = &net.inputs(states)?.narrow(1, 0, units.columns())?.contiguous()?;
            let (bias, losses) = (&zeros(units.columns(), values.device())?, values.zeros_like()?);
            Loss { values, bias, units, targets, scale: 1.0, losses: Some(&losses) }.run()?;
            Ok(losses.sum(1)?.to_dtype(DType::F64)?.neg()?.to_vec1()?)
        }
    }
}

fn restricted(rbm: &Rbm, rows: &Tensor, known: &[Vec<f32>], stride: usize) -> Result<Vec<f64>> {
    let inputs =
        multiply(rows, &rbm.weight.t()?)?.broadcast_add(&rbm.hidden_bias)?.to_vec2::<f32>()?;
    let (weights, bias) = (rbm.weight.t()?.to_vec2::<f32>()?, rbm.visible_bias.to_vec1::<f32>()?);
    let (rows, units) = (rows.to_vec2::<f32>()?, rbm.visible.each().collect::<Vec<_>>());
    let rows = rows.par_iter().zip(&inputs).enumerate().map(|(number, (row, inputs))| {
        let mut spare = inputs.clone();
        let own = cumulant(&rbm.hidden, &mut spare);
        // The gain in log weight if these columns changed by these amounts.
        let mut gain = |changes: &[(usize, f32)]| {
            spare.copy_from_slice(inputs);
            for &(column, change) in changes {
                spare
                    .iter_mut()
                    .zip(&weights[column])
                    .for_each(|(input, weight)| *input += change * weight);
            }
            let direct: f32 = changes.iter().map(|&(column, change)| change * bias[column]).sum();
            f64::from(direct) + cumulant(&rbm.hidden, &mut spare) - own
        };
        let log_probability = |Span { kind, columns }: &Span| {
            let first = columns.start;
            let gains: Vec<f64> = match kind.binary_states() {
                Some([off, on]) => vec![0.0, gain(&[(first, off + on - 2.0 * row[first])])],
                None => {
                    let on = columns.clone().find(|&column| row[column] > 0.5).unwrap_or(first);
                    columns.clone().map(|column| gain(&[(on, -1.0), (column, 1.0)])).collect()
                }
            };
            -log_sum_exp(gains.into_iter())
        };
        let tried = units[number % stride..].iter().step_by(stride);
        tried
            .filter(|unit| !known[number][unit.columns.start].is_nan())
            .map(log_probability)
            .sum::<f64>()
            * stride as f64
    });
    Ok(rows.collect())
}
