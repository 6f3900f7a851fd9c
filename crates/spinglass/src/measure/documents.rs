//! The likelihood of documents under a replicated softmax, in which each length has a normaliser.
//!
//! With the hidden biases shared out among the words, Z for D words is Σₕ exp(D·g(h)), where g(h)
//! is the log normaliser of one word. So D acts as an inverse temperature, and one run of annealing
//! from no words upward passes through every length.

use std::collections::BTreeMap;

use candle_core::{DType, Tensor};

use super::ais::{Estimate, mean_weight};
use super::likelihood::{LONGEST_WAIT, QUICK};
use super::{Annealing, Method};
use crate::error::require;
use crate::kernel::{Cumulant, Kernel, cumulant, multiply, zeros};
use crate::model::{Layer, Machine, Rbm, replace_missing};
use crate::progress::{Meter, Task, report, track};
use crate::rows::in_parts;
use crate::rows::{Rows, for_each_batch, weighted_mean};
use crate::sample::{Enumeration, log_sum_exp};
use crate::units::{Kind, Units};
use crate::{Error, Key, Label, Result, streams};

/// Annealing takes time in the square of the longest document's words.
pub const LONGEST_ANNEALED: usize = 10_000;
/// The step from one length to the next is fixed, so further sweeps only help the chains to mix.
const MOST_SWEEPS: usize = 5;
const MOST_STATES: f64 = (1 << 22) as f64;

/// The mean log-probability of each row's counts, given its length. The rows are scaled to the
/// RBM's common length, and `lengths` are their own.
pub fn document_likelihood(
    rbm: &Rbm,
    rows: &dyn Rows,
    lengths: &[usize],
    method: Option<Method>,
    effort: Annealing,
    key: Key,
) -> Result<(Estimate, Method)> {
    let common = rbm.visible.document_length();
    require!(common.is_some() && lengths.len() == rows.len(), "each document needs a length");
    let (rbm, transposed) = (rbm.with_bias_in_weights()?, Machine::Restricted(rbm.transposed()?));
    let mut log_zs: BTreeMap<usize, Estimate> =
        lengths.iter().map(|&length| (length, Estimate::exactly(0.0))).collect();
    let enumeration = Enumeration::new(&transposed, &[]);
    let cost = match enumeration.len() {
        states if states > MOST_STATES => f64::INFINITY,
        states => states * (3 * rbm.visible.columns() + 10 * log_zs.len()) as f64,
    };
    let method = method.unwrap_or(if cost <= QUICK { Method::Exact } else { Method::Ais });
    match method {
        Method::Exact if cost > LONGEST_WAIT => return Err(Error::TooManyStates),
        Method::Exact => enumerate(&rbm, &enumeration.all()?, &mut log_zs)?,
        Method::Ais => anneal(&rbm, effort, key, &mut log_zs)?,
    }
    let mut each = log_weights(&rbm, rows, lengths, common.unwrap_or(1))?;
    each.iter_mut().zip(lengths).for_each(|(each, length)| *each -= log_zs[length].value);
    // The lengths share their runs, so their errors add up and do not cancel.
    let errors: Vec<f64> = lengths.iter().map(|length| log_zs[length].standard_error).collect();
    let (value, standard_error) = (weighted_mean(rows, &each), weighted_mean(rows, &errors));
    Ok((Estimate { value, standard_error }, method))
}

/// −F(counts), with the number of orders that the words could come in.
fn log_weights(rbm: &Rbm, rows: &dyn Rows, lengths: &[usize], common: usize) -> Result<Vec<f64>> {
    let (machine, mut all) = (Machine::Restricted(rbm.clone()), Vec::new());
    let log_factorial = |count: f32| libm::lgamma(f64::from(count) + 1.0);
    for_each_batch(rows, |batch| {
        let stretches =
            batch.numbers.iter().map(|&row| lengths[row as usize] as f32 / common as f32);
        let stretches = Tensor::from_iter(stretches, rows.device())?.unsqueeze(1)?;
        let known = replace_missing(&batch.values, &zeros((), rows.device())?)?;
        let counts = known.broadcast_mul(&stretches)?.round()?;
        let own = machine.log_weights(&counts)?.to_vec1::<f32>()?;
        all.extend(counts.to_vec2::<f32>()?.iter().zip(own).map(|(counts, own)| {
            let repeats = counts.iter().filter(|&&count| count > 1.0).map(|&it| log_factorial(it));
            f64::from(own) + log_factorial(counts.iter().sum()) - repeats.sum::<f64>()
        }));
        Ok(())
    })?;
    Ok(all)
}

/// g(h) for each row of hidden states.
fn word_cumulants(rbm: &Rbm, hidden: &Tensor) -> Result<Vec<f64>> {
    let (out, inputs) = (&zeros(hidden.dim(0)?, hidden.device())?, &multiply(hidden, &rbm.weight)?);
    let units = &Units::new(Kind::Categorical(rbm.visible.columns()), 1);
    Cumulant { out, inputs, bias: &rbm.visible_bias, units }.run()?;
    Ok(out.to_dtype(DType::F64)?.to_vec1()?)
}

fn enumerate(rbm: &Rbm, states: &Tensor, log_zs: &mut BTreeMap<usize, Estimate>) -> Result<()> {
    let parts = in_parts(states, rbm.visible.columns(), 1 << 20)?;
    let cumulants =
        track(Task::Enumerating, &parts, |states| word_cumulants(rbm, states))?.concat();
    let meter = Meter::start(Task::Enumerating, log_zs.len())?;
    for (&length, log_z) in log_zs {
        log_z.value = log_sum_exp(cumulants.iter().map(|cumulant| length as f64 * cumulant));
        meter.advance(1)?;
    }
    Ok(())
}

fn anneal(
    rbm: &Rbm,
    effort: Annealing,
    key: Key,
    log_zs: &mut BTreeMap<usize, Estimate>,
) -> Result<()> {
    streams! { enum Stream { Start = 0, Lengths = 1 } }
    streams! { enum Sweep { Visible = 0, Hidden = 1 } }
    let (longest, words) = (log_zs.keys().copied().max().unwrap_or(0), rbm.visible.columns());
    require!(
        effort.runs > 1 && longest <= LONGEST_ANNEALED,
        "AIS needs at least two chains, and documents of at most {LONGEST_ANNEALED} words"
    );
    let (upward, downward) = (rbm.upward(), rbm.downward()?);
    let mut hidden = upward
        .sample(&zeros((effort.runs, words), rbm.weight.device())?, key.fold(Stream::Start))?;
    let mut log_weights =
        vec![cumulant(&rbm.hidden, &mut vec![0.0; rbm.hidden.columns()]); effort.runs];
    let meter = Meter::start(Task::Annealing, longest + 1)?;
    for length in 0..=longest {
        log_zs.entry(length).and_modify(|log_z| *log_z = mean_weight(&log_weights));
        let gains = word_cumulants(rbm, &hidden)?;
        log_weights.iter_mut().zip(gains).for_each(|(log_weight, gain)| *log_weight += gain);
        let units = Units::new(Kind::Counts { words, length: length + 1 }, 1);
        let downward = Layer { units, ..downward.clone() };
        for sweep in 0..(effort.temperatures / (longest + 1)).clamp(1, MOST_SWEEPS) {
            let key = key.fold(Stream::Lengths.nth(length)).fold(sweep);
            hidden = upward.sample(
                &downward.sample(&hidden, key.fold(Sweep::Visible))?,
                key.fold(Sweep::Hidden),
            )?;
            report()?;
        }
        meter.advance(1)?;
    }
    Ok(())
}
