//! From Arrow's types to ours. Only strings, and what can pass for them, are parsed.

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;

use super::{Field, Frame};
use crate::read::text::{ColumnReader, Sample};
use crate::{Columns, Hints, Kind, Missing, Origin, TypedColumn, is_among};

impl Frame {
    /// Its columns, typed as those of any other table are.
    pub fn columns(&self, hints: Hints) -> Result<Columns> {
        // It has its own way to say that a value is missing, so only listed markers apply.
        let missing = match hints.missing {
            Missing::Usual => Missing::Listed(Vec::new()),
            other => other.clone(),
        };
        let mut frame = self.clone();
        if hints.known.is_some_and(|known| !known.had_durations) {
            let as_stored = |field: &Field| Field { ticks_per_second: None, ..field.clone() };
            frame.fields = self.fields.iter().map(as_stored).collect();
        }
        let names = Vec::from_iter(self.fields.iter().map(|field| field.name.trim().to_owned()));
        Columns {
            has_index: names[0].is_empty() && names.iter().any(|name| !name.is_empty()),
            header: Some(names),
            all: frame.fields.iter().map(|field| field.typed(&missing)).collect(),
            missing,
            origin: Origin::Frame(frame),
        }
        .with_kinds()
    }
}

impl Field {
    fn typed(&self, missing: &Missing) -> TypedColumn {
        let column = match self.values.data_type() {
            DataType::Boolean => self.truths(),
            DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => {
                self.opaque(Kind::Dates)
            }
            _ if self.is_nested() => self.opaque(Kind::Nested),
            _ => self.numbers_or_text(missing),
        };
        let (is_category, is_duration) = (self.is_category, self.ticks_per_second.is_some());
        TypedColumn { is_category, is_duration, ..column }
    }

    fn numbers_or_text(&self, missing: &Missing) -> TypedColumn {
        let (mut reader, listed) = (ColumnReader::default(), Vec::from_iter(missing.numbers()));
        match self.numbers() {
            Some(numbers) => numbers.into_iter().for_each(|number| {
                reader.push_number(if is_among(number, &listed) { f64::NAN } else { number })
            }),
            None => (0..self.values.len()).for_each(|row| {
                reader.push_text(&self.text(row).unwrap_or_default(), row as u32 + 1, missing)
            }),
        }
        reader.finish()
    }

    fn truths(&self) -> TypedColumn {
        let cells = self.values.as_boolean().iter();
        let mut column = self.counted(Kind::Truths);
        column.values = cells.map(|cell| cell.map_or(f64::NAN, f64::from)).collect();
        column.tally.truths = column.known;
        column
    }

    /// Its cells are no numbers, and are spelled only if someone asks for their words.
    fn opaque(&self, kind: Kind) -> TypedColumn {
        let rows = 0..self.values.len();
        let sample = |row| Some(Sample { line: row as u32 + 1, text: self.text(row)?.into() });
        let mut column = self.counted(kind);
        column.values = rows.clone().map(|_| f64::NAN).collect();
        (column.tally.texts, column.tally.first_text) =
            (column.known, rows.clone().find_map(sample));
        column
    }

    fn counted(&self, kind: Kind) -> TypedColumn {
        let known = self.values.len() - self.values.null_count();
        TypedColumn {
            kind: if known > 0 { kind } else { Kind::Empty },
            known,
            ..TypedColumn::default()
        }
    }
}
