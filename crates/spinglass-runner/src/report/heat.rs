//! A matrix in colour: red above zero, and blue below.

use anyhow::Result;
use maud::{Markup, html};

use super::show::{number, png, short};
use crate::dataset::Picture;
use crate::output::png::Shades;

/// Up to this size it is a table, with names and values.
const MOST_NAMED: usize = 40;
const MOST_PIXELS: usize = 500;

pub fn map(
    rows: &[String],
    columns: &[String],
    value: impl Fn(usize, usize) -> f64,
) -> Result<Markup> {
    let cells = (0..rows.len()).flat_map(|row| (0..columns.len()).map(move |column| (row, column)));
    let largest = cells
        .clone()
        .map(|(row, column)| value(row, column).abs())
        .fold(f64::MIN_POSITIVE, f64::max);
    let caption = html! { figcaption { "From −" (number(largest)) " in blue to " (number(largest)) " in red" } };
    if rows.len().max(columns.len()) <= MOST_NAMED {
        return Ok(html! { figure {
            .scroll { table.heat {
                tr { td {} @for name in columns { th { span { (short(name)) } } } }
                @for (row, name) in rows.iter().enumerate() { tr {
                    th { (short(name)) }
                    @for value in (0..columns.len()).map(|column| value(row, column)) {
                        @let [red, green, blue] = colour(value / largest).map(f64::round);
                        td title=(number(value)) style=(format!("background:rgb({red},{green},{blue})")) {}
                    }
                } }
            } }
            (caption)
        } });
    }
    // A pixel that stands for several cells shows the strongest.
    let steps = [rows.len(), columns.len()].map(|len| len.div_ceil(MOST_PIXELS));
    let (height, width) = (rows.len().div_ceil(steps[0]), columns.len().div_ceil(steps[1]));
    let mut strongest = vec![0f64; height * width];
    for (row, column) in cells {
        let (pixel, value) =
            (&mut strongest[row / steps[0] * width + column / steps[1]], value(row, column));
        *pixel = if value.abs() > pixel.abs() { value } else { *pixel };
    }
    let pixels = Vec::from_iter(strongest.iter().flat_map(|value| colour(value / largest)));
    let shades = Shades { picture: Picture::new([width, height], 3), range: Some([0.0, 255.0]) };
    Ok(
        html! { figure { img src=(png(shades, &pixels, 1)?) alt="a heat map" width="600"; (caption) } },
    )
}

/// For a share of the largest value, from −1 to 1.
fn colour(share: f64) -> [f64; 3] {
    let full = if share > 0.0 { [190.0, 30.0, 40.0] } else { [30.0, 90.0, 180.0] };
    full.map(|channel| 255.0 + (channel - 255.0) * share.abs().powf(0.75))
}
