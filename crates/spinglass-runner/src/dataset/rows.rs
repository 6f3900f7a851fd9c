//! A table as a model takes it: encoded and scaled a batch at a time, so memory follows the batch.

use anyhow::{Result, ensure};
use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;
use spinglass::model::Scaling;
use spinglass::rows::{Batch, Rows, TensorRows};
use spinglass::units::Units;

use super::schema::{Coder, Unseen, Use};
use super::{Blanks, Dataset, Schema};
use crate::memory;

/// Cells that a thread encodes at a time.
const PIECE: usize = 16 * 1024;
/// Cells that the host holds at a time, on their way to the device.
const UPLOADED_PIECE: usize = 1 << 20;

/// Rows that stay in their table, and so in their file where that is mapped.
#[derive(Clone)]
pub struct TableRows {
    pub(super) dataset: Dataset,
    pub(super) coder: Coder,
    scaling: Scaling,
    offsets_and_scales: [Vec<f32>; 2],
    uploaded: Option<TensorRows>,
}

impl Schema {
    /// A table, with any weights, as rows whose batches arrive scaled and on the scaling's device.
    /// A missing value, or a category that training never saw, is NaN.
    pub fn stream(&self, dataset: Dataset, scaling: &Scaling) -> Result<TableRows> {
        Ok(TableRows {
            coder: Coder::new(self, &dataset, Blanks::Keep)?,
            dataset,
            offsets_and_scales: [scaling.offset.to_vec1()?, scaling.scale.to_vec1()?],
            scaling: scaling.clone(),
            uploaded: None,
        })
    }
}

impl TableRows {
    /// Any device has room for this much beside its job.
    pub(crate) const FEW_BYTES: usize = 100_000_000;

    /// The rows as they were before encoding.
    pub fn dataset(&self) -> &Dataset {
        &self.dataset
    }

    /// The given rows, in the given order. If they are on a GPU and few, they are copied there.
    pub fn select(&self, rows: &[u32]) -> Self {
        let are_few = rows.len() * self.bytes_in_a_row() <= Self::FEW_BYTES;
        let on_gpu = self.uploaded.as_ref().filter(|_| are_few && !self.device().is_cpu());
        Self {
            dataset: self.dataset.select(rows),
            coder: self.coder.clone(),
            scaling: self.scaling.clone(),
            offsets_and_scales: self.offsets_and_scales.clone(),
            uploaded: on_gpu.and_then(|all| self.part_of(all, rows).ok()),
        }
    }

    fn part_of(&self, all: &TensorRows, rows: &[u32]) -> Result<TensorRows> {
        ensure!(
            u32::try_from(all.stored().elem_count()).is_ok(),
            "candle's offsets would wrap round"
        );
        let values = all.stored().index_select(&Tensor::new(rows, self.device())?, 0)?;
        Ok(TensorRows::scaled(values, self.units().clone(), self.scaling.clone())?)
    }

    pub(crate) fn reweight(&mut self, identity: f64) -> Result<f64> {
        self.dataset.reweight(identity)
    }

    /// The same rows, each counting once.
    pub(crate) fn unweighted(self) -> Self {
        Self { dataset: self.dataset.unweighted(), ..self }
    }

    /// The same rows as a model learns from them, with each number moved to the nearest value that
    /// its column can hold.
    pub(crate) fn for_training(mut self) -> Self {
        self.coder.purpose = Use::Training;
        self
    }

    /// The same rows as points of a probability model's density, which its samples are too.
    pub(crate) fn for_likelihood(&self) -> Self {
        let mut rows = Self { uploaded: None, ..self.clone() };
        rows.coder.purpose = Use::Likelihood;
        rows
    }

    /// What each row's score gains from numbers that its ordered categories lack, or from being a fragment.
    pub(crate) fn surprises(&self) -> Vec<f64> {
        let mut each = Vec::new();
        self.dataset.scan(|_, inputs| each.push(self.coder.surprise(inputs)));
        each
    }

    /// With each bit of a one-hot group apart.
    pub(crate) fn units_of_inputs(&self) -> &Units {
        &self.coder.units_of_inputs
    }

    /// Moves each number of a scaled row to the nearest value that its column can hold.
    pub(crate) fn round_to_values(&self, row: &mut [f32]) {
        let [offsets, scales] = &self.offsets_and_scales;
        for (column, number) in self.coder.numbers() {
            let (value, offset, scale) = (&mut row[column], offsets[column], scales[column]);
            if !value.is_nan() {
                let image = number.map.forward(number.drawn((*value * scale + offset).into()));
                *value = (image as f32 - offset) / scale;
            }
        }
    }

    pub(crate) fn is_slow_to_encode(&self) -> bool {
        self.coder.converts
    }

    /// The memory that [`upload`](Self::upload) would take.
    pub fn bytes(&self) -> usize {
        if self.uploaded.is_some() { 0 } else { self.len() * self.bytes_in_a_row() }
    }

    fn bytes_in_a_row(&self) -> usize {
        self.units().columns() * if self.coder.gives_bytes { 1 } else { 4 }
    }

    /// Keeps all the rows on the device, so that no batch has to be copied over.
    pub fn upload(&mut self) -> Result<()> {
        if self.uploaded.is_some() {
            return Ok(());
        }
        let (len, width, device) = (self.len(), self.units().columns(), self.device());
        let dtype = if self.coder.gives_bytes { DType::U8 } else { DType::F32 };
        if device.is_cpu() {
            memory::ensure_fits(len, width, dtype.size_in_bytes())?;
        }
        let mut values = Tensor::zeros((len, width), dtype, device)?;
        for rows in Vec::from_iter(0..len as u32).chunks(UPLOADED_PIECE.div_ceil(width)) {
            let cells = self.encoded(rows);
            // A column of bytes may still be encoded as other numbers.
            if values.dtype() == DType::U8 && cells.iter().any(|&it| f32::from(it as u8) != it) {
                values = values.to_dtype(DType::F32)?;
            }
            let piece = Tensor::from_vec(cells, (rows.len(), width), &Device::Cpu)?;
            let piece = piece.to_dtype(values.dtype())?.to_device(device)?;
            values.slice_set(&piece, 0, rows[0] as usize)?;
        }
        let units = self.units().clone();
        self.uploaded = Some(TensorRows::scaled(values, units, self.scaling.clone())?);
        Ok(())
    }

    /// The words in each of these rows, if they are documents.
    pub fn lengths(&self, rows: impl IntoIterator<Item = usize>) -> Vec<f64> {
        let mut lengths = Vec::new();
        self.dataset.read(rows, |_, counts| lengths.push(counts.iter().sum()));
        lengths
    }

    /// Takes a model's columns for these rows from the common length back to each document's own.
    pub(crate) fn restore_lengths(&self, rows: &[u32], columns: &mut [f64]) {
        let Some(common) = self.units().document_length() else { return };
        let lengths = self.lengths(rows.iter().map(|&row| row as usize));
        for (row, length) in columns.chunks_mut(self.units().columns()).zip(lengths) {
            row.iter_mut().for_each(|count| {
                *count = (*count as f32 * (length as f32 / common as f32)).into()
            });
        }
    }

    /// The inputs of each row that hold a category which training never saw, for those with any.
    pub(crate) fn unseen(&self) -> Vec<(u32, Vec<Unseen>)> {
        let mut found = Vec::new();
        if self.coder.has_unseen {
            self.dataset.scan(|row, inputs| found.push((row as u32, self.coder.unseen(inputs))));
        }
        found.retain(|(_, unseen)| !unseen.is_empty());
        found
    }

    /// A line for each input with such categories.
    pub fn notes(&self) -> &[String] {
        &self.coder.notes
    }

    fn encoded(&self, rows: &[u32]) -> Vec<f32> {
        let mut columns = Vec::with_capacity(rows.len() * self.units().columns());
        let rows = rows.iter().map(|&row| row as usize);
        self.dataset.read(rows, |row, inputs| {
            self.coder.encode(self.dataset.source_number(row), inputs, &mut columns)
        });
        columns
    }
}

impl Rows for TableRows {
    fn len(&self) -> usize {
        self.dataset.rows()
    }

    fn units(&self) -> &Units {
        &self.coder.units
    }

    fn device(&self) -> &Device {
        self.scaling.scale.device()
    }

    fn weights(&self) -> Option<&[f32]> {
        self.dataset.weights()
    }

    fn has_missing(&self) -> bool {
        self.coder.has_missing
    }

    fn fill(&self, batch: &Batch) -> spinglass::Result<()> {
        if let Some(uploaded) = &self.uploaded {
            return uploaded.fill(batch);
        }
        let ([offsets, scales], width) = (&self.offsets_and_scales, self.units().columns());
        let (piece, numbers) = (PIECE.div_ceil(width), batch.numbers);
        batch.write(|values| {
            let pieces = values.par_chunks_mut(piece * width).zip(numbers.par_chunks(piece));
            pieces.for_each(|(values, rows)| {
                for (values, row) in values.chunks_mut(width).zip(self.encoded(rows).chunks(width))
                {
                    for (((value, cell), offset), scale) in
                        values.iter_mut().zip(row).zip(offsets).zip(scales)
                    {
                        *value = (cell - offset) / scale;
                    }
                }
            });
        })
    }
}

#[cfg(test)]
mod tests {
    use spinglass::rows::map;

    use super::*;
    use crate::Table;
    use crate::dataset::SchemaOptions;

    #[test]
    fn rows_uploaded_in_several_pieces_are_those_that_were_streamed() -> Result<()> {
        let (len, width) = (2 * UPLOADED_PIECE / 500 + 7, 500);
        for (off, dtype) in [(0f32, DType::U8), (-1.0, DType::F32)] {
            let cell = |n: usize| if n * 7 % 1009 < 300 { 1.0 } else { off };
            let table =
                Table::from_array(Vec::from_iter((0..len * width).map(cell)), &[len, width])?;
            let dataset = table.dataset(&SchemaOptions::default(), &())?;
            let (schema, scaling) = Schema::infer(&dataset, &SchemaOptions::default())?;
            let mut rows = schema.stream(dataset, &scaling)?;
            let all = |rows: &TableRows| -> Result<Vec<Vec<f32>>> {
                Ok(map(rows, &Device::Cpu, |batch| Ok(batch.clone()))?.to_vec2()?)
            };
            let streamed = all(&rows)?;
            rows.upload()?;
            assert_eq!(rows.uploaded.as_ref().map(|it| it.stored().dtype()), Some(dtype));
            assert!(all(&rows)? == streamed);
        }
        Ok(())
    }
}
