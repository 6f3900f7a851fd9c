//! Limited-memory BFGS, which needs only gradients.

use std::collections::VecDeque;

use rayon::prelude::*;

use crate::Result;
use crate::kernel::dot;

/// Pairs of steps and changes of gradient that are remembered. Each is two copies of the parameters.
const MEMORY: usize = 4;
/// A step is too long if the loss rises at its end by this share of its fall at the start.
const OVERSHOOT: f64 = 0.8;
const PIECE: usize = 1 << 14;

/// A smooth loss.
pub trait Objective {
    fn gradient(&mut self, at: &[f32]) -> Result<Vec<f32>>;

    /// Divides by an estimate of the Hessian's diagonal.
    fn precondition(&self, gradient: &mut [f32]);
}

/// When to stop: after two steps in a row that gain too little, or after so many gradients.
#[derive(Clone, Copy)]
pub struct Until {
    /// Too little is less than this, or less than a share of all the gains so far.
    pub gain: f64,
    pub share_of_gains: f64,
    pub gradients: usize,
}

/// Moves `values` downhill.
pub fn minimise(objective: &mut impl Objective, values: &mut [f32], until: Until) -> Result<()> {
    let Until { gain: tolerance, share_of_gains, gradients } = until;
    let (mut gradient, mut history) = (objective.gradient(values)?, VecDeque::new());
    let (mut left, mut idle, mut gains) = (gradients.saturating_sub(1), 0, 0.0);
    // The columns' correlations make the first step far too long, and no history says by how much.
    let mut scale = 0.1;
    while left > 0 && idle < 2 {
        let mut step = direction(objective, &gradient, &history, scale);
        if history.len() == MEMORY {
            history.pop_front();
        }
        let mut fall = -total(&gradient, &step);
        add(values, 1.0, &step);
        let (next, rise) = loop {
            let next = objective.gradient(values)?;
            let rise = total(&next, &step);
            left = left.saturating_sub(1);
            if rise <= OVERSHOOT * fall || fall.is_nan() || fall < tolerance {
                break (next, rise);
            }
            // Back to where the slope would be 0 if it rose evenly.
            let share = (fall / (fall + rise)).max(0.1);
            add(values, share - 1.0, &step);
            step.par_iter_mut().for_each(|it| *it *= share as f32);
            fall *= share;
        };
        let gain = (fall - rise) / 2.0;
        gains += gain;
        idle = if gain > tolerance.max(share_of_gains * gains) { 0 } else { idle + 1 };
        let mut change = std::mem::replace(&mut gradient, next);
        change.par_iter_mut().zip(&gradient).for_each(|(old, new)| *old = new - *old);
        let curvature = fall + rise;
        if curvature > 0.0 {
            let mut scaled = change.clone();
            objective.precondition(&mut scaled);
            scale = curvature / total(&change, &scaled);
            history.push_back(Pair { step, change, curvature });
        }
    }
    Ok(())
}

struct Pair {
    step: Vec<f32>,
    change: Vec<f32>,
    /// Their dot product.
    curvature: f64,
}

/// Nocedal's two loops.
fn direction(
    objective: &impl Objective,
    gradient: &[f32],
    history: &VecDeque<Pair>,
    scale: f64,
) -> Vec<f32> {
    let mut step: Vec<f32> = gradient.par_iter().map(|slope| -slope).collect();
    let mut shares = Vec::new();
    for Pair { step: past, change, curvature } in history.iter().rev() {
        let share = total(past, &step) / curvature;
        add(&mut step, -share, change);
        shares.push(share);
    }
    objective.precondition(&mut step);
    step.par_iter_mut().for_each(|it| *it *= scale as f32);
    for (Pair { step: past, change, curvature }, share) in history.iter().zip(shares.iter().rev()) {
        let correction = share - total(change, &step) / curvature;
        add(&mut step, correction, past);
    }
    step
}

fn add(out: &mut [f32], scale: f64, values: &[f32]) {
    out.par_chunks_mut(PIECE).zip(values.par_chunks(PIECE)).for_each(|(out, values)| {
        out.iter_mut().zip(values).for_each(|(out, value)| *out += scale as f32 * value);
    });
}

/// Pieces are added in order, so that the number of threads changes nothing.
fn total(left: &[f32], right: &[f32]) -> f64 {
    let pieces =
        left.par_chunks(PIECE).zip(right.par_chunks(PIECE)).map(|(left, right)| dot(left, right));
    pieces.collect::<Vec<_>>().iter().sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Σ log cosh of the differences between neighbours, less 1, with the first value held near 0.
    struct Chain;

    impl Objective for Chain {
        fn gradient(&mut self, at: &[f32]) -> Result<Vec<f32>> {
            let pull = |i: usize| match (i.checked_sub(1), at.get(i)) {
                (Some(before), Some(own)) => (own - at[before] - 1.0).tanh(),
                (_, own) => own.copied().unwrap_or(0.0),
            };
            Ok((0..at.len()).map(|i| pull(i) - pull(i + 1)).collect())
        }

        fn precondition(&self, _: &mut [f32]) {}
    }

    #[test]
    fn finds_the_minimum_of_an_ill_conditioned_loss() -> Result<()> {
        let mut values = [0.0; 12];
        minimise(
            &mut Chain,
            &mut values,
            Until { gain: 1e-10, share_of_gains: 0.0, gradients: 150 },
        )?;
        assert!((0..12).all(|i| (values[i] - i as f32).abs() < 0.01), "{values:?}");
        Ok(())
    }
}
