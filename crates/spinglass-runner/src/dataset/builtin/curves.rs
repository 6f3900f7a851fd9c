//! The curves of Hinton and Salakhutdinov (2006): a cubic spline through three random points.

use anyhow::Result;
use candle_core::Device;
use rayon::prelude::*;
use spinglass::Key;

use spinglass_data::{Array, Picture, Values};

const SIDE: usize = 28;
const MARGIN: f32 = 2.0;
/// The least distance between the points' x values.
const GAP: f32 = 2.0;
/// A pixel has this much ink, less its distance from the curve, from 0 to 1.
const REACH: f32 = 1.25;
/// The straight pieces that stand for each half of a curve.
const PIECES: usize = 32;

type Point = [f32; 2];

pub fn generate(test: bool) -> Result<Array> {
    let rows = if test { 10_000 } else { 20_000 };
    let uniforms = Key::new(2006).fold(u64::from(test)).uniform((rows, 6), &Device::Cpu)?;
    let images = uniforms.to_vec2::<f32>()?.into_par_iter().flat_map_iter(|mut uniforms| {
        // Sorted points in a shortened range, moved apart again, are uniform over those allowed.
        uniforms[..3].sort_by(f32::total_cmp);
        let span = SIDE as f32 - 2.0 * MARGIN;
        let x = |n: usize| MARGIN + uniforms[n] * (span - 2.0 * GAP) + n as f32 * GAP;
        draw(&spline(std::array::from_fn(|n| [x(n), MARGIN + uniforms[3 + n] * span])))
    });
    let mut array = Array::new(SIDE * SIDE, Values::Bytes(images.collect()));
    array.picture = Some(Picture::grey_square(SIDE));
    Ok(array)
}

/// Points along the natural spline, which is straight at both ends.
fn spline([first, middle, last]: [Point; 3]) -> Vec<Point> {
    let slope = |[x, y]: Point| (y - middle[1]) / (x - middle[0]);
    let bend = 3.0 * (slope(last) - slope(first)) / (last[0] - first[0]);
    let toward_middle = |[x, y]: Point, piece: usize| {
        let (t, run) = (piece as f32 / PIECES as f32, middle[0] - x);
        [x + t * run, y + t * (middle[1] - y) + bend * run * run * (t.powi(3) - t) / 6.0]
    };
    let second_half = (0..PIECES).rev().map(|piece| toward_middle(last, piece));
    (0..=PIECES).map(|piece| toward_middle(first, piece)).chain(second_half).collect()
}

fn draw(points: &[Point]) -> [u8; SIDE * SIDE] {
    let mut image = [0; SIDE * SIDE];
    for (&from, &to) in points.iter().zip(&points[1..]) {
        let near = |axis: usize| {
            let (low, high) = (from[axis].min(to[axis]), from[axis].max(to[axis]));
            (low - REACH) as usize..((high + REACH).ceil() as usize).min(SIDE)
        };
        for (x, y) in near(1).flat_map(|y| near(0).map(move |x| (x, y))) {
            let ink =
                (REACH - distance([x as f32 + 0.5, y as f32 + 0.5], from, to)).clamp(0.0, 1.0);
            image[y * SIDE + x] = image[y * SIDE + x].max((255.0 * ink).round() as u8);
        }
    }
    image
}

/// From a point to a straight piece.
fn distance([x, y]: Point, from: Point, to: Point) -> f32 {
    let ([x, y], [run, rise]) = ([x - from[0], y - from[1]], [to[0] - from[0], to[1] - from[1]]);
    let along = ((x * run + y * rise) / (run * run + rise * rise)).clamp(0.0, 1.0);
    (x - along * run).hypot(y - along * rise)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spline_meets_its_points_with_no_corner_in_the_middle() {
        let knots = [[3.0, 20.0], [9.0, 4.0], [25.0, 12.0]];
        let points = spline(knots);
        assert_eq!([points[0], points[PIECES], points[2 * PIECES]], knots);
        // With bend 3 × (1/2 + 8/3) / 22, the slope at the middle is −8/3 + 6 × bend / 3.
        let slope =
            |at: usize| (points[at + 1][1] - points[at][1]) / (points[at + 1][0] - points[at][0]);
        assert!((slope(PIECES - 1) + 1.803).abs() < 0.05 && (slope(PIECES) + 1.803).abs() < 0.12);
    }
}
