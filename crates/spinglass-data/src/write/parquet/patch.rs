//! Writes a Parquet file back with some cells changed. Its other columns are copied as they are stored.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use arrow_array::ArrayRef;
use arrow_schema::Schema;
use arrow_select::interleave::interleave;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type, TypePtr};

use super::{dictionary, properties};
use crate::read::parquet::open;
use crate::table::frame::{Place, with_items};
use crate::wording::quoted;
use crate::write::typed::{from_texts, narrowest};
use crate::write::{Change, Changes};
use crate::{Bytes, Field};

/// The `changes` are to the frame that `bytes` were read as.
pub fn patch(bytes: &Bytes, changes: &Changes) -> Result<Vec<u8>> {
    let (file, metadata) = open(bytes)?;
    let schema = metadata.file_metadata().schema_descr();
    let mut types = schema.root_schema().get_fields().to_vec();
    let mut entries = metadata.file_metadata().key_value_metadata().cloned();
    let changed = changed_columns(changes)?;
    for (&place, Changed { field, is_retyped }) in &changed {
        if *is_retyped {
            let alone =
                ArrowSchemaConverter::new().convert(&alone(&types[place], &field.values))?;
            types[place] = alone.root_schema().get_fields()[0].clone();
            // Readers would cast the column back to the type that this gives it.
            entries.iter_mut().for_each(|all| all.retain(|entry| entry.key != "ARROW:schema"));
        }
    }

    let properties = Arc::new(properties().set_key_value_metadata(entries).build());
    let root = group(schema.name(), types.clone())?;
    let (mut out, mut first) = (SerializedFileWriter::new(Vec::new(), root, properties)?, 0);
    for old in metadata.row_groups() {
        let (mut new, rows) = (out.next_row_group()?, old.num_rows() as usize);
        for (leaf, chunk) in old.columns().iter().enumerate() {
            let place = schema.get_column_root_idx(leaf);
            let Some(Changed { field, is_retyped }) = changed.get(&place) else {
                new.append_column(&file, finished(chunk, rows))?;
                continue;
            };
            let own = Field { values: field.values.slice(first, rows), ..field.clone() };
            match if *is_retyped { None } else { dictionary::encode(&file, chunk, &own)? } {
                Some((pages, chunk)) => new.append_column(&pages, finished(&chunk, rows))?,
                None => encode(&types[place], &own.values)?.append_to_row_group(&mut new)?,
            }
        }
        new.close()?;
        first += rows;
    }
    Ok(out.into_inner()?)
}

struct Changed {
    /// The whole column, as it is to be.
    field: Field,
    is_retyped: bool,
}

/// By their places in the file.
fn changed_columns(changes: &Changes) -> Result<HashMap<usize, Changed>> {
    let (mut changed, mut lists) = (HashMap::new(), HashMap::<_, (_, Vec<_>, bool)>::new());
    for (column, field) in changes.frame.fields().iter().enumerate() {
        let name = quoted(&field.name);
        let new = changed_values(changes, column).with_context(|| format!("column {name}"))?;
        match (&field.place, new) {
            (Place::InList(place, old), new) => {
                let (_, items, has_changed) =
                    lists.entry(*place).or_insert(((field, old), Vec::new(), false));
                *has_changed |= new.is_some();
                items.push(new.unwrap_or_else(|| field.values.clone()));
            }
            (_, None) => {}
            (&Place::Column(place), Some(values)) if !field.values.data_type().is_nested() => {
                let is_retyped = values.data_type() != field.values.data_type();
                changed.insert(
                    place,
                    Changed { field: Field { values, ..field.clone() }, is_retyped },
                );
            }
            _ => bail!(
                "column {name}: a struct cannot be filled in Parquet; flatten it, or write a .csv file"
            ),
        }
    }
    for (place, ((field, old), items, _)) in lists.into_iter().filter(|(_, list)| list.2) {
        let values = with_items(old, &Vec::from_iter(items.iter().map(AsRef::as_ref)))?;
        changed
            .insert(place, Changed { field: Field { values, ..field.clone() }, is_retyped: false });
    }
    Ok(changed)
}

/// The column with its new cells, if it has any. One in which nothing was known may change its type.
fn changed_values(changes: &Changes, column: usize) -> Result<Option<ArrayRef>> {
    let Some(Change { rows, texts }) = changes.by_column.get(&column) else { return Ok(None) };
    let field = &changes.frame.fields()[column];
    let stored = |text: &String| match (field.ticks_per_second, text.parse::<f64>()) {
        (Some(ticks), Ok(seconds)) => (seconds * ticks).to_string(),
        _ => text.clone(),
    };
    let (texts, len) = (Vec::from_iter(texts.iter().map(stored)), field.values.len());
    let new = match from_texts(&texts, field.values.data_type()) {
        Some(new) if new.null_count() == 0 => new,
        _ if (0..len).all(|row| field.text(row).is_none_or(|it| it.trim().is_empty())) => {
            return Ok(Some(narrowest(&changes.column(column))));
        }
        new => {
            let misfit = new.and_then(|new| (0..new.len()).find(|&it| new.is_null(it)));
            let text = quoted(&texts[misfit.unwrap_or(0)]);
            bail!("its type cannot hold {text}; widen it, or write a .csv file")
        }
    };
    let mut sources = Vec::from_iter((0..len).map(|row| (0, row)));
    rows.iter().enumerate().for_each(|(number, &row)| sources[row] = (1, number));
    Ok(Some(interleave(&[&field.values, &new], &sources)?))
}

fn group(name: &str, fields: Vec<TypePtr>) -> Result<TypePtr> {
    Ok(Arc::new(Type::group_type_builder(name).with_fields(fields).build()?))
}

fn alone(stored: &Type, values: &ArrayRef) -> Schema {
    let is_nullable = stored.is_optional() || values.null_count() > 0;
    Schema::new(vec![arrow_schema::Field::new(
        stored.name(),
        values.data_type().clone(),
        is_nullable,
    )])
}

/// The crate encodes a column only for a file, so this one gets a file that goes nowhere.
fn encode(stored: &TypePtr, values: &ArrayRef) -> Result<ArrowColumnChunk> {
    let (schema, root) = (Arc::new(alone(stored, values)), group("", vec![stored.clone()])?);
    let file = SerializedFileWriter::new(io::sink(), root, Arc::new(properties().build()))?;
    let factory = ArrowRowGroupWriterFactory::try_new(&file, schema.clone())?;
    let mut writer = factory.create_column_writers(0)?.remove(0);
    compute_leaves(schema.field(0), values)?.iter().try_for_each(|leaf| writer.write(leaf))?;
    Ok(writer.close()?)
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
