//! The inputs of one source, a row at a time.

use spinglass_data::{DateFormat, Headings, Origin, Style, Table as Contents, is_among};

pub(super) struct Part {
    pub source: String,
    pub cells: Contents,
    /// Whether those are just the inputs in their order, and not all of the file's columns.
    pub has_only_inputs: bool,
    /// The file's column for each input.
    pub columns: Vec<usize>,
    /// How each input's numbers are written.
    pub styles: Vec<Style>,
    /// The same for each that holds dates.
    pub dates: Vec<Option<DateFormat>>,
    pub names: Option<Vec<String>>,
    pub width: usize,
    /// The line of each row, if the file is text.
    pub lines: Option<Vec<u32>>,
    /// If it is a table of text or of named columns.
    pub origin: Option<Origin>,
    /// Numbers among the cells that stand for a missing value.
    pub placeholders: Vec<f64>,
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
        if self.has_only_inputs {
            return self.cells.read(row, out);
        }
        spare.resize(self.width, 0.0);
        self.cells.read(row, spare);
        out.iter_mut().zip(&self.columns).for_each(|(out, &column)| *out = spare[column]);
    }

    /// What this source calls an input.
    pub fn label(&self, input: usize) -> String {
        Headings { names: self.names.as_deref(), width: self.width }.label(self.columns[input])
    }
}

/// "line 7", or "row 7" where rows have no `lines`.
pub fn row_place(lines: Option<&[u32]>, row: usize) -> String {
    lines.map_or(format!("row {}", row + 1), |lines| format!("line {}", lines[row]))
}
