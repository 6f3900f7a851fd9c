//! The inputs of one source, a row at a time.

use spinglass_data::array::Array;
use spinglass_data::delimited::Origin;
use spinglass_data::sparse::Sparse;
use spinglass_data::values::is_among;

use super::headings::Headings;

pub(super) struct Part {
    pub source: String,
    pub cells: Cells,
    /// The file's column for each input.
    pub columns: Vec<usize>,
    pub names: Option<Vec<String>>,
    pub width: usize,
    /// The line of each row, if the file is text.
    pub lines: Option<Vec<u32>>,
    /// If it is a table of text or of named columns.
    pub origin: Option<Origin>,
    /// Numbers among the cells that stand for a missing value.
    pub placeholders: Vec<f64>,
}

pub(super) enum Cells {
    /// Just the inputs, in their order.
    Inputs(Array),
    /// All of the file's columns, of which only some are inputs.
    Dense(Array),
    Sparse(Sparse),
}

impl Part {
    /// `spare` is working space.
    pub fn read(&self, row: usize, out: &mut [f64], spare: &mut Vec<f64>) {
        self.read_as_stored(row, out, spare);
        if !self.placeholders.is_empty() {
            let missing = out.iter_mut().filter(|value| is_among(**value, &self.placeholders));
            missing.for_each(|value| *value = f64::NAN);
        }
    }

    fn read_as_stored(&self, row: usize, out: &mut [f64], spare: &mut Vec<f64>) {
        spare.resize(self.width, 0.0);
        match &self.cells {
            Cells::Inputs(array) => return array.read(row, out),
            Cells::Dense(array) => array.read(row, spare),
            Cells::Sparse(sparse) => sparse.read(row, spare),
        }
        out.iter_mut().zip(&self.columns).for_each(|(out, &column)| *out = spare[column]);
    }

    pub fn rows(&self) -> usize {
        match &self.cells {
            Cells::Inputs(array) | Cells::Dense(array) => array.rows,
            Cells::Sparse(sparse) => sparse.rows(),
        }
    }

    /// "line 7", or in an array "row 7".
    pub fn row_place(&self, row: usize) -> String {
        self.lines
            .as_ref()
            .map_or(format!("row {}", row + 1), |lines| format!("line {}", lines[row]))
    }

    /// What this source calls an input.
    pub fn label(&self, input: usize) -> String {
        Headings { names: self.names.as_deref(), width: self.width }.label(self.columns[input])
    }
}
