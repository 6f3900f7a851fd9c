//! Which cells of a row are blank, given all its values: a selection model (Little and Rubin).

use candle_core::{Device, Tensor};
use serde::{Deserialize, Serialize};

use crate::units::{Coding, Form};
use crate::{Key, Result};

/// The state of a unit that is missing.
pub(crate) const UNKNOWN: u16 = u16::MAX;

/// A decision tree for each unit that may be blank, on a row's values and its earlier blanks. Trees
/// follow a rule exactly, such as that only smokers have a number of cigarettes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Missingness {
    pub(crate) trees: Vec<(usize, Tree)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Tree {
    /// The probability of a blank.
    Leaf(f32),
    Split {
        test: Test,
        no: Box<Tree>,
        yes: Box<Tree>,
    },
}

/// Whether a variable's state or bin is in a range. The variables are the units, and then the
/// trees' own blanks as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Test {
    pub variable: usize,
    pub states: [u16; 2],
}

impl Test {
    pub fn holds(self, variables: &[Vec<u16>], row: usize) -> bool {
        let [first, last] = self.states;
        variables.get(self.variable).is_some_and(|states| (first..=last).contains(&states[row]))
    }
}

impl Missingness {
    /// Complete rows with some of their units blanked out, on the CPU.
    pub fn apply(&self, coding: &Coding, rows: &Tensor, key: Key) -> Result<Tensor> {
        let (mut rows, units) = (rows.to_vec2::<f32>()?, coding.each());
        let mut variables = states_of(coding, &rows);
        for (unit, tree) in &self.trees {
            let (key, columns) =
                (key.fold(*unit), units.get(*unit).map_or(0..0, |it| it.columns.clone()));
            let is_blank = |row| key.fine_uniform(row) < tree.probability(&variables, row).into();
            let blanks = Vec::from_iter((0..rows.len()).map(|row| u16::from(is_blank(row))));
            let blanked = rows.iter_mut().zip(&blanks).filter(|(_, blank)| **blank == 1);
            blanked.for_each(|(row, _)| row[columns.clone()].fill(f32::NAN));
            variables.push(blanks);
        }
        Ok(Tensor::new(rows, &Device::Cpu)?)
    }
}

impl Tree {
    fn probability(&self, variables: &[Vec<u16>], row: usize) -> f32 {
        match self {
            Self::Leaf(probability) => *probability,
            Self::Split { test, no, yes } => {
                if test.holds(variables, row) { yes } else { no }.probability(variables, row)
            }
        }
    }
}

/// For each unit, its state or bin in each row.
pub(crate) fn states_of(coding: &Coding, rows: &[Vec<f32>]) -> Vec<Vec<u16>> {
    let each = coding.each().into_iter().map(|unit| {
        let state = |cells: &[f32]| match (&unit.form, unit.binary_states()) {
            _ if cells[0].is_nan() => UNKNOWN,
            (Form::Binned(bins), _) => bins.of(cells[0]) as u16,
            (_, Some([off, on])) => u16::from(2.0 * cells[0] > off + on),
            _ => cells.iter().position(|&cell| cell > 0.5).unwrap_or(0) as u16,
        };
        rows.iter().map(|row| state(&row[unit.columns.clone()])).collect()
    });
    each.collect()
}
