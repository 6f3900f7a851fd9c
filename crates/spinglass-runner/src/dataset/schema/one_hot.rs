//! Neighbouring bits of which exactly one is on. As separate units they would give an RBM narrow false
//! modes, so it samples each group as one category. The inputs and the results stay bits.

use std::ops::Range;

use spinglass_data::truth;

use super::Variable;
use crate::dataset::Dataset;

/// With fewer, such a pattern may be chance.
const FEWEST_ROWS: usize = 50;

/// Ranges of inputs. There are none unless they hold most of the inputs, since a machine with categories
/// is trained as one of categories.
pub fn groups(dataset: &Dataset, variables: &[Variable]) -> Vec<Range<usize>> {
    let is_whole_bit = |at: usize| is_bit(&variables[at]) && !dataset.ranges()[at].has_missing;
    let (len, are_bits) = (variables.len(), Vec::from_iter((0..variables.len()).map(is_whole_bit)));
    if dataset.rows() < FEWEST_ROWS || dataset.layout.picture.is_some() || !are_bits.contains(&true)
    {
        return Vec::new();
    }
    let is_on = |at: usize, value: f64| match dataset.vocabularies.get(&at) {
        Some(vocabulary) => truth(&vocabulary.words()[value as usize]) == Some(true),
        None => value == 1.0,
    };
    // For each start, the least end that takes in a 1 of every row, and the last that takes in no second.
    let (mut least, mut last) = (vec![0; len], vec![len; len]);
    dataset.scan(|_, row| {
        let [mut first, mut second] = [len; 2];
        for at in (0..len).rev() {
            match are_bits[at] {
                true if is_on(at, row[at]) => [first, second] = [at, first],
                true => {}
                false => [first, second] = [at, at],
            }
            (least[at], last[at]) = (least[at].max(first + 1), last[at].min(second));
        }
    });
    let (mut groups, mut start) = (Vec::new(), 0);
    while start < len {
        let end = if least[start] <= last[start] { last[start] } else { start + 1 };
        groups.extend((end > start + 1).then_some(start..end));
        start = end;
    }
    if 2 * groups.iter().map(Range::len).sum::<usize>() > len { groups } else { Vec::new() }
}

pub fn is_bit(variable: &Variable) -> bool {
    matches!(variable, Variable::Bit | Variable::YesNo { .. })
}

/// Whether a group's known bits cannot be those of a category. Means that add up to 1 can.
pub fn is_broken(bits: &[f64]) -> bool {
    let sum: f64 = bits.iter().filter(|bit| !bit.is_nan()).sum();
    sum > 1.01 || (sum < 0.99 && !bits.iter().any(|bit| bit.is_nan()))
}

/// Makes a group's columns one state, or else all missing.
pub fn encode(bits: &[f64], columns: &mut [f32]) {
    let blanks = bits.iter().filter(|bit| bit.is_nan()).count();
    let rest = 1.0 - bits.iter().filter(|bit| !bit.is_nan()).sum::<f64>();
    match is_broken(bits) || (blanks > 1 && rest > 0.01) {
        true => columns.fill(f32::NAN),
        false => columns.iter_mut().filter(|it| it.is_nan()).for_each(|it| *it = rest as f32),
    }
}

/// Puts a group's known bits over a model's `guesses`, and shares what they leave among the blanks.
pub fn keep_known(bits: &[f64], guesses: &mut [f64]) {
    let rest = (1.0 - bits.iter().filter(|bit| !bit.is_nan()).sum::<f64>()).max(0.0);
    let odds = |guess: f64| guess.max(f64::MIN_POSITIVE);
    let total: f64 =
        bits.iter().zip(&*guesses).filter(|it| it.0.is_nan()).map(|it| odds(*it.1)).sum();
    for (&bit, guess) in bits.iter().zip(guesses) {
        *guess = if bit.is_nan() { rest * odds(*guess) / total } else { bit };
    }
}

/// Turns on just the likeliest bit of a group, unless it is missing.
pub fn choose(means: &mut [f64]) {
    let likeliest = (0..means.len()).max_by(|&a, &b| means[a].total_cmp(&means[b]));
    for (at, mean) in means.iter_mut().enumerate().filter(|it| !it.1.is_nan()) {
        *mean = f64::from(Some(at) == likeliest);
    }
}
