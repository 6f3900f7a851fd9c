//! Data augmentation by small affine warps of images.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::kernel::{Kernel, Total, Warp, zeros};
use crate::{Key, Result};

const MOST_SHARPENING: f64 = 2.0;

/// Small random shifts, turns, stretches and shears of images.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Jitter {
    /// Height, width and channels, of which the last varies fastest.
    pub shape: [usize; 3],
    /// The standard deviation of each kind of move, as a share of the image's radius.
    pub std_dev: f32,
}

/// [`Jitter`], made ready for some images.
pub struct Augmenter {
    jitter: Jitter,
    sharpening: f32,
}

impl Augmenter {
    /// Interpolation blurs sharp images, and a net would learn to expect that. So they are
    /// sharpened until the `typical` ones have the contrast between neighbouring pixels that they
    /// had.
    pub fn new(jitter: Jitter, typical: &Tensor, key: Key) -> Result<Self> {
        require!(jitter.shape[0] * jitter.shape[1] > 1, "an image of one pixel cannot move");
        let after =
            |sharpening| jitter.roughness(&Self { jitter, sharpening }.apply(typical, key)?);
        let (plain, steep) = (after(0.0)?, after(1.0)?);
        let needed = (jitter.roughness(typical)? - plain) / (steep - plain).max(f64::MIN_POSITIVE);
        Ok(Self { jitter, sharpening: needed.clamp(0.0, MOST_SHARPENING) as f32 })
    }

    pub fn apply(&self, images: &Tensor, key: Key) -> Result<Tensor> {
        let (out, Jitter { shape, std_dev }) =
            (zeros(images.shape(), images.device())?, self.jitter);
        Warp { out: &out, images, shape, std_dev, sharpening: self.sharpening, key }.run()?;
        Ok(out)
    }
}

impl Jitter {
    /// The summed squares of the steps from each pixel to the next.
    fn roughness(self, images: &Tensor) -> Result<f64> {
        let (pixel, len) = (self.shape[2], images.dim(1)? - self.shape[2]);
        let steps = (images.narrow(1, pixel, len)? - images.narrow(1, 0, len)?)?;
        Total::sum(&steps.sqr()?)
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn sharp_images_stay_as_rough_as_they_were_and_smooth_ones_are_left_smooth() -> Result<()> {
        let jitter = Jitter { shape: [24, 24, 1], std_dev: 0.03 };
        let discs = |edge: f32| {
            let ink =
                |n: usize| (6.0 - (n as f32 % 24.0 - 11.3).hypot((n / 24) as f32 - 11.6)) / edge;
            let image = (0..24 * 24).map(|n| 1.0 / (1.0 + (-ink(n)).exp()));
            Tensor::from_iter(image, &Device::Cpu)?.repeat((500, 1))
        };
        let (sharp, smooth) = (discs(0.25)?, discs(1.5)?);
        let augmenter = Augmenter::new(jitter, &sharp, Key::new(0))?;
        let kept =
            jitter.roughness(&augmenter.apply(&sharp, Key::new(1))?)? / jitter.roughness(&sharp)?;
        assert!(
            augmenter.sharpening > 0.3 && (kept - 1.0).abs() < 0.02,
            "{} {kept}",
            augmenter.sharpening
        );
        assert!(Augmenter::new(jitter, &smooth, Key::new(0))?.sharpening < 0.1);
        Ok(())
    }
}
