//! Whether a classifier's probabilities can be taken at their word.

use anyhow::Result;
use maud::{Markup, html};

use super::Subject;
use super::chart::Chart;
use super::show::short;
use crate::family::Predictions;
use crate::wording::{counted, figure};

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let (Some(net), Some(data)) = (subject.model().as_predictor(), &subject.data) else {
        return Ok(None);
    };
    let (rows, classes) = (data.sample(data.affordable), &subject.checkpoint.metadata.classes);
    let Some(labels) = rows.dataset().labels() else { return Ok(None) };
    let said = Predictions::of(|batch| net.probabilities(batch), &labels.among(classes), &rows)?;
    if said.log_loss().is_nan() {
        return Ok(None);
    }
    let dots = Vec::from_iter(
        said.calibration().into_iter().map(|[_, claim, observed]| [claim, observed]),
    );
    let ends =
        [f64::min, f64::max].map(|pick| [dots.iter().flatten().copied().fold(f64::NAN, pick); 2]);
    let chart = Chart::around(ends.into_iter(), 0.93);
    let marks = html! {
        (chart.line(&ends, "ideal"))
        @for [x, y] in dots.iter().map(|&dot| chart.place(dot)) { circle.pair cx=(x) cy=(y) r="4" {} }
    };
    Ok(Some(html! {
        p {
            "On " (counted(said.rows(), "labelled row")) " the log loss is " (figure(said.log_loss()))
            @if classes.len() == 2 && !said.auc().is_nan() { ", the AUC is " (figure(said.auc())) }
            " and the calibration error is " (figure(said.calibration_error())) ". Rows that it was trained on flatter it."
        }
        p {
            "A dot is a tenth of the rows, by their probability of "
            @if let [_, second] = &classes[..] { code { (short(second)) } } @else { "the likeliest label" }
            ". It lies on the line if that is how often they have that label."
        }
        figure.square { (chart.draw(["probability", "share of rows"], marks)) }
    }))
}
