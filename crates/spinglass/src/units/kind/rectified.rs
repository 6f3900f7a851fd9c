//! Rectified units: N(x, 1) cut off below 0 (Tubiana, Cocco and Monasson 2019 use a two-sided form).
//!
//! With φ and Φ the normal density and distribution, Γ(x) = x²/2 + log Φ(x), and the mean is
//! x + φ(x)/Φ(x). Both cancel for negative x, so they are written in terms of the [`overshoot`].

use std::f64::consts::{LN_2, TAU};

use candle_core::{Result, Tensor};

use crate::units::normal::{OVERSHOOT_SCALE, OVERSHOOT_SERIES};
use crate::units::unit::{Activation, Support, Unit};

/// Corrections to a first guess, which bring an input or a quantile to within about 1e-5.
pub const CORRECTIONS: usize = 3;
/// A smaller mean counts as this one, whose input is about minus its reciprocal.
pub const LEAST_MEAN: f32 = 1e-6;

pub struct Rectified;

impl Unit for Rectified {
    fn support(&self) -> Support {
        Support::NonNegative
    }

    fn activation(&self) -> Activation {
        Activation::SmoothRectifier
    }

    fn cumulant(&self, inputs: &Tensor) -> Result<Tensor> {
        let sizes = &inputs.abs()?;
        let rising = ((sizes.sqr()? * 0.5)? + (1.0 - log_tail(sizes)?.exp()?)?.log()?)?;
        inputs.ge(0f64)?.where_cond(&rising, &log_scaled_tail(sizes)?)
    }

    fn mean(&self, inputs: &Tensor) -> Result<Tensor> {
        let sizes = &inputs.abs()?;
        let (overshoots, tails) = (overshoot(sizes)?, log_tail(sizes)?.exp()?);
        let densities = ((sizes + &overshoots)? * &tails)?;
        inputs.ge(0f64)?.where_cond(&(sizes + (densities / (1.0 - tails)?)?)?, &overshoots)
    }

    fn slope(&self, means: &Tensor) -> Result<Tensor> {
        (1.0 - (means * (means - self.input_for_mean(means)?)?)?)?.relu()
    }

    /// m − 1/m + m/(1 + m²) is within 0.1 of the input, and its derivative serves Newton's method.
    fn input_for_mean(&self, means: &Tensor) -> Result<Tensor> {
        let means = &means.maximum(LEAST_MEAN)?;
        let (squares, damping) = (means.sqr()?, (means.sqr()? + 1.0)?.recip()?);
        let guesses = ((means - means.recip()?)? + (means * &damping)?)?;
        let gains = ((squares.recip()? + 1.0)? + ((1.0 - squares)? * damping.sqr()?)?)?;
        (0..CORRECTIONS)
            .try_fold(guesses, |inputs, _| &inputs + ((means - self.mean(&inputs)?)? * &gains)?)
    }

    /// The state s for which Φ(x − s) = `noise` × Φ(x), found from the smaller of its two tails.
    fn draw(&self, means: &Tensor, noise: &Tensor) -> Result<Tensor> {
        let inputs = &self.input_for_mean(means)?;
        let (is_rising, log_tails) = (inputs.ge(0f64)?, log_tail(&inputs.abs()?)?);
        let log_shares = is_rising.where_cond(&(1.0 - log_tails.exp()?)?.log()?, &log_tails)?;
        let above = ((1.0 - noise)? + (noise * log_tails.exp()?)?)?;
        let is_upper = (is_rising * above.lt(0.5)?)?;
        let sizes =
            tail_quantile(&is_upper.where_cond(&above.log()?, &(noise.log()? + log_shares)?)?)?;
        (inputs - is_upper.where_cond(&sizes, &sizes.neg()?)?)?.relu()
    }

    fn loss(&self, inputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        self.cumulant(inputs)? + (targets * ((targets * 0.5)? - inputs)?)?
    }

    fn loss_offset(&self) -> f64 {
        0.5 * TAU.ln()
    }

    /// Exact for a unit that is well above its cut.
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

/// The mean distance by which a standard normal number passes a ≥ 0, if it does.
fn overshoot(sizes: &Tensor) -> Result<Tensor> {
    let scales = (sizes + f64::from(OVERSHOOT_SCALE))?.recip()?;
    let places = scales.affine(-2.0 * f64::from(OVERSHOOT_SCALE), 1.0)?;
    let add_term = |sums: Tensor, &term: &f32| (sums * &places)? + f64::from(term);
    OVERSHOOT_SERIES.iter().try_fold(sizes.zeros_like()?, add_term)? * scales
}

/// log Φ(−a) + a²/2.
fn log_scaled_tail(sizes: &Tensor) -> Result<Tensor> {
    (sizes + overshoot(sizes)?)?.log()?.affine(-1.0, -0.5 * TAU.ln())
}

/// log Φ(−a).
fn log_tail(sizes: &Tensor) -> Result<Tensor> {
    log_scaled_tail(sizes)? - (sizes.sqr()? * 0.5)?
}

/// The inverse of [`log_tail`], by Newton's method from above.
fn tail_quantile(log_tails: &Tensor) -> Result<Tensor> {
    let guesses = log_tails.affine(-2.0, -2.0 * LN_2)?.relu()?.sqrt()?;
    (0..CORRECTIONS).try_fold(guesses, |sizes, _| {
        &sizes + ((log_tail(&sizes)? - log_tails)? / (&sizes + overshoot(&sizes)?)?)?
    })
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    const INPUTS: [f32; 11] = [-300.0, -40.0, -8.0, -2.5, -0.4, 0.0, 0.3, 1.2, 3.0, 7.0, 50.0];

    /// The integral of s^`power` × exp(sx − s²/2) from `from` upward, over that function's peak.
    fn integral(input: f32, power: i32, from: f64) -> f64 {
        const STEPS: usize = 100_000;
        let (input, peak) = (f64::from(input), f64::from(input.max(0.0)));
        let width = (peak + (25.0 / (peak - input + 2.0)) - from) / STEPS as f64;
        let states = (0..STEPS).map(|step| from + (step as f64 + 0.5) * width);
        states
            .map(|s| s.powi(power) * (s * input - (s * s + peak * peak) / 2.0).exp() * width)
            .sum()
    }

    #[test]
    fn its_cumulant_mean_and_variance_are_those_of_quadrature() -> Result<()> {
        let inputs = &Tensor::new(&INPUTS, &Device::Cpu)?;
        let (cumulants, means) = (Rectified.cumulant(inputs)?, Rectified.mean(inputs)?);
        let found = Tensor::stack(&[&cumulants, &means, &Rectified.slope(&means)?], 1)?;
        for (input, found) in INPUTS.into_iter().zip(found.to_vec2::<f32>()?) {
            let [total, first, second] = [0, 1, 2].map(|power| integral(input, power, 0.0));
            let cumulant = total.ln() + f64::from(input.max(0.0)).powi(2) / 2.0 - TAU.ln() / 2.0;
            let (mean, variance) = (first / total, second / total - (first / total).powi(2));
            assert!(
                (f64::from(found[0]) - cumulant).abs() < 2e-6 * (1.0 + cumulant.abs()),
                "{input}"
            );
            assert!((f64::from(found[1]) / mean - 1.0).abs() < 3e-6, "{input}");
            assert!((f64::from(found[2]) - variance).abs() < 3e-4, "{input}: {found:?}");
        }
        Ok(())
    }

    #[test]
    fn a_draw_leaves_its_uniform_number_as_the_probability_above_it() -> Result<()> {
        let means = &Rectified.mean(&Tensor::new(&INPUTS[1..], &Device::Cpu)?)?;
        for uniform in [1e-6, 0.01, 0.3, 0.5, 0.8, 0.999] {
            let states = Rectified.draw(means, &(means.ones_like()? * uniform)?)?;
            for (&input, state) in INPUTS[1..].iter().zip(states.to_vec1::<f32>()?) {
                let above = integral(input, 0, state.into()) / integral(input, 0, 0.0);
                assert!((above / uniform - 1.0).abs() < 1e-3, "{input} and {uniform}: {above}");
            }
        }
        Ok(())
    }
}
