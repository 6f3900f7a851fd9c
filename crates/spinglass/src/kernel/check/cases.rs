//! Each kernel, run on random arguments.

use candle_core::{DType, Device, Tensor};

use super::trial::{Trial, in_sixteenths};
use super::{nade, pairs, sampling};
use crate::kernel::*;
use crate::units::{Kind, Units};
use crate::{Key, Result};

/// Runs a kernel on random inputs and returns what it wrote.
pub type Case = fn(&mut Trial) -> Result<Vec<Tensor>>;

pub const CASES: &[(&str, Case)] = &[
    ("gather", gather),
    ("product", product),
    ("product of rounded factors", coarse_product),
    ("products of bytes around an update", byte_products),
    ("activate", activate),
    ("loss", loss),
    ("mask", mask),
    ("warp", warp),
    ("backpropagate", backpropagate),
    ("fused products", fused_products),
    ("centre", centre),
    ("column sums", column_sums),
    ("combine", combine),
    ("total", total),
    ("weight cost", weight_cost),
    ("momentum update", momentum_update),
    ("adamw update", adamw_update),
    ("power iteration", power_iteration),
    ("elementwise", elementwise),
    ("sums and selections", selections),
    ("cumulant", sampling::cumulant),
    ("base measure", sampling::log_bases),
    ("exchange", sampling::exchange),
    ("RBM sweep", sampling::restricted_sweep),
    ("RBM sweep of binary units", sampling::binary_sweep),
    ("general sweep", sampling::general_sweep),
    ("posterior sweep", sampling::posterior_sweep),
    ("scatter", scatter),
    ("conceal", nade::conceal),
    ("embed", nade::embed),
    ("rectify", nade::rectify),
    ("conditionals", nade::conditionals),
    ("log loss", nade::log_loss),
    ("draw of a unit", nade::draw_unit),
    ("pairs", pairs::fold),
    ("prior on couplings", pairs::penalise),
];

fn gather(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (stored, rows, columns) = (trial.size(), trial.size(), trial.size());
    let source = (trial.matrix(stored + 1, columns)?.abs()? * 40.0)?;
    let source = &source.to_dtype(trial.pick(&[DType::U8, DType::F32]))?.narrow(0, 1, stored)?;
    let numbers = trial.key().permutation(rows + 2).into_iter().map(|n| n % stored as u32);
    let numbers = &Tensor::from_iter(numbers, &trial.device)?.narrow(0, 2, rows)?;
    let (offset, scale) = (&trial.vector(columns)?, &trial.vector(columns)?.exp()?);
    let out = trial.matrix(rows, columns)?;
    trial.run(Gather { out: &out, source, numbers, offset, scale })?;
    Ok(vec![out])
}

fn scatter(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (stored, rows, columns) = (trial.size(), trial.size(), trial.size());
    let (out, values) = (trial.matrix(stored, columns)?, &trial.matrix(rows, columns)?);
    let numbers = trial.key().permutation(rows).into_iter().map(|n| n % stored as u32);
    trial.run(Scatter {
        out: &out,
        values,
        numbers: &Tensor::from_iter(numbers, &trial.device)?,
    })?;
    Ok(vec![out])
}

fn product(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, depth, columns) = (trial.size(), trial.size(), trial.size());
    let (left, right) = (&trial.factor(rows, depth)?, &trial.factor(depth, columns)?);
    let (out, keep) = (trial.matrix(rows, columns)?, trial.pick(&[0.0, 1.0, 0.75]));
    trial.run(Product { scale: -0.5, keep, ..Product::new(&out, left, right, Precision::F32) })?;
    Ok(vec![out])
}

/// Eighths are exact in bf16, so no precision has an excuse.
fn coarse_product(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, depth, columns) = (trial.size(), trial.size(), trial.size());
    let mut factor = |rows, columns| -> Result<Tensor> {
        let eighths = ((trial.factor(rows, columns)? * 8.0)?.floor()? / 8.0)?;
        Ok(if trial.either() { eighths.t()?.contiguous()?.t()? } else { eighths })
    };
    let (left, right) = (&factor(rows, depth)?, &factor(depth, columns)?);
    let (out, keep) = (trial.matrix(rows, columns)?, trial.pick(&[0.0, 1.0, 0.75]));
    let precision = trial.pick(&[Precision::Auto, Precision::Bf16]);
    trial.run(Product { scale: -0.5, keep, ..Product::new(&out, left, right, precision) })?;
    Ok(vec![out])
}

/// Factors of −1, 0 and 1 are exact in bytes. So are the weights after an update that replaces them with
/// such a product, which has at most one term that is not zero.
fn byte_products(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (batch, inputs, outputs) = (trial.size(), trial.size(), trial.size());
    let mut signs = |rows, columns| Result::Ok(trial.factor(rows, columns)?.sign()?.contiguous()?);
    let (rows, weights, deltas) =
        (&signs(batch, inputs)?, signs(inputs, outputs)?, &signs(batch, outputs)?);
    let (rounded, mut results) = (&RoundedWeights::default(), Vec::new());
    let mut multiply = |trial: &mut Trial| -> Result<()> {
        for (left, right) in [(rows, &weights), (deltas, &weights.t()?)] {
            let (out, rounding) =
                (trial.matrix(batch, right.dim(1)?)?, Rounding::CoarseWith(rounded));
            trial.run(Product { rounding, ..Product::new(&out, left, right, Precision::Auto) })?;
            results.push(out);
        }
        Ok(())
    };
    multiply(trial)?;
    let picks = (0..inputs * batch).map(|cell| f32::from(cell % batch == cell / batch * 7 % batch));
    let picks = &Tensor::from_iter(picks, &trial.device)?.reshape((inputs, batch))?;
    let values = &trial.matrix(inputs, outputs)?;
    let gradient = Product {
        rounding: Rounding::Coarse,
        ..Product::new(values, picks, deltas, Precision::Auto)
    };
    let update = Combine { out: &weights, keep: 0.0, scale: -0.5, values };
    trial.run(FusedUpdate { gradient, update, rounded: Some(rounded) })?;
    multiply(trial)?;
    results.push(weights);
    Ok(results)
}

fn activate(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, units) = (trial.size(), &trial.visible_units());
    let columns = units.columns();
    let (values, states) = (trial.matrix(rows, columns)?, trial.matrix(rows, columns)?);
    let bias = &(trial.vector(columns)? * trial.pick(&[1.0, 100.0]))?;
    let (centre, key) = (trial.vector(columns)?, trial.key());
    let (draw, centre) =
        (trial.either().then_some((&states, key)), trial.either().then_some(&centre));
    let clear = clear_draws(units, &values.broadcast_add(bias)?, key)?;
    trial.run(Activate { values: &values, bias, units, draw, centre })?;
    Ok(vec![values, (states.to_device(&Device::Cpu)? * clear)?])
}

/// 1 for each state, except 0 where the rounding of its mean could decide it.
fn clear_draws(units: &Units, inputs: &Tensor, key: Key) -> Result<Tensor> {
    let means = units.mean(&inputs.to_device(&Device::Cpu)?)?;
    let draw = |nudge: f64| units.sample(&(&means + nudge)?, key);
    Ok((draw(1e-6)? - draw(-1e-6)?)?.abs()?.lt(0.5)?.to_dtype(DType::F32)?)
}

fn loss(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, units) = (trial.size(), &trial.visible_units());
    let columns = units.columns();
    let (values, losses) = (trial.matrix(rows, columns)?, trial.matrix(rows, columns)?);
    let bias = &(trial.vector(columns)? * trial.pick(&[1.0, 100.0]))?;
    let targets = units.mean(&trial.matrix(rows, columns)?)?;
    let targets = &trial.with_missing(&targets)?;
    let wanted = trial.either().then_some(&losses);
    trial.run(Loss { values: &values, bias, units, targets, scale: 0.5, losses: wanted })?;
    Ok(vec![values, losses])
}

fn mask(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, units) = (trial.size(), &trial.visible_units());
    let (values, replacements) =
        (trial.matrix(rows, units.columns())?, &trial.vector(units.columns())?);
    let (values, probabilities, key) = (
        trial.with_missing(&values)?,
        trial.pick(&[[0.0, 0.3], [0.5, 0.3], [1.0, 0.1]]),
        trial.key(),
    );
    trial.run(Mask { values: &values, units, replacements, probabilities, key })?;
    Ok(vec![values])
}

fn warp(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let shape = [trial.pick(&[1, 4, 9]), trial.pick(&[1, 5, 8]), trial.pick(&[1, 3])];
    let (rows, columns) = (trial.size(), shape.iter().product());
    let (out, images) = (trial.matrix(rows, columns)?, &trial.matrix(rows, columns)?);
    let (std_dev, key) = (trial.pick(&[0.0, 0.03, 0.5]), trial.key());
    trial.run(Warp { out: &out, images, shape, std_dev, sharpening: 1.1, key })?;
    Ok(vec![out])
}

fn backpropagate(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, units) = (trial.size(), &trial.units_with(Kind::has_slope));
    let columns = units.columns();
    let (deltas, outputs) = (trial.matrix(rows, columns)?, &trial.matrix(rows, columns)?);
    let centre = &trial.vector(columns)?;
    trial.run(Backpropagate { deltas: &deltas, outputs, centre, units })?;
    Ok(vec![deltas])
}

/// Of sixteenths, which TF32 holds exactly, and with too few rows for a CPU to round them.
fn fused_products(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, depth) = (trial.pick(&[1, 32, 37]), trial.pick(&[1, 7, 16, 132, 259, 260]));
    let (first, more) = (trial.units_with(Kind::has_slope), trial.pick(&[0, 1]));
    let units = &first.beside(&Units::new(Kind::Spin, 4 - first.columns() % 4 + more));
    let (columns, is_transposed) = (units.columns(), trial.either());
    let mut factor = |rows, columns| in_sixteenths(&trial.matrix(rows, columns)?, 0.3);
    let left = &factor(rows, depth)?;
    let right = &if is_transposed { factor(columns, depth)?.t()? } else { factor(depth, columns)? };
    let (values, deltas) = (trial.matrix(rows, columns)?, trial.matrix(rows, columns)?);
    let (bias, centre) = (&trial.vector(columns)?, &trial.vector(columns)?);
    let product = |out| Product::new(out, left, right, Precision::Auto);
    let then = Activate { values: &values, bias, units, draw: None, centre: Some(centre) };
    trial.run(Fused { product: product(&values), then })?;
    let then = Backpropagate { deltas: &deltas, outputs: &values, centre, units };
    trial.run(Fused { product: product(&deltas), then })?;
    Ok(vec![values, deltas])
}

fn centre(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, columns) = (trial.size(), trial.size());
    let (out, values) = (trial.matrix(rows, columns)?, &trial.matrix(rows, columns)?);
    let centre = &trial.vector(columns)?;
    trial.run(Centre { out: &out, values, centre })?;
    Ok(vec![out])
}

fn column_sums(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, columns, keep) = (trial.size(), trial.size(), trial.pick(&[0.0, 0.9]));
    let (out, values) = (trial.vector(columns)?, &trial.matrix(rows, columns)?);
    trial.run(ColumnSums { out: &out, keep, scale: -0.5, values })?;
    Ok(vec![out])
}

fn combine(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (len, keep) = (trial.size() * trial.size(), trial.pick(&[0.0, 0.9]));
    let (out, values) = (trial.vector(len)?, &trial.vector(len)?);
    trial.run(Combine { out: &out, keep, scale: -0.5, values })?;
    Ok(vec![out])
}

fn weight_cost(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let len = trial.size() * trial.size();
    let (gradient, weights) = (trial.vector(len)?, &trial.vector(len)?.powf(3.0)?);
    trial.run(WeightCost { gradient: &gradient, weights, squared: 0.3, absolute: 0.7 })?;
    Ok(vec![gradient])
}

/// Its eigenvalues are of one size and lie apart, or else rounding would choose the vectors.
fn power_iteration(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (size, device) = (trial.pick(&[1, 2, 7, 31, 32, 33, 70]), &trial.device.clone());
    let identity = Tensor::eye(size, DType::F32, device)?;
    let vectors =
        &identity.index_select(&Tensor::new(trial.key().permutation(size), device)?, 0)?;
    let diagonal = Tensor::from_iter((0..size).map(|n| 1.0 + n as f32 / size as f32), device)?;
    let noise = ((trial.matrix(size, size)? * (1.0 - &identity)?)? * (0.1 / (size as f64).sqrt()))?;
    let matrix = &((&noise + noise.t()?)? + identity.broadcast_mul(&diagonal)?)?;
    let turned = trial.run(PowerIteration { vectors, matrix })?;
    Ok(vec![turned.broadcast_mul(&turned.matmul(&diagonal.unsqueeze(1)?)?.sign()?)?])
}

fn elementwise(trial: &mut Trial) -> Result<Vec<Tensor>> {
    use ops::Operation::*;
    let (planes, rows, columns) = (trial.pick(&[1, 3]), trial.size() % 40, trial.size() % 40);
    let left = &trial.factor(planes * rows, columns)?.reshape((planes, rows, columns))?;
    let left = &if trial.either() { left.transpose(1, 2)? } else { left.clone() };
    let right = &match trial.either() {
        true => trial.vector(left.dim(2)?)?,
        false => trial.matrix(left.dim(1)?, 1)?,
    };
    let (rounded, missing) = (&right.round()?, &left.sqrt()?);
    let plain = [Copy, Affine(0.3, -2.0), Exp, Clamp(-0.5, 0.2), Add, Subtract, Multiply, Divide];
    let cases = plain.map(|operation| (operation, left, right));
    let cases = cases.into_iter().chain([(Equal, left, rounded), (OrElse, missing, right)]);
    cases
        .map(|(operation, left, right)| trial.run(ops::Elementwise { operation, left, right }))
        .collect()
}

fn selections(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, columns) = (trial.size() % 100, trial.size() % 100);
    let (values, source) = (&trial.factor(rows, columns)?, &trial.matrix(rows, columns)?);
    let numbers = &Tensor::new(&trial.key().permutation(rows)[rows / 2..], &trial.device)?;
    let along = trial.pick(&[0, 1]);
    Ok(vec![
        trial.run(ops::Sum { values, along })?,
        trial.run(ops::MarkLargest { values })?,
        trial.run(ops::SelectRows { source, numbers })?,
    ])
}

fn total(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let len = trial.size() * trial.size();
    let (values, times) = (&trial.vector(len)?, trial.vector(len)?);
    let times = trial.either().then_some(&times);
    Ok(vec![Tensor::new(trial.run(Total { values, times })?, &Device::Cpu)?])
}

fn momentum_update(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let len = trial.size() * trial.size();
    let (values, velocity, gradient) =
        (trial.vector(len)?, trial.vector(len)?, &trial.vector(len)?);
    let (rate, momentum, decay) = (0.1, 0.9, 0.2);
    trial.run(MomentumUpdate {
        values: &values,
        gradient,
        velocity: &velocity,
        rate,
        momentum,
        decay,
    })?;
    Ok(vec![values, velocity])
}

fn adamw_update(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let len = trial.size() * trial.size();
    let (values, gradient) = (trial.vector(len)?, &trial.vector(len)?);
    let (first, second) = (trial.vector(len)?, trial.vector(len)?.exp()?);
    let (moments, memories) = ([&first, &second], [0.8, 0.95]);
    let (shrink, rate, epsilon) = (0.98, 0.1, 0.05);
    trial.run(AdamwUpdate {
        values: &values,
        gradient,
        moments,
        memories,
        shrink,
        rate,
        epsilon,
    })?;
    Ok(vec![values, first, second])
}
