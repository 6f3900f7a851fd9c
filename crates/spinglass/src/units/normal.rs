//! The standard normal distribution.

use std::f64::consts::{SQRT_2, TAU};

/// φ(z).
pub fn density(score: f64) -> f64 {
    (-score * score / 2.0).exp() / TAU.sqrt()
}

/// Φ(z): the probability of a lower score.
pub fn share_below(score: f64) -> f64 {
    libm::erfc(-score / SQRT_2) / 2.0
}

/// The inverse of Φ, by Newton's method, which from 0 never overshoots.
pub fn quantile(share: f64) -> f64 {
    let step = |score: f64| (share_below(score) - share) / density(score);
    let next = |&score: &f64| Some(step(score)).filter(|it| it.abs() > 1e-9).map(|it| score - it);
    std::iter::successors(Some(0.0), next).take(100).last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_those_of_the_tables() {
        for (share, score) in
            [(0.5, 0.0), (0.975, 1.959_964), (0.001, -3.090_232), (1e-7, -5.199_338)]
        {
            assert!((quantile(share) - score).abs() < 1e-5);
        }
    }
}
