//! A regressor's predictions against the labels.

use anyhow::Result;
use maud::{Markup, html};
use spinglass::rows::for_each_batch;

use super::Subject;
use super::chart::Chart;
use super::show::{number, short};
use crate::wording::counted;

const MOST_DOTS: usize = 3000;
const SHOWN: usize = 10;

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let (Some(net), Some(data)) = (subject.model().as_estimator(), &subject.data) else {
        return Ok(None);
    };
    let (rows, mut predictions) = (data.sample(data.affordable), Vec::new());
    let Some(labels) = rows.dataset().labels() else { return Ok(None) };
    for_each_batch(&rows, |batch| net.predict(&batch.values).map(|part| predictions.extend(part)))?;
    let pairs = labels.numbers()?.into_iter().zip(predictions).map(|(label, ours)| [label, ours]);
    let mut pairs =
        Vec::from_iter(pairs.zip(&data.order).filter(|([label, _], _)| !label.is_nan()));
    let dots = Vec::from_iter(pairs.iter().take(MOST_DOTS).map(|&(pair, _)| pair));
    let Some(&[first, _]) = dots.first() else { return Ok(None) };
    let ends =
        [f64::min, f64::max].map(|pick| [dots.iter().flatten().copied().fold(first, pick); 2]);
    let chart = Chart::around(ends.into_iter(), 0.93);
    let marks = html! {
        (chart.line(&ends, "ideal"))
        @for [x, y] in dots.iter().map(|&dot| chart.place(dot)) { circle.pair cx=(x) cy=(y) r="1.8" {} }
    };
    pairs.sort_by(|(a, _), (b, _)| (b[0] - b[1]).abs().total_cmp(&(a[0] - a[1]).abs()));
    Ok(Some(html! {
        p { "A dot is one of " (counted(dots.len(), "labelled row")) ". A good model puts the dots near the line." }
        figure.square { (chart.draw(["label", "prediction"], marks)) }
        p { "These are its largest errors. Some may be wrong labels." }
        .scroll { table {
            tr { th { "Row" } th { "Label" } th { "Predicted" } th {} }
            @for &([label, predicted], &row) in pairs.iter().take(SHOWN) {
                tr {
                    td { (short(&data.name(row))) } td { (number(label)) } td { (number(predicted)) }
                    td.wide { (subject.lines(&subject.given(&data.rows.select(&[row])))[0]) }
                }
            }
        } }
    }))
}
