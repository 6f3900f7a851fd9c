//! Puts a text table's other columns back among its inputs.

use anyhow::Result;
use spinglass_data::{Column, Origin};

use super::TableRows;

impl TableRows {
    /// Every column of `file`, which these rows all come from, with `inputs` in place of its own.
    pub(crate) fn whole_table(
        &self,
        file: &Origin,
        inputs: Vec<(String, Column)>,
    ) -> Result<Vec<(String, Column)>> {
        let part = &self.dataset.parts[0];
        let mut columns = vec![None; part.width];
        part.columns.iter().zip(inputs).for_each(|(&at, input)| columns[at] = Some(input));
        let others = Vec::from_iter((0..part.width).filter(|&at| columns[at].is_none()));
        for (&at, cells) in others.iter().zip(file.words(&others)?) {
            let name = part.names.as_ref().map(|names| names[at].clone());
            columns[at] =
                Some((name.unwrap_or_else(|| format!("column_{}", at + 1)), cells.to_column()));
        }
        Ok(columns.into_iter().flatten().collect())
    }
}
