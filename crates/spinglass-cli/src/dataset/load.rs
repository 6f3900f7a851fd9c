//! Reads sources and stacks them into a table.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use candle_core::{Device, Tensor};

use super::file::File;
use super::identifier::Identifier;
use super::layout::Layout;
use super::options::{Headings, ReadOptions};
use super::source::source_path;
use super::table::{Origin, Part, Table};
use crate::format::{Contents, counted};

/// Reads and stacks `sources`. Each is a path, `FILE.npz:NAME` or the name of a built-in.
pub fn load(sources: &[String], options: &ReadOptions) -> Result<Table> {
    load_as(None, sources, options)
}

/// Loads into a known layout, or else into that of the first source.
pub(super) fn load_as(
    layout: Option<&Layout>,
    sources: &[String],
    options: &ReadOptions,
) -> Result<Table> {
    let read = |source: &String, layout: Option<&Layout>| {
        read_part(source, layout, options).with_context(|| source.clone())
    };
    let (first, others) = sources.split_first().context("no data is named; give a file")?;
    let mut table = read(first, layout)?;
    for source in others {
        table.append(read(source, Some(&table.layout))?);
    }
    if let Some(source) = &options.weights {
        let check = |weights| checked_weights(weights, &table);
        let weights =
            table.weights.clone().map_or_else(|| read_weights(source), Ok).and_then(check);
        table.weights = Some(weights.with_context(|| format!("--weights {source}"))?);
    }
    Ok(table)
}

/// Reads back codes that [`numbers`](crate::output::RowsOut::numbers) wrote, with any row names.
pub fn load_numbers(source: &str) -> Result<(Tensor, Option<Vec<String>>)> {
    let read = || -> Result<_> {
        let file = File::read(source)?;
        ensure!(!matches!(file.contents, Contents::Alignment(_)), "it holds sequences, not codes");
        let is_names = file.identifier(0).is_some_and(|kind| kind != Identifier::Counter);
        let row_names = file.row_names(&[0]).filter(|_| is_names);
        let columns: Vec<_> = (usize::from(is_names)..file.headings().width).collect();
        let values = file.values(&columns)?.into_floats();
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

fn read_part(source: &str, layout: Option<&Layout>, options: &ReadOptions) -> Result<Table> {
    let mut file = File::read(source)?;
    let (offered, weight_column) = apply(options, file.headings())?;
    let (layout, columns) = match layout {
        Some(layout) => (layout.clone(), layout.find_in(&mut file, &offered)?),
        None => Layout::choose(&mut file, &offered).map(|it| (it.clone(), it.inputs()))?,
    };
    let inputs: BTreeSet<_> = columns.iter().collect();
    let spare: Vec<_> = offered.iter().copied().filter(|it| !inputs.contains(it)).collect();
    let lines = file.lines().map_or_else(|| (1..=file.rows() as u32).collect(), <[u32]>::to_vec);
    let part = Part {
        source: source.to_owned(),
        has_lines: file.lines().is_some(),
        labels: columns.iter().map(|&column| file.headings().label(column)).collect(),
    };
    let weights = weight_column.map(|column| file.values(&[column])).transpose()?;
    let table = Table {
        layout,
        parts: vec![part],
        origins: lines.into_iter().map(|line| Origin { part: 0, line }).collect(),
        row_names: file.row_names(&spare),
        weights: weights.map(|weights| weights.into_floats()),
        notes: file.notes.iter().map(|note| format!("{source}: {note}")).collect(),
        values: file.into_values(&columns)?,
    };
    table.ensure_finite()?;
    Ok(table)
}

/// The columns that `options` leave to be inputs, and the column of weights.
fn apply(options: &ReadOptions, headings: Headings) -> Result<(Vec<usize>, Option<usize>)> {
    let column_or_file = |flag: &str, value: &Option<String>| match value {
        None => Ok(BTreeSet::new()),
        Some(value) => match headings.select(value) {
            Err(_) if source_path(value).is_some_and(|path| path.exists()) => Ok(BTreeSet::new()),
            columns => columns.with_context(|| format!("{flag} names no file or column")),
        },
    };
    let weights = column_or_file("--weights", &options.weights)?;
    ensure!(weights.len() <= 1, "--weights names {} columns; name one", weights.len());
    let mut taken = &weights | &column_or_file("--labels", &options.labels)?;
    for list in &options.ignore {
        taken.extend(headings.select(list).context("--ignore")?);
    }
    let offered = (0..headings.width).filter(|column| !taken.contains(column)).collect();
    Ok((offered, weights.first().copied()))
}

/// One column of numbers, perhaps after row names, or else one line of them.
fn read_weights(source: &str) -> Result<Vec<f32>> {
    let file = File::read(source)?;
    let columns: Vec<_> = match file.headings().width {
        2 if file.identifier(0).is_some() => vec![1],
        width if width == 1 || file.rows() == 1 => (0..width).collect(),
        width => bail!("it has {width} columns; give one number for each row"),
    };
    Ok(file.values(&columns)?.into_floats())
}

fn checked_weights(weights: Vec<f32>, table: &Table) -> Result<Vec<f32>> {
    ensure!(
        weights.len() == table.rows(),
        "found {} for {}; give one for each row",
        counted(weights.len(), "weight"),
        counted(table.rows(), "row")
    );
    if let Some(row) = weights.iter().position(|weight| !(0.0..f32::INFINITY).contains(weight)) {
        let (place, weight) = (table.row_place(row), weights[row]);
        bail!("the weight for {place} is {weight}; give a number that is 0 or more");
    }
    ensure!(weights.iter().any(|&weight| weight > 0.0), "every weight is 0; give some row weight");
    Ok(weights)
}
