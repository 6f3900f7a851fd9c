//! The learning curves, with a chart for each stage.

use anyhow::Result;
use maud::{Markup, html};

use super::Subject;
use super::chart::{Chart, Point};
use crate::history::curves::WORDS;
use crate::history::{CurvePoint, Measures};

const MOST_POINTS: usize = 400;

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let curves = &subject.checkpoint.metadata.curves;
    let charts = Vec::from_iter(curves.chunk_by(|a, b| a.stage == b.stage).filter_map(chart));
    Ok((!charts.is_empty()).then(|| {
        html! {
            p.legend {
                span { i.training {} "training rows" }
                @if curves.iter().any(|point| !point.held_out.is_empty()) { span { i.held-out {} "held-out rows" } }
            }
            .charts { @for chart in charts { (chart) } }
        }
    }))
}

fn chart(stage: &[CurvePoint]) -> Option<Markup> {
    let &(name, words) = WORDS.iter().find(|(name, _)| stage[0].training.contains_key(*name))?;
    // The start is often so far off that it would flatten the rest.
    let stage = &stage[usize::from(stage.len() > 5 && stage[0].epoch == 0)..];
    let series = |of: fn(&CurvePoint) -> &Measures| -> Vec<Point> {
        let shown = stage.iter().rev().step_by(stage.len().div_ceil(MOST_POINTS));
        shown.filter_map(|point| Some([point.epoch as f64, *of(point).get(name)?])).collect()
    };
    let (training, held_out) = (series(|point| &point.training), series(|point| &point.held_out));
    let chart = Chart::around(training.iter().chain(&held_out).copied(), 0.6);
    let lines = html! { (chart.line(&training, "training")) (chart.line(&held_out, "held-out")) };
    Some(html! { figure { figcaption { (stage[0].stage) } (chart.draw(["epoch", words], lines)) } })
}
