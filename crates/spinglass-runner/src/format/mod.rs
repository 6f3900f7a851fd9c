//! File formats. A reader reports what a file holds; `dataset` decides what that means.

pub(crate) mod alignment;
pub(crate) mod array;
pub(crate) mod bytes;
pub(crate) mod delimited;
mod element;
mod foreign;
mod idx;
pub(crate) mod images;
mod matrix_market;
pub(crate) mod npy;
mod npz;
pub(crate) mod parquet;
pub(crate) mod picture;
mod scipy;
pub(crate) mod sparse;
mod svmlight;
pub(crate) mod text;
pub(crate) mod values;
mod workbook;

use std::io::{BufRead, BufReader, Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::MultiGzDecoder;

use crate::memory;
use alignment::{Alignment, LowerCase, bare, blocks, fasta};
use array::{Array, DAMAGED};
use bytes::Bytes;
use delimited::{Expect, Known, Missing, Sheet};
use images::Fit;
use sparse::Sparse;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
pub(crate) const MOST_COLUMNS: usize = 1_000_000;

/// What one file holds.
pub(crate) enum Contents {
    Array(Array),
    Sparse(Sparse),
    Sheet(Sheet),
    Alignment(Alignment),
}

/// What a file cannot tell of itself.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hints<'a> {
    /// The array to take from an `.npz`, or the sheet from a workbook.
    pub array: Option<&'a str>,
    pub fit: Fit,
    pub expect: Expect,
    pub missing: &'a Missing,
    /// Whether a table's first row names its columns, if the user has said.
    pub header: Option<bool>,
    pub transpose: bool,
    /// What a model knows of the table, if it is meant for one.
    pub known: Option<Known<'a>>,
}

/// Reads the `bytes` of a file of any format. Guesses are added to `notes`.
pub(crate) fn read(
    path: &Path,
    bytes: &Bytes,
    hints: Hints,
    notes: &mut Vec<String>,
) -> Result<Contents> {
    let mut stream = unzip(&bytes[..])?;
    let start = stream.fill_buf().context(DAMAGED)?;
    ensure!(!start.is_empty(), "the file is empty");
    foreign::refuse_binary(start)?;
    if start.starts_with(npz::MAGIC) || start.starts_with(workbook::OLD_MAGIC) {
        return read_archive(&unzipped(bytes)?, hints, notes);
    }
    ensure!(
        hints.array.is_none(),
        "only an .npz file has named arrays, and a workbook sheets; leave out the colon and name"
    );
    if parquet::recognises(start) {
        let frame = contained(|| parquet::read(&unzipped(bytes)?))?;
        return frame.sheet(hints.missing).map(Contents::Sheet);
    }
    let header = match start {
        _ if images::recognises(bytes) => {
            return images::read(path, hints.fit, notes).map(Contents::Array);
        }
        start if start.starts_with(npy::MAGIC) => npy::header,
        start if idx::recognises(start) => idx::header,
        _ => return read_text(bytes, &extension(path), hints, notes),
    };
    let mut rest = &bytes[..];
    Ok(Contents::Array(match bytes.starts_with(GZIP_MAGIC) {
        true => Array::streamed(&header(&mut stream)?, stream)?,
        false => Array::mapped(&header(&mut rest)?, bytes, rest.len())?,
    }))
}

fn read_archive(bytes: &Bytes, hints: Hints, notes: &mut Vec<String>) -> Result<Contents> {
    if !workbook::recognises(bytes) {
        return npz::read(Cursor::new(&bytes[..]), hints.array, notes);
    }
    let csv = Bytes::from(contained(|| workbook::to_csv(bytes, hints.array, notes))?);
    let opening = text::opening(&mut text::decode(&csv[..]))?;
    delimited::read(&opening, &csv, hints, notes).map(Contents::Sheet)
}

fn read_text(
    bytes: &Bytes,
    extension: &str,
    hints: Hints,
    notes: &mut Vec<String>,
) -> Result<Contents> {
    let mut text = text::decode(unzip(&bytes[..])?);
    let opening = text::opening(&mut text)?;
    let is_table = matches!(extension, "csv" | "tsv");
    let is_fasta = !is_table && fasta::recognises(&opening);
    if opening.contains('\0') && !is_fasta {
        bail!(
            "it is not text, Parquet, a workbook, IDX, .npy, .npz, PNG or JPEG; \
             save the data as UTF-8 CSV or as .npy"
        );
    }
    foreign::refuse_text(&opening)?;
    let whole = opening.as_bytes().chain(text);
    if matrix_market::recognises(&opening) {
        return matrix_market::read(whole);
    }
    let may_be_bare = !is_table && hints.expect == Expect::Table;
    let alignment = match (blocks::Style::of(&opening), extension) {
        (Some(style), _) if !is_table => blocks::read(whole, style, notes),
        (_, "a2m" | "a3m") => fasta::read(whole, LowerCase::Insertions, notes),
        _ if is_fasta => fasta::read(whole, LowerCase::Unknown, notes),
        _ if may_be_bare && bare::recognises(&opening) => bare::read(whole, notes),
        (_, "fasta" | "fa" | "afa" | "faa" | "fna") => {
            fasta::read(whole, LowerCase::Unknown, notes)
        }
        (_, "sto" | "stk" | "stockholm") => blocks::read(whole, blocks::Style::Stockholm, notes),
        (_, "aln") => bare::read(whole, notes),
        (_, "mtx") => bail!("it lacks a first line such as `{}`", matrix_market::BANNER),
        _ if extension.contains("svm") || (!is_table && svmlight::recognises(&opening)) => {
            return svmlight::read(whole).map(Contents::Sparse);
        }
        _ => return delimited::read(&opening, bytes, hints, notes).map(Contents::Sheet),
    };
    alignment.map(Contents::Alignment)
}

/// Runs a reader from another crate, which may panic on a damaged file.
fn contained<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).ok().context(DAMAGED)?
}

/// A whole file, for a format that is not read from its start to its end.
fn unzipped(bytes: &Bytes) -> Result<Bytes> {
    if !bytes.starts_with(GZIP_MAGIC) {
        return Ok(bytes.clone());
    }
    let mut whole = Vec::new();
    unzip(&bytes[..])?.take(memory::limit() / 2).read_to_end(&mut whole).context(DAMAGED)?;
    Ok(whole.into())
}

/// The bytes of a stream, gzipped or not.
pub(crate) fn unzip<'a>(mut stream: impl BufRead + 'a) -> Result<Box<dyn BufRead + 'a>> {
    Ok(if stream.fill_buf()?.starts_with(GZIP_MAGIC) {
        Box::new(BufReader::new(MultiGzDecoder::new(stream)))
    } else {
        Box::new(stream)
    })
}

/// The extension in lower case, looking behind any `.gz`.
fn extension(path: &Path) -> String {
    let name = path.to_string_lossy().to_lowercase();
    let unzipped = Path::new(name.trim_end_matches(".gz"));
    unzipped.extension().unwrap_or_default().to_string_lossy().into_owned()
}
