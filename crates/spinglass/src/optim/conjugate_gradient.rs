//! Polak-Ribière conjugate gradients.

use candle_core::Tensor;

use super::Parameters;
use super::line_search::{Point, search};
use crate::Result;
use crate::kernel::{Combine, Kernel, Total};

/// A line search starts at most this many times further out than the last one ended.
const MOST_GROWTH: f64 = 10.0;

/// Working space. Each run restarts from steepest descent, so there is no state to save.
pub struct ConjugateGradient {
    origin: Tensor,
    direction: Tensor,
    old_gradient: Tensor,
}

impl ConjugateGradient {
    pub fn new(parameters: &Parameters) -> Result<Self> {
        let vector = || parameters.values.zeros_like();
        Ok(Self { origin: vector()?, direction: vector()?, old_gradient: vector()? })
    }

    /// Lowers the loss that `evaluate` returns, which must also fill the parameters' gradient.
    pub fn minimise(
        &self,
        parameters: &Parameters,
        line_searches: usize,
        mut evaluate: impl FnMut() -> Result<f64>,
    ) -> Result<()> {
        let Parameters { values, gradient, .. } = parameters;
        let mut loss = evaluate()?;
        let mut norm = Total::dot(gradient, gradient)?;
        combine(&self.direction, 0.0, -1.0, gradient)?;
        let (mut slope, mut first_step) = (-norm, 1.0 / (1.0 + norm));
        for remaining in (0..line_searches).rev() {
            if !(slope < 0.0 && loss.is_finite()) {
                break;
            }
            combine(&self.origin, 0.0, 1.0, values)?;
            combine(&self.old_gradient, 0.0, 1.0, gradient)?;
            let mut last_step = 0.0;
            let found = search(Point { step: 0.0, loss, slope }, first_step, |step| {
                last_step = step;
                self.move_to(values, step)?;
                Ok(Point { step, loss: evaluate()?, slope: Total::dot(gradient, &self.direction)? })
            })?;
            if found.step != last_step {
                // The search gave up, and the gradient is not that of its best point.
                return self.move_to(values, found.step);
            }
            if remaining > 0 {
                let (old_norm, old_slope) = (norm, slope);
                norm = Total::dot(gradient, gradient)?;
                let mut keep = (norm - Total::dot(gradient, &self.old_gradient)?) / old_norm;
                if keep * found.slope >= norm {
                    keep = 0.0; // The conjugate direction would lead uphill.
                }
                combine(&self.direction, keep, -1.0, gradient)?;
                (loss, slope) = (found.loss, keep * found.slope - norm);
                first_step = found.step * (old_slope / slope).min(MOST_GROWTH);
            }
        }
        Ok(())
    }

    fn move_to(&self, values: &Tensor, step: f64) -> Result<()> {
        combine(values, 0.0, 1.0, &self.origin)?;
        combine(values, 1.0, step, &self.direction)
    }
}

fn combine(out: &Tensor, keep: f64, scale: f64, values: &Tensor) -> Result<()> {
    Combine { out, keep: keep as f32, scale: scale as f32, values }.run()
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::kernel::assign;
    use crate::optim::Parts;

    #[test]
    fn follows_the_valley_of_rosenbrock_to_its_minimum() -> Result<()> {
        let part = |value: f32| Tensor::new(&[value], &Device::Cpu).map(|part| vec![part]);
        let parameters = Parameters::new(&Parts { weights: part(-1.2)?, biases: part(1.0)? })?;
        ConjugateGradient::new(&parameters)?.minimise(&parameters, 40, || {
            let point = parameters.values.to_vec1::<f32>()?;
            let (x, gap) = (point[0], point[1] - point[0] * point[0]);
            let gradient = [2.0 * (x - 1.0) - 400.0 * x * gap, 200.0 * gap];
            assign(&parameters.gradient, &Tensor::new(&gradient, &Device::Cpu)?)?;
            Ok(f64::from((1.0 - x).powi(2) + 100.0 * gap * gap))
        })?;
        let point = parameters.values.to_vec1::<f32>()?;
        assert!(point.iter().all(|x| (x - 1.0).abs() < 1e-3), "{point:?}");
        Ok(())
    }
}
