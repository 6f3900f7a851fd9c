//! Gaussian units with unit variance.

use std::f64::consts::TAU;

use candle_core::{Result, Tensor};

use crate::units::unit::{Activation, Support, Unit};

pub struct Gaussian;

impl Unit for Gaussian {
    fn support(&self) -> Support {
        Support::Real
    }

    fn activation(&self) -> Activation {
        Activation::Identity
    }

    fn cumulant(&self, inputs: &Tensor) -> Result<Tensor> {
        inputs.sqr()? * 0.5
    }

    fn mean(&self, inputs: &Tensor) -> Result<Tensor> {
        Ok(inputs.clone())
    }

    fn slope(&self, means: &Tensor) -> Result<Tensor> {
        means.ones_like()
    }

    fn input_for_mean(&self, means: &Tensor) -> Result<Tensor> {
        Ok(means.clone())
    }

    fn draw(&self, means: &Tensor, noise: &Tensor) -> Result<Tensor> {
        means + noise
    }

    fn takes_normal_noise(&self) -> bool {
        true
    }

    fn loss(&self, inputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        (inputs - targets)?.sqr()? * 0.5
    }

    fn loss_offset(&self) -> f64 {
        0.5 * TAU.ln()
    }

    fn entropy_offset(&self) -> f64 {
        0.5 * (TAU.ln() + 1.0)
    }

    fn has_base_measure(&self) -> bool {
        true
    }

    fn log_base(&self, states: &Tensor) -> Result<Tensor> {
        states.sqr()?.affine(-0.5, -0.5 * TAU.ln())
    }

    fn std_dev_at(&self, beta: f64) -> f32 {
        beta.sqrt().recip() as f32
    }
}
