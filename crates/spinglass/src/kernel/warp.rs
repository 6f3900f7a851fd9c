//! Gives each image a random affine move of its own.

use candle_core::{DType, Device, Tensor};

use super::cuda::Argument::{Float, In, Out, Random, Size};
use super::cuda::Gpu;
use super::{Kernel, assign, host};
use crate::{Key, Result};

/// Each pixel is read from a nearby place, between four pixels. Edges carry on outward.
pub struct Warp<'a> {
    pub out: &'a Tensor,
    pub images: &'a Tensor,
    /// Height, width and channels, of which the last varies fastest.
    pub shape: [usize; 3],
    /// The standard deviation of the six terms of a move, as a share of the image's radius.
    pub spread: f32,
    pub key: Key,
}

impl Warp<'_> {
    /// What the three terms of a move along one axis multiply at a pixel.
    fn levers(&self, y: usize, x: usize) -> [f32; 3] {
        let [height, width, _] = self.shape.map(|side| side as f32);
        [y as f32 - (height - 1.0) / 2.0, x as f32 - (width - 1.0) / 2.0, (height + width) / 4.0]
    }
}

impl Kernel for Warp<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.out.device()
    }

    fn reference(&self) -> Result<()> {
        let ([height, width, channels], device) = (self.shape, self.device());
        let (rows, pixels) = (self.images.dim(0)?, height * width);
        let levers = (0..pixels).flat_map(|n| self.levers(n / width, n % width));
        let levers = Tensor::from_iter(levers, device)?.reshape((pixels, 3))?.t()?;
        let terms = (self.key.normal((rows, 6), device)? * f64::from(self.spread))?;
        let neighbours = |axis: usize, side: usize| -> Result<[(Tensor, Tensor); 2]> {
            let (last, moves) = ((side - 1) as f64, terms.narrow(1, 3 * axis, 3)?.contiguous()?);
            let unmoved = (levers.get(axis)? + last / 2.0)?;
            let places = moves.matmul(&levers)?.broadcast_add(&unmoved)?.clamp(0.0, last)?;
            let (before, share) = (places.floor()?, (&places - places.floor()?)?);
            let after = (&before + 1.0)?.minimum(last)?;
            Ok([(before, (1.0 - &share)?), (after, share)])
        };
        let images = self.images.reshape((rows, pixels, channels))?;
        let mut sum = images.zeros_like()?;
        for (y, vertical) in neighbours(0, height)? {
            for (x, horizontal) in neighbours(1, width)? {
                let numbers = ((&y * width as f64)? + x)?.to_dtype(DType::U32)?.unsqueeze(2)?;
                let read =
                    images.gather(&numbers.broadcast_as(images.shape())?.contiguous()?, 1)?;
                sum = (sum + read.broadcast_mul(&(&vertical * horizontal)?.unsqueeze(2)?)?)?;
            }
        }
        assign(self.out, &sum.flatten_from(1)?)
    }

    fn cpu(&self) -> Result<()> {
        let ([height, width, channels], images) = (self.shape, host::read::<f32>(self.images)?);
        let images = &*images;
        host::write_rows(self.out, None, |row, out, _| {
            let image = &images[row * out.len()..][..out.len()];
            let terms =
                [0, 3].map(|n| [0, 1, 2].map(|k| self.spread * self.key.normal_at(row, n + k)));
            for (y, line) in out.chunks_mut(width * channels).enumerate() {
                for (x, pixel) in line.chunks_mut(channels).enumerate() {
                    let levers = self.levers(y, x);
                    let neighbours = |unmoved: usize, [a, b, c]: [f32; 3], side: usize| {
                        let place = unmoved as f32 + a * levers[0] + b * levers[1] + c * levers[2];
                        let place = place.clamp(0.0, (side - 1) as f32);
                        let before = place as usize;
                        (before, (before + 1).min(side - 1), place - before as f32)
                    };
                    let (top, bottom, down) = neighbours(y, terms[0], height);
                    let (left, right, across) = neighbours(x, terms[1], width);
                    for (channel, value) in pixel.iter_mut().enumerate() {
                        let at = |y, x| image[(y * width + x) * channels + channel];
                        let along = |y| at(y, left) * (1.0 - across) + at(y, right) * across;
                        *value = along(top) * (1.0 - down) + along(bottom) * down;
                    }
                }
            }
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let ([height, width, channels], cells) = (self.shape, self.out.elem_count());
        let arguments = [
            Out(self.out, cells),
            In(self.images, cells),
            Size(height),
            Size(width),
            Size(channels),
            Float(self.spread),
            Random(self.key),
        ];
        gpu.launch("warp", cells / channels, &arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An image whose two channels hold each pixel's own place shows where it was read from.
    #[test]
    fn moves_are_affine_and_have_the_spread_that_was_asked_for() -> Result<()> {
        let places = (0..15 * 21).flat_map(|n| [(n / 21) as f32, (n % 21) as f32]);
        let images = &Tensor::from_iter(places, &Device::Cpu)?.repeat((2000, 1))?;
        let out = &images.zeros_like()?;
        Warp { out, images, shape: [15, 21, 2], spread: 0.05, key: Key::new(0) }.run()?;
        let moves = (out - images)?.reshape((2000, 15, 21, 2))?;
        let at = |y, x| moves.get_on_dim(1, y)?.get_on_dim(1, x);
        let size = |it: Tensor| it.sqr()?.mean_all()?.sqrt()?.to_scalar::<f32>();
        assert!((size(at(7, 10)?)? / (0.05 * 9.0) - 1.0).abs() < 0.05);
        assert!((size((at(7, 14)? - at(7, 10)?)?)? / (0.05 * 4.0) - 1.0).abs() < 0.05);
        assert!(size(((at(5, 6)? + at(9, 14)?)? - (at(7, 10)? * 2.0)?)?)? < 1e-4);
        Ok(())
    }
}
