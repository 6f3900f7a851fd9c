//! The shape of a row that is an image.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Pixels run row by row from the top, each with its channels together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// 1 for grey, or 3 for red, green and blue.
    pub channels: usize,
}

impl Picture {
    const SHORTEST_SIDE: u64 = 4;

    pub fn grey_square(side: usize) -> Self {
        Self { width: side, height: side, channels: 1 }
    }

    /// From an array's axes after the first, if they can be an image's.
    pub(super) fn of_axes(axes: &[u64]) -> Option<Self> {
        let (height, width, channels) = match *axes {
            [height, width] | [1, height, width] => (height, width, 1),
            [height, width, channels @ (1 | 3)] => (height, width, channels as usize),
            _ => return None,
        };
        let picture = Self { width: width as usize, height: height as usize, channels };
        (height.min(width) >= Self::SHORTEST_SIDE).then_some(picture)
    }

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
