//! The likelihood of a deep Boltzmann machine.
//!
//! A row's weight sums out the odd layers exactly. It takes the even ones by enumeration if they are
//! few, and otherwise by importance sampling from their mean field, which tends to fall short.

use candle_core::{DType, Device, Tensor};

use super::ais::mean_weight;
use super::likelihood::{
    QUICK_FOR_A_ROW, charged, choose, cost_of_rows, normalise, row_log_weights,
};
use super::{Annealing, LogLikelihood, Method, log_likelihood};
use crate::kernel::multiply;
use crate::model::{DeepBoltzmann, replace_missing};
use crate::progress::{Meter, Task};
use crate::rows::{
    JointRows, Rows, TensorRows, batch_count, for_each_batch, random_rows, weighted_mean,
};
use crate::sample::{Enumeration, Routes, incomplete_rows, pick, row_streams};
use crate::{Key, Result, streams};

/// How the latent states of each row are drawn.
#[derive(Clone, Copy)]
struct Proposals {
    count: usize,
    /// With the same random numbers for all, rows are ranked better. Their mean is then noisier.
    are_shared: bool,
}

const FOR_LIKELIHOOD: Proposals = Proposals { count: 256, are_shared: false };
const FOR_SCORES: Proposals = Proposals { count: 32, are_shared: true };

/// The mean log-likelihood of the rows' observed values. It is exact where that takes seconds, and
/// otherwise `effort` is for the AIS of the normaliser.
pub fn dbm_likelihood(
    net: &DeepBoltzmann,
    rows: &dyn Rows,
    method: Option<Method>,
    effort: Annealing,
    key: Key,
) -> Result<LogLikelihood> {
    streams! { enum Stream { Rows = 0, StartRows = 1, Normaliser = 2 } }
    let (joint, padded) = (net.joint(), &JointRows::new(rows, net));
    let method = choose(joint, cost_of_rows(&joint.machine, padded)?, method)?;
    if method == Method::Exact {
        return log_likelihood(joint, padded, Some(method), effort, key);
    }
    let log_weights = log_weights(net, rows, FOR_LIKELIHOOD, key.fold(Stream::Rows))?;
    let typical = random_rows(padded, effort.runs, key.fold(Stream::StartRows))?;
    let log_weight = weighted_mean(rows, &log_weights);
    normalise(joint, log_weight, &typical, method, effort, key.fold(Stream::Normaliser))
}

/// Each row's free energy. Missing values are treated as in [`free_energies`](super::free_energies).
pub fn dbm_free_energies(net: &DeepBoltzmann, rows: &dyn Rows, key: Key) -> Result<Tensor> {
    charged(net.joint(), rows, log_weights(net, rows, FOR_SCORES, key)?)
}

/// Whether a complete row's hidden states are too many to sum over.
pub fn needs_importance_sampling(net: &DeepBoltzmann) -> Result<bool> {
    let joint = net.joint();
    let row = joint.padded(&net.observed_part(&joint.means().unsqueeze(0)?)?)?.to_vec2()?;
    let routes = Routes::plan(&joint.machine, &row, Enumeration::cost_of_log_z, QUICK_FOR_A_ROW)?;
    Ok(!routes.sampled.is_empty())
}

fn log_weights(
    net: &DeepBoltzmann,
    rows: &dyn Rows,
    proposals: Proposals,
    key: Key,
) -> Result<Vec<f64>> {
    let joint = net.joint();
    let as_an_rbm =
        |rows: &dyn Rows| row_log_weights(joint, &JointRows::new(rows, net), QUICK_FOR_A_ROW, key);
    if !needs_importance_sampling(net)? {
        return as_an_rbm(rows);
    }
    let (meter, mut all) = (Meter::start(Task::Sampling, batch_count(rows))?, Vec::new());
    let typical = joint.means().narrow(0, 0, rows.units().columns())?;
    for_each_batch(rows, |batch| {
        let mut own = sampled(net, &replace_missing(&batch.values, &typical)?, proposals, key)?;
        // Missing values may have several modes, of which mean field would find one.
        let open = incomplete_rows(&batch.values)?;
        if !open.is_empty() {
            let annealed =
                as_an_rbm(&TensorRows::new(pick(&batch.values, &open)?, rows.units().clone())?)?;
            open.iter().zip(annealed).for_each(|(&row, log_weight)| own[row as usize] = log_weight);
        }
        all.extend(own);
        meter.advance(1)
    })?;
    Ok(all)
}

fn sampled(net: &DeepBoltzmann, rows: &Tensor, proposals: Proposals, key: Key) -> Result<Vec<f64>> {
    let machine = &net.joint().machine;
    let Some(latent) = net.latent_layer()? else {
        return Ok(machine.log_weights(rows)?.to_dtype(DType::F64)?.to_vec1()?);
    };
    let inputs =
        multiply(&net.mean_field(rows)?.odd, &latent.weight.t()?)?.broadcast_add(&latent.bias)?;
    let (means, normalisers) = (latent.units.mean(&inputs)?, latent.units.cumulant(&inputs)?);
    let streams = if proposals.are_shared { vec![0] } else { row_streams(rows, 1)?.to_vec1()? };
    let meter = Meter::start(Task::Sampling, proposals.count)?;
    let log_weights = (0..proposals.count).map(|draw| {
        let uniforms = key.fold(draw).uniform_streams(&streams, means.dim(1)?, rows.device())?;
        let states = uniforms.broadcast_lt(&means)?.to_dtype(DType::F32)?;
        let log_probabilities = ((&states * &inputs)?.sum(1)? - &normalisers)?;
        meter.advance(1)?;
        Ok((machine.log_weights(&Tensor::cat(&[rows, &states], 1)?)? - log_probabilities)?)
    });
    let log_weights = Tensor::stack(&log_weights.collect::<Result<Vec<_>>>()?, 1)?;
    let log_weights = log_weights.to_device(&Device::Cpu)?.to_dtype(DType::F64)?.to_vec2()?;
    Ok(log_weights.iter().map(|own| mean_weight(own).value).collect())
}
