//! Reads sources and stacks them into a table.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use spinglass_data::{
    Fit, Hints, Known, Missing, Picture, Table as Contents, TypedColumn, Vocabulary,
};

use super::claims::Claims;
use super::file::File;
use super::inputs::{Dataset, RowPlace};
use super::labels::Labels;
use super::layout::Layout;
use super::options::{Asked, ReadOptions, SchemaOptions};
use super::role::Role;
use super::source::Source;
use super::{Table, label_file, weights};
use crate::wording::counted;
use crate::{Monitor, Usage};

/// Reads and stacks `sources`, each as [`Table::read`] takes it, and picks the inputs.
pub fn load(sources: &[String], options: &ReadOptions) -> Result<Dataset> {
    Table::read_all(sources)?.with_options(options.clone()).dataset(&SchemaOptions::default(), &())
}

impl Table {
    /// The columns that a new model would take. One that `units` names is always among them.
    pub(crate) fn dataset(&self, units: &SchemaOptions, monitor: &dyn Monitor) -> Result<Dataset> {
        let (fit, missing) =
            (units.size.map_or(Fit::Usual, Fit::Size), self.options.missing_or(&Missing::Usual));
        let mut files = read_files(self, Hints { fit, ..self.options.hints(&missing) }, monitor)?;
        let is_images =
            |file: &File| matches!(&file.contents, Contents::Array(it) if it.names.is_some());
        ensure!(
            units.size.is_none() || files.iter().any(is_images),
            Usage("‹size› applies only to PNG and JPEG files; leave it out".into())
        );
        let indices = files.iter().filter_map(|file| match &file.contents {
            Contents::Sparse(sparse) => Some((sparse.first_index, sparse.end_index)),
            _ => None,
        });
        if let Some((first, end)) = indices.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
            files.iter_mut().try_for_each(|file| number_words(file, first, end))?;
        }
        let chosen =
            choose(&mut files[0], self, units).with_context(|| self.sources[0].name.clone())?;
        let mut dataset = stack(chosen, self, files, true)?;
        dataset.notes.extend(dataset.note_on_placeholders());
        Ok(dataset)
    }
}

/// Loads into the layout of a model, whose inputs of words have these vocabularies so far.
pub(super) fn load_as(
    layout: &Layout,
    picture: Option<Picture>,
    vocabularies: BTreeMap<usize, Vocabulary>,
    table: &Table,
    monitor: &dyn Monitor,
) -> Result<Dataset> {
    let words = Vec::from_iter(vocabularies.values().flat_map(Vocabulary::words).cloned());
    let names = layout.inputs().into_iter().filter_map(|column| layout.headings().name(column));
    let names = Vec::from_iter(names.map(str::to_owned));
    let Layout { had_no_header, had_durations, .. } = *layout;
    let inputs = layout.inputs().len();
    let known = Some(Known { names: &names, inputs, words: &words, had_no_header, had_durations });
    let (fit, missing) =
        (picture.map_or(Fit::Usual, Fit::Exactly), table.options.missing_or(&layout.missing));
    let mut files =
        read_files(table, Hints { fit, known, ..table.options.hints(&missing) }, monitor)?;
    for (source, file) in table.sources.iter().zip(&mut files) {
        let Contents::Sparse(sparse) = &file.contents else { continue };
        let first = layout.first_index.unwrap_or(sparse.first_index);
        number_words(file, first, first + layout.headings().width)
            .with_context(|| source.name.clone())?;
    }
    stack(empty(layout.clone(), vocabularies), table, files, false)
}

/// Later images take the size of the first ones.
fn read_files(table: &Table, hints: Hints, monitor: &dyn Monitor) -> Result<Vec<File>> {
    let (sources, mut fit) = (&table.sources[..], hints.fit);
    let read = |source: &Source| {
        let file = File::read(source, Hints { fit, ..hints }, monitor);
        let mut file = file.with_context(|| source.name.clone())?;
        if let (Contents::Array(array), [_, _, ..]) = (&mut file.contents, sources) {
            // Two folders may well have files of one name.
            for name in array.names.iter_mut().flatten().filter(|_| source.is_folder()) {
                *name = format!("{}/{name}", source.name.trim_end_matches('/'));
            }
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
    let sparse = match &mut file.contents {
        Contents::Sparse(sparse) if sparse.lacks_width() => sparse,
        _ => return Ok(()),
    };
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

/// The inputs of the first file, with no rows yet.
fn choose(file: &mut File, table: &Table, units: &SchemaOptions) -> Result<Dataset> {
    let (mut general, mut asked) = (None, BTreeMap::new());
    for (list, kind) in units.asked().context("‹visible›")? {
        let Some(list) = list else {
            general = Some(kind);
            continue;
        };
        let columns = file.headings().select(list).context("‹visible›")?;
        asked.extend(columns.into_iter().map(|column| (column, kind)));
    }
    let forced: BTreeSet<usize> = asked.keys().copied().collect();
    let mut claims = Claims::of(table, file.headings())?;
    if let Some(column) = claims.guess_labels(file.headings()).filter(|it| !forced.contains(it)) {
        let label = file.headings().label(column);
        file.omit(format!("column {label} holds the labels, so it is not an input"));
        claims.take_labels(column);
    }
    let may_be_dates = |column: &usize| asked.get(column).is_none_or(|&it| it == Asked::Gaussian);
    file.find_dates(claims.offered.iter().copied().filter(may_be_dates));
    claims.group = file.find_people(&claims.offered, &forced, claims.group);
    let layout = Layout::choose(file, &claims, &forced, &table.options)?;
    let holds_words = |&(_, column): &(usize, usize)| {
        match (asked.get(&column).copied().or(general), file.role(column)) {
            _ if file.dates.contains_key(&column) => false,
            (Some(Asked::Categorical), _) if file.column_is(column, TypedColumn::may_be_words) => {
                true
            }
            // Codes such as `007` are numbers on request.
            (Some(_), _) if !file.column_is(column, TypedColumn::has_text) => false,
            (_, role) => role == Role::Words,
        }
    };
    let words = layout.inputs().into_iter().enumerate().filter(holds_words);
    let vocabularies = words.map(|(input, _)| (input, Vocabulary::default())).collect();
    let inputs = layout.inputs().into_iter().enumerate();
    let codes =
        inputs.filter(|&(_, column)| file.role(column) == Role::Codes).map(|it| it.0).collect();
    Ok(Dataset { codes, ..empty(layout, vocabularies) })
}

fn empty(layout: Layout, vocabularies: BTreeMap<usize, Vocabulary>) -> Dataset {
    Dataset {
        layout,
        vocabularies,
        codes: BTreeSet::new(),
        parts: Vec::new(),
        places: Vec::new(),
        row_names: None,
        names_heading: None,
        is_named_by_input: false,
        labels: None,
        labels_heading: None,
        weights: None,
        people: None,
        notes: Vec::new(),
        omissions: Vec::new(),
        ranges: OnceLock::new(),
    }
}

fn stack(
    mut dataset: Dataset,
    table: &Table,
    files: Vec<File>,
    first_is_layout: bool,
) -> Result<Dataset> {
    let mut has_label_column = false;
    for (Source { name, .. }, file) in table.sources.iter().zip(files) {
        let is_layout = first_is_layout && dataset.parts.is_empty();
        has_label_column |=
            append(&mut dataset, name, file, table, is_layout).with_context(|| name.clone())?;
    }
    let rows = dataset.rows();
    dataset.row_names.iter_mut().for_each(|names| names.resize(rows, String::new()));
    if let Some(names) = &table.row_names {
        dataset.row_names = Some(one_for_each(rows, names, "row name")?.to_vec());
    }
    dataset.labels.iter_mut().for_each(|labels| labels.extend(rows, &[]));
    if let Some(labels) = &table.labels {
        let mut labels = one_for_each(rows, labels, "label")?.to_vec();
        let missing = table.options.missing_or(&Missing::Listed(Vec::new()));
        let is_missing = |label: &str| label == "NaN" || missing.has_word(label);
        labels.iter_mut().filter(|label| is_missing(label)).for_each(String::clear);
        dataset.labels.insert(Labels::default()).extend(0, &labels);
    } else if let Some(source) = table.options.labels.as_ref().filter(|_| !has_label_column) {
        let missing = table.options.missing_or(&dataset.layout.missing);
        let hints = table.options.hints_for_side_files(&missing);
        let cells = label_file::read(&Source::open(Path::new(source))?, &dataset, hints);
        let cells = cells.with_context(|| format!("‹labels {source}›"))?;
        dataset.labels.insert(Labels::default()).extend(0, &cells);
    }
    dataset.people.iter_mut().for_each(|people| people.extend(rows, &[]));
    dataset.labels.take_if(|labels| labels.labelled_rows().is_empty());
    if let Some(given) = &table.weights {
        dataset.weights = Some(weights::checked(given.clone(), &dataset)?);
    } else if let Some(source) = &table.options.weights {
        let hints = table.options.hints_for_side_files(&Missing::Usual);
        let read = || weights::read(&Source::open(Path::new(source))?, hints);
        let found = dataset.weights.take().map_or_else(read, Ok);
        let checked = found.and_then(|found| weights::checked(found, &dataset));
        dataset.weights = Some(checked.with_context(|| format!("‹weights {source}›"))?);
    }
    dataset.ensure_finite()?;
    Ok(dataset)
}

fn one_for_each<'a>(rows: usize, given: &'a [String], noun: &str) -> Result<&'a [String]> {
    let (found, wanted) = (counted(given.len(), noun), counted(rows, "row"));
    ensure!(given.len() == rows, "found {found} for {wanted}; give one for each row");
    Ok(given)
}

/// Returns whether the file's labels are one of its columns.
fn append(
    dataset: &mut Dataset,
    source: &str,
    mut file: File,
    table: &Table,
    is_layout: bool,
) -> Result<bool> {
    let mut claims = Claims::of(table, file.headings())?;
    if let Some(column) =
        dataset.layout.labels_in(file.headings()).filter(|_| table.options.labels.is_none())
    {
        claims.take_labels(column);
    }
    let is_spelled = |column: &&usize| matches!(file.role(**column), Role::Words | Role::OneWord);
    if let Contents::Columns(columns) = &file.contents {
        columns.ensure_utf8(&Vec::from_iter(claims.offered.iter().filter(is_spelled).copied()))?;
    }
    let columns = match is_layout {
        true => dataset.layout.inputs(),
        false => dataset.layout.find_in(&mut file, &claims.offered, &dataset.vocabularies)?,
    };
    for (&column, trained) in columns.iter().zip(dataset.layout.inputs()).filter(|_| !is_layout) {
        if let Some(format) = dataset.layout.date_format(trained) {
            file.read_dates(column, Some(format))?;
        }
    }
    let (inputs, first) = (BTreeSet::from_iter(&columns), dataset.rows());
    let spare: Vec<_> = claims.offered.iter().copied().filter(|it| !inputs.contains(it)).collect();
    dataset.is_named_by_input |= file.names_column(&spare).is_some_and(|it| inputs.contains(&it));
    let heading = file.names_column(&spare).and_then(|column| file.headings().name(column));
    dataset.names_heading = dataset.names_heading.take().or(heading.map(str::to_owned));
    if let Some(names) = file.row_names(&spare)? {
        let all = dataset.row_names.get_or_insert_default();
        all.resize(first, String::new());
        all.extend(names);
    }
    let heading = claims.labels.and_then(|column| file.headings().name(column));
    dataset.labels_heading = dataset.labels_heading.take().or(heading.map(str::to_owned));
    let labels = claims.labels.map(|column| file.labels(column)).transpose()?;
    if let Some(labels) = labels.or_else(|| file.own_labels()) {
        dataset.labels.get_or_insert_default().extend(first, &labels);
    }
    let remembered = || dataset.layout.column_in(file.headings(), dataset.layout.group?);
    if let Some(column) = claims.group.or_else(remembered) {
        let cells = file.contents.cells(column)?;
        dataset.people.get_or_insert_default().extend(first, &file.without_missing(cells));
    }
    if let Some(column) = claims.weights {
        dataset
            .weights
            .get_or_insert_default()
            .extend(file.contents.numbers(&[column])?.into_floats());
    }
    settle_numbers(dataset, &mut file, &columns, is_layout)?;
    let part = dataset.parts.len() as u32;
    dataset.places.extend((0..file.contents.rows() as u32).map(|row| RowPlace { part, row }));
    dataset.notes.extend(file.notes.iter().map(|note| format!("{source}: {note}")));
    dataset.omissions.extend(file.omissions.iter().map(|note| format!("{source}: {note}")));
    dataset.parts.push(Arc::new(file.into_part(source, columns, &mut dataset.vocabularies)?));
    Ok(claims.labels.is_some())
}

/// The first file's styles of number are kept, and guide the reading of all later ones.
fn settle_numbers(
    dataset: &mut Dataset,
    file: &mut File,
    columns: &[usize],
    is_layout: bool,
) -> Result<()> {
    let Contents::Columns(table) = &mut file.contents else { return Ok(()) };
    let Dataset { layout, vocabularies, .. } = dataset;
    let pairs = columns.iter().zip(layout.inputs()).enumerate();
    let numeric = pairs.filter(|(input, (column, _))| {
        !vocabularies.contains_key(input) && !file.dates.contains_key(column)
    });
    let numeric = Vec::from_iter(
        numeric.map(|(_, (&column, first))| (column, (!is_layout).then(|| layout.style(first)))),
    );
    table.settle_numbers(&numeric)?;
    if is_layout {
        let styles = numeric.iter().map(|&(column, _)| (column, file.style(column)));
        layout.styles = styles.filter(|(_, style)| !style.is_plain()).collect();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Column;

    fn inputs(table: Table, options: ReadOptions) -> Vec<Vec<f64>> {
        let dataset = table.with_options(options).dataset(&SchemaOptions::default(), &()).unwrap();
        let mut rows = Vec::new();
        dataset.read(0..dataset.rows(), |_, row| rows.push(row.to_vec()));
        rows
    }

    #[test]
    fn in_memory_a_word_is_missing_only_if_it_is_listed() {
        for (missing, count) in [(None, 6), (Some(vec!["null".into()]), 12)] {
            let words = (0..24).map(|row| ["NA", "EU", "null"].get(row % 4).map(|&it| it.into()));
            let table = Table::from_columns([("c", Column::Words(words.collect()))]).unwrap();
            let rows = inputs(table, ReadOptions { missing, ..Default::default() });
            assert_eq!(rows.iter().filter(|row| row[0].is_nan()).count(), count);
        }
    }

    #[test]
    fn a_sparse_matrix_in_memory_can_be_transposed() {
        let sparse = Table::from_csr(&[0, 2, 3], &[0, 2, 1], &[1.5f32, -3.0, 9.0], 3).unwrap();
        let rows = inputs(sparse, ReadOptions { transpose: true, ..Default::default() });
        assert_eq!(rows, [[1.5, 0.0], [0.0, 9.0], [-3.0, 0.0]]);
    }
}
