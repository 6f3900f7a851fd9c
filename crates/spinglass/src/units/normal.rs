//! The standard normal distribution.

use std::f64::consts::{SQRT_2, TAU};

/// The c of [`OVERSHOOT_SERIES`].
pub const OVERSHOOT_SCALE: f32 = 4.0;
/// The polynomial P, from its highest power, for which φ(a)/Φ(−a) − a is P((a − c)/(a + c))/(a + c) at
/// every a ≥ 0, to seven parts in ten million. It is a least-squares fit at Chebyshev's points.
pub const OVERSHOOT_SERIES: [f32; 10] = [
    0.003_584_773_8,
    -0.004_077_473_6,
    -0.017_185_646,
    0.031_032_378,
    0.032_305_08,
    -0.137_967_27,
    0.067_742_37,
    0.401_922_8,
    -1.182_214_5,
    1.804_857_8,
];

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
