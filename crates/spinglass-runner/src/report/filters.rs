//! The weights between the inputs and each unit of the first hidden layer.

use anyhow::Result;
use maud::{Markup, html};

use super::show::{sheet, short};
use super::{Subject, heat};
use crate::checkpoint::Model;
use crate::output::png::Shades;

/// A hidden unit's number from 1, and its weights.
pub type Filter = (usize, Vec<f32>);

/// Up to `count` of them, evenly spaced from the strongest to the weakest, or else the `strongest`.
pub fn chosen(model: &Model, count: usize, strongest: bool) -> Result<Vec<Filter>> {
    let Some(weight) = model.filters()? else { return Ok(Vec::new()) };
    let mut filters = Vec::from_iter((1..).zip(weight.to_vec2::<f32>()?));
    let strength = |weights: &[f32]| weights.iter().map(|it| it * it).sum::<f32>();
    filters.sort_by(|(_, a), (_, b)| strength(b).total_cmp(&strength(a)));
    let step = if strongest { 1 } else { (filters.len() / count).max(1) };
    Ok(filters.into_iter().step_by(step).take(count).collect())
}

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let (schema, shades) = (subject.schema(), Shades::of(subject.schema()));
    let filters =
        chosen(subject.model(), if shades.is_some() { 60 } else { 20 }, shades.is_none())?;
    if filters.is_empty() || schema.alphabet().is_some() {
        return Ok(None);
    }
    if let Some(shades) = shades {
        let pixels = filters.iter().flat_map(|(_, weights)| {
            let largest =
                weights.iter().fold(f32::MIN_POSITIVE, |largest, it| it.abs().max(largest));
            weights.iter().map(move |weight| f64::from(weight / largest))
        });
        return Ok(Some(html! { figure {
            (sheet(Shades { range: Some([-1.0, 1.0]), ..shades }, &Vec::from_iter(pixels), filters.len().min(12), "filters")?)
            figcaption { "From the strongest unit to the weakest, each on its own scale. Grey is zero" }
        } }));
    }
    let names = schema.column_names();
    let units = Vec::from_iter(filters.iter().map(|(unit, _)| format!("unit {unit}")));
    if schema.document_length().is_none() {
        let map = heat::map(&names, &units, |column, unit| filters[unit].1[column].into())?;
        return Ok(Some(
            html! { p { "A row for each input column, and a column for each of the strongest units." } (map) },
        ));
    }
    let favourites = |weights: &[f32]| {
        let mut words = Vec::from_iter(0..weights.len());
        words.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
        Vec::from_iter(words.into_iter().take(10).map(|word| short(&names[word]))).join(", ")
    };
    Ok(Some(html! { .scroll { table {
        tr { th { "Strongest units" } th { "Their favourite words, counted from 1" } }
        @for (unit, (_, weights)) in units.iter().zip(&filters) { tr { td { (unit) } td { (favourites(weights)) } } }
    } } }))
}
