//! Gives each image a random affine move of its own.

use candle_core::{DType, Device, Tensor};

use super::cuda::Argument::{Float, In, Out, Random, Size};
use super::cuda::Gpu;
use super::{Kernel, assign, host};
use crate::{Key, Result};

/// A net that saw only moved images would expect them all to be slightly blurred.
const UNMOVED: f32 = 0.3;
/// The weights of four pixels in a line, as cubics in the place between the middle two. They blur
/// far less than a straight line between those would.
const CATMULL_ROM: [[f32; 4]; 4] =
    [[-0.5, 1.0, -0.5, 0.0], [1.5, -2.5, 0.0, 1.0], [-1.5, 2.0, 0.5, 0.0], [0.5, -0.5, 0.0, 0.0]];

/// Each pixel is read from a nearby place. Edges carry on outward.
pub struct Warp<'a> {
    pub out: &'a Tensor,
    pub images: &'a Tensor,
    /// Height, width and channels, of which the last varies fastest.
    pub shape: [usize; 3],
    /// The standard deviation of the six terms of a move, as a share of the image's radius.
    pub spread: f32,
    /// The least and the most that a value may be.
    pub range: [f32; 2],
    pub key: Key,
}

impl Warp<'_> {
    /// What the three terms of a move along one axis multiply at a pixel.
    fn levers(&self, y: usize, x: usize) -> [f32; 3] {
        let [height, width, _] = self.shape.map(|side| side as f32);
        [y as f32 - (height - 1.0) / 2.0, x as f32 - (width - 1.0) / 2.0, (height + width) / 4.0]
    }
}

/// The pixels around a place on one axis, and their weights.
#[inline(always)]
fn taps(place: f32, side: usize) -> [(usize, f32); 4] {
    let place = place.clamp(0.0, (side - 1) as f32);
    let before = place as usize;
    std::array::from_fn(|n| {
        let weight =
            CATMULL_ROM[n].iter().fold(0.0, |sum, term| sum * (place - before as f32) + term);
        ((before + n).clamp(1, side) - 1, weight)
    })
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
        let moved = self.key.uniform((rows, 1), device)?.ge(UNMOVED)?.to_dtype(DType::F32)?;
        let spreads = (moved * f64::from(self.spread))?;
        let terms = self.key.normal((rows, 6), device)?.broadcast_mul(&spreads)?;
        let taps = |axis: usize, side: usize| -> Result<Vec<(Tensor, Tensor)>> {
            let (last, moves) = ((side - 1) as f64, terms.narrow(1, 3 * axis, 3)?.contiguous()?);
            let unmoved = (levers.get(axis)? + last / 2.0)?;
            let places = moves.matmul(&levers)?.broadcast_add(&unmoved)?.clamp(0.0, last)?;
            let (before, share) = (places.floor()?, (&places - places.floor()?)?);
            let tap = |(offset, cubic): (i32, [f32; 4])| {
                let horner = |sum: Tensor, &term: &f32| (sum * &share)? + f64::from(term);
                let weight = cubic.iter().try_fold(share.zeros_like()?, horner)?;
                Ok(((&before + f64::from(offset))?.clamp(0.0, last)?, weight))
            };
            (-1..).zip(CATMULL_ROM).map(tap).collect()
        };
        let images = self.images.reshape((rows, pixels, channels))?;
        let mut sum = images.zeros_like()?;
        for (y, vertical) in taps(0, height)? {
            for (x, horizontal) in taps(1, width)? {
                let numbers = ((&y * width as f64)? + x)?.to_dtype(DType::U32)?.unsqueeze(2)?;
                let read =
                    images.gather(&numbers.broadcast_as(images.shape())?.contiguous()?, 1)?;
                sum = (sum + read.broadcast_mul(&(&vertical * horizontal)?.unsqueeze(2)?)?)?;
            }
        }
        assign(self.out, &sum.flatten_from(1)?.clamp(self.range[0], self.range[1])?)
    }

    fn cpu(&self) -> Result<()> {
        let ([height, width, channels], images) = (self.shape, host::read::<f32>(self.images)?);
        let (images, [least, most]) = (&*images, self.range);
        host::write_rows(self.out, None, |row, out, _| {
            let image = &images[row * out.len()..][..out.len()];
            let spread = if self.key.uniform_at(row, 0) < UNMOVED { 0.0 } else { self.spread };
            let terms = [0, 3].map(|n| [0, 1, 2].map(|k| spread * self.key.normal_at(row, n + k)));
            for (y, line) in out.chunks_mut(width * channels).enumerate() {
                for (x, pixel) in line.chunks_mut(channels).enumerate() {
                    let levers = self.levers(y, x);
                    let shift = |[a, b, c]: [f32; 3]| a * levers[0] + b * levers[1] + c * levers[2];
                    let down = taps(y as f32 + shift(terms[0]), height);
                    let across = taps(x as f32 + shift(terms[1]), width);
                    for (channel, value) in pixel.iter_mut().enumerate() {
                        let at = |y, x| image[(y * width + x) * channels + channel];
                        let along = |y| across.iter().map(|&(x, w)| w * at(y, x)).sum::<f32>();
                        *value =
                            down.iter().map(|&(y, w)| w * along(y)).sum::<f32>().clamp(least, most);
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
            Float(UNMOVED),
            Float(self.range[0]),
            Float(self.range[1]),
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
        Warp {
            out,
            images,
            shape: [15, 21, 2],
            spread: 0.05,
            range: [0.0, 20.0],
            key: Key::new(0),
        }
        .run()?;
        let moves = (out - images)?.reshape((2000, 15, 21, 2))?;
        let spread = 0.05 * (1.0 - UNMOVED).sqrt();
        let at = |y, x| moves.get_on_dim(1, y)?.get_on_dim(1, x);
        let size = |it: Tensor| it.sqr()?.mean_all()?.sqrt()?.to_scalar::<f32>();
        assert!((size(at(7, 10)?)? / (spread * 9.0) - 1.0).abs() < 0.05);
        assert!((size((at(7, 14)? - at(7, 10)?)?)? / (spread * 4.0) - 1.0).abs() < 0.05);
        assert!(size(((at(5, 6)? + at(9, 14)?)? - (at(7, 10)? * 2.0)?)?)? < 1e-4);
        Ok(())
    }
}
