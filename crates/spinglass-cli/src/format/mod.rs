//! File formats. A reader reports what a file holds; `dataset` decides what that means.

pub(crate) mod array;
pub(crate) mod delimited;
pub(crate) mod fasta;
pub(crate) mod idx;
pub(crate) mod npy;
mod npz;
mod text;
pub(crate) mod values;

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::MultiGzDecoder;

use crate::memory;
use array::Array;
use delimited::Sheet;
use fasta::{Alignment, LowerCase};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// What one file holds.
pub(crate) enum Contents {
    Array(Array),
    Sheet(Sheet),
    Alignment(Alignment),
}

/// Reads a file of any format. `array` picks one from an `.npz`; guesses are added to `notes`.
pub(crate) fn read(path: &Path, array: Option<&str>, notes: &mut Vec<String>) -> Result<Contents> {
    ensure!(!path.is_dir(), "it is a folder; name a data file");
    let mut file = BufReader::new(File::open(path).context("cannot open it")?);
    if file.fill_buf()?.starts_with(npz::MAGIC) {
        return npz::read(file, array, notes).map(Contents::Array);
    }
    let mut bytes = unzip(file)?;
    let start = bytes.fill_buf().context(array::DAMAGED)?;
    ensure!(!start.is_empty(), "the file is empty");
    if start.starts_with(npz::MAGIC) {
        let mut archive = Vec::new();
        bytes.take(memory::limit() / 2).read_to_end(&mut archive).context(array::DAMAGED)?;
        return npz::read(Cursor::new(archive), array, notes).map(Contents::Array);
    }
    ensure!(array.is_none(), "only an .npz file has named arrays; leave out the colon and name");
    if start.starts_with(npy::MAGIC) {
        npy::read(bytes).map(Contents::Array)
    } else if idx::recognises(start) {
        idx::read(bytes).map(Contents::Array)
    } else {
        read_text(bytes, &extension(path), notes)
    }
}

fn read_text(bytes: impl Read, extension: &str, notes: &mut Vec<String>) -> Result<Contents> {
    let mut text = text::decode(bytes);
    let opening = text::opening(&mut text)?;
    if opening.contains('\0') {
        bail!("it is not text, IDX, .npy or .npz; save the data as UTF-8 CSV or as .npy");
    }
    let first_line = opening.lines().map(str::trim).find(|line| !fasta::is_filler(line));
    let begins_with_a_name = first_line.is_some_and(|line| line.starts_with('>'));
    let whole = opening.as_bytes().chain(text);
    let lower_case = match extension {
        "a2m" | "a3m" => LowerCase::Insertions,
        "fasta" | "fa" | "afa" | "faa" | "fna" => LowerCase::Unknown,
        _ if begins_with_a_name && !matches!(extension, "csv" | "tsv") => LowerCase::Unknown,
        _ => return delimited::read(&opening, whole, notes).map(Contents::Sheet),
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

/// A user's text as a message shows it: quoted, short and on one line.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 40;
    let visible = |letter: char| if letter.is_control() { ' ' } else { letter };
    let shown: String = text.chars().take(LONGEST).map(visible).collect();
    let ellipsis = if text.chars().nth(LONGEST).is_some() { "…" } else { "" };
    format!("`{shown}{ellipsis}`")
}

/// The first few items, parted by commas, and a count of the rest.
pub(crate) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(6).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// "1 row", "2 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
