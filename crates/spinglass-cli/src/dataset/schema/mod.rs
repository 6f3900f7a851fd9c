//! What each input is to a model. A model file keeps this, to treat new rows as it did its own.

mod alphabet;
mod encode;
mod guess;
mod infer;
mod range;
mod scaling;
mod summary;
mod variable;

use std::iter::repeat_n;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use spinglass::model::Scaling;
use spinglass::units::Units;

use super::layout::Layout;
use super::load::load_as;
use super::{ReadOptions, SchemaOptions, Table};
pub(crate) use alphabet::Alphabet;
pub use encode::Blanks;
use variable::Variable;

/// The columns of the training data, and the kind of unit that each input became.
///
/// Its serialised form is part of the model file: add fields and variants, and change none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    #[serde(flatten)]
    layout: Layout,
    inputs: Vec<Run>,
}

/// Neighbouring inputs that are alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Run {
    count: usize,
    #[serde(flatten)]
    variable: Variable,
}

impl Schema {
    /// Chooses units for the inputs of `table`, and a scaling, on the CPU, for their columns.
    pub fn infer(table: &Table, options: &SchemaOptions) -> Result<(Self, Scaling)> {
        let variables = infer::variables(table, options)?;
        let runs = variables.chunk_by(PartialEq::eq);
        let inputs = runs.map(|run| Run { count: run.len(), variable: run[0].clone() }).collect();
        Ok((Self { layout: table.layout.clone(), inputs }, scaling::fit(table, &variables)?))
    }

    /// Loads new rows with the inputs of the training rows, matched by name if both have names.
    pub fn read(&self, sources: &[String], options: &ReadOptions) -> Result<Table> {
        load_as(Some(&self.layout), sources, options)
    }

    pub fn units(&self) -> Units {
        self.variables().map(Variable::kind).collect()
    }

    /// Whether some Bernoulli unit was trained on more than 0 and 1.
    pub fn has_grey_levels(&self) -> bool {
        self.variables().any(|variable| matches!(variable, Variable::Grey { .. }))
    }

    /// For each unit, its column's name or else its own number from 1.
    pub fn unit_names(&self) -> Vec<String> {
        self.names_or_numbers_after("")
    }

    /// For each column of the model, a name such as `age` or `12_A`.
    pub fn column_names(&self) -> Vec<String> {
        let named = self.unit_names().into_iter().zip(self.variables());
        let columns = named.flat_map(|(name, variable)| match variable.state_names() {
            Some(states) => states.iter().map(|state| format!("{name}_{state}")).collect(),
            None => vec![name],
        });
        columns.collect()
    }

    /// Like the unit names, but with no bare number that a reader could take for data.
    pub(crate) fn header(&self) -> Vec<String> {
        self.names_or_numbers_after(if self.alphabet().is_some() { "site_" } else { "column_" })
    }

    pub(crate) fn alphabet(&self) -> Option<Alphabet> {
        match self.variables().next()? {
            Variable::Site { alphabet } => Some(*alphabet),
            _ => None,
        }
    }

    pub(crate) fn model_columns(&self) -> usize {
        self.variables().map(Variable::width).sum()
    }

    fn names_or_numbers_after(&self, prefix: &str) -> Vec<String> {
        let names = self.layout.inputs().into_iter().map(|it| self.layout.headings().name(it));
        let or_number = |(number, name): (usize, Option<&str>)| {
            name.map_or_else(|| format!("{prefix}{number}"), str::to_owned)
        };
        (1..).zip(names).map(or_number).collect()
    }

    fn variables(&self) -> impl Iterator<Item = &Variable> + Clone {
        self.inputs.iter().flat_map(|run| repeat_n(&run.variable, run.count))
    }
}
