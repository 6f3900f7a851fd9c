//! Limited-memory BFGS, which needs only gradients.

use std::collections::VecDeque;

use candle_core::Tensor;

use crate::Result;
use crate::kernel::{Combine, Kernel, Total, ops};

/// Pairs of steps and changes of gradient that are remembered. Each is two copies of the parameters.
const MEMORY: usize = 4;
/// A step is too long if the loss rises at its end by this share of its fall at the start.
const OVERSHOOT: f64 = 0.8;

/// A smooth loss.
pub trait Objective {
    fn gradient(&mut self, at: &Tensor) -> Result<Tensor>;

    /// An estimate of the Hessian's diagonal, where the gradient was last taken.
    fn curvatures(&self) -> &Tensor;
}

/// When to stop: after two steps in a row that gain too little, or after so many gradients.
#[derive(Clone, Copy)]
pub struct Until {
    /// Too little is less than this, or less than a share of all the gains so far.
    pub gain: f64,
    pub share_of_gains: f64,
    pub gradients: usize,
}

/// Moves `values` downhill, in place. Only sums ever leave its device.
pub fn minimise(objective: &mut impl Objective, values: &Tensor, until: Until) -> Result<()> {
    let Until { gain: tolerance, share_of_gains, gradients } = until;
    let (mut gradient, mut history) = (objective.gradient(values)?, VecDeque::new());
    let (mut left, mut idle, mut gains) = (gradients.saturating_sub(1), 0, 0.0);
    // The columns' correlations make the first step far too long, and no history says by how much.
    let mut scale = 0.1;
    while left > 0 && idle < 2 {
        let mut step = direction(objective.curvatures(), &gradient, &history, scale)?;
        if history.len() == MEMORY {
            history.pop_front();
        }
        let mut fall = -Total::dot(&gradient, &step)?;
        add(values, 1.0, &step)?;
        let (next, rise) = loop {
            let next = objective.gradient(values)?;
            let rise = Total::dot(&next, &step)?;
            left = left.saturating_sub(1);
            if rise <= OVERSHOOT * fall || fall.is_nan() || fall < tolerance {
                break (next, rise);
            }
            // Back to where the slope would be 0 if it rose evenly.
            let share = (fall / (fall + rise)).max(0.1);
            add(values, share - 1.0, &step)?;
            step = ops::affine(&step, share, 0.0)?;
            fall *= share;
        };
        let gain = (fall - rise) / 2.0;
        gains += gain;
        idle = if gain > tolerance.max(share_of_gains * gains) { 0 } else { idle + 1 };
        let change = std::mem::replace(&mut gradient, next);
        Combine { out: &change, keep: -1.0, scale: 1.0, values: &gradient }.run()?;
        let curvature = fall + rise;
        if curvature > 0.0 {
            scale = curvature / Total::dot(&change, &ops::div(&change, objective.curvatures())?)?;
            history.push_back(Pair { step, change, curvature });
        }
    }
    Ok(())
}

struct Pair {
    step: Tensor,
    change: Tensor,
    /// Their dot product.
    curvature: f64,
}

/// Nocedal's two loops.
fn direction(
    curvatures: &Tensor,
    gradient: &Tensor,
    history: &VecDeque<Pair>,
    scale: f64,
) -> Result<Tensor> {
    let (step, mut shares) = (ops::neg(gradient)?, Vec::new());
    for Pair { step: past, change, curvature } in history.iter().rev() {
        let share = Total::dot(past, &step)? / curvature;
        add(&step, -share, change)?;
        shares.push(share);
    }
    Combine { out: &step, keep: 0.0, scale: scale as f32, values: &ops::div(&step, curvatures)? }
        .run()?;
    for (Pair { step: past, change, curvature }, share) in history.iter().zip(shares.iter().rev()) {
        add(&step, share - Total::dot(change, &step)? / curvature, past)?;
    }
    Ok(step)
}

fn add(out: &Tensor, scale: f64, values: &Tensor) -> Result<()> {
    Combine { out, keep: 1.0, scale: scale as f32, values }.run()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::cuda::test_devices;
    use crate::kernel::zeros;

    /// Σ log cosh of the differences between neighbours, less 1, with the first value held near 0.
    struct Chain {
        ones: Tensor,
    }

    impl Objective for Chain {
        fn gradient(&mut self, values: &Tensor) -> Result<Tensor> {
            let at = values.to_vec1::<f32>()?;
            let pull = |i: usize| match (i.checked_sub(1), at.get(i)) {
                (Some(before), Some(own)) => (own - at[before] - 1.0).tanh(),
                (_, own) => own.copied().unwrap_or(0.0),
            };
            Ok(Tensor::from_iter((0..at.len()).map(|i| pull(i) - pull(i + 1)), values.device())?)
        }

        fn curvatures(&self) -> &Tensor {
            &self.ones
        }
    }

    #[test]
    fn finds_the_minimum_of_an_ill_conditioned_loss() -> Result<()> {
        for device in &test_devices() {
            let values = zeros(12, device)?;
            let until = Until { gain: 1e-10, share_of_gains: 0.0, gradients: 150 };
            minimise(&mut Chain { ones: values.ones_like()? }, &values, until)?;
            let values = values.to_vec1::<f32>()?;
            assert!((0..12).all(|i| (values[i] - i as f32).abs() < 0.01), "{values:?}");
        }
        Ok(())
    }
}
