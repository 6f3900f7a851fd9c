//! Rounds f32 values into panels, whichever way they are stored.

use std::ops::Range;

use fearless_simd::{f32x16, i32x16, prelude::*};
use fearless_simd_macros::simd;

use super::super::line;
use super::super::matrix::Matrix;
use super::super::prefetch::prefetch;
use super::super::sizes::{PANEL, PANELS};
use super::super::transpose::Square;
use super::panel::{Order, Panel};
use super::unit::{Role, Rounder, Size};
use super::word::{Words, join_across, join_along};

const PREFETCH_ROWS: usize = 16;

/// Some of the terms, in up to a strip of the columns, of a right factor or of a left one's transpose.
pub struct Stretch<'a> {
    pub factor: Matrix<'a>,
    pub role: Role,
    pub terms: Range<usize>,
    pub columns: Range<usize>,
    /// What each of the factor's terms is multiplied by first. It must be stored column by column.
    pub multipliers: Option<&'a [f32]>,
}

impl Stretch<'_> {
    /// Fills a panel for each sixteen columns.
    #[simd]
    #[inline(never)]
    pub fn round<S: Simd, const TERMS: usize>(&self, simd: S, panels: &mut [Panel]) {
        let Self { factor, role, ref terms, ref columns, multipliers } = *self;
        debug_assert!(factor.transposed || multipliers.is_none());
        for panel in &mut *panels {
            panel.resize(terms.len().div_ceil(TERMS));
        }
        if !factor.transposed {
            return match panels {
                [a] => self.round_rows::<S, TERMS, 1>(simd, [a]),
                [a, b] => self.round_rows::<S, TERMS, 2>(simd, [a, b]),
                [a, b, c] => self.round_rows::<S, TERMS, 3>(simd, [a, b, c]),
                [a, b, c, d] => self.round_rows::<S, TERMS, 4>(simd, [a, b, c, d]),
                _ => unreachable!("a strip has from 1 to {PANELS} panels"),
            };
        }
        let multipliers = multipliers.map(|all| &all[terms.clone()]);
        for (panel, first) in panels.iter_mut().zip(columns.clone().step_by(PANEL)) {
            let (lanes, ahead) = (PANEL.min(columns.end - first), 4 * factor.rows);
            for (lane, column) in (first..).take(lanes).enumerate() {
                let values = &factor.values[column * factor.rows..][terms.clone()];
                let source =
                    Column { values, multipliers, role, corner: [terms.start, column], ahead };
                panel.units[lane] = source.round::<S, TERMS>(simd, &mut panel.squares, lane);
            }
            // Whoever counts zeros must not see what an earlier factor left.
            for square in &mut panel.squares {
                square.0[lanes..].fill([0; PANEL]);
            }
            panel.order = Order::ByColumn;
        }
    }

    /// For a factor that is stored term by term. Panels go together, since they share cache lines.
    #[simd]
    #[expect(clippy::needless_range_loop, reason = "fixed indices unroll into registers")]
    fn round_rows<S: Simd, const TERMS: usize, const WIDTH: usize>(
        &self,
        simd: S,
        panels: [&mut Panel; WIDTH],
    ) {
        let (stride, terms) = (self.factor.columns, self.terms.len());
        let values = &self.factor.values[self.terms.start * stride + self.columns.start..];
        let mut sizes = [Size::<S, TERMS>::zero(simd); WIDTH];
        for term in 0..terms {
            for j in 0..=WIDTH {
                prefetch(values, (term + PREFETCH_ROWS) * stride + j * PANEL);
            }
            let lines = load_lines::<S, WIDTH>(simd, &values[term * stride..]);
            for j in 0..WIDTH {
                sizes[j].include(lines[j]);
            }
        }
        let (zero, words) = (f32x16::splat(simd, 0.0), terms.div_ceil(TERMS));
        let mut rounders = [Rounder::<S, TERMS>::across(zero, self.role, [0, 0]); WIDTH];
        let mut outs: [&mut [Words]; WIDTH] = std::array::from_fn(|_| Default::default());
        for (j, panel) in panels.into_iter().enumerate() {
            let (units, scale) = sizes[j].units();
            let corner = [self.terms.start, self.columns.start + j * PANEL];
            rounders[j] = Rounder::across(scale, self.role, corner);
            (panel.units, panel.order) = (units, Order::ByTerm);
            let (out, padding) = Square::lines_mut(&mut panel.squares).split_at_mut(words);
            padding.fill([0; PANEL]);
            outs[j] = out;
        }
        for word in 0..words {
            let mut rounded = [[i32x16::splat(simd, 0); TERMS]; WIDTH];
            for i in 0..TERMS {
                let lines = match TERMS * word + i {
                    term if term < terms => load_lines(simd, &values[term * stride..]),
                    _ => [zero; WIDTH],
                };
                for j in 0..WIDTH {
                    rounded[j][i] = rounders[j].round(lines[j]);
                }
            }
            for j in 0..WIDTH {
                join_across(rounded[j]).store_array(&mut outs[j][word]);
            }
        }
    }
}

/// The terms of a column, lying side by side.
pub struct Column<'a> {
    pub values: &'a [f32],
    pub multipliers: Option<&'a [f32]>,
    pub role: Role,
    /// Its first term's number, and its own.
    pub corner: [usize; 2],
    /// How far on are the values to fetch meanwhile.
    pub ahead: usize,
}

impl Column<'_> {
    /// Fills this line of each square, and returns the unit.
    #[inline(always)]
    pub fn round<S: Simd, const TERMS: usize>(
        &self,
        simd: S,
        squares: &mut [Square],
        lane: usize,
    ) -> f32 {
        let (step, whole) = (TERMS * PANEL, self.values.len() / (TERMS * PANEL));
        let last = self.load::<S, TERMS>(simd, whole * step..self.values.len());
        let mut sizes = [Size::<S, TERMS>::zero(simd); TERMS];
        for first in (0..whole).map(|number| number * step) {
            let lines = self.load::<S, TERMS>(simd, first..first + step);
            for i in 0..TERMS {
                prefetch(self.values, self.ahead + first + i * PANEL);
                sizes[i].include(lines[i]);
            }
        }
        let mut size = Size::zero(simd);
        for i in 0..TERMS {
            sizes[i].include(last[i]);
            size = size.merge(sizes[i]);
        }
        let (units, scale) = size.overall().units();
        let mut rounder = Rounder::<S, TERMS>::along(scale, self.role, self.corner);
        for (number, square) in squares[..whole].iter_mut().enumerate() {
            let lines = self.load(simd, number * step..(number + 1) * step);
            round_along(&mut rounder, lines).store_array(&mut square.0[lane]);
        }
        if let Some(square) = squares.get_mut(whole) {
            round_along(&mut rounder, last).store_array(&mut square.0[lane]);
        }
        units[0]
    }

    #[inline(always)]
    fn load<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        terms: Range<usize>,
    ) -> [f32x16<S>; COUNT] {
        let mut lines = load_lines(simd, &self.values[terms.clone()]);
        if let Some(multipliers) = self.multipliers {
            for (line, &by) in
                lines.iter_mut().zip(&load_lines::<S, COUNT>(simd, &multipliers[terms]))
            {
                *line *= by;
            }
        }
        lines
    }
}

#[inline(always)]
fn round_along<S: Simd, const TERMS: usize>(
    rounder: &mut Rounder<S, TERMS>,
    lines: [f32x16<S>; TERMS],
) -> i32x16<S> {
    let mut rounded = [i32x16::splat(lines[0].simd, 0); TERMS];
    for i in 0..TERMS {
        rounded[i] = rounder.round(lines[i]);
    }
    join_along(rounded)
}

/// The first values, with zeros for any that are lacking.
#[inline(always)]
fn load_lines<S: Simd, const COUNT: usize>(simd: S, values: &[f32]) -> [f32x16<S>; COUNT] {
    let mut lines = [f32x16::splat(simd, 0.0); COUNT];
    if let Some(whole) = values.get(..COUNT * PANEL) {
        for j in 0..COUNT {
            lines[j] = line::load(simd, &whole[j * PANEL..]);
        }
    } else {
        for j in 0..COUNT {
            if j * PANEL < values.len() {
                lines[j] = line::load(simd, &values[j * PANEL..]);
            }
        }
    }
    lines
}
