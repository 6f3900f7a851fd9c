//! Parquet, by way of Arrow.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use arrow_schema::{DataType, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::{Compression, Type};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataReader};

use super::DAMAGED;
use crate::{Bytes, Frame, memory};

pub fn read(bytes: &Bytes) -> Result<Frame> {
    let (file, metadata) = open(bytes)?;
    for chunk in metadata.row_groups().iter().flat_map(|group| group.columns()) {
        if matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO) {
            bail!("it is compressed by Brotli or LZO; save it with snappy, zstd, gzip or lz4");
        }
    }
    let about = metadata.file_metadata();
    let rows = usize::try_from(about.num_rows()).ok().context(DAMAGED)?;
    ensure!(rows > 0, "it has no rows of data");
    memory::ensure_fits(rows, about.schema_descr().num_columns(), size_of::<f64>())?;
    let index = pandas_index(about).unwrap_or_default();
    let suggested = parquet_to_arrow_schema(about.schema_descr(), about.key_value_metadata()).ok();
    let metadata = with_arrow_types(Arc::new(metadata));
    let builder =
        ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata.map_err(damaged)?);
    let mut batches = builder.with_batch_size(rows).build().map_err(damaged)?;
    let batch = batches.next().context(DAMAGED)?.map_err(damaged)?;
    ensure!(batch.num_rows() == rows, DAMAGED);
    Frame::of_parquet(bytes, &batch, suggested.as_ref().unwrap_or(batch.schema_ref()), &index)
}

fn pandas_index(about: &FileMetaData) -> Option<Vec<String>> {
    let entry = about.key_value_metadata()?.iter().find(|entry| entry.key == "pandas")?;
    let pandas: serde_json::Value = serde_json::from_str(entry.value.as_ref()?).ok()?;
    // An index that just counts the rows is described here, and is not a column.
    let levels = pandas["index_columns"].as_array()?.iter();
    Some(levels.filter_map(|level| Some(level.as_str()?.to_owned())).collect())
}

/// Mends two slips of old writers: a file that counts no rows, and 0 for no dictionary page.
pub fn open(bytes: &Bytes) -> Result<(bytes::Bytes, ParquetMetaData)> {
    let file = bytes::Bytes::from_owner(bytes.clone());
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&file).map_err(damaged)?;
    let (about, mut groups) = (metadata.file_metadata(), metadata.row_groups().to_vec());
    for chunk in groups.iter_mut().flat_map(|group| group.columns_mut()) {
        if chunk.dictionary_page_offset() == Some(0) {
            *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
        }
    }
    let rows = groups.iter().map(|group| group.num_rows()).fold(0, i64::saturating_add);
    ensure!([0, rows].contains(&about.num_rows()), DAMAGED);
    let entries = about.key_value_metadata().cloned();
    let about =
        FileMetaData::new(about.version(), rows, None, entries, about.schema_descr_ptr(), None);
    Ok((file, ParquetMetaData::new(about, groups)))
}

/// By Parquet's own types, since the crate cannot read every Arrow type that a writer may suggest. Spark's
/// old timestamps are read in microseconds, because in nanoseconds the year 9999 would wrap round.
fn with_arrow_types(
    metadata: Arc<ParquetMetaData>,
) -> parquet::errors::Result<ArrowReaderMetadata> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let usual = ArrowReaderMetadata::try_new(metadata.clone(), options.clone())?;
    let stored = usual.parquet_schema().root_schema().get_fields();
    let fields = usual.schema().fields().iter().zip(stored).map(|(field, stored)| {
        let is_old = stored.is_primitive() && stored.get_physical_type() == Type::INT96;
        let in_microseconds = DataType::Timestamp(TimeUnit::Microsecond, None);
        if is_old {
            Arc::new((**field).clone().with_data_type(in_microseconds))
        } else {
            field.clone()
        }
    });
    let schema = Schema::new(Vec::from_iter(fields));
    if schema == **usual.schema() {
        return Ok(usual);
    }
    ArrowReaderMetadata::try_new(metadata, options.with_schema(schema.into()))
}

fn damaged(cause: impl ToString) -> anyhow::Error {
    anyhow!("{DAMAGED} ({})", cause.to_string().replace(char::is_control, " "))
}
