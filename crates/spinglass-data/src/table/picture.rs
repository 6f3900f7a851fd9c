//! The shape of a row that is an image.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Pixels run row by row from the top, each with its channels together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    /// In pixels.
    pub width: usize,
    /// In pixels.
    pub height: usize,
    /// 1 for grey, or 3 for red, green and blue.
    pub channels: usize,
    /// Whether image files are read from 0 to 65,535, and not to 255.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_deep: bool,
}

/// What images are made into.
#[derive(Clone, Copy, Default)]
pub enum Fit {
    /// Their commonest size, shrunk if it is large.
    #[default]
    Usual,
    /// This width and height.
    Size([usize; 2]),
    /// A model's size, channels and depth.
    Exactly(Picture),
}

impl Picture {
    const SHORTEST_SIDE: u64 = 4;

    /// Of this size, with so many values for each pixel.
    pub fn new([width, height]: [usize; 2], channels: usize) -> Self {
        Self { width, height, channels, is_deep: false }
    }

    /// A square with one channel.
    pub fn grey_square(side: usize) -> Self {
        Self::new([side; 2], 1)
    }

    /// From an array's axes after the first, if they can be an image's.
    pub(super) fn of_axes(axes: &[u64]) -> Option<Self> {
        let (height, width, channels) = match *axes {
            [height, width] | [1, height, width] => (height, width, 1),
            [height, width, channels @ (1 | 3)] => (height, width, channels as usize),
            _ => return None,
        };
        let picture = Self::new([width as usize, height as usize], channels);
        (height.min(width) >= Self::SHORTEST_SIDE).then_some(picture)
    }

    /// The length of a row that holds it.
    pub fn values(self) -> usize {
        self.width * self.height * self.channels
    }
}

impl fmt::Display for Picture {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let hue = if self.channels == 1 { "grey" } else { "colour" };
        write!(out, "{}x{} in {hue}", self.width, self.height)
    }
}
