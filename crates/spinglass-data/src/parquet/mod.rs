//! Parquet. Its columns are read as their CSV export would be.

mod dictionary;
mod meaning;
mod patch;
mod read;
mod stored;
mod write;

use anyhow::{Result, anyhow, bail, ensure};
use parquet::basic::Compression;
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::SchemaDescriptor;

use super::array::DAMAGED;
use super::bytes::Bytes;
use super::delimited::Frame;
use crate::memory;
use crate::wording::quoted;
pub use patch::patch;
pub use write::write;

type Reader = SerializedFileReader<bytes::Bytes>;

pub fn read(bytes: &Bytes) -> Result<Frame> {
    let (file, _) = open(bytes)?;
    let (metadata, mut rows) = (file.metadata().file_metadata(), 0usize);
    for group in file.metadata().row_groups() {
        rows = rows.saturating_add(usize::try_from(group.num_rows()).unwrap_or(usize::MAX));
        for chunk in group.columns() {
            if matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO) {
                bail!("it is compressed by Brotli or LZO; save it with snappy, zstd, gzip or lz4");
            }
        }
    }
    ensure!(usize::try_from(metadata.num_rows()) == Ok(rows), DAMAGED);
    memory::ensure_fits(rows, metadata.schema_descr().num_columns(), size_of::<f64>())?;
    let columns = named_leaves(metadata).into_iter().map(|(name, leaf)| {
        let column = read::column(&file, leaf)
            .map_err(|cause| anyhow!("column {}: {cause:#}", quoted(&name)))?;
        Ok((name, column))
    });
    Ok(Frame::new(columns.collect::<Result<_>>()?)?.with_parquet(bytes.clone()))
}

fn open(bytes: &Bytes) -> Result<(Reader, bytes::Bytes)> {
    let shared = bytes::Bytes::from_owner(bytes.clone());
    Ok((Reader::new(shared.clone()).map_err(damaged)?, shared))
}

fn damaged(cause: parquet::errors::ParquetError) -> anyhow::Error {
    anyhow!("{DAMAGED} ({})", cause.to_string().replace(char::is_control, " "))
}

/// The name of each column, and its place in the file. pandas stores its index last, and that comes
/// first here, as it does in CSV.
fn named_leaves(metadata: &FileMetaData) -> Vec<(String, usize)> {
    let (schema, index) = (metadata.schema_descr(), pandas_index(metadata).unwrap_or_default());
    let mut leaves = Vec::from_iter((0..schema.num_columns()).map(|it| (name(schema, it), it)));
    let is_unnamed = |name: &str| name == "__index_level_0__";
    leaves.sort_by_key(|(name, _)| match is_unnamed(name) {
        true => 0,
        false => index.iter().position(|level| level == name).unwrap_or(usize::MAX),
    });
    leaves.iter_mut().filter(|(name, _)| is_unnamed(name)).for_each(|(name, _)| name.clear());
    leaves
}

/// A field of a struct is `struct.field`.
fn name(schema: &SchemaDescriptor, leaf: usize) -> String {
    let path = schema.column(leaf).path().string();
    path.replace(".list.element", "").replace(".list.item", "")
}

fn pandas_index(metadata: &FileMetaData) -> Option<Vec<String>> {
    let entry = metadata.key_value_metadata()?.iter().find(|entry| entry.key == "pandas")?;
    let pandas: serde_json::Value = serde_json::from_str(entry.value.as_ref()?).ok()?;
    // An index that just counts the rows is described here, and is not a column.
    let levels = pandas["index_columns"].as_array()?.iter();
    Some(levels.filter_map(|level| Some(level.as_str()?.to_owned())).collect())
}
