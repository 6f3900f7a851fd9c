//! File formats. A reader reports what a file holds; `dataset` decides what that means.

pub(crate) mod array;
pub(crate) mod bytes;
pub(crate) mod delimited;
mod element;
pub(crate) mod fasta;
mod idx;
pub(crate) mod images;
pub(crate) mod npy;
mod npz;
pub(crate) mod picture;
pub(crate) mod sparse;
mod svmlight;
mod text;
pub(crate) mod values;

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::MultiGzDecoder;

use crate::memory;
use array::{Array, DAMAGED};
use bytes::Bytes;
use delimited::{Expect, Known, Missing, Sheet};
use fasta::{Alignment, LowerCase};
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
    /// The array to take from an `.npz`.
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
    if bytes.starts_with(npz::MAGIC) {
        return npz::read(Cursor::new(&bytes[..]), hints.array, notes).map(Contents::Array);
    }
    let mut stream = unzip(&bytes[..])?;
    let start = stream.fill_buf().context(DAMAGED)?;
    ensure!(!start.is_empty(), "the file is empty");
    if start.starts_with(npz::MAGIC) {
        let mut archive = Vec::new();
        stream.take(memory::limit() / 2).read_to_end(&mut archive).context(DAMAGED)?;
        return npz::read(Cursor::new(archive), hints.array, notes).map(Contents::Array);
    }
    ensure!(
        hints.array.is_none(),
        "only an .npz file has named arrays; leave out the colon and name"
    );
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

fn read_text(
    bytes: &Bytes,
    extension: &str,
    hints: Hints,
    notes: &mut Vec<String>,
) -> Result<Contents> {
    let mut text = text::decode(unzip(&bytes[..])?);
    let opening = text::opening(&mut text)?;
    if opening.contains('\0') {
        bail!(
            "it is not text, IDX, .npy, .npz, PNG or JPEG; save the data as UTF-8 CSV or as .npy"
        );
    }
    let first_line = opening.lines().map(str::trim).find(|line| !fasta::is_filler(line));
    let begins_with_a_name = first_line.is_some_and(|line| line.starts_with('>'));
    let (whole, is_table) = (opening.as_bytes().chain(text), matches!(extension, "csv" | "tsv"));
    let lower_case = match extension {
        "a2m" | "a3m" => LowerCase::Insertions,
        "fasta" | "fa" | "afa" | "faa" | "fna" => LowerCase::Unknown,
        _ if begins_with_a_name && !is_table => LowerCase::Unknown,
        _ if extension.contains("svm") || (!is_table && svmlight::recognises(&opening)) => {
            return svmlight::read(whole).map(Contents::Sparse);
        }
        _ => return delimited::read(&opening, bytes, hints, notes).map(Contents::Sheet),
    };
    fasta::read(whole, lower_case, notes).map(Contents::Alignment)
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
