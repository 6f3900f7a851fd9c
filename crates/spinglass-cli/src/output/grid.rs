//! Results with a row for each input row, written as they come.

use std::io::Write;

use anyhow::{Context, Result};

use super::png::Shades;
use crate::dataset::{Schema, Spelling, Table};
use crate::format::{delimited, fasta, npy};

/// Pictures in one sheet.
const MOST_PICTURES: usize = 2500;
/// Small pictures are enlarged to about this many pixels across.
const TILE: usize = 64;

/// Takes some whole rows of results.
pub type Emit<'a> = &'a mut dyn FnMut(&[f32]) -> Result<()>;

/// What the results are.
pub struct Grid<'a> {
    pub rows: usize,
    pub row_names: Option<&'a [String]>,
    pub header: Vec<String>,
    pub outputs: Vec<Spelling>,
    pub shades: Option<Shades>,
}

impl<'a> Grid<'a> {
    /// Codes, scores or probabilities.
    pub fn of_numbers(header: Vec<String>, rows: usize, row_names: Option<&'a [String]>) -> Self {
        Self {
            rows,
            row_names,
            outputs: vec![Spelling::Number; header.len()],
            header,
            shades: None,
        }
    }

    /// A model's [decoded](Schema::decode) inputs.
    pub fn of_inputs(schema: &Schema, rows: usize, row_names: Option<&'a [String]>) -> Self {
        let (header, outputs) = (schema.header(), schema.outputs(None));
        Self { rows, row_names, header, outputs, shades: Shades::of(schema) }
    }

    /// The same for a table's rows, in which its own words may occur.
    pub fn of_table(schema: &Schema, table: &'a Table) -> Self {
        let outputs = schema.outputs(Some(table));
        Self { outputs, ..Self::of_inputs(schema, table.rows(), table.row_names()) }
    }

    pub(super) fn write_csv(
        &self,
        out: &mut dyn Write,
        produce: impl FnOnce(Emit) -> Result<()>,
    ) -> Result<()> {
        let mut csv = delimited::Writer::new(out);
        if self.row_names.is_some() {
            csv.text("name")?;
        }
        self.header.iter().try_for_each(|name| csv.text(name))?;
        csv.end_row()?;
        self.each_row(produce, |number, row| {
            self.row_names.map_or(Ok(()), |names| csv.text(&names[number]))?;
            for (output, &cell) in self.outputs.iter().zip(row) {
                match output.word(cell) {
                    Some(word) => csv.text(word),
                    None => csv.number(cell),
                }?;
            }
            Ok(csv.end_row()?)
        })?;
        Ok(csv.finish()?)
    }

    pub(super) fn write_npy(
        &self,
        out: &mut dyn Write,
        produce: impl FnOnce(Emit) -> Result<()>,
    ) -> Result<()> {
        let mut writer = npy::writer::<f32, _>(out, self.rows, self.header.len())?;
        produce(&mut |cells| Ok(writer.extend(cells.iter().copied())?))?;
        Ok(writer.finish()?)
    }

    pub(super) fn write_fasta(
        &self,
        out: &mut dyn Write,
        produce: impl FnOnce(Emit) -> Result<()>,
    ) -> Result<()> {
        self.each_row(produce, |number, row| {
            let name =
                self.row_names.map_or((number + 1).to_string(), |names| names[number].clone());
            let letters = self.outputs.iter().zip(row).filter_map(|(it, &cell)| it.word(cell));
            fasta::write(out, &name, &letters.collect::<String>())
        })
    }

    pub(super) fn write_png(
        &self,
        out: &mut dyn Write,
        produce: impl FnOnce(Emit) -> Result<()>,
    ) -> Result<()> {
        let (shades, mut shown) = (self.shades.context("these are not images")?, Vec::new());
        if self.rows > MOST_PICTURES {
            note!("The picture shows the first {MOST_PICTURES} of {} rows.", self.rows);
        }
        self.each_row(produce, |number, row| {
            shown.extend(row.iter().filter(|_| number < MOST_PICTURES));
            Ok(())
        })?;
        let across = (self.rows.min(MOST_PICTURES) as f64).sqrt().ceil() as usize;
        let zoom = (TILE / shades.picture.width.max(shades.picture.height)).max(1);
        shades.write(out, &shown, across, zoom)
    }

    fn each_row(
        &self,
        produce: impl FnOnce(Emit) -> Result<()>,
        mut write: impl FnMut(usize, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let mut numbers = 0..;
        produce(&mut |cells| {
            cells
                .chunks(self.header.len())
                .zip(&mut numbers)
                .try_for_each(|(row, it)| write(it, row))
        })
    }
}
