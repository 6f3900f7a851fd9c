//! When one epoch is worse than another, and when a run has nothing more to gain.

use super::CurvePoint;
use super::curves::VALUES;

/// How much worse than the best epoch a later one may be, and still be kept. Each family has its own.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// As a share of the best loss.
    pub share: f64,
    /// Where a loss counts its values, the share is this over their square root. The fewer they are, the
    /// more the best epoch owes to luck.
    pub luck: f64,
    /// What more the later of two points is allowed, in the units of its loss.
    pub slack: fn(later: &CurvePoint, best: &CurvePoint) -> f64,
}

impl Tolerance {
    /// For an error, which is measured exactly.
    pub const ERROR: Self = Self { share: 0.02, luck: 0.1, slack: |_, _| 0.0 };
    /// For a stand-in for the likelihood, which is blind to what the last, small steps settle.
    pub const LIKELIHOOD: Self = Self { share: 0.05, ..Self::ERROR };

    /// Whether `best` should be saved in place of `point`.
    pub fn is_exceeded(&self, point: &CurvePoint, best: &CurvePoint) -> bool {
        let share = point.watched().1.get(VALUES).map_or(self.share, |it| self.luck / it.sqrt());
        let is_worse = |(own, least)| own - (self.slack)(point, best) > (1.0 + share) * least;
        point.loss().zip(best.loss()).is_some_and(is_worse)
    }

    /// Whether the whole later half of a stage so far has fitted the training rows better than its `best`
    /// epoch did, and the held-out rows clearly worse. A mere plateau is no reason to stop, since the
    /// falling learning rate gains most at the end.
    pub fn has_long_overfitted(&self, curves: &[CurvePoint], best: &CurvePoint) -> bool {
        const FEWEST_EPOCHS: usize = 10;
        let Some(end) = curves.last().filter(|end| end.epoch >= FEWEST_EPOCHS) else {
            return false;
        };
        let training = |point: &CurvePoint| point.loss_in(&point.training);
        let mut later = curves.iter().rev().take_while(|point| 2 * point.epoch >= end.epoch);
        later.all(|point| self.is_exceeded(point, best) && training(point) < training(best))
    }
}

#[cfg(test)]
mod tests {
    use spinglass::learn::Stage;

    use super::*;
    use crate::Family;
    use crate::history::curves::{LIKELIHOOD_BOUND, SQUARED_ERROR};

    #[test]
    fn only_lasting_overfitting_is_a_reason_to_stop() {
        let stops = |errors: fn(f64) -> [f64; 2]| {
            let curves = Vec::from_iter((0..=20).map(|epoch| {
                let [training, held_out] =
                    errors(epoch as f64).map(|it| [(SQUARED_ERROR.into(), it)].into());
                CurvePoint { stage: Stage::Finetuning, epoch, seconds: 0.0, training, held_out }
            }));
            Tolerance::ERROR.has_long_overfitted(&curves, &curves[4])
        };
        assert!(stops(|epoch| [30.0 - epoch, 30.0 + (epoch - 4.0).abs()]));
        assert!(!stops(|epoch| [30.0 - epoch, 30.0]), "a plateau");
        assert!(!stops(|epoch| [30.0 + (epoch - 4.0).abs(); 2]), "too high a rate");
        assert!(!stops(|epoch| [30.0 - epoch, 30.0 + epoch % 4.0]), "noise");
    }

    #[test]
    fn a_bound_that_falls_only_on_held_out_rows_marks_overfitting() {
        let point = |training: f64, held_out: f64| CurvePoint {
            stage: Stage::Training,
            epoch: 0,
            seconds: 0.0,
            training: [(LIKELIHOOD_BOUND.into(), training)].into(),
            held_out: [(LIKELIHOOD_BOUND.into(), held_out)].into(),
        };
        let (tolerance, best) = (Family::BeliefNet.tolerance(), point(-104.0, -110.0));
        assert!(tolerance.is_exceeded(&point(-90.0, -119.0), &best));
        assert!(!tolerance.is_exceeded(&point(-112.0, -119.0), &best));
    }
}
