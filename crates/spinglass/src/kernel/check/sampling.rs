//! Cases for the kernels that sample and score.

use candle_core::Tensor;

use super::trial::{Trial, in_sixteenths};
use crate::Result;
use crate::kernel::cuda::Gpu;
use crate::kernel::*;
use crate::units::{Kind, Units};

pub fn cumulant(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, units) = (trial.size(), &trial.visible_units());
    let (out, inputs) = (trial.vector(rows)?, &trial.matrix(rows, units.columns())?);
    let bias = &(trial.vector(units.columns())? * trial.pick(&[1.0, 100.0]))?;
    trial.run(Cumulant { out: &out, inputs, bias, units })?;
    Ok(vec![out])
}

pub fn log_bases(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, units) = (trial.size() % 100, &trial.visible_units());
    let states = &trial.matrix(rows, units.columns())?;
    Ok(vec![trial.run(LogBases { states, units })?])
}

pub fn exchange(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (pairs, columns) = (trial.size(), trial.size());
    let (states, scores) = (trial.matrix(2 * pairs, columns)?, &trial.vector(2 * pairs)?);
    let (streams, key) = (streams(trial, pairs)?, trial.key());
    trial.run(Exchange { states: &states, scores, scale: 0.7, streams: streams.as_ref(), key })?;
    Ok(vec![states])
}

pub fn restricted_sweep(trial: &mut Trial) -> Result<Vec<Tensor>> {
    restricted_sweep_of(trial, false)
}

/// Free chains of binary units, which alone can be swept on a GPU's tensor cores.
pub fn binary_sweep(trial: &mut Trial) -> Result<Vec<Tensor>> {
    restricted_sweep_of(trial, true)
}

fn restricted_sweep_of(trial: &mut Trial, suits_bytes: bool) -> Result<Vec<Tensor>> {
    let property = if suits_bytes { Kind::is_binary } else { |_| true };
    let (visible, hidden) = (&trial.units_with(property), &trial.units_with(property));
    let (rows, columns) = (hidden.columns(), visible.columns());
    let mut weight = if trial.either() {
        trial.matrix(rows, columns)?
    } else {
        trial.matrix(columns, rows)?.t()?
    };
    // Gaussian states are not exact, and must not feed on each other.
    let is_exact = !visible.any(Kind::is_real_valued) && !hidden.any(Kind::is_real_valued);
    weight = in_sixteenths(
        &weight,
        if is_exact { 0.5 } else { 0.3 / (rows.max(columns) as f64).sqrt() },
    )?;
    if trial.either() {
        weight = weight.t()?.contiguous()?.t()?;
    }
    let visible_bias = &in_sixteenths(&trial.vector(columns)?, 1.0)?;
    let hidden_bias = &in_sixteenths(&trial.vector(rows)?, 1.0)?;
    let count = trial.pick(&[1, 4, if is_exact && rows * columns < 300 { 70 } else { 5 }]);
    let choice = trial.pick(&[0, 1, 2, 3, 4, 5]);
    sweep(trial, visible, visible, count, |trial, sweeps| {
        let (weight, free) = (&weight, &Chains { known: None, ..sweeps.chains.clone() });
        let sweeps =
            if suits_bytes { Sweeps { chains: free, excess: None, ..sweeps } } else { sweeps };
        let kernel = RestrictedSweep { weight, visible_bias, hidden_bias, visible, hidden, sweeps };
        // Left to choose, a GPU would sweep all such small machines in the same way.
        let methods = kernel.methods();
        match Gpu::of(&trial.device).filter(|_| !trial.reference) {
            Some(gpu) => kernel.sweep_on(&gpu, methods[choice % methods.len()]),
            None => trial.run(kernel),
        }
    })
}

pub fn general_sweep(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let kinds = [Kind::Bernoulli, Kind::Spin, Kind::Categorical(3)];
    let kinds: Vec<Kind> = (0..trial.pick(&[1, 2, 5, 12])).map(|_| trial.pick(&kinds)).collect();
    let (visible, units): (Units, Units) = (
        kinds[..kinds.len().div_ceil(2)].iter().copied().collect(),
        kinds.iter().copied().collect(),
    );
    let (n, units) = (units.columns(), &units);
    let apart = units.coupling_mask(&trial.device)?;
    let weight = in_sixteenths(&trial.matrix(n, n)?, 0.5)?;
    let weight = &((&weight + weight.t()?)? * &apart)?;
    let triple = in_sixteenths(&trial.matrix(n * n, n)?, 0.1)?.reshape((n, n, n))?;
    let triple = (&triple + triple.transpose(0, 1)?)?;
    let triple = ((&triple + triple.permute((1, 2, 0))?)? + triple.permute((2, 0, 1))?)?;
    let triple =
        (0..3).try_fold(triple, |triple, axis| triple.broadcast_mul(&apart.unsqueeze(axis)?))?;
    let (triple, bias) =
        (trial.either().then_some(&triple), &in_sixteenths(&trial.vector(n)?, 1.0)?);
    let count = trial.pick(&[1, 3, if n < 6 { 70 } else { 2 }]);
    sweep(trial, &visible, units, count, |trial, sweeps| {
        trial.run(GeneralSweep { weight, bias, triple, units, sweeps })
    })
}

pub fn posterior_sweep(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, units, width) = (trial.pick(&[1, 4, 7]), trial.pick(&[1, 5, 18]), trial.size());
    // At the larger scales, products overflow and then weights are too large for them.
    let std_dev = trial.pick(&[0.5, 0.5, 4.0, 30.0]);
    let weight = &in_sixteenths(&trial.matrix(units, width)?, std_dev)?;
    let mut bits =
        |columns| Result::Ok(trial.key().uniform((rows, columns), &trial.device)?.round()?);
    let (states, children, is_missing) =
        (bits(units)?, bits(width)?, (bits(width)? * bits(width)?)?);
    let children = &is_missing.eq(1f32)?.where_cond(&(&children * f64::NAN)?, &children)?;
    let (bias, child_bias) =
        (&trial.vector(units)?, &in_sixteenths(&trial.vector(width)?, std_dev)?);
    let (above, fit, streams) =
        (trial.matrix(rows, units)?, trial.vector(rows)?, streams(trial, rows)?);
    let (from_above, wanted) = (trial.either().then_some(&above), trial.either().then_some(&fit));
    let (beta, key, streams) = (trial.pick(&[1.0, 0.1, 0.0]), trial.key(), streams.as_ref());
    trial.run(PosteriorSweep {
        states: &states,
        bias,
        from_above,
        children,
        child_bias,
        weight,
        beta,
        streams,
        key,
        fit: wanted,
    })?;
    Ok(vec![states, fit])
}

fn streams(trial: &mut Trial, len: usize) -> Result<Option<Tensor>> {
    let streams = trial.key().permutation(len).into_iter().map(|n| u32::MAX - n);
    Ok(trial.either().then_some(Tensor::from_iter(streams, &trial.device)?))
}

fn sweep(
    trial: &mut Trial,
    visible: &Units,
    units: &Units,
    count: usize,
    run: impl Fn(&Trial, Sweeps) -> Result<()>,
) -> Result<Vec<Tensor>> {
    let len = trial.pick(&[1, 2, 7, 35]);
    let mut draw = |units: &Units| {
        units.sample(&units.mean(&trial.matrix(len, units.columns())?)?, trial.key())
    };
    let (states, known) = (draw(units)?, draw(visible)?);
    let cells = (0..len).flat_map(|_| visible.each());
    let missing =
        cells.flat_map(|unit| vec![trial.pick(&[0.0, f32::NAN]); unit.columns.len()]).collect();
    let known = (Tensor::from_vec(missing, known.shape(), &trial.device)? + known)?;
    let ladder = in_sixteenths(&trial.vector(len)?.tanh()?.abs()?, 1.0)?;
    let (known, ladder) = (trial.either().then_some(known), trial.either().then_some(ladder));
    let chains = &Chains { states, known, ladder, streams: streams(trial, len)? };
    let bases = in_sixteenths(&trial.matrix(3, units.columns())?, 1.0)?;
    let of_each = Tensor::from_iter((0..len as u32).map(|chain| chain / 4 % 3), &trial.device)?;
    let base = &if trial.either() { bases.get(0)? } else { bases.index_select(&of_each, 0)? };
    let excess = trial.vector(len)?;
    let ((beta, beta_step), key) = (trial.pick(&[(1.0, 0.0), (0.0, 1.0 / 128.0)]), trial.key());
    let wanted = trial.either().then_some(&excess);
    run(trial, Sweeps { chains, base, count, beta, beta_step, key, excess: wanted })?;
    Ok(vec![chains.states.clone(), excess])
}
