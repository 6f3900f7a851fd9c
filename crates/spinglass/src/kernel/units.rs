//! The CPU bodies of each kind of unit, for a row or a few. cuda/units.cuh has the CUDA ones.

use fearless_simd::{f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;

use super::pointwise::{
    box_muller, exp, flush, log_normaliser, sigmoid, sigmoid_each, softmax_each, softplus, tanh,
};
use super::product::{Line, PANEL};
use super::total::sum;
use crate::Key;
use crate::units::{Kind, Units, draw_words};

/// A kind's place in `enum Kind` of cuda/units.cuh.
pub fn cuda_number(kind: Kind) -> u32 {
    match kind {
        Kind::Bernoulli => 0,
        Kind::Spin => 1,
        Kind::Gaussian => 2,
        Kind::Categorical(_) => 3,
        Kind::Counts { .. } => 4,
    }
}

/// Adds the bias to the inputs, and replaces them with their means.
#[simd]
pub fn take_means<S: Simd>(simd: S, units: &Units, bias: &[f32], values: &mut [f32]) {
    values.iter_mut().zip(bias).for_each(|(x, bias)| *x += bias);
    for span in units.spans() {
        let values = &mut values[span.columns];
        match span.kind {
            Kind::Bernoulli => sigmoid_each(simd, values),
            Kind::Spin => {
                for x in values {
                    *x = tanh(*x);
                }
            }
            Kind::Gaussian => {}
            Kind::Categorical(_) | Kind::Counts { .. } => {
                softmax_each(values, span.kind.columns(), span.kind.draws() as f32);
            }
        }
    }
}

/// Draws states around the means, from one row of the key.
#[simd]
pub fn draw<S: Simd>(
    simd: S,
    units: &Units,
    means: &[f32],
    states: &mut [f32],
    key: Key,
    row: usize,
) {
    // Each state starts as its own uniform number.
    if !units.all(|kind| kind == Kind::Gaussian) {
        key.fill_uniform(row, states);
    }
    for span in units.spans() {
        let (means, states) = (&means[span.columns.clone()], &mut states[span.columns.clone()]);
        match span.kind {
            Kind::Bernoulli => {
                for (state, &mean) in states.iter_mut().zip(means) {
                    *state = if *state < mean { 1.0 } else { 0.0 };
                }
            }
            Kind::Spin => {
                for (state, &mean) in states.iter_mut().zip(means) {
                    *state = if 2.0 * *state - 1.0 < mean { 1.0 } else { -1.0 };
                }
            }
            Kind::Gaussian => {
                let lines = states.chunks_mut(PANEL).zip(means.chunks(PANEL));
                for ((states, means), first) in lines.zip(span.columns.step_by(PANEL)) {
                    let noise = normal_line(simd, key, row, first);
                    for ((state, mean), noise) in states.iter_mut().zip(means).zip(noise) {
                        *state = mean + noise;
                    }
                }
            }
            Kind::Categorical(choices) => {
                for (unit, means) in states.chunks_mut(choices).zip(means.chunks(choices)) {
                    let chosen = choose(means, unit[0]);
                    unit.fill(0.0);
                    unit[chosen] = 1.0;
                }
            }
            Kind::Counts { length, .. } => {
                draw_words(means, length, |drawn| key.uniform_at(row, drawn), states);
            }
        }
    }
}

/// A row's normal numbers, from its column `first`.
#[inline(always)]
fn normal_line<S: Simd>(simd: S, key: Key, row: usize, first: usize) -> Line {
    let columns = u32x16::load_array(simd, std::array::from_fn(|lane| (first + lane) as u32));
    let [radii, angles] = key.polar_lanes(u32x16::splat(simd, row as u32), columns);
    let (mut line, mut turns) = ([0.0; PANEL], [0.0; PANEL]);
    radii.store_array(&mut line);
    angles.store_array(&mut turns);
    for (radius, angle) in line.iter_mut().zip(turns) {
        *radius = box_muller([*radius, angle]);
    }
    line
}

/// Replaces the inputs of a run of units with drawn states, for a row in each lane. The lines are
/// those of these `columns`, and `noise` is twice as many more to work in. No unit may be a document.
#[simd]
pub fn draw_lanes<S: Simd>(
    simd: S,
    kind: Kind,
    lines: &mut [Line],
    noise: &mut [Line],
    columns: &[usize],
    key: Key,
    rows: &[u32; PANEL],
) {
    let (rows, (noise, angles)) =
        (u32x16::load_array_ref(simd, rows), noise.split_at_mut(lines.len()));
    let (mut block, mut four) = (None, [f32x16::splat(simd, 0.0); 4]);
    for (place, &column) in columns.iter().enumerate().step_by(kind.columns()) {
        if kind == Kind::Gaussian {
            let [radius, angle] = key.polar_lanes(rows, u32x16::splat(simd, column as u32));
            radius.store_array(&mut noise[place]);
            angle.store_array(&mut angles[place]);
            continue;
        }
        if block.replace(column / 4) != Some(column / 4) {
            four = key.uniform_lanes(rows, column / 4);
        }
        four[column % 4].store_array(&mut noise[place]);
    }
    let (values, uniforms) = (lines.as_flattened_mut(), noise.as_flattened());
    match kind {
        Kind::Bernoulli => {
            sigmoid_each(simd, values);
            for (x, &uniform) in values.iter_mut().zip(uniforms) {
                *x = if uniform < *x { 1.0 } else { 0.0 };
            }
        }
        Kind::Spin => {
            for (x, &uniform) in values.iter_mut().zip(uniforms) {
                *x = draw_binary(Kind::Spin, *x, uniform);
            }
        }
        Kind::Gaussian => {
            for ((x, &radius), &angle) in values.iter_mut().zip(uniforms).zip(angles.as_flattened())
            {
                *x += box_muller([radius, angle]);
            }
        }
        Kind::Categorical(states) => {
            for (unit, noise) in lines.chunks_mut(states).zip(noise.chunks(states)) {
                choose_lanes(unit, f32x16::load_array_ref(simd, &noise[0]));
            }
        }
        Kind::Counts { .. } => unreachable!("a document is drawn a row at a time"),
    }
}

/// Replaces a category's inputs with the state that [`choose`] gives, in each lane.
#[inline(always)]
fn choose_lanes<S: Simd>(unit: &mut [Line], uniform: f32x16<S>) {
    let (simd, zero) = (uniform.simd, f32x16::splat(uniform.simd, 0.0));
    let (mut largest, mut total) = (f32x16::load_array(simd, unit[0]), zero);
    for line in &*unit {
        largest = largest.max(f32x16::load_array_ref(simd, line));
    }
    for line in &mut *unit {
        (f32x16::load_array_ref(simd, line) - largest).store_array(line);
    }
    for x in unit.as_flattened_mut() {
        *x = flush(exp(*x));
    }
    for line in &*unit {
        total += f32x16::load_array_ref(simd, line);
    }
    // `pending` is 1 until a lane has its state.
    let (mut sum, mut pending, last) = (zero, zero + 1.0, unit.len() - 1);
    let share = pending / total;
    for line in &mut unit[..last] {
        sum += f32x16::load_array_ref(simd, line) * share;
        let state = sum.simd_le(uniform).select(zero, pending);
        pending -= state;
        state.store_array(line);
    }
    pending.store_array(&mut unit[last]);
}

/// The state of a category: the number of partial sums of its means that `uniform` reaches.
#[inline(always)]
pub fn choose(means: &[f32], uniform: f32) -> usize {
    let (mut sum, mut chosen) = (0.0, 0);
    for mean in &means[..means.len() - 1] {
        sum += mean;
        chosen += usize::from(sum <= uniform);
    }
    chosen
}

/// The state of one binary unit with this input.
#[inline(always)]
pub fn draw_binary(kind: Kind, input: f32, uniform: f32) -> f32 {
    match kind {
        Kind::Bernoulli => f32::from(uniform < sigmoid(input)),
        Kind::Spin => {
            if 2.0 * uniform - 1.0 < tanh(input) {
                1.0
            } else {
                -1.0
            }
        }
        Kind::Gaussian | Kind::Categorical(_) | Kind::Counts { .. } => {
            unreachable!("only binary units are drawn here")
        }
    }
}

/// Σ Γ over the inputs, which it overwrites.
#[simd]
pub fn sum_cumulants<S: Simd>(_: S, units: &Units, inputs: &mut [f32]) -> f64 {
    for span in units.spans() {
        let inputs = &mut inputs[span.columns];
        match span.kind {
            Kind::Bernoulli => {
                for x in inputs {
                    *x = softplus(*x);
                }
            }
            Kind::Spin => {
                for x in inputs {
                    *x = softplus(2.0 * *x) - *x;
                }
            }
            Kind::Gaussian => {
                for x in inputs {
                    *x = 0.5 * x.powi(2);
                }
            }
            Kind::Categorical(states) | Kind::Counts { words: states, .. } => {
                for unit in inputs.chunks_mut(states) {
                    let (largest, log_total) = log_normaliser(unit);
                    unit.fill(0.0);
                    unit[0] = span.kind.draws() as f32 * (largest + log_total);
                }
            }
        }
    }
    sum(inputs)
}

/// Replaces inputs with their losses.
#[simd]
pub fn take_losses<S: Simd>(_: S, units: &Units, targets: &[f32], inputs: &mut [f32]) {
    for span in units.spans() {
        let (inputs, targets) = (&mut inputs[span.columns.clone()], &targets[span.columns]);
        match span.kind {
            Kind::Bernoulli => {
                for (x, s) in inputs.iter_mut().zip(targets) {
                    *x = softplus(*x) - s * *x;
                }
            }
            Kind::Spin => {
                for (x, s) in inputs.iter_mut().zip(targets) {
                    *x = softplus(2.0 * *x) - (1.0 + s) * *x;
                }
            }
            Kind::Gaussian => {
                for (x, s) in inputs.iter_mut().zip(targets) {
                    *x = 0.5 * (*x - s) * (*x - s);
                }
            }
            Kind::Categorical(states) | Kind::Counts { words: states, .. } => {
                for (unit, targets) in inputs.chunks_mut(states).zip(targets.chunks(states)) {
                    let (largest, log_total) = log_normaliser(unit);
                    for (x, s) in unit.iter_mut().zip(targets) {
                        *x = s * (log_total - (*x - largest));
                    }
                }
            }
        }
    }
}

/// Multiplies each delta by its unit's slope at the mean `outputs` + `centre`.
#[simd]
pub fn apply_slopes<S: Simd>(
    _: S,
    units: &Units,
    outputs: &[f32],
    centre: &[f32],
    deltas: &mut [f32],
) {
    for span in units.spans() {
        let (outputs, centre) = (&outputs[span.columns.clone()], &centre[span.columns.clone()]);
        let means = outputs.iter().zip(centre).map(|(output, centre)| output + centre);
        let deltas = &mut deltas[span.columns];
        match span.kind {
            Kind::Bernoulli => {
                for (delta, mean) in deltas.iter_mut().zip(means) {
                    *delta = flush(*delta * mean * (1.0 - mean));
                }
            }
            Kind::Spin => {
                for (delta, mean) in deltas.iter_mut().zip(means) {
                    *delta = flush(*delta * (1.0 - mean * mean));
                }
            }
            Kind::Gaussian => {}
            Kind::Categorical(_) | Kind::Counts { .. } => unreachable!("a softmax has no slope"),
        }
    }
}
