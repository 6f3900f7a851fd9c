//! A whole factor, rounded before its product starts.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::super::matrix::Matrix;
use super::super::sizes::{PANEL, PANELS, STRIP};
use super::panel::Panel;
use super::round::Stretch;
use super::stretches;
use super::unit::Role;

/// For each strip of a left factor's rows or a right one's columns, each stretch of the terms.
#[derive(Default)]
pub struct Factor {
    strips: Vec<[Panel; PANELS]>,
    stretches: usize,
}

impl Factor {
    /// Each term is first multiplied by its entry in `multipliers`.
    pub fn fill_left<const TERMS: usize>(
        &mut self,
        level: Level,
        left: Matrix,
        multipliers: Option<&[f32]>,
    ) {
        self.fill::<TERMS>(level, left.turned(), Role::Left, multipliers, |panel| {
            dispatch!(level, simd => panel.finish_left::<_, TERMS>(simd));
        });
    }

    pub fn fill_right<const TERMS: usize>(&mut self, level: Level, right: Matrix, scale: f32) {
        self.fill::<TERMS>(level, right, Role::Right, None, |panel| {
            dispatch!(level, simd => panel.finish_right(simd, scale));
        });
    }

    /// The panels from this row or column to the end of its strip.
    #[inline(always)]
    pub fn panels(&self, first: usize, stretch: usize) -> &[Panel] {
        &self.strips[first / STRIP * self.stretches + stretch][first / PANEL % PANELS..]
    }

    fn fill<const TERMS: usize>(
        &mut self,
        level: Level,
        factor: Matrix,
        role: Role,
        multipliers: Option<&[f32]>,
        finish: impl Fn(&mut Panel) + Sync,
    ) {
        let all_terms = Vec::from_iter(stretches::<TERMS>(factor.rows));
        let count = factor.columns.div_ceil(STRIP) * all_terms.len();
        self.stretches = all_terms.len();
        self.strips.resize_with(self.strips.len().max(count), Default::default);
        self.strips[..count].par_iter_mut().enumerate().for_each(|(number, strip)| {
            let (first, terms) =
                (number / all_terms.len() * STRIP, all_terms[number % all_terms.len()].clone());
            let columns = first..factor.columns.min(first + STRIP);
            let panels = &mut strip[..columns.len().div_ceil(PANEL)];
            let stretch = Stretch { factor, role, terms, columns, multipliers };
            dispatch!(level, simd => stretch.round::<_, TERMS>(simd, panels));
            panels.iter_mut().for_each(&finish);
        });
    }
}
