//! Splits each row at random into the units that a NADE is shown, and those that it must predict.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::{select, where_known};
use crate::kernel::cuda::Argument::{Float, In, Out, Random, Size};
use crate::kernel::cuda::{Gpu, WARP};
use crate::kernel::{Kernel, assign, host};
use crate::units::Coding;
use crate::{Key, Result};

/// Each row shows a random share of its units, but never all its known ones.
pub struct Conceal<'a> {
    /// These two receive the rows, with NaN for each unit that went to the other.
    pub shown: &'a Tensor,
    pub targets: &'a Tensor,
    pub rows: &'a Tensor,
    pub coding: &'a Coding,
    /// The share is a uniform number to this power.
    pub skew: f32,
    pub key: Key,
}

impl Kernel for Conceal<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.rows.device()
    }

    fn reference(&self) -> Result<()> {
        let (rows, units) = (self.rows, self.coding.count());
        let uniform = self.key.uniform((rows.dim(0)?, units + 1), self.device())?;
        let ranks = select(&uniform, &self.coding.owners)?;
        let last = where_known(rows, &ranks)?.max_keepdim(1)?;
        let is_shown = ranks
            .broadcast_lt(&uniform.narrow(1, units, 1)?.powf(self.skew.into())?.minimum(&last)?)?;
        let missing = (rows * f64::NAN)?;
        assign(self.shown, &is_shown.where_cond(rows, &missing)?)?;
        assign(self.targets, &is_shown.where_cond(&missing, rows)?)
    }

    fn cpu(&self) -> Result<()> {
        let (rows, Coding { firsts, owners, .. }) = (host::read::<f32>(self.rows)?, self.coding);
        let rows = &*rows;
        host::write_rows(self.shown, Some(self.targets), |number, shown, targets| {
            let row = &rows[number * shown.len()..][..shown.len()];
            let mut ranks = vec![0.0; firsts.len() + 1];
            dispatch!(Level::new(), simd => self.key.fill_uniform(simd, number, &mut ranks));
            let known =
                firsts.iter().zip(&ranks).filter(|(first, _)| !row[**first as usize].is_nan());
            let share = known
                .fold(0f32, |last, (_, &rank)| last.max(rank))
                .min(ranks[firsts.len()].powf(self.skew));
            let outputs = shown.iter_mut().zip(targets.unwrap_or_default());
            for ((shown, target), (&value, &owner)) in outputs.zip(row.iter().zip(owners)) {
                let is_shown = ranks[owner as usize] < share;
                *shown = if is_shown { value } else { f32::NAN };
                *target = if is_shown { f32::NAN } else { value };
            }
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (len, columns) = (self.rows.dim(0)?, self.coding.owners.len());
        let (cells, table) = (len * columns, gpu.kept.coding(self.coding)?);
        let arguments = [
            Out(self.shown, cells),
            Out(self.targets, cells),
            In(self.rows, cells),
            table.entries(),
            Size(self.coding.count()),
            Size(columns),
            Float(self.skew),
            Random(self.key),
        ];
        gpu.launch("conceal", len * WARP, &arguments)
    }
}
