//! Gives each image a random affine move of its own.

use std::array::from_fn;

use candle_core::{DType, Device, Tensor};

use super::cuda::Argument::{Float, In, Out, Random, Size};
use super::cuda::Gpu;
use super::{Kernel, assign, host};
use crate::{Key, Result};

/// The weights of four pixels in a line, as cubics in the place t between the middle two.
const CATMULL_ROM: [[f32; 4]; 4] =
    [[-0.5, 1.0, -0.5, 0.0], [1.5, -2.5, 0.0, 1.0], [-1.5, 2.0, 0.5, 0.0], [0.5, -0.5, 0.0, 0.0]];

/// Each pixel is read from a nearby place, down and then across, and stays within the range of
/// those that it is read from. Edges carry on outward.
pub struct Warp<'a> {
    pub out: &'a Tensor,
    pub images: &'a Tensor,
    /// Height, width and channels, of which the last varies fastest.
    pub shape: [usize; 3],
    /// The standard deviation of the six terms of a move, as a share of the image's radius.
    pub std_dev: f32,
    /// Contrast grows by this much of t(1 − t), since blur is worst midway between pixels.
    pub sharpening: f32,
    pub key: Key,
}

impl Warp<'_> {
    /// What the three terms of a move along one axis multiply at a pixel.
    fn levers(&self, y: usize, x: usize) -> [f32; 3] {
        let [height, width, _] = self.shape.map(|side| side as f32);
        [y as f32 - (height - 1.0) / 2.0, x as f32 - (width - 1.0) / 2.0, (height + width) / 4.0]
    }

    /// In each lane, the value at `t` between the middle two of four.
    #[inline(always)]
    fn between<const LANES: usize>(&self, four: [[f32; LANES]; 4], t: f32) -> [f32; LANES] {
        let weights = CATMULL_ROM.map(|[a, b, c, d]| ((a * t + b) * t + c) * t + d);
        let (min, max) = (|a, b| if a < b { a } else { b }, |a, b| if a > b { a } else { b });
        from_fn(|lane| {
            let [a, b, c, d] = four.map(|values| values[lane]);
            let sum = weights[0] * a + weights[1] * b + weights[2] * c + weights[3] * d;
            let (least, most) = (min(min(a, b), min(c, d)), max(max(a, b), max(c, d)));
            let steep = sum + self.sharpening * t * (1.0 - t) * (sum - (least + most) / 2.0);
            min(max(steep, least), most)
        })
    }

    /// The same, for four tensors along the first axis.
    fn tensor_between(&self, four: &Tensor, t: &Tensor) -> Result<Tensor> {
        let mut sum = four.get(0)?.zeros_like()?;
        for (n, cubic) in CATMULL_ROM.iter().enumerate() {
            let horner = |weight: Tensor, &term: &f32| (weight * t)? + f64::from(term);
            sum = (sum
                + four.get(n)?.broadcast_mul(&cubic.iter().try_fold(t.zeros_like()?, horner)?)?)?;
        }
        let (least, most) = (four.min(0)?, four.max(0)?);
        let gain = ((t - t.sqr()?)? * f64::from(self.sharpening))?;
        let steep = (&sum + (&sum - ((&least + &most)? / 2.0)?)?.broadcast_mul(&gain)?)?;
        Ok(steep.maximum(&least)?.minimum(&most)?)
    }
}

/// The four pixels around a place on one axis, and its t.
#[inline(always)]
fn around(place: f32, side: usize) -> ([usize; 4], f32) {
    let place = place.clamp(0.0, (side - 1) as f32);
    let before = place as u32;
    (from_fn(|n| (before as usize + n).clamp(1, side) - 1), place - before as f32)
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
        let terms = (self.key.normal((rows, 6), device)? * f64::from(self.std_dev))?;
        let offsets = Tensor::arange(-1f32, 3.0, device)?.reshape((4, 1, 1, 1))?;
        let around = |axis: usize, side: usize| -> Result<(Tensor, Tensor)> {
            let (last, moves) = ((side - 1) as f64, terms.narrow(1, 3 * axis, 3)?.contiguous()?);
            let unmoved = (levers.get(axis)? + last / 2.0)?;
            let places = moves.matmul(&levers)?.broadcast_add(&unmoved)?.clamp(0.0, last)?;
            let (before, places) = (places.floor()?.unsqueeze(2)?, places.unsqueeze(2)?);
            Ok((offsets.broadcast_add(&before)?.clamp(0.0, last)?, (places - before)?))
        };
        let ((ys, down), (xs, across)) = (around(0, height)?, around(1, width)?);
        let numbers =
            (ys * width as f64)?.unsqueeze(1)?.broadcast_add(&xs)?.to_dtype(DType::U32)?;
        let expand = |it: &Tensor| it.broadcast_as((4, 4, rows, pixels, channels))?.contiguous();
        let images = expand(&self.images.reshape((rows, pixels, channels))?)?;
        let columns = self.tensor_between(&images.gather(&expand(&numbers)?, 3)?, &down)?;
        assign(self.out, &self.tensor_between(&columns, &across)?.flatten_from(1)?)
    }

    fn cpu(&self) -> Result<()> {
        let ([height, width, channels], images) = (self.shape, host::read::<f32>(self.images)?);
        let images = &*images;
        host::write_rows(self.out, None, |row, out, _| {
            let image = &images[row * out.len()..][..out.len()];
            let terms =
                [0, 3].map(|n| [0, 1, 2].map(|k| self.std_dev * self.key.normal_at(row, n + k)));
            for (y, line) in out.chunks_mut(width * channels).enumerate() {
                for (x, pixel) in line.chunks_mut(channels).enumerate() {
                    let levers = self.levers(y, x);
                    let shift = |[a, b, c]: [f32; 3]| a * levers[0] + b * levers[1] + c * levers[2];
                    let (ys, down) = around(y as f32 + shift(terms[0]), height);
                    let (xs, across) = around(x as f32 + shift(terms[1]), width);
                    for (channel, value) in pixel.iter_mut().enumerate() {
                        let read =
                            ys.map(|y| xs.map(|x| image[(y * width + x) * channels + channel]));
                        [*value] = self.between(self.between(read, down).map(|it| [it]), across);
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
            Float(self.std_dev),
            Float(self.sharpening),
            Random(self.key),
        ];
        gpu.launch("warp", cells / channels, &arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(images: &Tensor, shape: [usize; 3], sharpening: f32) -> Result<Tensor> {
        let out = images.zeros_like()?;
        Warp { out: &out, images, shape, std_dev: 0.05, sharpening, key: Key::new(0) }.run()?;
        Ok(out)
    }

    /// An image whose two channels hold each pixel's own place shows where it was read from.
    #[test]
    fn moves_are_affine_and_have_the_std_dev_that_was_asked_for() -> Result<()> {
        let places = (0..15 * 21).flat_map(|n| [(n / 21) as f32, (n % 21) as f32]);
        let images = &Tensor::from_iter(places, &Device::Cpu)?.repeat((2000, 1))?;
        let moves = (moved(images, [15, 21, 2], 0.0)? - images)?.reshape((2000, 15, 21, 2))?;
        let at = |y, x| moves.get_on_dim(1, y)?.get_on_dim(1, x);
        let size = |it: Tensor| it.sqr()?.mean_all()?.sqrt()?.to_scalar::<f32>();
        assert!((size(at(7, 10)?)? / (0.05 * 9.0) - 1.0).abs() < 0.05);
        assert!((size((at(7, 14)? - at(7, 10)?)?)? / (0.05 * 4.0) - 1.0).abs() < 0.05);
        assert!(size(((at(5, 6)? + at(9, 14)?)? - (at(7, 10)? * 2.0)?)?)? < 1e-4);
        Ok(())
    }

    #[test]
    fn sharpening_leaves_less_grey_at_an_edge_and_nothing_out_of_range() -> Result<()> {
        let halves = (0..12 * 12).map(|n| f32::from(n % 12 < 6));
        let images = &Tensor::from_iter(halves, &Device::Cpu)?.repeat((500, 1))?;
        let greyness = |sharpening| -> Result<Tensor> {
            let out = moved(images, [12, 12, 1], sharpening)?;
            Ok((&out - out.sqr()?)?)
        };
        let (plain, steep) = (greyness(0.0)?, greyness(1.0)?);
        assert!(steep.min_all()?.to_scalar::<f32>()? >= 0.0);
        assert!((steep.sum_all()? / plain.sum_all()?)?.to_scalar::<f32>()? < 0.85);
        Ok(())
    }
}
