//! Writes a Parquet file back with some cells changed. Its types and all its other cells are kept.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{FileReader, RowGroupReader};
use parquet::schema::types::{ColumnDescriptor, TypePtr};

use super::meaning::Meaning;
use super::stored::{self, Stored};
use super::{dictionary, named_leaves, open, write};
use crate::bytes::Bytes;
use crate::delimited::Column;
use crate::wording::quoted;

/// What happens to a column.
enum Edit<'a> {
    /// These rows get these values. The rows rise.
    Cells(Vec<(usize, Stored)>),
    /// Nothing in it was known, so its type was arbitrary, and it gets one that holds its values.
    Retype(TypePtr, &'a Column),
}

/// `before` are the columns that `bytes` were read as, and `after` what they are to be.
pub fn patch(
    bytes: &Bytes,
    before: &[(String, Column)],
    after: &[(String, Column)],
) -> Result<Vec<u8>> {
    let (file, shared) = open(bytes)?;
    let metadata = file.metadata().file_metadata();
    let schema = metadata.schema_descr();
    let mut fields = schema.root_schema().get_fields().to_vec();
    let mut entries = metadata.key_value_metadata().cloned();
    let mut edits = Vec::new();
    for (((name, leaf), before), after) in named_leaves(metadata).into_iter().zip(before).zip(after)
    {
        let edit = Edit::between(&before.1, &after.1, &schema.column(leaf));
        let edit = edit.with_context(|| format!("column {}", quoted(&name)))?;
        if let Edit::Retype(field, _) = &edit {
            fields[schema.get_column_root_idx(leaf)] = field.clone();
            // Readers would cast the column back to the type that this gives it.
            entries.iter_mut().for_each(|all| all.retain(|entry| entry.key != "ARROW:schema"));
        }
        edits.push((leaf, edit));
    }
    edits.sort_by_key(|&(leaf, _)| leaf);

    let (mut out, mut first) = (write::begin(schema.name(), fields, entries)?, 0);
    for index in 0..file.num_row_groups() {
        let (old, mut new) = (file.get_row_group(index)?, out.next_row_group()?);
        let rows = first..first + old.metadata().num_rows() as usize;
        first = rows.end;
        for (leaf, edit) in &edits {
            let Some(cells) = edit.cells(&*old, *leaf, rows.clone())? else {
                new.append_column(&shared, finished(old.metadata().column(*leaf), rows.len()))?;
                continue;
            };
            let encoded = match edit {
                Edit::Cells(_) => dictionary::encode(&*old, *leaf, &cells)?,
                Edit::Retype(..) => None,
            };
            match encoded {
                Some((pages, chunk)) => new.append_column(&pages, finished(&chunk, rows.len()))?,
                None => stored::write(new.next_column()?.context("too many columns")?, &cells)?,
            }
        }
        new.close()?;
    }
    Ok(out.into_inner()?)
}

impl<'a> Edit<'a> {
    fn between(before: &Column, after: &'a Column, column: &ColumnDescriptor) -> Result<Self> {
        let differs = |&row: &usize| match (before, after) {
            (Column::Numbers(old), Column::Numbers(new)) => old[row].total_cmp(&new[row]).is_ne(),
            (Column::Words(old), Column::Words(new)) => old[row] != new[row],
            _ => before.text(row) != after.text(row),
        };
        let changed = Vec::from_iter((0..before.len()).filter(differs));
        ensure!(
            changed.is_empty() || (column.path().parts().len(), column.max_rep_level()) == (1, 0),
            "a list or a struct cannot be filled in Parquet; flatten it, or write a .csv file"
        );
        let meaning = Meaning::of(column);
        let cell = |&row: &usize| {
            let text = after.text(row);
            let stored = meaning.stored(&text, column).with_context(|| {
                format!("its type cannot hold {}; widen it, or write a .csv file", quoted(&text))
            });
            Ok((row, stored?))
        };
        match changed.iter().map(cell).collect::<Result<_>>() {
            Err(_) if (0..before.len()).all(|row| before.text(row).is_empty()) => {
                Ok(Self::Retype(write::field(column.name(), after)?, after))
            }
            cells => cells.map(Self::Cells),
        }
    }

    /// The column's cells in a row group, unless they are as they were.
    fn cells(
        &self,
        group: &dyn RowGroupReader,
        leaf: usize,
        rows: Range<usize>,
    ) -> Result<Option<Vec<Stored>>> {
        let changes = match self {
            Self::Retype(field, column) => return Ok(Some(write::cells(column, field, rows))),
            Self::Cells(changes) => changes,
        };
        let [start, end] = [rows.start, rows.end].map(|at| changes.partition_point(|it| it.0 < at));
        if start == end {
            return Ok(None);
        }
        let mut cells = Vec::new();
        stored::read(group, leaf, &mut |cell, _| {
            cells.push(cell);
            Ok(())
        })?;
        changes[start..end].iter().for_each(|(row, cell)| cells[row - rows.start] = cell.clone());
        Ok(Some(cells))
    }
}

/// A chunk that is encoded already, and only needs to be copied.
fn finished(chunk: &ColumnChunkMetaData, rows: usize) -> ColumnCloseResult {
    ColumnCloseResult {
        bytes_written: chunk.compressed_size() as u64,
        rows_written: rows as u64,
        metadata: chunk.clone(),
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    }
}
