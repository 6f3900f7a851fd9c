//! The CPU bodies of each kind of unit, for a row or a few. cuda/units.cuh has the CUDA ones.

use fearless_simd::{f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;

use super::pointwise::{
    box_muller, exp, flush, fold_lanes, log_normaliser, sigmoid_each, softmax_each, softplus, tanh,
};
use super::product::{Line, PANEL};
use super::rectified;
use super::total::sum;
use crate::Key;
use crate::units::{Kind, Units, draw_words};

/// A kind's place in `enum Kind` of cuda/units.cuh.
pub fn cuda_number(kind: Kind) -> u32 {
    match kind {
        Kind::Bernoulli => 0,
        Kind::Spin => 1,
        Kind::Gaussian => 2,
        Kind::Relu => 3,
        Kind::Categorical(_) => 4,
        Kind::Counts { .. } => 5,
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
            Kind::Relu => {
                for x in values {
                    *x = rectified::mean(*x);
                }
            }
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
        key.fill_uniform(simd, row, states);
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
                fill_normal(simd, key, row, span.columns.start, states);
                states.iter_mut().zip(means).for_each(|(state, mean)| *state += mean);
            }
            Kind::Relu => rectified::draw_around(means, states),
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
fn fill_normal<S: Simd>(simd: S, key: Key, row: usize, first: usize, out: &mut [f32]) {
    const LINES: usize = 8;
    let lanes = u32x16::load_array(simd, std::array::from_fn(|lane| lane as u32));
    let (mut radii, mut angles) = ([[0.0; PANEL]; LINES], [[0.0; PANEL]; LINES]);
    for (out, first) in out.chunks_mut(LINES * PANEL).zip((first..).step_by(LINES * PANEL)) {
        // In two short loops, the processor overlaps the lines.
        let lines = out.len().div_ceil(PANEL);
        for line in 0..lines {
            let columns = lanes + (first + line * PANEL) as u32;
            let [radius, angle] = key.polar_lanes(u32x16::splat(simd, row as u32), columns);
            radius.store_array(&mut radii[line]);
            angle.store_array(&mut angles[line]);
        }
        for (radius, &angle) in
            radii[..lines].as_flattened_mut().iter_mut().zip(angles.as_flattened())
        {
            *radius = box_muller([*radius, angle]);
        }
        out.copy_from_slice(&radii.as_flattened()[..out.len()]);
    }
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
                *x = if 2.0 * uniform - 1.0 < tanh(*x) { 1.0 } else { -1.0 };
            }
        }
        Kind::Gaussian => {
            for ((x, &radius), &angle) in values.iter_mut().zip(uniforms).zip(angles.as_flattened())
            {
                *x += box_muller([radius, angle]);
            }
        }
        Kind::Relu => rectified::draw_from(values, uniforms),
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
    const BLOCK: usize = 64;
    let (mut sum, mut chosen) = (0.0, 0);
    // Among many states, whole blocks are passed over.
    for block in means[..means.len() - 1].as_chunks::<BLOCK>().0 {
        match sum + fold_lanes(block, 0.0, |mean| mean, |sum, mean| sum + mean) {
            after if after <= uniform => (sum, chosen) = (after, chosen + BLOCK),
            _ => break,
        }
    }
    for mean in &means[chosen..(chosen + BLOCK).min(means.len() - 1)] {
        sum += mean;
        chosen += usize::from(sum <= uniform);
    }
    chosen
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
            Kind::Relu => {
                for x in inputs {
                    *x = rectified::cumulant(*x);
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
            Kind::Relu => {
                for (x, s) in inputs.iter_mut().zip(targets) {
                    *x = rectified::cumulant(*x) + s * (0.5 * s - *x);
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
            Kind::Relu => {
                for (delta, mean) in deltas.iter_mut().zip(means) {
                    *delta = flush(*delta * rectified::slope(mean));
                }
            }
            Kind::Categorical(_) | Kind::Counts { .. } => unreachable!("a softmax has no slope"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::choose;

    #[test]
    fn a_category_of_hundreds_gives_each_state_its_own_stretch_of_the_unit_interval() {
        for len in [64, 65, 129, 500] {
            let means =
                Vec::from_iter((1..=len).map(|n| 2.0 * n as f32 / (len * (len + 1)) as f32));
            for state in 0..len {
                let middle = ((state + 1) * (state + 1)) as f32 / (len * (len + 1)) as f32;
                assert_eq!(choose(&means, middle), state);
            }
        }
    }
}
