//! How each two units of a general machine are coupled.

use anyhow::Result;
use maud::{Markup, html};

use super::show::{number, short};
use super::{Subject, heat};

const SHOWN: usize = 10;

/// Two units, and a number for them.
type Pair = ([usize; 2], f64);

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let Some(couplings) = subject.model().as_couplings() else {
        return Ok(None);
    };
    let (names, pairs) =
        (subject.checkpoint.coupled_names(), subject.checkpoint.coupled_pairs(couplings)?);
    let signed = Vec::from_iter(pairs.iter().filter_map(|it| Some((it.units, it.linear?))));
    let blocks = pairs.iter().filter(|it| it.linear.is_none()).map(|it| (it.units, it.value));
    let (blocks, has_slopes) = (Vec::from_iter(blocks), subject.schema().has_ordered_categories());
    Ok(Some(html! {
        @if !signed.is_empty() {
            p {
                "Red pairs rise together and blue ones go opposite ways, given all the other units."
                @if has_slopes { " For ordered columns the value is the slope of their block of weights." }
            }
            (matrix(&names, signed, "Coupling")?)
        }
        @if !blocks.is_empty() {
            p { "A pair with an unordered category has a block of weights, and no sign. Each value is the strength of that block above the background, so blue means weaker than usual." }
            (matrix(&names, blocks, "Strength")?)
        }
    }))
}

/// A heat map of the units in these pairs, and a list of the strongest.
fn matrix(names: &[String], mut pairs: Vec<Pair>, heading: &str) -> Result<Markup> {
    let (len, mut values) = (names.len(), vec![0.0; names.len().pow(2)]);
    let mut is_shown = vec![false; len];
    for &([i, j], value) in &pairs {
        (values[i * len + j], values[j * len + i]) = (value, value);
        (is_shown[i], is_shown[j]) = (true, true);
    }
    let units = Vec::from_iter((0..len).filter(|&unit| is_shown[unit]));
    let shown = Vec::from_iter(units.iter().map(|&unit| names[unit].clone()));
    pairs.sort_unstable_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    Ok(html! {
        (heat::map(&shown, &shown, |i, j| values[units[i] * len + units[j]])?)
        .scroll { table {
            tr { th colspan="2" { "Strongest pairs" } th { (heading) } }
            @for &([i, j], value) in pairs.iter().take(SHOWN) {
                tr { td { (short(&names[i])) } td { (short(&names[j])) } td { (number(value)) } }
            }
        } }
    })
}
