//! The offset and scale that bring each column into its unit's range.

use std::iter::repeat_n;

use anyhow::Result;
use candle_core::{Device, Tensor};
use spinglass::model::Scaling;

use super::Variable;
use crate::dataset::Dataset;

pub fn fit(dataset: &Dataset, variables: &[Variable]) -> Result<Scaling> {
    let mut moments = vec![Moments::default(); variables.len()];
    if variables.iter().any(is_standardised) {
        dataset.scan(|row, inputs| {
            let weight = dataset.weights().map_or(1.0, |weights| weights[row].into());
            for ((moments, variable), &value) in moments.iter_mut().zip(variables).zip(inputs) {
                match variable {
                    Variable::Number(number) if !value.is_nan() => {
                        moments.add(number.for_training(value, 0.0), weight)
                    }
                    _ => moments.add(value, weight),
                }
            }
        });
    }
    let columns = variables.iter().zip(moments).flat_map(|(variable, moments)| {
        let offset_and_scale = match variable {
            Variable::Grey { black, white } => (*black as f32, (white - black) as f32),
            Variable::Real => moments.standardisation(0.01 * moments.mean.abs()),
            Variable::Number(number) if !number.dequantised => {
                moments.standardisation(number.map.tails[1])
            }
            _ => (0.0, 1.0),
        };
        repeat_n(offset_and_scale, variable.width())
    });
    let (offset, scale): (Vec<f32>, Vec<f32>) = columns.unzip();
    Ok(Scaling {
        offset: Tensor::new(offset, &Device::Cpu)?,
        scale: Tensor::new(scale, &Device::Cpu)?,
    })
}

/// A density's map has done that already.
fn is_standardised(variable: &Variable) -> bool {
    match variable {
        Variable::Number(number) => !number.dequantised,
        _ => *variable == Variable::Real,
    }
}

/// Welford's running mean and sum of squared deviations, which is exactly 0 for a constant.
#[derive(Clone, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64, weight: f64) {
        if !value.is_nan() && weight > 0.0 {
            let deviation = value - self.mean;
            self.count += weight;
            self.mean += deviation * (weight / self.count);
            self.squares += weight * deviation * (value - self.mean);
        }
    }

    /// A constant gets the `small` scale: it reconstructs as itself, and other values score high.
    fn standardisation(&self, small: f64) -> (f32, f32) {
        let (mean, deviation) = (self.mean as f32, (self.squares / self.count).sqrt() as f32);
        let scale = [deviation, small as f32].into_iter().find(|scale| scale.is_normal());
        (mean, scale.unwrap_or(0.01))
    }
}
