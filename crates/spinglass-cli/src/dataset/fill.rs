//! Joins a model's guesses at blanks with what a table already says.

use anyhow::Result;

use super::TableRows;
use crate::format::delimited::{Filling, Original, Patcher};

impl TableRows {
    /// Puts what is known of these rows over a model's [decoded](Schema::decode) guesses at them.
    pub(crate) fn keep_known(&self, rows: &[u32], guesses: &mut [f32]) {
        let mut guesses = guesses.chunks_mut(self.table.columns());
        self.table.read(rows.iter().map(|&row| row as usize), |_, inputs| {
            self.coder.keep_known(inputs, guesses.next().unwrap_or_default());
        });
    }

    /// The same for guesses that still have the model's columns, in the input's own units.
    pub(crate) fn keep_known_columns(&self, rows: &[u32], guesses: &mut [f32]) {
        for (guess, known) in guesses.iter_mut().zip(self.encoded(rows)) {
            *guess = if known.is_nan() { *guess } else { known };
        }
        self.restore_lengths(rows, guesses);
    }

    /// The table of text that these rows all come from, if they do.
    pub(crate) fn original(&self) -> Option<&Original> {
        self.table.parts[0].original.as_ref().filter(|_| self.table.parts.len() == 1)
    }

    /// Writes decoded guesses into the blanks of that table.
    pub(crate) fn patch(&self, patcher: &mut Patcher, rows: &[u32], guesses: &[f32]) -> Result<()> {
        let (mut changes, mut guesses) = (Vec::new(), guesses.chunks(self.table.columns()));
        self.table.read(rows.iter().map(|&row| row as usize), |row, inputs| {
            let ((part, row), guesses) =
                (self.table.origin(row), guesses.next().unwrap_or_default());
            let blanks = (0..inputs.len()).filter(|&input| inputs[input].is_nan());
            let cells = blanks.map(|input| {
                (
                    part.columns[input],
                    match self.table.vocabularies.get(&input) {
                        Some(vocabulary) => {
                            Filling::Text(&vocabulary.words()[guesses[input] as usize])
                        }
                        None => Filling::Number(self.coder.as_written(input, guesses[input])),
                    },
                )
            });
            let mut cells = Vec::from_iter(cells);
            cells.sort_by_key(|&(column, _)| column);
            changes.extend(part.lines.iter().map(|lines| lines[row]).zip([cells]));
        });
        let mut changes = changes.iter().filter(|(_, cells)| !cells.is_empty());
        changes.try_for_each(|(line, cells)| patcher.change(*line, cells))
    }
}
