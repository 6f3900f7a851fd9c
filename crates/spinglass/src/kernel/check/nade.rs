//! The kernels of a NADE, run on random arguments.

use candle_core::{DType, Tensor};

use super::trial::Trial;
use crate::Result;
use crate::kernel::{Conceal, Conditionals, DrawUnit, Embed, LogLoss, Rectify, RectifyBack};
use crate::units::{Bins, Coding, Kind, Units};

/// A few units of any kinds, and rows of their states with some units missing.
fn coded_rows(trial: &mut Trial) -> Result<(Coding, Tensor)> {
    let kinds = [Kind::Bernoulli, Kind::Spin, Kind::Gaussian, Kind::Categorical(3)];
    let units = Units::from_iter((0..trial.pick(&[1, 3, 9])).map(|_| trial.pick(&kinds)));
    let reals = units.each().filter(|unit| unit.kind.is_real_valued());
    let bins = reals.map(|_| Bins::even(trial.pick(&[1, 5, 16, 37])));
    let (coding, rows) = (Coding::new(&units, bins.collect::<Result<_>>()?)?, trial.size() % 100);
    let states = units.sample(&units.mean(&trial.matrix(rows, units.columns())?)?, trial.key())?;
    let gaps = trial.matrix(rows, coding.count())?.zeros_like()?;
    let owners = Tensor::new(&coding.owners[..], &trial.device)?;
    Ok((coding, (states + trial.with_missing(&gaps)?.index_select(&owners, 1)?)?))
}

pub fn conceal(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let ((coding, rows), key) = (coded_rows(trial)?, trial.key());
    let (shown, targets) = (&rows.zeros_like()?, &rows.zeros_like()?);
    trial.run(Conceal { shown, targets, rows: &rows, coding: &coding, skew: 0.5, key })?;
    [shown, targets].into_iter().map(comparable).collect()
}

/// With 9 for NaN, and nothing below −9.
fn comparable(rows: &Tensor) -> Result<Tensor> {
    Ok(rows.eq(rows)?.where_cond(rows, &(rows.ones_like()? * 9.0)?)?.maximum(-9f32)?)
}

pub fn embed(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (coding, rows) = coded_rows(trial)?;
    let ((len, columns), coding, rows) = (rows.dims2()?, &coding, &rows);
    let (features, flags) =
        (trial.matrix(len, coding.features())?, trial.matrix(len, coding.count())?);
    let centre = &trial.vector(columns)?;
    trial.run(Embed { features: &features, flags: &flags, rows, centre, coding })?;
    Ok(vec![features, flags])
}

pub fn rectify(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, units) = (trial.size(), trial.size());
    let (values, deltas) = (trial.matrix(rows, units)?, trial.matrix(rows, units)?);
    let (bias, dropout, key) = (&trial.vector(units)?, trial.pick(&[0.0, 0.25]), trial.key());
    trial.run(Rectify { values: &values, bias, dropout, key })?;
    trial.run(RectifyBack { deltas: &deltas, activities: &values })?;
    Ok(vec![values, deltas])
}

pub fn conditionals(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let ((coding, _), rows) = (coded_rows(trial)?, trial.size());
    let (outputs, bias) = outputs(trial, rows, &coding)?;
    let out = trial.matrix(rows, coding.states())?;
    trial.run(Conditionals { out: &out, outputs: &outputs, bias: &bias, coding: &coding })?;
    Ok(vec![out])
}

pub fn log_loss(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (coding, targets) = coded_rows(trial)?;
    let (outputs, bias) = outputs(trial, targets.dim(0)?, &coding)?;
    let (losses, longest) = (trial.matrix(targets.dim(0)?, 1)?, trial.pick(&[2.0, 100.0]));
    trial.run(LogLoss {
        outputs: &outputs,
        bias: &bias,
        coding: &coding,
        targets: &targets,
        scale: 0.5,
        longest,
        losses: Some(&losses),
    })?;
    Ok(vec![outputs, losses])
}

pub fn draw_unit(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (whole, rows) = coded_rows(trial)?;
    let (rows, len, units) = (&rows, rows.dim(0)?, whole.each());
    let run = &units[trial.size() % units.len()];
    let (coding, drawn) = (&Coding::of([run.form.clone()]), &trial.matrix(len, run.columns.len())?);
    // The same on every device, bit for bit.
    let conditionals = &trial.key().uniform((len, coding.states()), &trial.device)?;
    let uniforms =
        &trial.key().uniform((1, len), &trial.device)?.squeeze(0)?.to_dtype(DType::F64)?;
    let beta = trial.pick(&[1.0, 0.5, 3.0]);
    trial.run(DrawUnit { rows, drawn, conditionals, uniforms, run, coding, beta })?;
    [rows, drawn].into_iter().map(comparable).collect()
}

/// Larger ones would give logits in the hundreds, whose rounding is past the tolerance.
fn outputs(trial: &mut Trial, rows: usize, coding: &Coding) -> Result<(Tensor, Tensor)> {
    Ok(((trial.matrix(rows, coding.outputs())? * 0.4)?, (trial.vector(coding.outputs())? * 0.2)?))
}
