//! The rows with the highest scores, and the inputs that make them so.

use anyhow::Result;
use maud::{Markup, html};
use spinglass::rows::Rows;

use super::Subject;
use super::show::{sheet, short};
use super::subject::values;
use crate::checkpoint::Imputer;
use crate::dataset::{Schema, TableRows};
use crate::family::score_table;
use crate::output::png::Shades;
use crate::wording::{counted, figure};

const SHOWN: usize = 10;
const CULPRITS: usize = 3;

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let (Some(data), Some(model)) = (&subject.data, subject.model().as_imputer()) else {
        return Ok(None);
    };
    let tried = data.sample(data.affordable);
    let scores = score_table(model, &tried, subject.key)?;
    let mut ranked =
        Vec::from_iter(data.order.iter().copied().zip(scores).filter(|it| !it.1.is_nan()));
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let Some(&(_, median)) = ranked.get(ranked.len() / 2) else { return Ok(None) };
    ranked.truncate(SHOWN);
    let rows = data.rows.select(&Vec::from_iter(ranked.iter().map(|&(row, _)| row)));
    let reasons = reasons(subject, model, &rows)?;
    Ok(Some(html! {
        p {
            "Among " @if tried.len() < data.order.len() { "a sample of " } (counted(tried.len(), "row"))
            ", whose median score is " (figure(median)) "."
        }
        .scroll { table {
            tr { th { "Row" } th { "Score" } th { "What it has, and what the model expects" } }
            @for ((row, score), reason) in ranked.iter().zip(reasons) {
                tr { td { (short(&data.name(*row))) } td { (figure(*score)) } td.wide { (reason) } }
            }
        } }
    }))
}

fn reasons(subject: &Subject, model: &dyn Imputer, rows: &TableRows) -> Result<Vec<Markup>> {
    let (schema, scaled) = (subject.schema(), values(rows)?);
    let expected = model.expect_all(&scaled, subject.key)?;
    let (given, mut guessed) = (subject.given(rows), subject.checkpoint.values_for(&expected)?);
    rows.restore_lengths(&Vec::from_iter(0..rows.len() as u32), &mut guessed);
    let (names, spell) = (schema.unit_names(), subject.formatter());
    let pairs = given.chunks(names.len()).zip(guessed.chunks(names.len()));
    if let Some(shades) = Shades::of(schema) {
        return pairs
            .map(|(given, guessed)| sheet(shades, &[given, guessed].concat(), 2, "the row"))
            .collect();
    }
    let misses = (scaled - expected)?.sqr()?.to_vec2::<f32>()?;
    let reasons = pairs.zip(misses).map(|((given, guessed), misses)| html! {
        @for input in culprits(schema, given, guessed, &misses) {
            div { b { (short(&names[input])) } ": " (spell(input, given[input])) ", expected " (spell(input, guessed[input])) }
        }
    });
    Ok(reasons.collect())
}

/// The inputs that are furthest off, given the squared miss of each of the model's columns.
fn culprits(schema: &Schema, given: &[f64], guessed: &[f64], mut misses: &[f32]) -> Vec<usize> {
    let mut found = Vec::new();
    for (input, variable) in schema.variables().enumerate() {
        let miss: f32 = misses.split_off(..variable.width()).unwrap_or_default().iter().sum();
        if !given[input].is_nan() && given[input] != guessed[input] {
            // A known value with no miss is a category that training never saw.
            found.push((input, if miss.is_nan() { f32::INFINITY } else { miss }));
        }
    }
    found.sort_by(|a, b| b.1.total_cmp(&a.1));
    found.iter().take(CULPRITS).filter(|it| it.1 >= found[0].1 / 10.0).map(|it| it.0).collect()
}
