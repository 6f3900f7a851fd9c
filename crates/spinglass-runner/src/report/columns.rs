//! Each column of the samples, beside the real one.

use anyhow::Result;
use maud::{Markup, html};

use super::Subject;
use super::chart::{Chart, Point};
use super::show::short;
use crate::dataset::Variable;

const MOST_COLUMNS: usize = 40;
const MOST_STATES: usize = 8;
const BINS: usize = 20;
/// In seconds.
const YEAR: f64 = 365.2425 * 86_400.0;
/// The share at each end of a column that a histogram leaves out, so that the rest can be seen.
const TAIL: f64 = 0.005;

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let (Some(draws), Some(data)) = (&subject.draws, &subject.data) else { return Ok(None) };
    let (schema, names) = (subject.schema(), subject.schema().unit_names());
    if schema.picture().is_some()
        || schema.document_length().is_some()
        || schema.alphabet().is_some()
    {
        return Ok(None);
    }
    let rows = [subject.given(&data.sample(10_000)), subject.inputs_of(&draws.rows)?];
    let spell = subject.formatter();
    let figures = schema.variables().enumerate().filter_map(|(input, variable)| {
        let columns = rows.each_ref().map(|rows| {
            let mut known = Vec::from_iter(
                rows.chunks(names.len()).map(|row| row[input]).filter(|it| !it.is_nan()),
            );
            known.sort_unstable_by(f64::total_cmp);
            known
        });
        let is_date = matches!(variable, Variable::Number(number) if number.latest.is_some());
        let body = match variable {
            _ if columns.iter().any(Vec::is_empty) => return None,
            _ if is_date => {
                let years =
                    |seconds: Vec<f64>| seconds.iter().map(|it| 1970.0 + it / YEAR).collect();
                histograms(&columns.map(years), 0.0)
            }
            Variable::Number(number) => histograms(&columns, number.domain.grid.value(1.0)),
            Variable::Real | Variable::Grey { .. } => histograms(&columns, 0.0),
            _ => shares(&columns, |value| spell(input, value)),
        };
        Some(html! { figure { figcaption { (short(&names[input])) } (body) } })
    });
    Ok(Some(html! {
        p.legend {
            span { i.training {} "real rows" } span { i.held-out {} "samples" }
            @if names.len() > MOST_COLUMNS { "in the first " (MOST_COLUMNS) " of " (names.len()) " columns" }
        }
        .charts { @for figure in figures.take(MOST_COLUMNS) { (figure) } }
    }))
}

/// Of two sorted columns. A bin is a whole number of `step`s, or some would hold more values than others.
fn histograms(columns: &[Vec<f64>; 2], step: f64) -> Markup {
    let ends = [TAIL, 1.0 - TAIL]
        .map(|share| columns.each_ref().map(|it| it[(share * it.len() as f64) as usize]));
    let (low, high) =
        (ends[0][0].min(ends[0][1]) - step / 2.0, ends[1][0].max(ends[1][1]) + step / 2.0);
    let width = (high - low) / BINS as f64;
    let width = if step > 0.0 { (width / step).ceil() * step } else { width.max(1e-9) };
    let edges = Vec::from_iter(
        (0..=((high - low) / width).ceil().max(1.0) as usize).map(|n| low + n as f64 * width),
    );
    let [real, drawn] = columns.each_ref().map(|column| -> Vec<Point> {
        let below =
            |edge: f64| column.partition_point(|&value| value < edge) as f64 / column.len() as f64;
        let outline =
            |bin: &[f64]| [bin[0], bin[1]].map(|edge| [edge, below(bin[1]) - below(bin[0])]);
        edges.windows(2).flat_map(outline).collect()
    });
    let chart = Chart::around(real.iter().chain(&drawn).copied().chain([[low, 0.0]]), 0.5);
    chart.draw(
        ["value", "share of rows"],
        html! { (chart.line(&real, "training")) (chart.line(&drawn, "held-out")) },
    )
}

/// The commonest states of two sorted columns, with a bar for each.
fn shares(columns: &[Vec<f64>; 2], spell: impl Fn(f64) -> String) -> Markup {
    let mut states = columns.concat();
    states.sort_unstable_by(f64::total_cmp);
    states.dedup();
    let percent = |column: &Vec<f64>, state: f64| {
        let count =
            column.partition_point(|&it| it <= state) - column.partition_point(|&it| it < state);
        100.0 * count as f64 / column.len() as f64
    };
    let mut states = Vec::from_iter(
        states.into_iter().map(|it| (it, columns.each_ref().map(|all| percent(all, it)))),
    );
    states.sort_by(|(_, a), (_, b)| (b[0] + b[1]).total_cmp(&(a[0] + a[1])));
    html! { table.shares {
        @for &(state, [real, drawn]) in states.iter().take(MOST_STATES) {
            tr {
                td.wide { (spell(state)) }
                td.bars { @for (class, share) in [("training", real), ("held-out", drawn)] {
                    div class=(class) style=(format!("width:{share:.1}%")) {}
                } }
                td { (format!("{real:.0}% and {drawn:.0}%")) }
            }
        }
        @if states.len() > MOST_STATES { tr { td { "and " (states.len() - MOST_STATES) " more" } } }
    } }
}
