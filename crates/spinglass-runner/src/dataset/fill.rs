//! Joins a model's guesses at missing values with what a table already says.

use anyhow::Result;
use spinglass_data::Origin;
use spinglass_data::write::Filling;

use super::TableRows;
use super::schema::{POOL, POOLED_CODE};

impl TableRows {
    /// Puts what is known of these rows over a model's [decoded](Schema::decode) guesses at them.
    pub(crate) fn keep_known(&self, rows: &[u32], guesses: &mut [f64]) {
        let mut guesses = guesses.chunks_mut(self.dataset.columns());
        self.dataset.read(rows.iter().map(|&row| row as usize), |_, inputs| {
            self.coder.keep_known(inputs, guesses.next().unwrap_or_default());
        });
    }

    /// The same for guesses that are probabilities, in the model's columns.
    pub(crate) fn keep_known_columns(&self, rows: &[u32], guesses: &mut [f64]) {
        self.restore_lengths(rows, guesses);
        let mut guesses = guesses.chunks_mut(self.coder.units.columns());
        self.dataset.read(rows.iter().map(|&row| row as usize), |_, inputs| {
            self.coder.keep_known_columns(inputs, guesses.next().unwrap_or_default());
        });
    }

    /// The same for just the groups of bits that are one unit each.
    pub(crate) fn keep_known_in_groups(&self, rows: &[u32], guesses: &mut [f64]) {
        let mut guesses = guesses.chunks_mut(self.coder.units.columns());
        self.dataset.read(rows.iter().map(|&row| row as usize), |_, inputs| {
            self.coder.keep_known_in_groups(inputs, guesses.next().unwrap_or_default());
        });
    }

    /// The table of text or of named columns that these rows all come from, if they do.
    pub(crate) fn origin(&self) -> Option<&Origin> {
        self.dataset.parts[0].origin.as_ref().filter(|_| self.dataset.parts.len() == 1)
    }

    /// That table's column for each input.
    pub(crate) fn input_columns(&self) -> &[usize] {
        &self.dataset.parts[0].columns
    }

    /// Gives `change` what the missing cells of these rows become, as a row and its columns in
    /// rising order. The decoded `guesses` are for the rows from `first` on.
    pub(crate) fn fill_cells(
        &self,
        first: usize,
        guesses: &[f64],
        mut change: impl FnMut(usize, &[(usize, Filling)]) -> Result<()>,
    ) -> Result<()> {
        let (mut changes, mut guesses) = (Vec::new(), guesses.chunks(self.dataset.columns()));
        self.dataset.read(first..first + guesses.len(), |row, inputs| {
            let (part, guesses) = (self.dataset.locate(row).0, guesses.next().unwrap_or_default());
            let filling =
                |input: usize| match (self.dataset.vocabularies.get(&input), &part.dates[input]) {
                    (Some(words), _) => Filling::Text(&words.words()[guesses[input] as usize]),
                    (_, Some(format)) => Filling::Date(guesses[input], format),
                    _ if guesses[input] == POOLED_CODE => Filling::Text(POOL),
                    _ => Filling::Number(
                        self.coder.as_written(input, guesses[input]),
                        part.styles[input],
                    ),
                };
            let missing = (0..inputs.len())
                .filter(|&input| inputs[input].is_nan() && !guesses[input].is_nan());
            let mut cells = Vec::from_iter(missing.map(|it| (part.columns[it], filling(it))));
            cells.sort_by_key(|&(column, _)| column);
            changes.extend((!cells.is_empty()).then_some((row, cells)));
        });
        changes.iter().try_for_each(|(row, cells)| change(*row, cells))
    }
}
