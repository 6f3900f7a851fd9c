//! The codes on a plane, coloured by label. `hover.js` shows the row under the pointer.

use anyhow::Result;
use candle_core::Tensor;
use maud::{Markup, html};
use spinglass::measure::Pca;
use spinglass::rows::TensorRows;
use spinglass::units::{Kind, Units};

use super::Subject;
use super::chart::{Chart, Point};
use super::show::{png, short, shrunk};
use crate::output::png::{GAP, Shades};
use crate::wording::counted;

/// Values in all the thumbnails, and letters in all the lines, which keep the page small.
const MOST_PIXELS: usize = 1_200_000;
const MOST_LETTERS: usize = 1_000_000;
const MOST_VALUES: usize = 20_000_000;
const THUMBNAIL: usize = 32;
const ACROSS: usize = 50;
const MOST_IN_LEGEND: usize = 30;

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let Some((data, codes)) = subject.data.as_ref().and_then(|it| Some((it, it.codes.as_ref()?)))
    else {
        return Ok(None);
    };
    let (mut points, width) = (flattened(codes)?, codes.dim(1)?);
    points.truncate(MOST_VALUES / data.rows.dataset().columns());
    let inputs = subject.given(&data.sample(points.len()));
    let thumbnails = Shades::of(subject.schema()).map(|shades| {
        let (shades, mut pixels) = shrunk(shades, &inputs, THUMBNAIL);
        pixels.truncate(MOST_PIXELS - MOST_PIXELS % shades.picture.values());
        (shades, pixels)
    });
    let mut lines = if thumbnails.is_some() { Vec::new() } else { subject.lines(&inputs) };
    let letters: usize = lines.iter().map(String::len).sum();
    points.truncate(match &thumbnails {
        Some((shades, pixels)) => pixels.len() / shades.picture.values(),
        None => points.len() * MOST_LETTERS / letters.max(1),
    });
    lines.resize(points.len(), String::new());
    let labels = data.rows.dataset().labels();
    let classes = labels.map_or(Vec::new(), |labels| labels.classes());
    let places = labels.map(|labels| labels.among(&classes));
    // Quantities are in order, which a run from blue to red shows.
    let is_ordered = subject.model().as_estimator().is_some();
    let colour = |class: Option<u32>| match class.filter(|_| is_ordered) {
        Some(rank) => format!("hsl({} 75% 45%)", 220 + 140 * rank as usize / classes.len()),
        None => colour(class),
    };
    let stride = if is_ordered { classes.len().div_ceil(5).max(1) } else { 1 };
    let chart = Chart::around(points.iter().copied(), 0.85);
    let dots = html! {
        @for ((point, &row), line) in points.iter().zip(&data.order).zip(&lines) {
            @let ([x, y], class) = (chart.place(*point), places.as_ref().and_then(|it| it[row as usize]));
            @let label = class.map_or(String::new(), |it| format!(", labelled {}", short(&classes[it as usize])));
            circle cx=(x) cy=(y) r="2" fill=(colour(class)) data-title={ (short(&data.name(row))) (label) } data-row=(line) {}
        }
    };
    let axes =
        if width > 2 { ["first component", "second component"] } else { ["code 1", "code 2"] };
    Ok(Some(html! {
        p {
            (counted(points.len(), "row"))
            @if width > 2 { ", on the two directions in which their codes of " (width) " vary most" }
            ". Point at one to see it."
        }
        p.legend { @for (class, name) in (0..).zip(&classes).step_by(stride).take(MOST_IN_LEGEND) {
            span { i style={ "background:" (colour(Some(class))) } {} (short(name)) }
        } @if classes.len() / stride > MOST_IN_LEGEND { "and " (classes.len() - MOST_IN_LEGEND) " more" } }
        #map {
            (chart.draw(axes, dots))
            #tip hidden {
                b {} p {}
                @if let Some((shades @ Shades { picture, .. }, pixels)) = &thumbnails {
                    canvas width=(picture.width) height=(picture.height) data-across=(ACROSS) data-gap=(GAP) {}
                    img hidden alt="" src=(png(*shades, pixels, ACROSS)?);
                }
            }
        }
    }))
}

fn flattened(codes: &Tensor) -> Result<Vec<Point>> {
    let plane = match codes.dim(1)? {
        1 | 2 => codes.clone(),
        width => {
            let rows = TensorRows::new(codes.clone(), Units::new(Kind::Gaussian, width))?;
            Pca::fit(&rows, 2)?.encode(codes)?
        }
    };
    let point = |code: &Vec<f32>| [0, 1].map(|axis| code.get(axis).map_or(0.0, |&it| it.into()));
    Ok(plane.to_vec2()?.iter().map(point).collect())
}

/// Steps of the golden angle keep any number of hues apart.
fn colour(class: Option<u32>) -> String {
    class.map_or("#667".into(), |class| {
        format!(
            "hsl({:.0} 75% {}%)",
            (210.0 + 137.508 * f64::from(class)) % 360.0,
            [45, 52, 32][class as usize % 3]
        )
    })
}
