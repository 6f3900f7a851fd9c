//! Rows as a sheet of pictures.

use std::io::Write;

use anyhow::{Context, Result};
use image::codecs::png::PngEncoder;
use image::imageops::{FilterType, replace, resize};
use image::{DynamicImage, RgbImage};

use crate::dataset::{Picture, Schema, Variable};

pub const GAP: u32 = 2;
const BACKGROUND: [u8; 3] = [128; 3];

/// How a row's values become pixels.
#[derive(Clone, Copy)]
pub struct Shades {
    pub picture: Picture,
    /// Black and white. With none, they are the least and the largest value shown.
    pub range: Option<[f64; 2]>,
}

impl Shades {
    /// For rows in the input's own units, if they are images.
    pub fn of(schema: &Schema) -> Option<Self> {
        let range = match schema.variables().next()? {
            Variable::Grey { black, white } => Some([*black, *white]),
            Variable::Bit | Variable::Binarized { .. } => Some([0.0, 1.0]),
            Variable::Spin => Some([-1.0, 1.0]),
            _ => None,
        };
        Some(Self { picture: schema.picture()?, range })
    }

    /// Writes the rows `across` to a line. Each pixel becomes a square of `zoom`.
    pub fn write(
        self,
        out: &mut dyn Write,
        rows: &[f64],
        across: usize,
        zoom: usize,
    ) -> Result<()> {
        let Picture { width, height, channels, .. } = self.picture;
        let extremes =
            || [f64::min, f64::max].map(|pick| rows.iter().copied().fold(f64::NAN, pick));
        let [black, white] = self.range.unwrap_or_else(extremes);
        let (tiles, tile) =
            (rows.chunks(self.picture.values()), [width, height].map(|it| (it * zoom) as u32));
        let corner = |column: usize, line: usize| {
            [column as u32 * (tile[0] + GAP) + GAP, line as u32 * (tile[1] + GAP) + GAP]
        };
        let [full_width, full_height] = corner(across, tiles.len().div_ceil(across));
        let mut sheet = RgbImage::from_pixel(full_width, full_height, BACKGROUND.into());
        for (number, values) in tiles.enumerate() {
            let shade = |value: &f64| (255.0 * (value - black) / (white - black)).round() as u8;
            let bytes = values.iter().flat_map(|it| std::iter::repeat_n(shade(it), 3 / channels));
            let image = RgbImage::from_vec(width as u32, height as u32, bytes.collect());
            let image = resize(
                &image.context("a picture is cut short")?,
                tile[0],
                tile[1],
                FilterType::Nearest,
            );
            let [x, y] = corner(number % across, number / across);
            replace(&mut sheet, &image, x.into(), y.into());
        }
        let sheet = DynamicImage::from(sheet);
        let sheet = if channels == 1 { sheet.into_luma8().into() } else { sheet };
        Ok(sheet.write_with_encoder(PngEncoder::new(out))?)
    }
}
