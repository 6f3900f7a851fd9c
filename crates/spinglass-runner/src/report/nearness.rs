//! How near samples lie to the training rows, beside how near held-out rows do. This is known as the
//! distance to the closest record, and shows whether a model copies.

use std::collections::HashSet;

use anyhow::Result;
use maud::{Markup, html};
use rayon::prelude::*;

use super::Subject;
use super::chart::{Chart, Point};
use crate::dataset::Variable;
use crate::family::split_as_trained;
use crate::wording::{counted, figure};

const MOST_QUERIES: usize = 500;
/// Of the training rows that are searched.
const MOST_CELLS: usize = 2_000_000;

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let (Some(draws), Some(data)) = (&subject.draws, &subject.data) else { return Ok(None) };
    if subject.schema().document_length().is_some() {
        return Ok(None);
    }
    let Some([training, held_out]) =
        split_as_trained(data.rows.dataset(), &subject.checkpoint.metadata.settings)
    else {
        return Ok(Some(
            html! { p { "To see whether samples copy the training rows, give the report the model that training saved and the rows that it was given." } },
        ));
    };
    let width = data.rows.dataset().columns();
    let searched = Vec::from_iter(
        training.iter().copied().step_by((training.len() * width).div_ceil(MOST_CELLS)),
    );
    let records = subject.given(&data.rows.select(&searched));
    let scales = scales(subject, &records);
    let person = |row: &u32| data.rows.dataset().person(*row as usize);
    // A real row is never matched with one of its own person's.
    let nearest = |rows: &[f64], numbers: &[u32]| {
        let each = rows.par_chunks(width).take(MOST_QUERIES).enumerate().map(|(place, row)| {
            let own = numbers.get(place).map(person);
            let others =
                records.chunks(width).zip(&searched).filter(|it| own != Some(person(it.1)));
            others.map(|(record, _)| distance(row, record, &scales)).fold(f64::INFINITY, f64::min)
        });
        let mut distances: Vec<f64> = each.filter(|it| it.is_finite()).collect();
        distances.sort_unstable_by(f64::total_cmp);
        distances
    };
    let (name, mut queries) = match held_out.is_empty() {
        true => ("other training rows", searched.clone()),
        false => ("held-out rows", held_out),
    };
    let mut met = HashSet::new();
    queries.retain(|row| met.len() < MOST_QUERIES && met.insert(person(row)));
    let others = subject.given(&data.rows.select(&queries));
    // A row with fewer values finds a nearer match, so complete samples get the real rows' gaps.
    let mut samples = subject.inputs_of(&draws.rows)?;
    if subject.checkpoint.metadata.missingness.is_none() {
        let gaps = samples.iter_mut().zip(others.iter().cycle()).filter(|(_, real)| real.is_nan());
        gaps.for_each(|(sample, _)| *sample = f64::NAN);
    }
    let (real, drawn) = (nearest(&others, &queries), nearest(&samples, &[]));
    if real.is_empty() || drawn.is_empty() {
        return Ok(None);
    }
    let lines = [&real, &drawn].map(|sorted| -> Vec<Point> {
        sorted
            .iter()
            .enumerate()
            .map(|(rank, &it)| [it, (rank + 1) as f64 / sorted.len() as f64])
            .collect()
    });
    let chart = Chart::around(lines.iter().flatten().copied().chain([[0.0; 2]]), 0.6);
    let marks = html! { (chart.line(&lines[0], "training")) (chart.line(&lines[1], "held-out")) };
    Ok(Some(html! {
        p {
            "A row's distance is to the closest of " @if searched.len() < training.len() { "a sample of " }
            (counted(searched.len(), "training row")) ". It is the mean over the columns of the difference in standard \
            deviations, up to 1, or of 1 for another category. Samples that lie much nearer than real rows do are near \
            copies. This is a check, and no guarantee of privacy."
        }
        .scroll { table {
            tr { th {} th { "Exact copies" } th { "5th percentile" } th { "Median" } }
            @for (name, sorted) in [(name, &real), ("samples", &drawn)] { tr {
                td { (name) }
                td { (format!("{:.1}%", 100.0 * sorted.partition_point(|&it| it == 0.0) as f64 / sorted.len() as f64)) }
                td { (figure(sorted[sorted.len() / 20])) } td { (figure(sorted[sorted.len() / 2])) }
            } }
        } }
        p.legend { span { i.training {} (name) } span { i.held-out {} "samples" } }
        figure.square { (chart.draw(["distance", "share of rows that are as near"], marks)) }
    }))
}

/// The difference at which two values of each input count as wholly unlike.
fn scales(subject: &Subject, records: &[f64]) -> Vec<f64> {
    let variables = Vec::from_iter(subject.schema().variables());
    let std_dev = |input: usize| {
        let known = Vec::from_iter(
            records.chunks(variables.len()).map(|row| row[input]).filter(|it| !it.is_nan()),
        );
        let mean = known.iter().sum::<f64>() / known.len() as f64;
        (known.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / known.len() as f64).sqrt()
    };
    let each = variables.iter().enumerate().map(|(input, variable)| match variable {
        Variable::Number(_) | Variable::Ordinal(_) | Variable::Real | Variable::Grey { .. } => {
            std_dev(input)
        }
        _ => 0.0,
    });
    each.map(|scale| scale.max(f64::MIN_POSITIVE)).collect()
}

/// Over the inputs that the `row` has. One that the record lacks is wholly unlike it.
fn distance(row: &[f64], record: &[f64], scales: &[f64]) -> f64 {
    let (mut sum, mut count) = (0.0, 0.0);
    for ((own, other), scale) in row.iter().zip(record).zip(scales).filter(|it| !it.0.0.is_nan()) {
        sum += ((own - other).abs() / scale).min(1.0);
        count += 1.0;
    }
    sum / count
}
