//! A rising function from a column's values to its unit's.

use serde::{Deserialize, Serialize};

/// Straight between its knots. Beyond them it grows as asinh, ever more slowly but without bound.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Map {
    /// A value and its image. Both rise strictly.
    pub knots: Vec<[f64; 2]>,
    /// Past the last knot (x, z), the image of v is z + `tails[1]` · asinh((v − x) / `tails[0]`).
    pub tails: [f64; 2],
}

impl Map {
    pub fn forward(&self, value: f64) -> f64 {
        self.follow(value, [0, 1], f64::asinh)
    }

    pub fn inverse(&self, image: f64) -> f64 {
        self.follow(image, [1, 0], f64::sinh)
    }

    /// The logarithm of its slope, where it reaches this image.
    pub fn log_slope_at(&self, image: f64) -> f64 {
        match self.around(image, 1) {
            Ok([[x0, z0], [x1, z1]]) => ((z1 - z0) / (x1 - x0)).ln(),
            Err([_, end]) => {
                let [width, height] = self.tails;
                (height / width / ((image - end) / height).cosh()).ln()
            }
        }
    }

    fn follow(&self, at: f64, [from, to]: [usize; 2], tail: fn(f64) -> f64) -> f64 {
        match self.around(at, from) {
            Ok([a, b]) => a[to] + (b[to] - a[to]) * ((at - a[from]) / (b[from] - a[from])),
            Err(end) => end[to] + self.tails[to] * tail((at - end[from]) / self.tails[from]),
        }
    }

    /// The knots on either side of a place on one axis, or else the last one before the tail.
    fn around(&self, at: f64, axis: usize) -> Result<[[f64; 2]; 2], [f64; 2]> {
        match self.knots.partition_point(|knot| knot[axis] <= at) {
            0 => Err(self.knots[0]),
            next if next == self.knots.len() => Err(self.knots[next - 1]),
            next => Ok([self.knots[next - 1], self.knots[next]]),
        }
    }

    pub(crate) fn is_sound(&self) -> bool {
        !self.knots.is_empty()
            && self.knots.is_sorted_by(|a, b| a[0] < b[0] && a[1] < b[1])
            && self.tails.iter().all(|&scale| scale > 0.0)
    }
}
