//! Finds a step that meets the strong Wolfe conditions, with the 2006 paper's constants.

use crate::Result;

/// c₁: the share of the promised decrease that a step must deliver.
const DECREASE: f64 = 0.05;
/// c₂: the share of the starting slope that may be left.
const FLATNESS: f64 = 0.1;
const MOST_EVALUATIONS: usize = 20;
/// A trial keeps this share of the bracket away from its ends.
const MARGIN: f64 = 0.1;
/// Without a bracket, a trial is at most this many times the last.
const GROWTH: f64 = 3.0;

/// The loss and its slope at some step along a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub step: f64,
    pub loss: f64,
    pub slope: f64,
}

/// Returns a point that meets the conditions or, failing that, the best one seen, which may be
/// `start`. The slope at `start` must be negative.
pub fn search(
    start: Point,
    first_step: f64,
    mut evaluate: impl FnMut(f64) -> Result<Point>,
) -> Result<Point> {
    // An acceptable step lies between `best` and `bound`.
    let (mut best, mut bound, mut step) = (start, None, first_step);
    for _ in 0..MOST_EVALUATIONS {
        let (point, previous) = (evaluate(step)?, best);
        let promised = start.loss + DECREASE * step * start.slope;
        if !(point.loss <= promised && point.loss < best.loss && point.slope.is_finite()) {
            bound = Some(point);
        } else if point.slope.abs() <= -FLATNESS * start.slope {
            return Ok(point);
        } else {
            if point.slope * (point.step - best.step) > 0.0 {
                bound = Some(best);
            }
            best = point;
        }
        step = match bound {
            Some(bound) => {
                let (low, high) = (best.step.min(bound.step), best.step.max(bound.step));
                let margin = MARGIN * (high - low);
                let guess = cubic_minimum(best, bound).unwrap_or((low + high) / 2.0);
                guess.max(low + margin).min(high - margin)
            }
            None => {
                let ahead = cubic_minimum(previous, best).filter(|&guess| guess > best.step);
                let guess = ahead.unwrap_or(f64::INFINITY);
                guess.max(best.step + MARGIN * (best.step - previous.step)).min(GROWTH * best.step)
            }
        };
    }
    Ok(best)
}

/// Where the cubic through two points and their slopes has its minimum, if it has one.
fn cubic_minimum(a: Point, b: Point) -> Option<f64> {
    let width = b.step - a.step;
    let bend = a.slope + b.slope - 3.0 * (b.loss - a.loss) / width;
    let root = (bend * bend - a.slope * b.slope).sqrt() * width.signum();
    let step = b.step - width * (b.slope + root - bend) / (b.slope - a.slope + 2.0 * root);
    step.is_finite().then_some(step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn meets_both_conditions_from_steps_far_too_short_or_long() -> Result<()> {
        // Past 4 the loss is NaN, as it is when a step overflows.
        let line = |step: f64| Point {
            step,
            loss: -step - (4.0 - step).ln(),
            slope: 1.0 / (4.0 - step) - 1.0,
        };
        for first_step in [1e-4, 0.5, 3.0, 3.99, 1000.0] {
            let (start, found) = (line(0.0), search(line(0.0), first_step, |step| Ok(line(step)))?);
            assert!(found.loss <= start.loss + DECREASE * found.step * start.slope, "{found:?}");
            assert!(found.slope.abs() <= FLATNESS * start.slope.abs(), "{found:?}");
        }
        Ok(())
    }

    #[test]
    fn stays_put_when_no_step_helps() -> Result<()> {
        let (start, mut evaluations) = (Point { step: 0.0, loss: 0.0, slope: -1.0 }, 0);
        let found = search(start, 1.0, |step| {
            evaluations += 1;
            Ok(Point { step, loss: 1.0, slope: 0.0 })
        })?;
        assert_eq!((found, evaluations), (start, MOST_EVALUATIONS));
        Ok(())
    }
}
