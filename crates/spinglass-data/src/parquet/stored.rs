//! One column of one row group, in the types that the file stores.

use anyhow::{Result, bail, ensure};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::file::reader::RowGroupReader;
use parquet::file::writer::SerializedColumnWriter;

use super::damaged;
use crate::array::DAMAGED;

const BATCH: usize = 1 << 14;

#[derive(Clone, Debug)]
pub enum Stored {
    Null,
    Bool(bool),
    Int(i64),
    /// A timestamp, as Spark and Hive write them.
    Int96(Int96),
    Float(f32),
    Double(f64),
    Bytes(ByteArray),
}

/// Gives `take` each value, and whether it begins a row, as it may not in a column of lists.
pub fn read(
    group: &dyn RowGroupReader,
    leaf: usize,
    take: &mut dyn FnMut(Stored, bool) -> Result<()>,
) -> Result<()> {
    let defined = group.metadata().schema_descr().column(leaf).max_def_level();
    let chunk = Chunk { rows: group.metadata().num_rows() as usize, defined, take };
    match group.get_column_reader(leaf).map_err(damaged)? {
        ColumnReader::BoolColumnReader(it) => chunk.read(it, Stored::Bool),
        ColumnReader::Int32ColumnReader(it) => chunk.read(it, |it| Stored::Int(it.into())),
        ColumnReader::Int64ColumnReader(it) => chunk.read(it, Stored::Int),
        ColumnReader::Int96ColumnReader(it) => chunk.read(it, Stored::Int96),
        ColumnReader::FloatColumnReader(it) => chunk.read(it, Stored::Float),
        ColumnReader::DoubleColumnReader(it) => chunk.read(it, Stored::Double),
        ColumnReader::ByteArrayColumnReader(it) => chunk.read(it, Stored::Bytes),
        ColumnReader::FixedLenByteArrayColumnReader(it) => {
            chunk.read(it, |it| Stored::Bytes(it.into()))
        }
    }
}

struct Chunk<'a> {
    rows: usize,
    /// The definition level of a value that is not null.
    defined: i16,
    take: &'a mut dyn FnMut(Stored, bool) -> Result<()>,
}

impl Chunk<'_> {
    /// In batches, so that a false promise of rows costs nothing.
    fn read<T: DataType>(
        self,
        mut reader: ColumnReaderImpl<T>,
        stored: fn(T::T) -> Stored,
    ) -> Result<()> {
        let mut left = self.rows;
        while left > 0 {
            let (mut definitions, mut repetitions, mut values) = (vec![], vec![], vec![]);
            let (defs, reps) = (Some(&mut definitions), Some(&mut repetitions));
            let (rows, _, levels) =
                reader.read_records(left.min(BATCH), defs, reps, &mut values).map_err(damaged)?;
            ensure!((1..=left).contains(&rows), DAMAGED);
            left -= rows;
            let mut values = values.into_iter().map(stored);
            for level in 0..levels {
                let is_null = definitions.get(level).is_some_and(|&it| it < self.defined);
                let Some(value) = (if is_null { Some(Stored::Null) } else { values.next() }) else {
                    bail!(DAMAGED);
                };
                (self.take)(value, repetitions.get(level).is_none_or(|&it| it == 0))?;
            }
        }
        Ok(())
    }
}

/// Writes a column that is not nested. Its `cells` must be of its own type.
pub fn write(mut column: SerializedColumnWriter, cells: &[Stored]) -> Result<()> {
    macro_rules! put {
        ($writer:expr, $variant:ident, $value:expr) => {
            put($writer, cells, |cell| match cell {
                Stored::$variant(it) => Some($value(it.clone())),
                _ => None,
            })?
        };
    }
    match column.untyped() {
        ColumnWriter::BoolColumnWriter(it) => put!(it, Bool, bool::from),
        // An unsigned integer keeps its bits.
        ColumnWriter::Int32ColumnWriter(it) => put!(it, Int, |it| it as i32),
        ColumnWriter::Int64ColumnWriter(it) => put!(it, Int, i64::from),
        ColumnWriter::Int96ColumnWriter(it) => put!(it, Int96, Int96::from),
        ColumnWriter::FloatColumnWriter(it) => put!(it, Float, f32::from),
        ColumnWriter::DoubleColumnWriter(it) => put!(it, Double, f64::from),
        ColumnWriter::ByteArrayColumnWriter(it) => put!(it, Bytes, ByteArray::from),
        ColumnWriter::FixedLenByteArrayColumnWriter(it) => put!(it, Bytes, Into::into),
    }
    Ok(column.close()?)
}

fn put<T: DataType>(
    writer: &mut ColumnWriterImpl<T>,
    cells: &[Stored],
    value: fn(&Stored) -> Option<T::T>,
) -> Result<()> {
    let levels = Vec::from_iter(cells.iter().map(|cell| i16::from(!matches!(cell, Stored::Null))));
    let levels = (writer.get_descriptor().max_def_level() > 0).then_some(&levels[..]);
    writer.write_batch(&Vec::from_iter(cells.iter().filter_map(value)), levels, None)?;
    Ok(())
}
