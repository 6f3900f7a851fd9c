//! Reads sources and stacks them into a table.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};

use super::claims::Claims;
use super::file::File;
use super::labels::Labels;
use super::layout::Layout;
use super::options::{Asked, ReadOptions, SchemaOptions};
use super::role::Role;
use super::table::{Origin, Table};
use super::vocabulary::Vocabulary;
use super::{label_file, weights};
use crate::format::images::Fit;
use crate::format::picture::Picture;
use crate::format::{Contents, Hints};
use crate::terminal::Usage;

/// Reads and stacks `sources`. Each is a file, `FILE.npz:NAME`, a folder of images or a built-in.
pub fn load(sources: &[String], options: &ReadOptions) -> Result<Table> {
    load_for_units(sources, options, &SchemaOptions::default())
}

/// The same, where a column that `units` names is an input whatever it seems to be.
pub fn load_for_units(
    sources: &[String],
    options: &ReadOptions,
    units: &SchemaOptions,
) -> Result<Table> {
    let mut files = read_files(sources, units.size.map_or(Fit::Usual, Fit::Size), &[])?;
    let is_images =
        |file: &File| matches!(&file.contents, Contents::Array(it) if it.names.is_some());
    ensure!(
        units.size.is_none() || files.iter().any(is_images),
        Usage("--size applies only to PNG and JPEG files; leave it out".into())
    );
    let indices = files.iter().filter_map(|file| match &file.contents {
        Contents::Sparse(sparse) => Some((sparse.first_index, sparse.end_index)),
        _ => None,
    });
    if let Some((first, end)) = indices.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
        files.iter_mut().try_for_each(|file| number_words(file, first, end))?;
    }
    let (layout, vocabularies) =
        choose(&mut files[0], options, units).with_context(|| sources[0].clone())?;
    stack(empty(layout, vocabularies), sources, files, options, true)
}

/// Loads into the layout of a model, whose inputs of words have these vocabularies so far.
pub(super) fn load_as(
    layout: &Layout,
    picture: Option<Picture>,
    vocabularies: BTreeMap<usize, Vocabulary>,
    sources: &[String],
    options: &ReadOptions,
) -> Result<Table> {
    // A model with names of its own tells a header by those.
    let known = vocabularies.values().filter(|_| layout.headings().names.is_none());
    let words = Vec::from_iter(known.flat_map(Vocabulary::words).cloned());
    let mut files = read_files(sources, picture.map_or(Fit::Usual, Fit::Exactly), &words)?;
    for (source, file) in sources.iter().zip(&mut files) {
        let Contents::Sparse(sparse) = &file.contents else { continue };
        let first = layout.first_index.unwrap_or(sparse.first_index);
        number_words(file, first, first + layout.headings().width)
            .with_context(|| source.clone())?;
    }
    stack(empty(layout.clone(), vocabularies), sources, files, options, false)
}

/// Later images take the size of the first ones.
fn read_files(sources: &[String], mut fit: Fit, words: &[String]) -> Result<Vec<File>> {
    ensure!(!sources.is_empty(), "no data is named; give a file");
    let read = |source: &String| {
        let file = File::read(source, Hints { fit, words, ..Hints::default() });
        let mut file = file.with_context(|| source.clone())?;
        if let (Contents::Array(array), [_, _, ..]) = (&mut file.contents, sources) {
            // Two folders may well have files of one name.
            let folder =
                Path::new(source).is_dir().then(|| format!("{}/", source.trim_end_matches('/')));
            array
                .names
                .iter_mut()
                .flatten()
                .for_each(|name| name.insert_str(0, folder.as_deref().unwrap_or("")));
        }
        if let (Contents::Array(array), Fit::Usual | Fit::Size(_)) = (&file.contents, fit) {
            fit = array.picture.map_or(fit, Fit::Exactly);
        }
        Ok(file)
    };
    sources.iter().map(read).collect()
}

/// A sparse file does not say how many columns it has, or whether they count from 0.
fn number_words(file: &mut File, first: usize, end: usize) -> Result<()> {
    let Contents::Sparse(sparse) = &mut file.contents else { return Ok(()) };
    ensure!(
        sparse.first_index >= first,
        "it has the index 0, where the training data counts from 1; add 1 to each index"
    );
    if sparse.end_index > end {
        file.notes.push(format!("left out indices from {end} up, which the training data lacks"));
    }
    (sparse.first_index, sparse.end_index) = (first, end);
    Ok(())
}

fn choose(
    file: &mut File,
    options: &ReadOptions,
    units: &SchemaOptions,
) -> Result<(Layout, BTreeMap<usize, Vocabulary>)> {
    let (mut general, mut asked) = (None, BTreeMap::new());
    for (list, kind) in units.asked().context("--visible")? {
        let Some(list) = list else {
            general = Some(kind);
            continue;
        };
        let columns = file.headings().select(list).context("--visible")?;
        asked.extend(columns.into_iter().map(|column| (column, kind)));
    }
    let forced: BTreeSet<usize> = asked.keys().copied().collect();
    let mut claims = Claims::of(options, file.headings())?;
    if let Some(column) = claims.guess_labels(file.headings()).filter(|it| !forced.contains(it)) {
        let label = file.headings().label(column);
        file.notes.push(format!("column {label} holds the labels, so it is no input"));
        claims.take_labels(column);
    }
    let layout = Layout::choose(file, &claims, &forced)?;
    let holds_words = |&(_, column): &(usize, usize)| {
        let is_asked = asked.get(&column).copied().or(general) == Some(Asked::Categorical);
        file.role(column) == Role::Words || (is_asked && file.has_text(column))
    };
    let words = layout.inputs().into_iter().enumerate().filter(holds_words);
    let vocabularies = words.map(|(input, _)| (input, Vocabulary::default())).collect();
    Ok((layout, vocabularies))
}

fn empty(layout: Layout, vocabularies: BTreeMap<usize, Vocabulary>) -> Table {
    Table {
        layout,
        vocabularies,
        parts: Vec::new(),
        origins: Vec::new(),
        row_names: None,
        labels: None,
        weights: None,
        notes: Vec::new(),
        ranges: OnceLock::new(),
    }
}

fn stack(
    mut table: Table,
    sources: &[String],
    files: Vec<File>,
    options: &ReadOptions,
    first_is_layout: bool,
) -> Result<Table> {
    let mut has_label_column = false;
    for (source, file) in sources.iter().zip(files) {
        let is_layout = first_is_layout && table.parts.is_empty();
        has_label_column |=
            append(&mut table, source, file, options, is_layout).with_context(|| source.clone())?;
    }
    let rows = table.rows();
    table.row_names.iter_mut().for_each(|names| names.resize(rows, String::new()));
    table.labels.iter_mut().for_each(|labels| labels.extend(rows, &[]));
    if let Some(source) = options.labels.as_ref().filter(|_| !has_label_column) {
        let cells =
            label_file::read(source, &table).with_context(|| format!("--labels {source}"))?;
        table.labels.insert(Labels::default()).extend(0, &cells);
    }
    table.labels.take_if(|labels| labels.labelled_rows().is_empty());
    if let Some(source) = &options.weights {
        let found = table.weights.take().map_or_else(|| weights::read(source), Ok);
        let checked = found.and_then(|found| weights::checked(found, &table));
        table.weights = Some(checked.with_context(|| format!("--weights {source}"))?);
    }
    table.ensure_finite()?;
    Ok(table)
}

/// Returns whether the file's labels are one of its columns.
fn append(
    table: &mut Table,
    source: &str,
    mut file: File,
    options: &ReadOptions,
    is_layout: bool,
) -> Result<bool> {
    let mut claims = Claims::of(options, file.headings())?;
    if let Some(column) =
        table.layout.labels_in(file.headings()).filter(|_| options.labels.is_none())
    {
        claims.take_labels(column);
    }
    let is_spelled = |column: &&usize| matches!(file.role(**column), Role::Words | Role::OneWord);
    file.ensure_legible(&Vec::from_iter(claims.offered.iter().filter(is_spelled).copied()))?;
    let columns = match is_layout {
        true => table.layout.inputs(),
        false => table.layout.find_in(&mut file, &claims.offered)?,
    };
    let (inputs, first) = (BTreeSet::from_iter(&columns), table.rows());
    let spare: Vec<_> = claims.offered.iter().copied().filter(|it| !inputs.contains(it)).collect();
    if let Some(names) = file.row_names(&spare)? {
        let all = table.row_names.get_or_insert_default();
        all.resize(first, String::new());
        all.extend(names);
    }
    let labels = claims.labels.map(|column| file.words(column)).transpose()?;
    if let Some(labels) = labels.or_else(|| file.own_labels()) {
        table.labels.get_or_insert_default().extend(first, &labels);
    }
    if let Some(column) = claims.weights {
        table.weights.get_or_insert_default().extend(file.numbers(&[column])?.iter());
    }
    let part = table.parts.len() as u32;
    table.origins.extend((0..file.rows() as u32).map(|row| Origin { part, row }));
    table.notes.extend(file.notes.iter().map(|note| format!("{source}: {note}")));
    table.parts.push(Arc::new(file.into_part(source, columns, &mut table.vocabularies)?));
    Ok(claims.labels.is_some())
}
