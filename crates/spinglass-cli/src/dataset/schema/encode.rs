//! Between a table's inputs and a model's columns.

use anyhow::{Result, bail, ensure};
use candle_core::{Device, Tensor};
use spinglass::model::Scaling;
use spinglass::rows::TensorRows;

use super::range::Range;
use super::{Schema, Variable};
use crate::dataset::Table;
use crate::dataset::layout::Form;
use crate::format::values::Values;
use crate::memory;

/// What to do about missing values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blanks {
    /// Fail, naming the first.
    Refuse,
    /// Make each of their columns NaN.
    Keep,
}

impl Schema {
    /// A table, with any weights, as rows whose batches arrive scaled and on the scaling's device.
    pub fn rows(&self, table: &Table, scaling: &Scaling, blanks: Blanks) -> Result<TensorRows> {
        let rows = TensorRows::scaled(self.encode(table, blanks)?, self.units(), scaling.clone())?;
        Ok(match table.weights() {
            Some(weights) => rows.weighted(weights.to_vec())?,
            None => rows,
        })
    }

    /// A CPU tensor with the model's columns, in the input's own units: U8 if the values allow,
    /// and otherwise F32. Values that cannot be meant for this model are refused.
    pub fn encode(&self, table: &Table, blanks: Blanks) -> Result<Tensor> {
        let variables: Vec<_> = self.variables().collect();
        ensure!(
            table.columns() == variables.len()
                && (table.layout.form == Form::Alignment) == self.alphabet().is_some(),
            "the table does not have this model's inputs; load it with Schema::read"
        );
        let ranges = Range::of_columns(table);
        ensure_admitted(table, &variables, &ranges, blanks)?;
        ensure_same_scale(table, &variables, &ranges)?;
        let shape = (table.rows(), self.model_columns());
        let is_converted =
            |it: &&Variable| it.is_one_hot() || matches!(it, Variable::Binarized { .. });
        let values = if variables.iter().any(is_converted) {
            let has_blanks = cells(table, &variables).any(|(it, value)| it.is_blank(value));
            memory::ensure_fits(shape.0, shape.1, if has_blanks { size_of::<f32>() } else { 1 })?;
            convert(table, &variables, &ranges)
        } else {
            table.values.clone()
        };
        Ok(match values {
            Values::Bytes(bytes) => Tensor::from_vec(bytes, shape, &Device::Cpu),
            Values::Floats(floats) => Tensor::from_vec(floats, shape, &Device::Cpu),
        }?)
    }

    /// Rows of model columns as rows of inputs. A one-hot group becomes its likeliest code, or
    /// the place of its likeliest letter.
    pub(crate) fn decode(&self, columns: Vec<f32>) -> Vec<f32> {
        if !self.variables().any(Variable::is_one_hot) {
            return columns;
        }
        let mut rest = columns.as_slice();
        let inputs = self.variables().cycle().map_while(|variable| {
            let group = rest.split_off(..variable.width())?;
            let likeliest = (0..group.len())
                .fold(0, |best, it| if group[it] > group[best] { it } else { best });
            Some(match variable {
                Variable::Code { codes } if !group[0].is_nan() => codes[likeliest],
                Variable::Site { .. } if !group[0].is_nan() => likeliest as f32,
                _ => group[0],
            })
        });
        inputs.collect()
    }
}

fn cells<'a>(
    table: &'a Table,
    variables: &'a [&Variable],
) -> impl Iterator<Item = (&'a Variable, f32)> {
    variables.iter().copied().cycle().zip(table.values.iter())
}

/// The range of all the inputs that `is_chosen`.
fn range_of(variables: &[&Variable], ranges: &[Range], is_chosen: fn(&Variable) -> bool) -> Range {
    Range::union(variables.iter().zip(ranges).filter(|(it, _)| is_chosen(it)).map(|(_, it)| *it))
}

fn convert(table: &Table, variables: &[&Variable], ranges: &[Range]) -> Values {
    // A binarized model's own samples and reconstructions run from 0 to 1, whatever white was.
    let levels = range_of(variables, ranges, |it| matches!(it, Variable::Binarized { .. }));
    let mut columns = Values::default();
    for (variable, value) in cells(table, variables) {
        let width = 0..variable.width();
        match (variable, variable.state(value)) {
            _ if variable.is_blank(value) => width.for_each(|_| columns.push(f32::NAN)),
            (_, Some(state)) => width.for_each(|column| columns.push((column == state).into())),
            (Variable::Binarized { white }, _) => {
                let white = if levels.high <= 1.0 { 1.0 } else { *white };
                columns.push((value > white / 2.0).into());
            }
            _ => columns.push(value),
        }
    }
    columns
}

fn ensure_admitted(
    table: &Table,
    variables: &[&Variable],
    ranges: &[Range],
    blanks: Blanks,
) -> Result<()> {
    let ends_tell = |(it, range): (&&Variable, &Range)| {
        !it.is_one_hot() && it.admits(range.low) && it.admits(range.high)
    };
    // Bytes have no blanks, so images need no second pass.
    if matches!(table.values, Values::Bytes(_)) && variables.iter().zip(ranges).all(ends_tell) {
        return Ok(());
    }
    for (cell, (variable, value)) in cells(table, variables).enumerate() {
        let shown = || match variable {
            Variable::Site { .. } => format!("`{}`", value as u8 as char),
            _ if value.is_nan() => "the value".into(),
            _ => value.to_string(),
        };
        if variable.is_blank(value) {
            ensure!(
                blanks == Blanks::Keep,
                "{}: {} is blank, and this needs whole rows; fill it in, or remove the row",
                table.place(cell),
                shown()
            );
        } else if !variable.admits(value) {
            bail!(
                "{}: found {} where the model expects {}; give values like the training data's",
                table.place(cell),
                shown(),
                variable.expected()
            );
        }
    }
    Ok(())
}

/// Catches data in another convention, whose every value would pass alone.
fn ensure_same_scale(table: &Table, variables: &[&Variable], ranges: &[Range]) -> Result<()> {
    let source = &table.parts[0].source;
    let spins = range_of(variables, ranges, |it| *it == Variable::Spin);
    ensure!(
        !(spins.is_bits() && spins.has_zero),
        "{source}: found 0 and 1 where the model expects spins (-1 and +1); write -1 for 0"
    );
    let levels = range_of(variables, ranges, |it| matches!(it, Variable::Grey { .. }));
    let is_unit_range = levels.high > 0.0 && levels.high <= 1.0;
    // On a short scale, such as that of genotypes, real rows may well stay this low.
    let least_white = if levels.is_whole { 128.0 } else { 10.0 };
    for variable in variables {
        if let Variable::Grey { white } = variable {
            ensure!(
                !(is_unit_range && *white >= least_white),
                "{source}: found values from 0 to 1 where the model expects {}; \
                 multiply them by {white}",
                variable.expected()
            );
        }
    }
    Ok(())
}
