//! A sparse matrix from `scipy.sparse.save_npz`, whose parts are the arrays of an `.npz`.

use std::io::{Read, Seek};

use anyhow::{Context, Result, bail, ensure};
use zip::ZipArchive;

use super::{DAMAGED, npy, npz};
use crate::Sparse;
use crate::table::array::flattened;
use crate::wording::quoted;

pub fn recognises(names: &[String]) -> bool {
    ["format", "shape", "data"].iter().all(|part| names.iter().any(|name| name == part))
}

pub fn read(archive: &mut ZipArchive<impl Read + Seek>) -> Result<Sparse> {
    let layout = layout(archive)?;
    let shape = Vec::from_iter(indices(archive, "shape")?.into_iter().map(u64::from));
    ensure!(
        shape.len() == 2 && matches!(layout.as_str(), "csr" | "csc" | "coo"),
        "it is a {} matrix of shape {shape:?}; give it two axes, and save it after `.tocsr()`",
        quoted(&layout)
    );
    let (rows, columns) = flattened(&shape)?;
    let values = npz::member(archive, "data").context("its values")?.values();
    let count = values.len();
    let (row_of, column_of) = match layout.as_str() {
        "csr" => (expanded(archive, rows, count)?, indices(archive, "indices")?),
        "csc" => (indices(archive, "indices")?, expanded(archive, columns, count)?),
        _ if archive.index_for_name("coords.npy").is_some() => {
            let mut both = indices(archive, "coords")?;
            let columns = both.split_off(both.len() / 2);
            (both, columns)
        }
        _ => (indices(archive, "row")?, indices(archive, "col")?),
    };
    ensure!(row_of.len() == count && column_of.len() == count, DAMAGED);
    let entries = (0..count).map(|at| (row_of[at], column_of[at], values[at] as f32));
    Sparse::from_coordinates(entries.collect(), [rows, columns])
}

/// Its name is stored as bytes or as UTF-32.
fn layout(archive: &mut ZipArchive<impl Read + Seek>) -> Result<String> {
    let (mut member, mut name) = (archive.by_name("format.npy").context(DAMAGED)?, Vec::new());
    npy::raw_header(&mut member)?;
    member.take(64).read_to_end(&mut name).context(DAMAGED)?;
    Ok(name.into_iter().filter(|&byte| byte != 0).map(char::from).collect())
}

fn indices(archive: &mut ZipArchive<impl Read + Seek>, name: &str) -> Result<Vec<u32>> {
    let index = |value: f64| match f64::from(value as u32) == value {
        true => Ok(value as u32),
        false => bail!("its array `{name}` holds {value}, which is no index below 2^32"),
    };
    npz::member(archive, name)?.values().into_iter().map(index).collect()
}

/// The row or column of each of `count` entries, from where each of the `size` of those begins.
fn expanded(
    archive: &mut ZipArchive<impl Read + Seek>,
    size: usize,
    count: usize,
) -> Result<Vec<u32>> {
    let starts = indices(archive, "indptr")?;
    let spans_all = starts.len() == size + 1 && (starts[0], starts[size] as usize) == (0, count);
    ensure!(spans_all && starts.is_sorted(), DAMAGED);
    let spans = starts.windows(2).zip(0..);
    Ok(spans.flat_map(|(span, index)| (span[0]..span[1]).map(move |_| index)).collect())
}
