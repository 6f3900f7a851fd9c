//! Knots that make a column standard normal, whatever its shape.
//!
//! Each row is taken as spread over its step of the grid. So even a value that most rows have is a
//! steep stretch of one continuous map, and normal draws come back with the column's distribution.

use spinglass::units::normal;

use super::tally::Tally;
use crate::dataset::schema::rare::roundest;

/// The most quantiles that are looked at.
const MOST_BINS: f64 = 100.0;
/// The share of a row that a stretch with no rows is given, so that the map still rises there.
const EMPTY: f64 = 0.01;
/// The standard errors by which a straight line may miss a knot.
const TOLERANCE: f64 = 0.5;

#[derive(Clone, Copy)]
struct Knot {
    index: f64,
    score: f64,
    /// How far the score may be off by chance.
    standard_error: f64,
}

/// Places in steps of the grid, with their scores. Every row of `tally` lies within `ranges`.
pub fn knots(tally: &Tally, ranges: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let edges = Vec::from_iter(ranges.iter().flat_map(|[low, high]| [low - 0.5, high + 0.5]));
    let mut places = [edges.clone(), candidates(tally)].concat();
    places.sort_unstable_by(f64::total_cmp);
    places.dedup();

    let (rows, total) = (tally.rows() as f64, tally.weight());
    let (mut levels, mut below) = (tally.levels.iter().peekable(), 0.0);
    let knots = Vec::from_iter(places.iter().enumerate().map(|(number, &index)| {
        while let Some(level) = levels.next_if(|level| level.index < index) {
            below += level.weight;
        }
        let here = levels.peek().filter(|level| level.index == index).map_or(0.0, |it| it.weight);
        // Half a row lies beyond each end, where the score would otherwise be infinite.
        let count = 0.5 + rows * (below + here / 2.0) / total + EMPTY * number as f64;
        let share = count / (1.0 + rows + EMPTY * (places.len() - 1) as f64);
        let score = normal::quantile(share);
        Knot {
            index,
            score,
            standard_error: (share * (1.0 - share) / rows).sqrt() / normal::density(score),
        }
    }));

    let fixed = Vec::from_iter((0..knots.len()).filter(|&it| edges.contains(&knots[it].index)));
    let mut kept = vec![knots[0]];
    fixed.windows(2).for_each(|ends| keep_needed(&knots[ends[0]..=ends[1]], &mut kept));
    kept.iter().map(|knot| [knot.index, knot.score]).collect()
}

/// The edges of each common value, and a round place near each quantile between.
fn candidates(tally: &Tally) -> Vec<f64> {
    let bins = (1.5 * (tally.rows() as f64).sqrt()).min(MOST_BINS);
    let enough_rows = (tally.rows() as f64 / bins).max(tally.fewest.max(2) as f64);
    let (mut places, mut rows, mut from) = (Vec::new(), 0.0, f64::NAN);
    for level in &tally.levels {
        if level.rows as f64 >= (enough_rows / 2.0).max(3.0) {
            places.extend([level.index - 0.5, level.index + 0.5]);
            rows = 0.0;
            continue;
        }
        if rows <= enough_rows / 2.0 {
            from = level.index;
        }
        rows += level.rows as f64;
        if rows > enough_rows {
            places.push(roundest(from, level.index));
            rows = 0.0;
        }
    }
    places
}

/// Adds the knots after the first that a straight line would miss by more than chance does.
/// This is the method of Douglas and Peucker, and leaves a normal column all but linear.
fn keep_needed(knots: &[Knot], kept: &mut Vec<Knot>) {
    let (first, last) = (knots[0], knots[knots.len() - 1]);
    let miss = |place: usize| {
        let Knot { index, score, standard_error } = knots[place];
        let along = (index - first.index) / (last.index - first.index);
        (first.score + along * (last.score - first.score) - score).abs() / standard_error
    };
    match (1..knots.len() - 1).max_by(|&a, &b| miss(a).total_cmp(&miss(b))) {
        Some(worst) if miss(worst) > TOLERANCE => {
            keep_needed(&knots[..=worst], kept);
            keep_needed(&knots[worst..], kept);
        }
        _ => kept.push(last),
    }
}
