//! Results with a row for each input row, written as they come.

use std::io::Write;
use std::iter::successors;

use anyhow::{Context, Result};
use npyz::AutoSerialize;

use super::png::Shades;
use crate::Monitor;
use crate::dataset::{CellFormat, Dataset, KnownCells, Schema};
use spinglass_data::read::{alignment::fasta, npy};
use spinglass_data::write::csv;

/// Pictures in one sheet.
const MOST_PICTURES: usize = 2500;
/// Small pictures are enlarged to about this many pixels across.
const TILE: usize = 64;

/// Takes some whole rows of results.
pub type Emit<'a> = &'a mut dyn FnMut(&[f64]) -> Result<()>;

/// Works out all the results, a few rows at a time.
pub type Produce = Box<dyn FnOnce(Emit) -> Result<()> + Send>;

/// What the results are.
pub struct Grid {
    pub rows: usize,
    pub row_names: Option<Vec<String>>,
    /// What the column of row names is called.
    pub names_heading: String,
    /// If each input row has this many rows of results, which are then numbered.
    pub draws: Option<usize>,
    pub header: Vec<String>,
    pub outputs: Vec<CellFormat>,
    /// If the results are rows of a model's inputs.
    pub schema: Option<Schema>,
    /// Whether an array of f32 would blur them, whatever any schema says.
    pub needs_doubles: bool,
}

impl Grid {
    /// Codes, scores or probabilities.
    pub fn of_numbers(header: Vec<String>, rows: usize, row_names: Option<&[String]>) -> Self {
        let (outputs, row_names) =
            (vec![CellFormat::Number; header.len()], row_names.map(Vec::from));
        Self {
            rows,
            row_names,
            names_heading: "name".into(),
            draws: None,
            header,
            outputs,
            schema: None,
            needs_doubles: false,
        }
    }

    /// The same, with a row for each of a data set's.
    pub fn of_numbers_for(header: Vec<String>, dataset: &Dataset) -> Self {
        let plain = Self::of_numbers(header, dataset.rows(), dataset.row_names());
        Self { names_heading: dataset.names_heading().unwrap_or("name").into(), ..plain }
    }

    /// A model's [decoded](Schema::decode) inputs.
    pub fn of_inputs(schema: &Schema, rows: usize, row_names: Option<&[String]>) -> Self {
        let plain = Self::of_numbers(schema.header(), rows, row_names);
        Self { outputs: schema.outputs(None), schema: Some(schema.clone()), ..plain }
    }

    /// The same for a data set's rows, in which its own words may occur.
    pub fn of_inputs_for(schema: &Schema, dataset: &Dataset) -> Self {
        let mut plain = Self::of_numbers_for(schema.header(), dataset);
        // Dates may name the rows, and are among the results already.
        plain.row_names.take_if(|_| dataset.is_named_by_input());
        Self { outputs: schema.outputs(Some(dataset)), schema: Some(schema.clone()), ..plain }
    }

    /// The headings of the columns that number rows and draws, unlike any of the user's own.
    pub(super) fn numbering(&self) -> Vec<String> {
        let is_taken = |name: &String| {
            self.header.iter().chain([&self.names_heading]).any(|it| it.eq_ignore_ascii_case(name))
        };
        let free = |stem: &str| {
            successors(Some(stem.to_owned()), |name| Some(format!("given_{name}")))
                .find(|name| !is_taken(name))
        };
        self.draws.iter().flat_map(|_| ["row", "draw"]).filter_map(free).collect()
    }

    /// Those numbers, from 1, for a row of results.
    pub(super) fn numbers_of(&self, row: usize) -> impl Iterator<Item = f64> {
        self.draws
            .into_iter()
            .flat_map(move |draws| [row / draws + 1, row % draws + 1])
            .map(|it| it as f64)
    }

    pub(super) fn write_csv(
        &self,
        out: &mut dyn Write,
        produce: Produce,
        known: Option<KnownCells>,
    ) -> Result<()> {
        let mut csv = csv::Writer::new(out);
        if self.row_names.is_some() {
            csv.text(&self.names_heading)?;
        }
        self.header.iter().chain(&self.numbering()).try_for_each(|name| csv.text(name))?;
        csv.end_row()?;
        self.each_row(produce, |number, row| {
            self.row_names.iter().try_for_each(|names| csv.text(&names[number]))?;
            let given = known.as_ref().map(|known| known.in_row(number));
            for (input, (output, &cell)) in self.outputs.iter().zip(row).enumerate() {
                match (output.word(cell), given.as_ref().and_then(|given| given[input])) {
                    (Some(word), given) => csv.text(given.unwrap_or(&word)),
                    // One with a decimal comma or a currency sign would not match the others.
                    (None, Some(given)) if given.parse() == Ok(cell) => csv.text(given),
                    (None, _) => csv.number(cell),
                }?;
            }
            self.numbers_of(number).try_for_each(|number| csv.number(number))?;
            Ok(csv.end_row()?)
        })?;
        Ok(csv.finish()?)
    }

    pub(super) fn write_npy(&self, out: &mut dyn Write, produce: Produce) -> Result<()> {
        match self.needs_doubles || self.schema.as_ref().is_some_and(Schema::needs_doubles) {
            true => self.write_array(out, produce, |number| number),
            false => self.write_array(out, produce, |number| number as f32),
        }
    }

    fn write_array<T: AutoSerialize>(
        &self,
        out: &mut dyn Write,
        produce: Produce,
        cast: fn(f64) -> T,
    ) -> Result<()> {
        let mut writer = npy::writer::<T, _>(out, self.rows, self.header.len())?;
        self.each_number(produce, |number| Ok(writer.push(&cast(number))?))?;
        Ok(writer.finish()?)
    }

    pub(super) fn write_fasta(&self, out: &mut dyn Write, produce: Produce) -> Result<()> {
        self.each_row(produce, |number, row| {
            let (name, draws) =
                (self.row_names.as_ref().map(|it| it[number].clone()), self.draws.unwrap_or(1));
            let name = name.unwrap_or((number / draws + 1).to_string());
            // Only the first word of a name is taken as the sequence's identifier.
            let (identifier, description) = name.split_at(name.find(' ').unwrap_or(name.len()));
            let draw = if draws > 1 { format!("_{}", number % draws + 1) } else { String::new() };
            let letters = self.outputs.iter().zip(row).filter_map(|(it, &cell)| it.word(cell));
            fasta::write(
                out,
                &format!("{identifier}{draw}{description}"),
                &String::from_iter(letters),
            )
        })
    }

    pub(super) fn write_png(
        &self,
        out: &mut dyn Write,
        produce: Produce,
        monitor: &dyn Monitor,
    ) -> Result<()> {
        let shades = self.schema.as_ref().and_then(Shades::of).context("these are not images")?;
        if self.rows > MOST_PICTURES {
            monitor.note(format!(
                "The picture shows the first {MOST_PICTURES} of {} rows.",
                self.rows
            ));
        }
        let mut shown = Vec::new();
        self.each_row(produce, |number, row| {
            shown.extend(row.iter().filter(|_| number < MOST_PICTURES));
            Ok(())
        })?;
        let across = (self.rows.min(MOST_PICTURES) as f64).sqrt().ceil() as usize;
        let zoom = (TILE / shades.picture.width.max(shades.picture.height)).max(1);
        shades.write(out, &shown, across, zoom)
    }

    /// Every cell in turn, as an array holds it.
    pub(super) fn each_number(
        &self,
        produce: Produce,
        mut take: impl FnMut(f64) -> Result<()>,
    ) -> Result<()> {
        self.each_row(produce, |_, row| {
            self.outputs.iter().zip(row).try_for_each(|(output, &cell)| take(output.number(cell)?))
        })
    }

    pub(super) fn each_row(
        &self,
        produce: Produce,
        mut take: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let mut numbers = 0..;
        produce(&mut |cells| {
            cells
                .chunks(self.header.len())
                .zip(&mut numbers)
                .try_for_each(|(row, it)| take(it, row))
        })
    }
}
