//! Rows as pictures or as text.

use anyhow::Result;
use base64::prelude::*;
use candle_core::Tensor;
use maud::{Markup, html};
use spinglass::rows::Rows;

use super::Subject;
use crate::dataset::{Picture, TableRows};
use crate::output::cells;
use crate::output::png::Shades;
use crate::wording::figure;

/// Of a wide table, or of a document's words.
const MOST_CELLS: usize = 12;
const LONGEST_TEXT: usize = 60;

/// A sheet of pictures as an address.
pub fn png(shades: Shades, rows: &[f64], across: usize) -> Result<String> {
    let mut bytes = Vec::new();
    shades.write(&mut bytes, rows, across, 1)?;
    Ok(format!("data:image/png;base64,{}", BASE64_STANDARD.encode(bytes)))
}

/// The same as an image, with room for about 64 pixels to a picture.
pub fn sheet(shades: Shades, rows: &[f64], across: usize, alt: &str) -> Result<Markup> {
    let (shades, pixels) = shrunk(shades, rows, if shades.picture.channels == 1 { 64 } else { 48 });
    Ok(html! { img src=(png(shades, &pixels, across)?) alt=(alt) width=(64 * across); })
}

/// Every few pixels of each picture, so that no side is longer than `longest`.
pub fn shrunk(shades: Shades, rows: &[f64], longest: usize) -> (Shades, Vec<f64>) {
    let Picture { width, height, channels, .. } = shades.picture;
    let step = width.max(height).div_ceil(longest);
    let picture = Picture::new([width.div_ceil(step), height.div_ceil(step)], channels);
    let lines = rows
        .chunks(shades.picture.values())
        .flat_map(|row| row.chunks(width * channels).step_by(step));
    let pixels = lines.flat_map(|line| line.chunks(channels).step_by(step)).flatten();
    (Shades { picture, ..shades }, pixels.copied().collect())
}

/// Users' text, cut to a length that suits a page.
pub fn short(text: &str) -> String {
    let ellipsis = text.chars().nth(LONGEST_TEXT).map(|_| '…');
    text.chars().take(LONGEST_TEXT).chain(ellipsis).collect()
}

/// A number without the zeros that end it.
pub fn number(value: f64) -> String {
    match figure(value) {
        _ if value.is_nan() => "NA".into(),
        digits if digits.contains('e') => digits,
        digits => digits.trim_end_matches('0').trim_end_matches('.').into(),
    }
}

impl Subject<'_> {
    /// Scaled samples as inputs in their own units.
    pub(super) fn inputs_of(&self, scaled: &Tensor) -> Result<Vec<f64>> {
        let scaling = &self.checkpoint.scaling;
        let columns = scaling.undo(&scaled.to_device(scaling.scale.device())?)?;
        Ok(self.schema().decode(cells(&columns)?))
    }

    /// Rows just as they were given.
    pub(super) fn given(&self, rows: &TableRows) -> Vec<f64> {
        let mut inputs = vec![f64::NAN; rows.len() * rows.dataset().columns()];
        rows.keep_known(&Vec::from_iter(0..rows.len() as u32), &mut inputs);
        inputs
    }

    /// A function from an input's number and value to its text.
    pub(super) fn formatter(&self) -> impl Fn(usize, f64) -> String + use<> {
        let outputs = self.schema().outputs(self.data.as_ref().map(|data| data.rows.dataset()));
        move |input, value| match outputs[input].word(value).as_deref() {
            Some("") => "NA".into(),
            word => word.map_or_else(|| number(value), short),
        }
    }

    /// A short line for each row of inputs.
    pub(super) fn lines(&self, inputs: &[f64]) -> Vec<String> {
        let (schema, names, spell) = (self.schema(), self.schema().unit_names(), self.formatter());
        let line = |row: &[f64]| {
            let mut shown = Vec::from_iter(0..row.len());
            if schema.alphabet().is_some() {
                return shown.into_iter().take(500).map(|site| spell(site, row[site])).collect();
            } else if schema.document_length().is_some() {
                shown.retain(|&word| row[word] > 0.0);
                shown.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
            } else if !schema.has_header() {
                let cells =
                    Vec::from_iter(shown.iter().take(4 * MOST_CELLS).map(|&it| spell(it, row[it])));
                return cells.join(" ") + if cells.len() < row.len() { " …" } else { "" };
            }
            let cell =
                |&input: &usize| format!("{}: {}", short(&names[input]), spell(input, row[input]));
            let cells = Vec::from_iter(shown.iter().take(MOST_CELLS).map(cell));
            cells.join(", ") + if cells.len() < shown.len() { ", …" } else { "" }
        };
        inputs.chunks(names.len()).map(line).collect()
    }
}
