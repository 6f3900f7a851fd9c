//! A table as a model takes it: encoded and scaled a batch at a time, so memory follows the batch.

use anyhow::Result;
use candle_core::{Device, Tensor};
use spinglass::model::Scaling;
use spinglass::rows::{Batch, Rows, TensorRows};
use spinglass::units::Units;

use super::schema::{Coder, Unseen};
use super::{Blanks, Schema, Table};
use crate::format::delimited::{Filling, Original, Patcher};

/// Rows that stay in their table, and so in their file where that is mapped.
#[derive(Clone)]
pub struct TableRows {
    table: Table,
    coder: Coder,
    scaling: Scaling,
    offsets_and_scales: [Vec<f32>; 2],
    uploaded: Option<TensorRows>,
}

impl Schema {
    /// A table, with any weights, as rows whose batches arrive scaled and on the scaling's device.
    /// A blank, or a category that training never saw, is NaN.
    pub fn stream(&self, table: Table, scaling: &Scaling) -> Result<TableRows> {
        Ok(TableRows {
            coder: Coder::new(self, &table, Blanks::Keep)?,
            table,
            offsets_and_scales: [scaling.offset.to_vec1()?, scaling.scale.to_vec1()?],
            scaling: scaling.clone(),
            uploaded: None,
        })
    }
}

impl TableRows {
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[u32]) -> Self {
        Self {
            table: self.table.select(rows),
            coder: self.coder.clone(),
            scaling: self.scaling.clone(),
            offsets_and_scales: self.offsets_and_scales.clone(),
            uploaded: None,
        }
    }

    /// The same rows, each counting once.
    pub fn unweighted(self) -> Self {
        Self { table: self.table.unweighted(), ..self }
    }

    /// The memory that [`upload`](Self::upload) takes.
    pub fn bytes(&self) -> usize {
        self.len() * self.units().columns() * if self.coder.gives_bytes { 1 } else { 4 }
    }

    /// Keeps all the rows on the device, so that no batch has to be copied over.
    pub fn upload(&mut self) -> Result<()> {
        let (values, units) = (self.coder.encode_all(&self.table)?, self.units().clone());
        self.uploaded.insert(TensorRows::scaled(values, units, self.scaling.clone())?).upload()?;
        Ok(())
    }

    /// The words in each of these rows, if they are documents.
    pub fn lengths(&self, rows: impl IntoIterator<Item = usize>) -> Vec<f32> {
        let mut lengths = Vec::new();
        self.table.read(rows, |_, counts| lengths.push(counts.iter().sum()));
        lengths
    }

    /// Takes a model's columns for these rows from the common length back to each document's own.
    pub(crate) fn restore_lengths(&self, rows: &[u32], columns: &mut [f32]) {
        let Some(common) = self.units().document_length() else { return };
        let lengths = self.lengths(rows.iter().map(|&row| row as usize));
        for (row, length) in columns.chunks_mut(self.units().columns()).zip(lengths) {
            row.iter_mut().for_each(|count| *count *= length / common as f32);
        }
    }

    /// The inputs of each row that hold a category which training never saw, for those with any.
    pub(crate) fn unseen(&self) -> Vec<(u32, Vec<Unseen>)> {
        let mut found = Vec::new();
        if self.coder.has_unseen {
            self.table.scan(|row, inputs| found.push((row as u32, self.coder.unseen(inputs))));
        }
        found.retain(|(_, unseen)| !unseen.is_empty());
        found
    }

    /// A line for each input with such categories.
    pub fn notes(&self) -> &[String] {
        &self.coder.notes
    }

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

    fn encoded(&self, rows: &[u32]) -> Vec<f32> {
        let mut columns = Vec::with_capacity(rows.len() * self.units().columns());
        let rows = rows.iter().map(|&row| row as usize);
        self.table.read(rows, |_, inputs| self.coder.encode(inputs, &mut columns));
        columns
    }
}

impl Rows for TableRows {
    fn len(&self) -> usize {
        self.table.rows()
    }

    fn units(&self) -> &Units {
        &self.coder.units
    }

    fn device(&self) -> &Device {
        self.scaling.scale.device()
    }

    fn weights(&self) -> Option<&[f32]> {
        self.table.weights()
    }

    fn has_blanks(&self) -> bool {
        self.coder.has_blanks
    }

    fn fill(&self, batch: &Batch) -> spinglass::Result<()> {
        if let Some(uploaded) = &self.uploaded {
            return uploaded.fill(batch);
        }
        let (mut columns, [offsets, scales]) =
            (self.encoded(batch.numbers), &self.offsets_and_scales);
        for row in columns.chunks_mut(offsets.len()) {
            for ((value, offset), scale) in row.iter_mut().zip(offsets).zip(scales) {
                *value = (*value - offset) / scale;
            }
        }
        let values = Tensor::from_vec(columns, batch.values.shape(), self.device())?;
        Ok(batch.values.slice_set(&values, 0, 0)?)
    }
}
