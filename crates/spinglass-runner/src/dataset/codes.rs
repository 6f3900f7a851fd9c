//! Codes, on their way back to a decoder.

use anyhow::{Context, Result, bail, ensure};
use candle_core::{Device, Tensor};
use spinglass_data::{Missing, Table as Contents};

use super::file::File;
use super::part::row_place;
use super::{ReadOptions, Table};
use crate::{Monitor, Usage};

/// Reads back codes as `encode` gives them, with any row names.
pub fn read_codes(table: &Table, monitor: &dyn Monitor) -> Result<(Tensor, Option<Vec<String>>)> {
    let options @ ReadOptions { ignore, labels, weights, .. } = &table.options;
    let ([source], [], None, None) = (&table.sources[..], &ignore[..], labels, weights) else {
        bail!(Usage("decode takes one table that holds only codes, as encode writes it".into()));
    };
    let read = || -> Result<_> {
        let mut file =
            File::read(source, options.hints(&options.missing_or(&Missing::Usual)), monitor)?;
        ensure!(!matches!(file.contents, Contents::Alignment(_)), "it holds sequences, not codes");
        let is_names = file.begins_with_names();
        let row_names =
            table.row_names.clone().or(is_names.then(|| file.contents.cells(0)).transpose()?);
        ensure!(
            row_names.as_ref().is_none_or(|names| names.len() == file.contents.rows()),
            "it needs one name for each row"
        );
        let columns: Vec<_> = (usize::from(is_names)..file.headings().width).collect();
        let values = file.contents.numbers(&columns)?.into_floats();
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            let (row, column) = (at / columns.len(), columns[at % columns.len()]);
            let place = row_place(file.contents.lines(), row);
            let column = file.headings().label(column);
            bail!(
                "{place}, column {column}: a number is needed here; correct it or remove the row"
            );
        }
        Ok((
            Tensor::from_vec(values, (file.contents.rows(), columns.len()), &Device::Cpu)?,
            row_names,
        ))
    };
    read().with_context(|| source.name.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Results;

    #[test]
    fn codes_are_read_back_as_written() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let header = ["code_1", "code_2"].map(String::from);
        let names: Vec<_> = ["=1+1", "7", "7", "a,b", "", "5", "4", "3"].map(String::from).into();
        let rows: Vec<_> = (0..8).map(|row| vec![row as f32, 1e-7]).collect();
        let codes = Tensor::new(rows.clone(), &Device::Cpu)?;
        for (file, given, kept) in
            [("a.csv", true, true), ("b.csv", false, false), ("c.npy", true, false)]
        {
            let path = folder.path().join(file);
            Results::of_numbers(&header, given.then_some(&names), &codes)?.save(&path)?;
            let (found, found_names) = read_codes(&Table::read(path)?, &())?;
            assert_eq!(found.to_vec2::<f32>()?, rows);
            assert_eq!(found_names.as_ref(), kept.then_some(&names));
        }
        Ok(())
    }
}
