//! Why rows have their scores: the inputs that a model expects least, and what it expects instead.

use anyhow::Result;
use spinglass::Key;
use spinglass::rows::Batch;

use super::{Checkpoint, Imputer};
use crate::dataset::{TableRows, Variable};

/// A row's inputs, in their own units.
pub struct Explanation {
    pub given: Vec<f64>,
    pub expected: Vec<f64>,
    /// The known inputs, from the least expected on, each with how unexpected it is.
    pub ranked: Vec<(usize, f64)>,
}

impl Checkpoint {
    /// One for each row of a batch.
    pub(crate) fn explain(
        &self,
        model: &dyn Imputer,
        rows: &TableRows,
        batch: &Batch,
        key: Key,
    ) -> Result<Vec<Explanation>> {
        let variables = Vec::from_iter(self.metadata.columns.variables());
        let (means, misfits) = model.misfits(&batch.values, key)?;
        let mut expected = self.values_for(&means)?;
        rows.restore_lengths(batch.numbers, &mut expected);
        let mut given = vec![f64::NAN; expected.len()];
        rows.keep_known(batch.numbers, &mut given);
        let each = given.chunks(variables.len()).zip(expected.chunks(variables.len())).zip(misfits);
        let explained = each.map(|((given, expected), misfits)| Explanation {
            ranked: ranked(&variables, given, &misfits),
            given: given.into(),
            expected: expected.into(),
        });
        Ok(explained.collect())
    }
}

/// There is a misfit for each of the model's columns.
fn ranked(variables: &[&Variable], given: &[f64], mut misfits: &[f32]) -> Vec<(usize, f64)> {
    let mut found = Vec::new();
    for (input, (variable, &value)) in variables.iter().zip(given).enumerate() {
        let misfit: f32 = misfits.split_off(..variable.width()).unwrap_or_default().iter().sum();
        let misfit = match variable {
            _ if value.is_nan() || variable.width() == 0 => continue,
            // A known value with no misfit is a category that training never saw.
            _ if misfit.is_nan() => f64::INFINITY,
            Variable::Ordinal(ordinal) => f64::from(misfit) + ordinal.surprise(value),
            _ => misfit.into(),
        };
        found.push((input, misfit));
    }
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    found
}
