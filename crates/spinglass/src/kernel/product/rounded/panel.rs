//! Sixteen columns of a factor, rounded to 16-bit whole numbers.
//!
//! Each column gets a power of two for its unit, as fine as keeps its length under √2³¹. No dot
//! product can then overflow, so sums are exact in any order.

use std::ops::Range;

use fearless_simd::{f32x16, i16x32, i32x16, prelude::*};
use fearless_simd_macros::simd;

use super::super::line;
use super::super::matrix::Matrix;
use super::super::nonzeros::Nonzeros;
use super::super::prefetch::prefetch;
use super::super::sizes::{DEPTH, Line, PANEL, PANELS};
use super::super::transpose::Square;
use crate::kernel::pointwise::ROUND;

/// √2³¹, less the ½√[`DEPTH`] that rounding can add.
const LONGEST: f32 = 46_300.0;
const PREFETCH_ROWS: usize = 16;

/// Two neighbouring terms in each lane.
pub type Pairs = [i32; PANEL];

/// What each line of a panel's squares holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Order {
    /// One pair of terms, from every column.
    #[default]
    ByTerm,
    /// Sixteen pairs of terms, from one column.
    ByColumn,
}

/// At most [`DEPTH`] terms. Columns past the factor's edge hold anything.
#[derive(Default)]
pub struct Panel {
    /// Each has sixteen pairs of terms. Terms past the end are zeros.
    pub squares: Vec<Square>,
    pub order: Order,
    pub pairs: usize,
    /// What 1 stands for in each column.
    pub units: Line,
}

/// Rounds these terms and columns of `factor` into a panel for each sixteen columns.
#[inline(always)]
pub fn round<S: Simd>(
    simd: S,
    factor: Matrix,
    terms: Range<usize>,
    columns: Range<usize>,
    panels: &mut [Panel],
) {
    debug_assert!(terms.len() <= DEPTH && panels.len() == columns.len().div_ceil(PANEL));
    for panel in &mut *panels {
        panel.pairs = terms.len().div_ceil(2);
        panel.squares.resize(panel.pairs.div_ceil(PANEL), Square::default());
    }
    if factor.transposed {
        for (panel, column) in panels.iter_mut().zip(columns.clone().step_by(PANEL)) {
            let values = &factor.values[column * factor.rows + terms.start..];
            let shape = (terms.len(), PANEL.min(columns.end - column));
            panel.round_columns(simd, values, factor.rows, shape);
        }
    } else {
        let values = &factor.values[terms.start * factor.columns + columns.start..];
        match panels {
            [a] => round_rows(simd, values, factor.columns, terms.len(), [a]),
            [a, b] => round_rows(simd, values, factor.columns, terms.len(), [a, b]),
            [a, b, c] => round_rows(simd, values, factor.columns, terms.len(), [a, b, c]),
            [a, b, c, d] => round_rows(simd, values, factor.columns, terms.len(), [a, b, c, d]),
            _ => unreachable!("a strip has from 1 to {PANELS} panels"),
        }
    }
}

/// For a factor that is stored term by term. Panels go together, since they share cache lines.
#[simd]
fn round_rows<S: Simd, const WIDTH: usize>(
    simd: S,
    values: &[f32],
    stride: usize,
    terms: usize,
    panels: [&mut Panel; WIDTH],
) {
    let mut sizes = [Size::zero(simd); WIDTH];
    for term in 0..terms {
        for j in 0..=WIDTH {
            prefetch(values, (term + PREFETCH_ROWS) * stride + j * PANEL);
        }
        let lines = load_lines::<S, WIDTH>(simd, &values[term * stride..]);
        for j in 0..WIDTH {
            sizes[j].include(lines[j]);
        }
    }
    let zeros = [f32x16::splat(simd, 0.0); WIDTH];
    let (mut scales, pairs) = (zeros, terms.div_ceil(2));
    let mut outs: [&mut [Pairs]; WIDTH] = std::array::from_fn(|_| Default::default());
    for (j, panel) in panels.into_iter().enumerate() {
        scales[j] = sizes[j].choose_scale(&mut panel.units);
        panel.order = Order::ByTerm;
        let (out, padding) = Square::lines_mut(&mut panel.squares).split_at_mut(pairs);
        padding.fill([0; PANEL]);
        outs[j] = out;
    }
    for pair in 0..pairs {
        let low = load_lines::<S, WIDTH>(simd, &values[2 * pair * stride..]);
        let high = match 2 * pair + 1 < terms {
            true => load_lines(simd, &values[(2 * pair + 1) * stride..]),
            false => zeros,
        };
        for j in 0..WIDTH {
            let (low, high) = (to_whole(low[j], scales[j]), to_whole(high[j], scales[j]));
            ((low & 0xffff) | (high << 16)).store_array(&mut outs[j][pair]);
        }
    }
}

/// They may run on into the next row, and only the factor's last rows can fall short.
#[inline(always)]
fn load_lines<S: Simd, const WIDTH: usize>(simd: S, values: &[f32]) -> [f32x16<S>; WIDTH] {
    let mut lines = [f32x16::splat(simd, 0.0); WIDTH];
    if let Some(whole) = values.get(..WIDTH * PANEL) {
        for j in 0..WIDTH {
            lines[j] = line::load(simd, &whole[j * PANEL..]);
        }
    } else {
        for j in 0..WIDTH {
            lines[j] = line::load(simd, &values[j * PANEL..]);
        }
    }
    lines
}

impl Panel {
    /// For a factor that is stored column by column.
    #[simd]
    fn round_columns<S: Simd>(
        &mut self,
        simd: S,
        values: &[f32],
        stride: usize,
        shape: (usize, usize),
    ) {
        let ((terms, columns), mut squares, mut largest) = (shape, [0.0; PANEL], [0.0; PANEL]);
        for column in 0..columns {
            let mut sizes = [Size::zero(simd); 2];
            let (twos, rest) = values[column * stride..][..terms].as_chunks::<{ 2 * PANEL }>();
            for (number, two) in twos.iter().enumerate() {
                for (half, size) in sizes.iter_mut().enumerate() {
                    prefetch(values, (column + 4) * stride + (2 * number + half) * PANEL);
                    size.include(line::load(simd, &two[half * PANEL..]));
                }
            }
            for (size, values) in sizes.iter_mut().zip(rest.chunks(PANEL)) {
                size.include(line::load(simd, values));
            }
            squares[column] = (sizes[0].squares + sizes[1].squares).reduce_sum();
            largest[column] = sizes[0].largest.max(sizes[1].largest).reduce_max();
        }
        let squares = f32x16::load_array(simd, squares) + Size::zero(simd).squares;
        let size = Size { squares, largest: f32x16::load_array(simd, largest) };
        let scales = size.choose_scale(&mut self.units).to_array();
        self.order = Order::ByColumn;
        for (column, &scale) in scales[..columns].iter().enumerate() {
            let scale = f32x16::splat(simd, scale);
            let (twos, rest) = values[column * stride..][..terms].as_chunks::<{ 2 * PANEL }>();
            for (square, two) in self.squares.iter_mut().zip(twos) {
                pair_up(two, scale).store_array(&mut square.0[column]);
            }
            if !rest.is_empty() {
                pair_up(rest, scale).store_array(&mut self.squares[twos.len()].0[column]);
            }
        }
        // Whoever counts zeros must not see what an earlier factor left.
        for square in &mut self.squares {
            square.0[columns..].fill([0; PANEL]);
        }
    }

    #[simd]
    pub fn arrange<S: Simd>(&mut self, simd: S, order: Order) {
        if std::mem::replace(&mut self.order, order) != order {
            for square in &mut self.squares {
                *square = square.transposed(simd);
            }
        }
    }

    /// The share of the pairs that are not zero.
    #[simd]
    pub fn density<S: Simd>(&self, simd: S) -> f32 {
        let mut count = 0;
        for line in Square::lines(&self.squares) {
            count += i32x16::load_array_ref(simd, line).simd_ne(0).to_bitmask().count_ones();
        }
        count as f32 / (PANEL * self.pairs) as f32
    }

    /// Lists the non-zero pairs of each column.
    #[simd]
    pub fn list<S: Simd>(&self, simd: S, lists: &mut Nonzeros) {
        debug_assert!(self.order == Order::ByColumn);
        lists.clear();
        for column in 0..PANEL {
            lists.push(
                simd,
                self.squares.len(),
                #[inline(always)]
                |square| i32x16::load_array_ref(simd, &self.squares[square].0[column]),
            );
        }
    }

    /// A line for each pair of terms.
    #[inline(always)]
    pub fn lines(&self) -> &[Pairs] {
        debug_assert!(self.order == Order::ByTerm);
        &Square::lines(&self.squares)[..self.pairs]
    }
}

/// What decides a unit, in each lane.
#[derive(Clone, Copy)]
struct Size<S: Simd> {
    squares: f32x16<S>,
    largest: f32x16<S>,
}

impl<S: Simd> Size<S> {
    #[inline(always)]
    fn zero(simd: S) -> Self {
        // The floor keeps the sums out of the denormals.
        Self { squares: f32x16::splat(simd, 1e-30), largest: f32x16::splat(simd, 0.0) }
    }

    #[inline(always)]
    fn include(&mut self, values: f32x16<S>) {
        self.squares = values.mul_add(values, self.squares);
        self.largest = self.largest.max(values.abs());
    }

    /// Writes the units, and returns their inverses.
    #[inline(always)]
    fn choose_scale(self, units: &mut Line) -> f32x16<S> {
        let (simd, length) = (self.squares.simd, self.squares.sqrt());
        let widest = f32x16::splat(simd, i16::MAX.into());
        let finest = (f32x16::splat(simd, LONGEST) / length).min(widest / self.largest);
        let scale: f32x16<S> = (finest.bitcast::<i32x16<S>>() & (0xff << 23)).bitcast();
        // A NaN or an infinity must reach the product.
        (f32x16::splat(simd, 1.0) / scale + length * 0.0).store_array(units);
        scale
    }
}

/// Right in its low 16 bits only.
#[inline(always)]
fn to_whole<S: Simd>(values: f32x16<S>, scale: f32x16<S>) -> i32x16<S> {
    values.mul_add(scale, ROUND).bitcast()
}

/// Up to 32 neighbouring terms, rounded.
#[inline(always)]
fn pair_up<S: Simd>(values: &[f32], scale: f32x16<S>) -> i32x16<S> {
    let (first, second) = values.split_at(PANEL.min(values.len()));
    let first: i16x32<S> = to_whole(line::load(scale.simd, first), scale).bitcast();
    let second: i16x32<S> = to_whole(line::load(scale.simd, second), scale).bitcast();
    first.unzip_low(second).bitcast()
}
