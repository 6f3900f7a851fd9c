//! Tells a file's format by its content, and hands it to that format's reader.

pub mod alignment;
mod bit_strings;
pub(crate) mod element;
mod foreign;
mod idx;
#[cfg(feature = "images")]
pub mod images;
pub mod lines;
mod matrix_market;
pub mod npy;
mod npz;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
mod scipy;
mod svmlight;
pub(crate) mod text;
#[cfg(feature = "excel")]
mod workbook;

use std::io::{BufRead, BufReader, Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::MultiGzDecoder;
use zip::ZipArchive;

#[cfg(not(feature = "images"))]
pub use crate::left_out::images;
#[cfg(not(feature = "parquet"))]
use crate::left_out::parquet;
#[cfg(not(feature = "excel"))]
use crate::left_out::workbook;
use crate::wording::quoted;
use crate::{Array, Bytes, Expect, Fit, Known, Missing, Table, memory};
use alignment::{LowerCase, bare, blocks, fasta};
use text::Text;

pub(crate) const DAMAGED: &str = "the file is damaged or cut short; copy or save it again";
/// PNG's and JPEG's.
const IMAGE_MAGICS: [&[u8]; 2] = [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"];
/// The container of `.xls` files, and of any workbook with a password.
const OLD_WORKBOOK_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
const WORKBOOK_PARTS: [&str; 3] = ["[Content_Types].xml", "xl/workbook.xml", "content.xml"];
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// What a file cannot tell of itself.
#[derive(Clone, Copy, Default)]
pub struct Hints<'a> {
    /// The array to take from an `.npz`, or the sheet from a workbook.
    pub array: Option<&'a str>,
    /// The size that images are brought to.
    pub fit: Fit,
    /// What text is meant to be.
    pub expect: Expect,
    /// Which cells of text are missing values.
    pub missing: &'a Missing,
    /// Whether a table's first row names its columns, if the user has said.
    pub header: Option<bool>,
    /// Whether the file's rows are the table's columns.
    pub transpose: bool,
    /// The label of a text file's encoding, if the user has given one.
    pub encoding: Option<&'a str>,
    /// What parts a table's cells, if its format says.
    pub separator: Option<u8>,
    /// What a model knows of the table, if it is meant for one.
    pub known: Option<Known<'a>>,
}

/// Reads the `bytes` of a file of any format. Guesses are added to `notes`.
pub fn read(path: &Path, bytes: &Bytes, hints: Hints, notes: &mut Vec<String>) -> Result<Table> {
    let mut stream = unzip(&bytes[..])?;
    let start = stream.fill_buf().context(DAMAGED)?;
    ensure!(!start.is_empty(), "the file is empty");
    foreign::refuse_binary(start)?;
    if start.starts_with(npz::MAGIC) || start.starts_with(OLD_WORKBOOK_MAGIC) {
        return read_archive(&unzipped(bytes)?, hints, notes);
    }
    ensure!(
        hints.array.is_none(),
        "only an .npz file has named arrays, and a workbook sheets; leave out the colon and name"
    );
    if is_parquet(start) {
        let frame = contained(|| parquet::read(&unzipped(bytes)?))?;
        return frame.columns(hints).map(Table::Columns);
    }
    let header = match start {
        _ if IMAGE_MAGICS.iter().any(|magic| bytes.starts_with(magic)) => {
            return images::read(path, hints.fit, notes).map(Table::Array);
        }
        start if start.starts_with(npy::MAGIC) => npy::header,
        start if idx::recognises(start) => idx::header,
        _ => return read_text(bytes, &extension(path), hints, notes),
    };
    let mut rest = &bytes[..];
    Ok(Table::Array(match bytes.starts_with(GZIP_MAGIC) {
        true => Array::streamed(&header(&mut stream)?, stream)?,
        false => Array::mapped(&header(&mut rest)?, bytes, rest.len())?,
    }))
}

/// The magic is followed by a binary field, as it would not be in a header such as `PAR1,PAR2`.
fn is_parquet(start: &[u8]) -> bool {
    let next = start.strip_prefix(b"PAR1").and_then(<[u8]>::first);
    next.is_some_and(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}

fn is_workbook(bytes: &[u8]) -> bool {
    let has_part =
        |zip: ZipArchive<_>| WORKBOOK_PARTS.iter().any(|it| zip.index_for_name(it).is_some());
    bytes.starts_with(OLD_WORKBOOK_MAGIC) || ZipArchive::new(Cursor::new(bytes)).is_ok_and(has_part)
}

fn read_archive(bytes: &Bytes, hints: Hints, notes: &mut Vec<String>) -> Result<Table> {
    if !is_workbook(bytes) {
        return npz::read(Cursor::new(&bytes[..]), hints.array, notes);
    }
    let sheet = contained(|| workbook::read(bytes, hints.array, notes))?;
    let opening = lines::opening(&mut lines::decode(&sheet.bytes[..]))?;
    text::read(&opening, sheet, Hints { separator: Some(b','), ..hints }, notes).map(Table::Columns)
}

fn read_text(
    bytes: &Bytes,
    extension: &str,
    hints: Hints,
    notes: &mut Vec<String>,
) -> Result<Table> {
    let (bytes, encoding) = &in_unicode(bytes, hints.encoding)?;
    let mut text = lines::decode(unzip(&bytes[..])?);
    let opening = lines::opening(&mut text)?;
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
    let may_be_one_column = hints.known.is_some_and(|known| known.inputs == 1);
    if hints.expect == Expect::Table
        && hints.header != Some(true)
        && !may_be_one_column
        && let Some(width) = bit_strings::width(&opening)
    {
        notes.push(format!("each line is read as {width} bits; a header would make it one column"));
        return bit_strings::read(whole, width).map(Table::Array);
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
            return svmlight::read(whole).map(Table::Sparse);
        }
        _ => {
            let text =
                Text { bytes: bytes.clone(), encoding: *encoding, numbers: Default::default() };
            return text::read(&opening, text, hints, notes).map(Table::Columns);
        }
    };
    alignment.map(Table::Alignment)
}

/// By its label in the WHATWG Encoding Standard.
pub fn encoding(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).with_context(|| {
        format!("‹encoding› has no label {}; try windows-1252, shift_jis or gbk", quoted(label))
    })
}

/// A text file in UTF-8 or with a byte-order mark, which overrides any `label`. It comes with the
/// encoding that it had, if it has been converted.
fn in_unicode(bytes: &Bytes, label: Option<&str>) -> Result<(Bytes, Option<&'static Encoding>)> {
    let Some(label) = label else { return Ok((bytes.clone(), None)) };
    let encoding = encoding(label)?;
    let bytes = unzipped(bytes)?;
    if encoding == UTF_8 || Encoding::for_bom(&bytes).is_some() {
        return Ok((bytes, None));
    }
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
    let text =
        text.with_context(|| format!("it is not {}; try another ‹encoding›", encoding.name()))?;
    Ok((text.into_owned().into_bytes().into(), Some(encoding)))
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
pub fn unzip<'a>(mut stream: impl BufRead + 'a) -> Result<Box<dyn BufRead + 'a>> {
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
