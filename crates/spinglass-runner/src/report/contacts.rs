//! The contact map of an alignment's model.

use anyhow::Result;
use maud::{Markup, html};

use super::Subject;
use super::chart::Chart;
use super::show::number;

/// Nearer sites than this are coupled by the chain itself.
pub const SEPARATION: usize = 5;

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    if subject.schema().alphabet().is_none() {
        return Ok(None);
    }
    let (sites, mut pairs) =
        (subject.schema().variables().count(), subject.checkpoint.site_couplings(subject.key)?);
    pairs.retain(|&(i, j, value)| j - i >= SEPARATION && value > 0.0);
    pairs.sort_by(|a, b| b.2.total_cmp(&a.2));
    pairs.truncate(sites);
    let Some(&(.., strongest)) = pairs.first() else { return Ok(None) };
    let ends = [[1.0; 2], [sites as f64; 2]];
    let (chart, largest) =
        (Chart::around(ends.into_iter(), 0.96), (220.0 / sites as f64).clamp(2.5, 6.0));
    let marks = html! {
        (chart.line(&ends, "ideal"))
        @for &(i, j, value) in &pairs {
            @for [x, y] in [[i, j], [j, i]].map(|pair| chart.place(pair.map(|site| site as f64 + 1.0))) {
                circle.contact cx=(x) cy=(y) r=(format!("{:.1}", 1.0 + (largest - 1.0) * (value / strongest).sqrt())) {
                    title { "Sites " (i + 1) " and " (j + 1) ": " (number(value)) }
                }
            }
        }
    };
    Ok(Some(html! {
        p { "The " (pairs.len()) " most strongly coupled pairs of sites that are " (SEPARATION) " or more apart. A larger dot is a stronger coupling." }
        figure.square { (chart.draw(["site", "site"], marks)) }
    }))
}
