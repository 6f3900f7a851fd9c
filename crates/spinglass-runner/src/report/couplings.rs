//! How strongly each two units of a general machine are coupled.

use anyhow::Result;
use maud::{Markup, html};

use super::show::{number, short};
use super::{Subject, heat};

const SHOWN: usize = 10;

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let Some(net) = subject.model().as_couplings() else {
        return Ok(None);
    };
    let (mut names, mut pairs) =
        (subject.schema().unit_names(), net.pairs(subject.schema().alphabet().is_some())?);
    names.extend((1..=subject.model().code_width()).map(|unit| format!("hidden {unit}")));
    let (len, mut matrix) = (names.len(), vec![0.0; names.len().pow(2)]);
    for &(i, j, value) in &pairs {
        (matrix[i * len + j], matrix[j * len + i]) = (value, value);
    }
    pairs.sort_unstable_by(|a, b| b.2.abs().total_cmp(&a.2.abs()));
    Ok(Some(html! {
        @if subject.schema().variables().any(|it| it.is_one_hot()) {
            p { "Each value is the size of a pair's block of weights, less the average-product correction. Blue means weaker than usual." }
        }
        (heat::map(&names, &names, |i, j| matrix[i * len + j])?)
        .scroll { table {
            tr { th colspan="2" { "Strongest pairs" } th { "Coupling" } }
            @for &(i, j, value) in pairs.iter().take(SHOWN) {
                tr { td { (short(&names[i])) } td { (short(&names[j])) } td { (number(value)) } }
            }
        } }
    }))
}
