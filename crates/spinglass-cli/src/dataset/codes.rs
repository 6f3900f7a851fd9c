//! Codes, on their way back to a decoder.

use anyhow::{Context, Result, bail, ensure};
use candle_core::{Device, Tensor};

use super::file::File;
use super::role::Role;
use crate::format::{Contents, Hints};

/// Reads back codes that [`numbers`](crate::output::RowsOut::numbers) wrote, with any row names.
pub fn load_codes(source: &str) -> Result<(Tensor, Option<Vec<String>>)> {
    let read = || -> Result<_> {
        let mut file = File::read(source, Hints::default())?;
        ensure!(!matches!(file.contents, Contents::Alignment(_)), "it holds sequences, not codes");
        let is_names = matches!(file.role(0), Role::Names | Role::Dates);
        let row_names = file.row_names(&[0])?.filter(|_| is_names);
        let columns: Vec<_> = (usize::from(is_names)..file.headings().width).collect();
        let values = file.numbers(&columns)?.into_floats();
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            let (row, column) = (at / columns.len(), columns[at % columns.len()]);
            let place =
                file.lines().map_or(format!("row {}", row + 1), |it| format!("line {}", it[row]));
            let column = file.headings().label(column);
            bail!(
                "{place}, column {column}: a number is needed here; correct it or remove the row"
            );
        }
        Ok((Tensor::from_vec(values, (file.rows(), columns.len()), &Device::Cpu)?, row_names))
    };
    read().with_context(|| source.to_owned())
}
