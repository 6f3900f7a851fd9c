//! Rows beside their reconstructions, and PCA's.

use anyhow::Result;
use candle_core::Tensor;
use maud::{Markup, html};
use spinglass::measure::{Pca, row_errors};
use spinglass::rows::weighted_mean;

use super::Subject;
use super::show::{number, sheet, short};
use super::subject::{Data, values};
use crate::checkpoint::Checkpoint;
use crate::dataset::TableRows;
use crate::output::png::Shades;
use crate::wording::figure;

const SHOWN: usize = 12;
const MOST_COLUMNS: usize = 40;
/// Past this, a code is no squeeze to speak of, and PCA takes long.
const MOST_COMPONENTS: usize = 100;

pub(super) struct Reconstructions {
    rows: TableRows,
    originals: Tensor,
    /// The model's, and then perhaps PCA's.
    kinds: Vec<(&'static str, Tensor)>,
    /// The squared error of each.
    pub errors: Vec<f64>,
}

impl Reconstructions {
    pub fn of(
        Checkpoint { model, metadata, .. }: &Checkpoint,
        data: &Data,
    ) -> Result<Option<Self>> {
        let codes = data.codes.as_ref().filter(|_| metadata.columns.document_length().is_none());
        let (Some(codes), Some(decoder)) = (codes, model.decoder()?) else { return Ok(None) };
        let (len, components) = codes.dims2()?;
        // A category's columns add up to 1.
        let freedom: usize =
            metadata.columns.variables().map(|it| it.width() - usize::from(it.is_one_hot())).sum();
        let rows = data.sample(len);
        let (originals, mut kinds) = (values(&rows)?, vec![("the model", decoder.means(codes)?)]);
        // A probability model does not aim to reconstruct, so PCA is no baseline for it.
        let is_squeezed = model.as_generator().is_none() && components < freedom;
        if is_squeezed && components <= MOST_COMPONENTS && len > 3 * components {
            kinds.push((
                "PCA",
                Pca::fit(&data.sample(10_000), components)?.reconstruct(&originals)?,
            ));
        }
        let error = |(_, guesses): &(_, Tensor)| {
            Ok(weighted_mean(&rows, &row_errors(&originals, guesses)?.to_vec1()?))
        };
        let errors = kinds.iter().map(error).collect::<Result<_>>()?;
        Ok(Some(Self { rows, originals, kinds, errors }))
    }
}

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let Some(Reconstructions { rows, originals, kinds, errors }) = &subject.reconstructions else {
        return Ok(None);
    };
    let errors =
        kinds.iter().zip(errors).map(|((name, _), &it)| format!("{} for {name}", figure(it)));
    let (errors, len) = (Vec::from_iter(errors), originals.dim(0)?);
    Ok(Some(html! {
        p {
            "The squared error on " (len) " of these rows, in the model's scaled units, is " (errors.join(", and ")) "."
            @if kinds.len() > 1 { " PCA has as many components as the code, and is fitted to these rows." }
        }
        @match Shades::of(subject.schema()) {
            Some(shades) => (pictures(subject, shades, originals, kinds)?),
            None => (by_column(subject, rows, kinds)?),
        }
    }))
}

fn pictures(
    subject: &Subject,
    shades: Shades,
    originals: &Tensor,
    kinds: &[(&str, Tensor)],
) -> Result<Markup> {
    let across = SHOWN.min(originals.dim(0)?);
    let lines = [originals].into_iter().chain(kinds.iter().map(|(_, guesses)| guesses));
    let lines = lines.map(|rows| subject.checkpoint.values_for(&rows.narrow(0, 0, across)?));
    let caption = String::from_iter(kinds.iter().map(|(name, _)| format!(", above {name}'s")));
    Ok(html! { figure {
        (sheet(shades, &lines.collect::<Result<Vec<_>>>()?.concat(), across, "reconstructions")?)
        figcaption { "Originals" (caption) }
    } })
}

/// The typical miss of each input: its root mean square, or how often a category is wrong.
fn by_column(subject: &Subject, rows: &TableRows, kinds: &[(&str, Tensor)]) -> Result<Markup> {
    let (names, truths) = (subject.schema().unit_names(), subject.given(rows));
    let guesses = kinds
        .iter()
        .map(|(_, it)| subject.checkpoint.values_for(it))
        .collect::<Result<Vec<_>>>()?;
    let miss = |input: usize, is_choice: bool, guesses: &[f64]| {
        let misses =
            truths.iter().zip(guesses).skip(input).step_by(names.len()).map(|(a, b)| a - b);
        let misses = Vec::from_iter(misses.filter(|miss| !miss.is_nan()));
        let mean =
            |term: fn(&f64) -> f64| misses.iter().map(term).sum::<f64>() / misses.len() as f64;
        match is_choice {
            true => format!("{:.1}% wrong", 100.0 * mean(|&miss| (miss != 0.0).into())),
            false => format!("± {}", number(mean(|miss| miss * miss).sqrt())),
        }
    };
    Ok(html! { .scroll { table {
        tr { th { "Input" } @for (name, _) in kinds { th { "Typical error of " (name) } } }
        @for (input, variable) in subject.schema().variables().enumerate().take(MOST_COLUMNS) {
            tr {
                td { (short(&names[input])) }
                @for guesses in &guesses { td { (miss(input, variable.is_one_hot() || variable.words().is_some(), guesses)) } }
            }
        }
    } } })
}
