//! PNG and JPEG images, alone or in a folder whose subfolders are their labels.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::imageops::FilterType;
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageFormat, ImageReader, Rgba};
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use crate::wording::{counted, quoted};
use crate::{Array, Fit, Picture, Values, memory};

/// Larger images are shrunk by default, since a layer has weights for each pixel.
const USUAL_PIXELS: usize = 64 * 64;
const MOST_PIXELS: u64 = 120_000_000;

/// A file, as its header describes it.
struct Image {
    path: PathBuf,
    name: String,
    size: [usize; 2],
    has_colour: bool,
    /// Whether it has 16 bits to a channel.
    is_deep: bool,
}

/// A row for each image, in the order of their paths.
pub fn read(root: &Path, fit: Fit, notes: &mut Vec<String>) -> Result<Array> {
    let images = list(root, notes)?;
    let channels = if images.iter().any(|image| image.has_colour) { 3 } else { 1 };
    let is_deep = images.iter().any(|image| image.is_deep);
    let mut picture = match fit {
        Fit::Exactly(picture) => picture,
        Fit::Size(size) => Picture { is_deep, ..Picture::new(size, channels) },
        Fit::Usual => Picture { is_deep, ..Picture::new(usual_size(&images), channels) },
    };
    memory::ensure_fits(images.len(), picture.values(), 3)?;
    let mut pixels = vec![0; images.len() * picture.values()];
    let rows = images.par_iter().zip(pixels.par_chunks_mut(picture.values()));
    let decoded =
        rows.map(|(image, row)| decode(image, picture, row).with_context(|| image.unreadable()));
    decoded.find_first(Result::is_err).transpose()?;
    let is_grey = || pixels.chunks(3).all(|pixel| pixel[0] == pixel[1] && pixel[1] == pixel[2]);
    if picture.channels == 3 && !matches!(fit, Fit::Exactly(_)) && is_grey() {
        (pixels, picture.channels) = (pixels.into_iter().step_by(3).collect(), 1);
    }
    let resized = images.iter().filter(|it| it.size != [picture.width, picture.height]).count();
    let scaled = (resized > 0).then(|| format!(", {resized} scaled and cropped to that"));
    let count = counted(images.len(), "image");
    notes.push(format!("{count} of {picture}{}", scaled.unwrap_or_default()));
    let mut array = Array::new(
        picture.values(),
        match picture.is_deep {
            true => pixels.into_iter().map(f64::from).collect(),
            false => Values::Bytes(
                pixels.into_iter().map(|pixel| ((u32::from(pixel) + 128) / 257) as u8).collect(),
            ),
        },
    );
    let folder = |image: &Image| image.name.rsplit_once('/').unwrap_or_default().0.to_owned();
    let labels: Vec<String> = images.iter().map(folder).collect();
    array.labels = labels.iter().any(|label| !label.is_empty()).then_some(labels);
    array.names = Some(images.into_iter().map(|image| image.name).collect());
    array.picture = Some(picture);
    Ok(array)
}

fn list(root: &Path, notes: &mut Vec<String>) -> Result<Vec<Image>> {
    let is_shown = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "__MACOSX")
    };
    let (mut images, mut others) = (Vec::new(), Vec::new());
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_shown) {
        let entry = entry.map_err(|cause| anyhow::anyhow!("{cause}"))?;
        let parts =
            entry.path().iter().rev().take(entry.depth().max(1)).map(|it| it.to_string_lossy());
        let name = parts.collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>().join("/");
        let format = ImageFormat::from_path(entry.path());
        if !entry.file_type().is_file() {
            continue;
        } else if entry.depth() == 0 || matches!(format, Ok(ImageFormat::Png | ImageFormat::Jpeg)) {
            images.push(Image::open(entry.into_path(), name)?);
        } else {
            others.push(name);
        }
    }
    ensure!(!images.is_empty(), "it is a folder with no PNG or JPEG images; name a data file");
    if let Some(first) = others.first() {
        let files = counted(others.len(), "file");
        notes.push(format!("skipped {files} other than PNG or JPEG, such as {}", quoted(first)));
    }
    Ok(images)
}

impl Image {
    fn open(path: PathBuf, name: String) -> Result<Self> {
        let mut image = Self { path, name, size: [0; 2], has_colour: false, is_deep: false };
        let mut decoder = image.decoder().with_context(|| image.unreadable())?;
        let (width, height) = decoder.dimensions();
        ensure!(
            u64::from(width) * u64::from(height) <= MOST_PIXELS,
            "{} is {width}x{height}, past the limit of {MOST_PIXELS} pixels; shrink it",
            image.name
        );
        use Orientation::*;
        let is_upright = matches!(
            decoder.orientation().with_context(|| image.unreadable())?,
            NoTransforms | Rotate180 | FlipHorizontal | FlipVertical
        );
        image.size =
            if is_upright { [width, height] } else { [height, width] }.map(|it| it as usize);
        image.has_colour = decoder.color_type().has_color();
        image.is_deep =
            decoder.color_type().bytes_per_pixel() > decoder.color_type().channel_count();
        Ok(image)
    }

    fn decoder(&self) -> Result<impl ImageDecoder + use<>> {
        Ok(ImageReader::open(&self.path)?.with_guessed_format()?.into_decoder()?)
    }

    fn unreadable(&self) -> String {
        format!("cannot read the image {}; save it again, or move it away", self.name)
    }
}

fn usual_size(images: &[Image]) -> [usize; 2] {
    let mut tally = BTreeMap::new();
    images.iter().for_each(|image| *tally.entry(image.size).or_insert(0) += 1);
    let mut sizes: Vec<_> = images.iter().map(|image| image.size).collect();
    sizes.sort_by_key(|[width, height]| width * height);
    // Where no size prevails, the middling one does least harm.
    let prevailing = tally.into_iter().find(|&(_, count)| 2 * count > images.len());
    let size = prevailing.map_or(sizes[sizes.len() / 2], |(size, _)| size);
    let shrink = (USUAL_PIXELS as f64 / (size[0] * size[1]) as f64).sqrt().min(1.0);
    size.map(|side| ((side as f64 * shrink).round() as usize).max(1))
}

fn decode(image: &Image, picture: Picture, row: &mut [u16]) -> Result<()> {
    let mut decoder = image.decoder()?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    if image.color().has_alpha() {
        image = on_white(image);
    }
    // Cropping first keeps a long, thin image from being scaled up to a vast one.
    let ([width, height], own) =
        ([picture.width, picture.height].map(|it| it as u32), (image.width(), image.height()));
    let scale = (f64::from(own.0) / f64::from(width)).min(f64::from(own.1) / f64::from(height));
    let [across, down] =
        [width, height].map(|side| ((f64::from(side) * scale).round() as u32).max(1));
    let image = image.crop_imm((own.0 - across) / 2, (own.1 - down) / 2, across, down);
    let image = image.resize_exact(width, height, FilterType::Triangle);
    match picture.channels {
        1 => row.copy_from_slice(&image.into_luma16()),
        _ => row.copy_from_slice(&image.into_rgb16()),
    }
    Ok(())
}

/// A drawing on a clear background is often all black but for its alpha.
fn on_white(image: DynamicImage) -> DynamicImage {
    let mut page = ImageBuffer::from_pixel(image.width(), image.height(), Rgba([u16::MAX; 4]));
    image::imageops::overlay(&mut page, &image.into_rgba16(), 0, 0);
    page.into()
}
