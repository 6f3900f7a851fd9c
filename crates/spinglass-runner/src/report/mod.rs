//! One page about a model, which needs no network. Each section is left out where it does not suit.

mod anomalies;
mod calibration;
mod chart;
mod columns;
mod contacts;
mod couplings;
mod curves;
mod filters;
mod heat;
mod logo;
mod map;
mod mistakes;
mod nearness;
mod predictions;
mod reconstructions;
mod samples;
mod show;
mod subject;
mod verdict;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::wording::sizes;
pub use contacts::SEPARATION;
pub use subject::Subject;

/// Whatever a row or a column is called, the page can load nothing.
const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

type Section = fn(&Subject) -> Result<Option<Markup>>;

const SECTIONS: [(&str, Section); 15] = [
    ("Learning curves", curves::section),
    ("Reconstructions", reconstructions::section),
    ("Map of the codes", map::section),
    ("Mistakes", mistakes::section),
    ("Probabilities", calibration::section),
    ("Predictions", predictions::section),
    ("Samples", samples::section),
    ("Columns", columns::section),
    ("Distance to training rows", nearness::section),
    ("Correlations", samples::correlations),
    ("Contact map", contacts::section),
    ("Couplings", couplings::section),
    ("Sequence logos", logo::section),
    ("First-layer filters", filters::section),
    ("Most anomalous rows", anomalies::section),
];

pub fn page(title: &str, subject: &Subject) -> Result<String> {
    let metadata = &subject.checkpoint.metadata;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { (title) }
                p.aside { "This is " (metadata.kind.with_article()) " with " (subject.monitor.spell("hidden", Some(&sizes(&metadata.hidden)))) "." }
                ul #verdict { @for sentence in verdict::sentences(subject)? { li { (subject.monitor.respell(&sentence)) } } }
                @for (heading, section) in SECTIONS {
                    @if let Some(body) = section(subject)? { section { h2 { (heading) } (body) } }
                }
                section {
                    h2 { "Inputs" }
                    ul { @for line in metadata.columns.summary().lines() { li { (subject.monitor.respell(line)) } } }
                }
                script { (PreEscaped(include_str!("hover.js"))) }
            }
        }
    };
    Ok(page.into_string())
}
