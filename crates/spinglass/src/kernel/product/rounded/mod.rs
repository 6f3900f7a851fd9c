//! Products in whole numbers. An x86 processor multiplies twice as many 16-bit numbers as f32, and up
//! to four times as many bytes.
//!
//! Each stretch of a left row or a right column has its own unit. Sums are exact, so the one error
//! is the rounding of the factors. In 16 bits that is about TF32's, but small terms beside a large
//! one keep fewer digits. Rows that are mostly zeros are read as lists, with the same result.

mod band;
mod factor;
mod fused;
mod panel;
mod round;
mod unit;
mod weights;
mod word;

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::block::Block;
use super::matrix::Matrix;
use super::sizes::{PANEL, PANELS};
use super::{Product, Rounding};
use crate::Result;
use band::Band;
use factor::Factor;
pub use fused::FusedUpdate;
use panel::Panel;
use round::Stretch;
use unit::Role;
use weights::ByteMatrix;
pub use weights::RoundedWeights;
pub use word::{BYTES, SHORTS, add_dot};

/// The words in a stretch, which is as many as a list can number.
const STRETCH: usize = 256;

fn stretches<const TERMS: usize>(depth: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    let len = STRETCH * TERMS;
    (0..depth).step_by(len).map(move |start| start..depth.min(start + len))
}

pub fn multiply(level: Level, product: &Product, rounding: Rounding) -> Result<()> {
    product.with_factors(|left, right| match rounding {
        Rounding::Fine => multiply_in::<SHORTS>(level, product, left, right, None),
        Rounding::CoarseWith(copy) if !left.transposed => {
            let (stored, mut copy) =
                (if right.transposed { right.turned() } else { right }, copy.lock());
            let bytes = copy.get_or_insert_with(|| ByteMatrix::new(level, stored));
            multiply_in::<BYTES>(level, product, left, right, Some(bytes))
        }
        _ => multiply_in::<BYTES>(level, product, left, right, None),
    })
}

/// The left factor is rounded first. Each thread then rounds strips of the right one, or takes them
/// from its `bytes`.
fn multiply_in<const TERMS: usize>(
    level: Level,
    product: &Product,
    left: Matrix,
    right: Matrix,
    bytes: Option<&ByteMatrix>,
) -> Result<()> {
    thread_local!(static SPARE: Cell<Factor> = Cell::default());
    let mut rounded = SPARE.take();
    rounded.fill_left::<TERMS>(
        level,
        left,
        bytes.filter(|_| !right.transposed).map(ByteMatrix::units),
    );
    product.for_each_block(|block| {
        dispatch!(level, simd => fill_block::<_, TERMS>(simd, block, product, &rounded, right, bytes));
    })?;
    SPARE.set(rounded);
    Ok(())
}

#[simd]
fn fill_block<S: Simd, const TERMS: usize>(
    simd: S,
    block: &mut Block,
    product: &Product,
    left: &Factor,
    right: Matrix,
    bytes: Option<&ByteMatrix>,
) {
    thread_local!(static SPARE: Cell<[Panel; PANELS]> = Cell::default());
    let mut spare = SPARE.take();
    let panels = &mut spare[..block.columns().len().div_ceil(PANEL)];
    for (stretch, terms) in stretches::<TERMS>(right.rows).enumerate() {
        let columns = block.columns();
        match bytes {
            Some(bytes) if right.transposed => {
                bytes.fill_transposed(simd, terms, columns.start, panels)
            }
            Some(bytes) => bytes.fill(simd, terms, columns.start, panels),
            None => Stretch { factor: right, role: Role::Right, terms, columns, multipliers: None }
                .round::<S, TERMS>(simd, panels),
        }
        for panel in &mut *panels {
            panel.finish_right(simd, product.scale);
        }
        let keep = if stretch == 0 { product.keep } else { 1.0 };
        for row in block.rows().step_by(PANEL) {
            Band::<TERMS> {
                row,
                left: &left.panels(row, stretch)[0],
                right: panels,
                keep,
                upcoming: &[],
            }
            .write(simd, block);
        }
    }
    SPARE.set(spare);
}

#[cfg(test)]
mod tests;
