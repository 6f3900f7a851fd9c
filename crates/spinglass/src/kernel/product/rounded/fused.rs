//! An update of a weight matrix by a gradient that is a product.
//!
//! On the CPU that gradient never reaches memory. A thread multiplies out sixteen of its rows, updates
//! those rows of the weights, and rounds them for the next batch, all within its cache.

use std::cell::Cell;

use candle_core::Device;
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::super::block::Block;
use super::super::line::Lines;
use super::super::sizes::{PANEL, STRIP};
use super::super::{Product, Rounding};
use super::band::Band;
use super::factor::Factor;
use super::stretches;
use super::weights::{ByteBand, RoundedWeights};
use super::word::{BYTES, SHORTS};
use crate::Result;
use crate::error::require;
use crate::kernel::cuda::Gpu;
use crate::kernel::update::{Update, pieces};
use crate::kernel::{Kernel, host};

pub struct FusedUpdate<'a, U, const N: usize> {
    /// Its output is the update's gradient, and may or may not be written.
    pub gradient: Product<'a>,
    pub update: U,
    /// The copy of the weights that are updated, if they may have one.
    pub rounded: Option<&'a RoundedWeights>,
}

impl<U: Update<N>, const N: usize> Kernel for FusedUpdate<'_, U, N> {
    type Output = ();

    fn device(&self) -> &Device {
        self.gradient.device()
    }

    fn reference(&self) -> Result<()> {
        self.gradient.reference()?;
        self.update.reference()
    }

    fn cpu(&self) -> Result<()> {
        self.cpu_at(Level::new())
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        self.gradient.cuda(gpu)?;
        self.update.cuda(gpu)
    }
}

impl<U: Update<N>, const N: usize> FusedUpdate<'_, U, N> {
    pub(super) fn cpu_at(&self, level: Level) -> Result<()> {
        let rounding = self.gradient.rounding_on_cpu()?.filter(|_| self.gradient.keep == 0.0);
        if let Some(Rounding::Coarse | Rounding::CoarseWith(_)) = rounding {
            return self.in_bands::<BYTES>(level);
        }
        self.rounded.into_iter().for_each(RoundedWeights::forget);
        if rounding.is_some() {
            return self.in_bands::<SHORTS>(level);
        }
        self.gradient.cpu_at(level)?;
        self.update.cpu()
    }

    fn in_bands<const TERMS: usize>(&self, level: Level) -> Result<()> {
        thread_local!(static SPARE: Cell<[Factor; 2]> = Cell::default());
        let ((rows, columns, depth), mut factors) = (self.gradient.sizes()?, SPARE.take());
        let suits = self.update.changed().iter().all(|it| it.elem_count() == rows * columns);
        require!(suits, "a gradient of {rows}×{columns} does not suit its update");
        self.gradient.with_factors(|left, right| {
            let [rounded_left, rounded_right] = &mut factors;
            rayon::join(
                || rounded_left.fill_left::<TERMS>(level, left, None),
                || rounded_right.fill_right::<TERMS>(level, right, self.gradient.scale),
            );
            Ok(())
        })?;
        let mut copy = self.rounded.map(RoundedWeights::lock);
        let mut bytes = copy.iter_mut().flat_map(|it| it.as_mut()).flat_map(|it| it.bands());
        let job = Job { factors: &factors, update: &self.update, columns, depth };
        host::write_all(self.update.changed(), |changed| {
            let bands =
                Vec::from_iter(pieces(changed, PANEL * columns).map(|band| (band, bytes.next())));
            bands.into_par_iter().enumerate().with_max_len(2).for_each(|(number, (changed, bytes))| {
                dispatch!(level, simd => job.do_band::<_, TERMS, N>(simd, number * PANEL, changed, bytes));
            });
            Ok(())
        })?;
        SPARE.set(factors);
        Ok(())
    }
}

/// What every band shares.
struct Job<'a, U> {
    factors: &'a [Factor; 2],
    update: &'a U,
    columns: usize,
    depth: usize,
}

impl<U> Job<'_, U> {
    #[simd]
    fn do_band<S: Simd, const TERMS: usize, const N: usize>(
        &self,
        simd: S,
        row: usize,
        changed: [&mut [f32]; N],
        mut bytes: Option<ByteBand>,
    ) where
        U: Update<N>,
    {
        thread_local!(static GRADIENT: Cell<Lines> = Cell::default());
        let (mut lines, [left, right]) = (GRADIENT.take(), self.factors);
        let (rows, stride) =
            (changed[0].len() / self.columns, self.columns.next_multiple_of(PANEL));
        lines.resize(rows * stride / PANEL);
        let gradient = lines.get_mut().as_flattened_mut();
        for block in &mut Block::split(gradient, stride, STRIP, 1) {
            let upcoming = changed.each_ref().map(|it| &it[rows * block.columns().start..]);
            for stretch in 0..stretches::<TERMS>(self.depth).len() {
                let right =
                    &right.panels(block.columns().start, stretch)[..block.columns().len() / PANEL];
                let (keep, upcoming) =
                    if stretch == 0 { (0.0, &upcoming[..]) } else { (1.0, &[][..]) };
                Band::<TERMS> {
                    row: 0,
                    left: &left.panels(row, stretch)[0],
                    right,
                    keep,
                    upcoming,
                }
                .write(simd, block);
            }
        }
        for (lane, (mut row, gradient)) in
            pieces(changed, self.columns).zip(gradient.chunks(stride)).enumerate()
        {
            self.update.apply(simd, row.each_mut().map(|it| &mut **it), &gradient[..self.columns]);
            if let Some(bytes) = &mut bytes {
                bytes.round_row(simd, lane, row[0]);
            }
        }
        GRADIENT.set(lines);
    }
}
