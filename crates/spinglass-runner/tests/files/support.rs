use std::io::Write;

use anyhow::Result;
use candle_core::DType;
use flate2::{Compression, write::GzEncoder};
use spinglass_runner::dataset::{Blanks, Dataset, ReadOptions, Schema, SchemaOptions, load};
use spinglass_runner::{Family, Options, Plan, Table};
use tempfile::TempDir;

/// A temporary folder of files.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Writes a file, and returns it as a source.
    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join(name);
        std::fs::write(&path, content).unwrap();
        path.to_str().unwrap().into()
    }
}

pub fn read_with(content: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Dataset> {
    load(&[Folder::new().file("data", content)], options)
}

pub fn read(content: impl AsRef<[u8]>) -> Result<Dataset> {
    read_with(content, &ReadOptions::default())
}

pub fn read_for(schema: &Schema, content: impl AsRef<[u8]>) -> Result<Dataset> {
    schema.read(&[Folder::new().file("new", content)], &ReadOptions::default())
}

pub fn ignoring(columns: &str) -> ReadOptions {
    ReadOptions { ignore: vec![columns.into()], ..ReadOptions::default() }
}

pub fn visible(flag: &str) -> SchemaOptions {
    SchemaOptions { visible: vec![flag.into()], ..SchemaOptions::default() }
}

pub fn schema_of(dataset: &Dataset) -> Schema {
    Schema::infer(dataset, &SchemaOptions::default()).unwrap().0
}

/// The columns that an autoencoder would take.
pub fn planned(table: &Table, visible: &[&str]) -> Schema {
    let visible = visible.iter().map(|&flag| flag.into()).collect();
    let options = Options { visible, ..Options::new(Family::Autoencoder) };
    Plan::new(table, &options, &()).unwrap().metadata().columns.clone()
}

pub fn encoded(schema: &Schema, dataset: &Dataset) -> Result<Vec<Vec<f32>>> {
    Ok(schema.encode(dataset, Blanks::Keep)?.to_dtype(DType::F32)?.to_vec2()?)
}

pub fn values(dataset: &Dataset) -> Vec<Vec<f32>> {
    encoded(&schema_of(dataset), dataset).unwrap()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, phrases: &[&str]) {
    let message = format!("{:#}", result.err().expect("this should have been refused"));
    assert!(!message.contains('\n'), "more than a line: {message}");
    for phrase in phrases {
        assert!(message.contains(phrase), "no {phrase:?} in: {message}");
    }
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
    zipped.write_all(content.as_ref()).unwrap();
    zipped.finish().unwrap()
}

/// A `.npy` file, with `order` either `C` or `F`.
pub fn npy(dtype: &str, order: char, shape: &str, data: &[u8]) -> Vec<u8> {
    let fortran = if order == 'F' { "True" } else { "False" };
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': ({shape})}}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

pub fn float_npy(shape: &str, numbers: &[f32]) -> Vec<u8> {
    npy("<f4", 'C', shape, &numbers.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>())
}

/// A file that `fixtures/make_fixtures.py` wrote, as a source.
pub fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn read_fixture(name: &str) -> Result<Dataset> {
    load(&[fixture(name)], &ReadOptions::default())
}
