//! Learns what a table's blanks depend on.

use candle_core::Tensor;
use rayon::prelude::*;

use crate::model::{Missingness, Nade, Test, Tree, UNKNOWN, states_of};
use crate::rows::{Batches, Rows, shuffled_visits};
use crate::units::Coding;
use crate::{Key, Result, streams};

const MOST_ROWS: usize = 10_000;
const FEWEST_ROWS: usize = 500;
/// Rows × units², which is about the work of one level of all the trees.
const MOST_WORK: usize = 200_000_000;
const DEEPEST: usize = 8;
/// So that no leaf is about one person.
const FEWEST_IN_A_LEAF: f64 = 5.0;
/// The nats that a split must gain, beyond the logarithm of the number that were tried.
const EVIDENCE: f64 = 3.0;

/// Learns which of these `units` are blank in which rows, once `net` has drawn their values.
pub fn learn_missingness(
    net: &Nade,
    rows: &dyn Rows,
    units: &[usize],
    key: Key,
) -> Result<Missingness> {
    streams! { enum Stream { Rows = 0, Draws = 1 } }
    let given = some_rows(rows, &net.coding, key.fold(Stream::Rows))?;
    let complete = net.sample_missing(&given, key.fold(Stream::Draws))?;
    let known = states_of(&net.coding, &given.to_vec2()?);
    let mut variables = states_of(&net.coding, &complete.to_vec2()?);
    variables.extend(units.iter().map(|&unit| blanks_of(&known[unit])));
    let all = Vec::from_iter(0..given.dim(0)?);
    let trees = units.par_iter().enumerate().map(|(place, &unit)| {
        let (earlier, later) = variables.split_at(known.len() + place);
        (unit, grow(earlier, &later[0], &all, DEEPEST))
    });
    Ok(Missingness { trees: trees.collect() })
}

/// The units whose being blank tells something of the known values of another.
pub(super) fn informative_units(rows: &dyn Rows, coding: &Coding, key: Key) -> Result<Vec<usize>> {
    if !rows.has_missing() {
        return Ok(Vec::new());
    }
    let variables = states_of(coding, &some_rows(rows, coding, key)?.to_vec2()?);
    let all = Vec::from_iter(0..variables[0].len());
    let is_informative =
        |unit: &usize| best_test(&variables, &blanks_of(&variables[*unit]), &all).is_some();
    Ok((0..variables.len()).into_par_iter().filter(is_informative).collect())
}

fn some_rows(rows: &dyn Rows, coding: &Coding, key: Key) -> Result<Tensor> {
    let (mut visits, count) = (shuffled_visits(rows, key), MOST_WORK / coding.count().pow(2));
    visits.truncate(count.clamp(FEWEST_ROWS, MOST_ROWS));
    let count = visits.len();
    Ok(Batches::new(rows, visits, count)?.get(0)?.values)
}

fn blanks_of(states: &[u16]) -> Vec<u16> {
    states.iter().map(|&state| u16::from(state == UNKNOWN)).collect()
}

fn grow(variables: &[Vec<u16>], blanks: &[u16], rows: &[usize], depth: usize) -> Tree {
    let Some(test) = (depth > 0).then(|| best_test(variables, blanks, rows)).flatten() else {
        let count = rows.iter().filter(|&&row| blanks[row] == 1).count();
        return Tree::Leaf(count as f32 / rows.len() as f32);
    };
    let (yes, no): (Vec<_>, Vec<_>) = rows.iter().partition(|&&row| test.holds(variables, row));
    let [no, yes] = [no, yes].map(|rows| Box::new(grow(variables, blanks, &rows, depth - 1)));
    Tree::Split { test, no, yes }
}

/// The test for one state, or for all up to one, that best tells blanks from the rest, if chance
/// cannot explain it. A row counts only for the variables that it has.
fn best_test(variables: &[Vec<u16>], blanks: &[u16], rows: &[usize]) -> Option<Test> {
    let first = blanks[*rows.first()?];
    rows.iter().find(|&&row| blanks[row] != first)?;
    let (mut best, mut tried) = ((0.0, None), 0.0f64);
    for (variable, states) in variables.iter().enumerate() {
        let mut counts: Vec<Counts> = Vec::new();
        for &row in rows.iter().filter(|&&row| states[row] != UNKNOWN) {
            let state = usize::from(states[row]);
            counts.resize(counts.len().max(state + 1), Counts::default());
            counts[state].0[usize::from(blanks[row])] += 1.0;
        }
        let all = counts.iter().fold(Counts::default(), |all, &own| all.plus(own, 1.0));
        let mut below = Counts::default();
        for (state, &own) in (0..).zip(&counts).filter(|(_, own)| own.rows() > 0.0) {
            below = below.plus(own, 1.0);
            for (states, inside) in [([0, state], below), ([state, state], own)] {
                let outside = all.plus(inside, -1.0);
                if inside.rows().min(outside.rows()) >= FEWEST_IN_A_LEAF {
                    let gain = inside.fit() + outside.fit() - all.fit();
                    tried += 1.0;
                    best =
                        if gain > best.0 { (gain, Some(Test { variable, states })) } else { best };
                }
            }
        }
    }
    best.1.filter(|_| best.0 > tried.ln() + EVIDENCE)
}

/// Of known cells, and of blanks.
#[derive(Clone, Copy, Default)]
struct Counts([f64; 2]);

impl Counts {
    fn plus(self, other: Self, times: f64) -> Self {
        Self([0, 1].map(|side| self.0[side] + times * other.0[side]))
    }

    fn rows(self) -> f64 {
        self.0[0] + self.0[1]
    }

    /// The log-likelihood of one probability for them all.
    fn fit(self) -> f64 {
        self.0.iter().filter(|&&count| count > 0.0).map(|it| it * (it / self.rows()).ln()).sum()
    }
}
