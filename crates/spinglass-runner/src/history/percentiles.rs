//! The scores of ordinary rows, by which a new row's score is judged.

use serde::{Deserialize, Serialize};

/// With this many steps, a threshold can be set to half a percentile.
const STEPS: usize = 200;

/// Scores at evenly spaced ranks, from the lowest to the highest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Percentiles(Vec<f32>);

impl Percentiles {
    /// Of those scores that are numbers, if any is.
    pub fn of(scores: &[f64]) -> Option<Self> {
        let mut sorted =
            Vec::from_iter(scores.iter().map(|&it| it as f32).filter(|it| it.is_finite()));
        sorted.sort_unstable_by(f32::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        // A wild row's own score would tell of its values.
        let third = sorted[last.saturating_sub(2).max(last / 2)];
        let wild = third + 3.0 * (third - sorted[last / 2]);
        sorted.iter_mut().filter(|it| last >= 10 && **it > wild).for_each(|it| *it = wild);
        // A new row's score is below the i-th of n with probability i/(n + 1). Past the highest,
        // scores are taken to fall off exponentially, as the top tenth does.
        let (count, tail) = (sorted.len() as f32, sorted.len().div_ceil(10).max(3).min(last));
        let excesses = sorted[last + 1 - tail..].iter().map(|score| score - sorted[last - tail]);
        let scale = excesses.sum::<f32>() / tail.max(1) as f32;
        let mark = |step: usize| {
            let above = (1.0 - step as f32 / STEPS as f32).max(0.2 / STEPS as f32) * (count + 1.0);
            let place = (count - above).clamp(0.0, last as f32);
            let [low, high] = [place.floor(), place.ceil()].map(|it| sorted[it as usize]);
            let beyond = scale * -above.min(1.0).ln();
            let within = if step == STEPS {
                sorted[last]
            } else {
                (low + place.fract() * (high - low)).min(high)
            };
            (within + beyond).min(f32::MAX)
        };
        Some(Self((0..=STEPS).map(mark).collect()))
    }

    /// The percentage of ordinary rows that score lower. Half of any that tie count as lower.
    pub fn rank(&self, score: f64) -> f64 {
        let (marks, score) = (&self.0, score as f32);
        let (below, reached) =
            (marks.partition_point(|&it| it < score), marks.partition_point(|&it| it <= score));
        let place = match below {
            _ if score.is_nan() => return f64::NAN,
            _ if reached > below => (below + reached - 1) as f64 / 2.0,
            0 => return 0.0,
            _ if below == marks.len() => return 100.0,
            _ => {
                below as f64 - f64::from((marks[below] - score) / (marks[below] - marks[below - 1]))
            }
        };
        (1e4 * place / (marks.len() - 1) as f64).round() / 100.0
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.0.len() > 1 && self.0.is_sorted()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_shares_of_lower_scores() {
        let squares = Vec::from_iter((0..=1000).map(|n| f64::from(n * n)));
        let percentiles = Percentiles::of(&squares).unwrap();
        // A new score is below the 974th of 1,001 with probability 974/1,002.
        for (score, rank) in [(-1.0, 0.0), (250_000.0, 50.0), (973.0 * 973.0, 97.206), (2e6, 100.0)]
        {
            assert!((percentiles.rank(score) - rank).abs() < 0.01, "{score}");
        }
        let with_a_wild_one = [&squares[..], &[1e9]].concat();
        assert!(Percentiles::of(&with_a_wild_one).unwrap().0.iter().all(|&mark| mark < 1e7));
        assert_eq!(Percentiles::of(&[1.0, 1.0, 1.0, f64::NAN]).unwrap().rank(1.0), 50.0);
    }
}
