//! A lower bound on a deep belief net's likelihood.
//!
//! Each RBM replaces the prior that the one below had over its hidden units. So the bound is the
//! first RBM's log weight, plus for each replacement the mean gain in log weight of states drawn on
//! the way up, less the top RBM's log normaliser. The other normalisers cancel.

use candle_core::{DType, Device, Tensor};

use super::likelihood::{QUICK_FOR_A_ROW, choose, normalise, row_log_weights};
use super::{Annealing, LogLikelihood, Method, free_energies};
use crate::model::{DeepBeliefNet, Machine};
use crate::progress::{Meter, Task};
use crate::rows::{Rows, batch_count, map, random_rows, weighted_mean};
use crate::{Key, Result, streams};

/// Passes up from each row.
const PASSES: usize = 8;

streams! { enum Stream { FirstLayer = 0, Gains = 1, StartRows = 2, PassUp = 3, Normaliser = 4 } }

/// The mean over the rows. `method` and `effort` are for the top RBM's normaliser.
pub fn likelihood_bound(
    net: &DeepBeliefNet,
    rows: &dyn Rows,
    method: Option<Method>,
    effort: Annealing,
    key: Key,
) -> Result<LogLikelihood> {
    let method = choose(net.top(), 0.0, method)?;
    let first =
        row_log_weights(&net.layers()[0], rows, QUICK_FOR_A_ROW, key.fold(Stream::FirstLayer))?;
    let log_weight = weighted_mean(rows, &first)
        + weighted_mean(rows, &gains(net, rows, key.fold(Stream::Gains))?.to_vec1()?);
    let mut starts = net.pass_up(
        &random_rows(rows, effort.runs, key.fold(Stream::StartRows))?,
        rows.has_missing(),
        key.fold(Stream::PassUp),
    )?;
    normalise(
        net.top(),
        log_weight,
        &starts.remove(starts.len() - 1),
        method,
        effort,
        key.fold(Stream::Normaliser),
    )
}

/// Minus each row's bound, up to a constant. Missing values are treated as in [`free_energies`].
pub fn deep_free_energies(net: &DeepBeliefNet, rows: &dyn Rows, key: Key) -> Result<Tensor> {
    Ok((free_energies(&net.layers()[0], rows, key.fold(Stream::FirstLayer))?
        - gains(net, rows, key.fold(Stream::Gains))?)?)
}

fn gains(net: &DeepBeliefNet, rows: &dyn Rows, key: Key) -> Result<Tensor> {
    let meter = Meter::start(Task::Sampling, PASSES * batch_count(rows))?;
    map(rows, &Device::Cpu, |known| {
        let mut total = Tensor::zeros(known.dim(0)?, DType::F64, known.device())?;
        for pass in 0..PASSES {
            let states = net.pass_up(known, rows.has_missing(), key.fold(pass))?;
            for ((below, above), states) in
                net.below_top().iter().zip(&net.layers()[1..]).zip(&states[1..])
            {
                let old_prior = Machine::Restricted(below.transposed()?);
                total = (total
                    + (above.machine.log_weights(states)? - old_prior.log_weights(states)?)?
                        .to_dtype(DType::F64)?)?;
            }
            meter.advance(1)?;
        }
        Ok((total / PASSES as f64)?)
    })
}
