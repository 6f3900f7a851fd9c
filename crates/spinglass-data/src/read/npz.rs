//! NumPy's `.npz`: a zip archive of `.npy` files.

use std::io::{BufReader, Read, Seek};

use anyhow::{Context, Result, bail, ensure};
use zip::ZipArchive;

use super::{DAMAGED, npy, scipy};
use crate::wording::{listed, quoted};
use crate::{Array, Table};

pub const MAGIC: &[u8] = b"PK\x03\x04";
const LABELS: [&str; 2] = ["labels", "y"];

/// Reads the array `wanted`, or else the sparse matrix or the only array that can be rows of data.
pub fn read(
    file: impl Read + Seek,
    wanted: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Table> {
    let mut archive = ZipArchive::new(file).context(DAMAGED)?;
    let mut names = Vec::new();
    for member in archive.file_names() {
        names.extend(member.context(DAMAGED)?.strip_suffix(".npy").map(str::to_owned));
    }
    ensure!(!names.is_empty(), "it is a zip archive with no arrays; unpack it, and name the data");
    if wanted.is_none() && scipy::recognises(&names) {
        return scipy::read(&mut archive).map(Table::Sparse);
    }
    let choices = listed(names.iter().map(|name| quoted(name)));
    let name = match (wanted, names.as_slice()) {
        (Some(wanted), _) => names
            .iter()
            .find(|name| *name == wanted)
            .with_context(|| format!("it has no array {}; pick from {choices}", quoted(wanted)))?,
        (None, [only]) => only,
        (None, _) => {
            let mut matrices = names.iter().filter(|name| rank(&mut archive, name) >= Some(2));
            let (Some(only), None) = (matrices.next(), matrices.next()) else {
                bail!("it holds the arrays {choices}; pick one as FILE.npz:NAME");
            };
            notes.push(format!("took the array {} from among {choices}", quoted(only)));
            only
        }
    };
    let mut array = member(&mut archive, name)?;
    let is_labels = |other: &&String| *other != name && LABELS.contains(&other.as_str());
    // They come unasked for, so ones that do not suit are no fault.
    let labels = names.iter().filter(is_labels).find_map(|name| member(&mut archive, name).ok());
    array.labels = labels
        .filter(|it| (it.rows, it.columns) == (array.rows, 1))
        .and_then(|it| it.as_labels().ok());
    Ok(Table::Array(array))
}

pub fn member(archive: &mut ZipArchive<impl Read + Seek>, name: &str) -> Result<Array> {
    let mut stream = BufReader::new(archive.by_name(&format!("{name}.npy")).context(DAMAGED)?);
    Array::streamed(&npy::header(&mut stream)?, stream)
}

fn rank(archive: &mut ZipArchive<impl Read + Seek>, name: &str) -> Option<usize> {
    let mut member = archive.by_name(&format!("{name}.npy")).ok()?;
    Some(npy::raw_header(&mut member).ok()?.shape().len())
}
