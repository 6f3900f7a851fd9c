//! What a fitted model gives back.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use candle_core::{DType, Tensor};
use num_traits::AsPrimitive;
use spinglass_data::write::{Changes, Filling, Patcher, csv};
use spinglass_data::{Frame, Origin, is_code};

use super::grid::Produce;
use super::{Emit, Format, Grid};
use crate::dataset::{CellFormat, Column, KnownCells, Schema, TableRows};
use crate::{Destination, Monitor, memory};

/// Rows of results, in the order of the input's rows.
///
/// Where there is one for each input row, they are worked out a batch at a time as they are taken,
/// so [`write`](Self::write) and [`save`](Self::save) need little memory.
#[must_use = "results are worked out when they are taken"]
pub struct Results {
    grid: Grid,
    produce: Produce,
    /// The rows whose missing values these fill in, if they do.
    filled: Option<Arc<TableRows>>,
    /// The rows whose known cells these repeat, if they do.
    given: Option<Arc<TableRows>>,
    monitor: Arc<dyn Monitor>,
}

impl Results {
    pub(crate) fn new(
        grid: Grid,
        monitor: Arc<dyn Monitor>,
        produce: impl FnOnce(Emit) -> Result<()> + Send + 'static,
    ) -> Self {
        let watcher = monitor.clone();
        let produce: Produce = Box::new(move |emit| watcher.watching(|| produce(emit)));
        Self { grid, produce, filled: None, given: None, monitor }
    }

    pub(crate) fn filling(self, rows: Arc<TableRows>) -> Self {
        Self { filled: Some(rows.clone()), ..self }.around(rows)
    }

    pub(crate) fn around(self, given: Arc<TableRows>) -> Self {
        Self { given: Some(given), ..self }
    }

    pub(crate) fn with_monitor(self, monitor: Arc<dyn Monitor>) -> Self {
        Self { monitor, ..self }
    }

    /// Codes, scores or probabilities, of shape [rows, `header.len()`] or just \[rows\].
    #[cfg(test)]
    pub(crate) fn of_numbers(
        header: &[String],
        row_names: Option<&[String]>,
        values: &Tensor,
    ) -> Result<Self> {
        let cells = checked_cells(values, header.len(), row_names)?;
        let grid = Grid::of_numbers(header.to_vec(), values.dim(0)?, row_names);
        Ok(Self::new(grid, Arc::new(()), move |emit| emit(&cells)))
    }

    /// A model's columns in the input's units, each one-hot group as its likeliest state.
    pub fn of_rows(schema: &Schema, row_names: Option<&[String]>, values: &Tensor) -> Result<Self> {
        let cells = schema.decode(checked_cells(values, schema.model_columns(), row_names)?);
        let grid = Grid::of_inputs(schema, values.dim(0)?, row_names);
        Ok(Self::new(grid, Arc::new(()), move |emit| emit(&cells)))
    }

    /// The rows and columns of [`values`](Self::values).
    pub fn shape(&self) -> [usize; 2] {
        [self.grid.rows, self.grid.header.len()]
    }

    /// The names of those columns.
    pub fn header(&self) -> &[String] {
        &self.grid.header
    }

    /// The name of each row, if the table had any.
    pub fn row_names(&self) -> Option<&[String]> {
        self.grid.row_names.as_deref()
    }

    /// What the input called its column of row names, or else `name`.
    pub fn names_heading(&self) -> &str {
        &self.grid.names_heading
    }

    /// Every cell, row by row, as [`Format::Npy`] holds it.
    pub fn values(self) -> Result<Vec<f64>> {
        self.values_as()
    }

    /// The same, cast to another type of number.
    pub fn values_as<T: Copy + 'static>(self) -> Result<Vec<T>>
    where
        f64: AsPrimitive<T>,
    {
        let [rows, columns] = self.shape();
        let bytes = rows as f64 * columns as f64 * size_of::<T>() as f64;
        memory::ensure_room("holding the results", bytes, "give fewer rows at a time")?;
        let mut values = Vec::with_capacity(rows * columns);
        if self.grid.outputs.iter().all(|output| matches!(output, CellFormat::Number)) {
            (self.produce)(&mut |cells| {
                values.extend(cells.iter().map(|cell| cell.as_()));
                Ok(())
            })?;
        } else {
            self.grid.each_number(self.produce, |number| {
                values.push(number.as_());
                Ok(())
            })?;
        }
        Ok(values)
    }

    /// Named columns, with words as words. A table that was made from columns and then filled
    /// comes back whole, with its other columns and its known cells exactly as they were.
    pub fn columns(self) -> Result<Vec<(String, Column)>> {
        if let Some(rows) = self.filled
            && let Some(Origin::Frame(frame)) = rows.origin()
        {
            return Ok(changes(&rows, frame, self.produce)?.columns());
        }
        let empty = |output: &CellFormat| match output {
            CellFormat::Number => Column::Numbers(Vec::new()),
            _ => Column::Words(Vec::new()),
        };
        let mut columns = Vec::from_iter(self.grid.outputs.iter().map(empty));
        self.grid.each_row(self.produce, |_, row| {
            for ((column, output), &cell) in columns.iter_mut().zip(&self.grid.outputs).zip(row) {
                match column {
                    Column::Numbers(numbers) => numbers.push(cell),
                    Column::Words(words) => {
                        words.push(output.word(cell).filter(|_| !cell.is_nan()).map(String::from));
                    }
                }
            }
            Ok(())
        })?;
        if let Some(known) = known_cells(&self.given)? {
            put_back(&known, &mut columns);
        }
        let numbered = |place| {
            (0..self.grid.rows).filter_map(|row| self.grid.numbers_of(row).nth(place)).collect()
        };
        columns
            .extend((0..self.grid.numbering().len()).map(|place| Column::Numbers(numbered(place))));
        Ok(self.grid.header.iter().cloned().chain(self.grid.numbering()).zip(columns).collect())
    }

    /// The headings of any columns that number rows and draws.
    pub fn numbering(&self) -> Vec<String> {
        self.grid.numbering()
    }

    /// For results that repeat known cells, the given table's column for each of their own.
    pub fn given_columns(&self) -> Option<&[usize]> {
        self.given.as_ref().map(|rows| rows.input_columns())
    }

    /// Only the cells that are imputed or drawn, if the given table has typed columns.
    pub fn changes(self) -> Result<Changes> {
        let origin = self.given.as_ref().and_then(|rows| Some((rows, rows.origin()?)));
        let Some((rows, Origin::Frame(frame))) = origin else {
            bail!("these results do not fill a table of typed columns")
        };
        changes(rows, frame, self.produce)
    }

    /// As [`Format::Csv`] writes them.
    pub fn to_csv(self) -> Result<String> {
        let origin = self.filled.as_ref().and_then(|rows| rows.origin());
        let (encoding, mut bytes) = (origin.and_then(Origin::encoding), Vec::new());
        self.write(Format::Csv, &mut bytes)?;
        Ok(encoding.unwrap_or(encoding_rs::UTF_8).decode(&bytes).0.into_owned())
    }

    /// Writes a file in the format of its extension. It replaces any old one, once it is whole.
    pub fn save(self, path: impl AsRef<Path>) -> Result<()> {
        let format = Format::of(path.as_ref())?;
        self.save_to(&Destination::new(path.as_ref(), true, &[])?, format)
    }

    /// The same, for a path that has been checked.
    pub fn save_to(self, destination: &Destination, format: Format) -> Result<()> {
        self.ensure_suits(format)?;
        destination.write(|file| self.write(format, file))
    }

    /// Writes the rows as they are computed.
    pub fn write(self, format: Format, out: &mut dyn Write) -> Result<()> {
        self.ensure_suits(format)?;
        if format == Format::Parquet {
            let filled = self.filled.clone();
            return super::parquet::write(self, filled.as_deref(), out);
        }
        let Self { grid, produce, filled, given, monitor } = self;
        let origin = filled.as_ref().and_then(|rows| Some((rows, rows.origin()?)));
        match (format, origin) {
            (Format::Npy, _) => grid.write_npy(out, produce),
            (Format::Fasta, _) => grid.write_fasta(out, produce),
            (Format::Png, _) => grid.write_png(out, produce, &*monitor),
            (_, Some((rows, Origin::Text(original)))) => {
                let mut patcher = Patcher::new(original, out)?;
                each_filling(rows, produce, |row, cells| patcher.change(row, cells))?;
                patcher.finish()
            }
            (_, Some((rows, Origin::Frame(frame)))) => {
                Ok(csv::Writer::new(out).columns(&changes(rows, frame, produce)?.columns())?)
            }
            (_, None) => grid.write_csv(out, produce, known_cells(&given)?),
        }
    }

    fn ensure_suits(&self, format: Format) -> Result<()> {
        match self.filled.as_ref().and_then(|rows| rows.origin()) {
            Some(Origin::Text(_)) if format.is_delimited() => Ok(()),
            _ => format.ensure_holds(self.grid.schema.as_ref()),
        }
    }
}

fn known_cells(given: &Option<Arc<TableRows>>) -> Result<Option<KnownCells<'_>>> {
    given.as_ref().map(|rows| KnownCells::of(rows.dataset())).transpose()
}

/// Gives known words their own spelling. A column of numbers becomes words if f64 would change one.
fn put_back(known: &KnownCells, columns: &mut [Column]) {
    for row in 0..columns[0].len() {
        for (column, given) in columns.iter_mut().zip(known.in_row(row)) {
            if let Column::Numbers(numbers) = column
                && given.is_some_and(is_code)
            {
                let word = |number: &f64| (!number.is_nan()).then(|| number.to_string());
                *column = Column::Words(numbers.iter().map(word).collect());
            }
            if let (Column::Words(words), Some(given)) = (column, given) {
                words[row] = Some(given.into());
            }
        }
    }
}

fn each_filling(
    rows: &TableRows,
    produce: Produce,
    mut change: impl FnMut(usize, &[(usize, Filling)]) -> Result<()>,
) -> Result<()> {
    let mut first = 0;
    produce(&mut |guesses| {
        rows.fill_cells(first, guesses, &mut change)?;
        first += guesses.len() / rows.dataset().columns();
        Ok(())
    })
}

fn changes(rows: &TableRows, frame: &Frame, produce: Produce) -> Result<Changes> {
    let mut changes = Changes::to(frame.clone());
    each_filling(rows, produce, |row, cells| {
        changes.add(row, cells);
        Ok(())
    })?;
    Ok(changes)
}

/// A tensor's values, row by row.
pub fn cells(values: &Tensor) -> Result<Vec<f64>> {
    Ok(values
        .to_dtype(DType::F32)?
        .flatten_all()?
        .to_vec1::<f32>()?
        .into_iter()
        .map(f64::from)
        .collect())
}

fn checked_cells(
    values: &Tensor,
    columns: usize,
    row_names: Option<&[String]>,
) -> Result<Vec<f64>> {
    let rows = row_names.map_or(values.dim(0)?, <[String]>::len);
    ensure!(
        columns > 0 && values.dim(0)? == rows && values.elem_count() == rows * columns,
        "expected {rows} rows of {columns} results, but got the shape {:?}",
        values.dims()
    );
    cells(values)
}
