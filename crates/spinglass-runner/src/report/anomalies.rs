//! The rows with the highest scores, and the inputs that make them so.

use anyhow::Result;
use maud::{Markup, html};
use spinglass::rows::{Batches, Rows};

use super::Subject;
use super::show::{sheet, short};
use crate::checkpoint::{Explanation, Imputer};
use crate::dataset::TableRows;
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
    let (schema, batches) = (subject.schema(), Batches::in_order(rows)?);
    let (names, spell) = (schema.unit_names(), subject.formatter());
    let reason = |it: Explanation| match Shades::of(schema) {
        Some(shades) => sheet(shades, &[it.given, it.expected].concat(), 2, "the row"),
        None => Ok(html! { @for input in culprits(&it) {
            div { b { (short(&names[input])) } ": " (spell(input, it.given[input])) ", expected " (spell(input, it.expected[input])) }
        } }),
    };
    let explained = subject.checkpoint.explain(model, rows, &batches.get(0)?, subject.key)?;
    explained.into_iter().map(reason).collect()
}

/// The few inputs that are furthest off.
fn culprits(Explanation { given, expected, ranked }: &Explanation) -> Vec<usize> {
    let off = Vec::from_iter(ranked.iter().filter(|&&(input, _)| given[input] != expected[input]));
    off.iter().take(CULPRITS).filter(|it| it.1 >= off[0].1 / 10.0).map(|it| it.0).collect()
}
