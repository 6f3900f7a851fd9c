//! What 1 stands for in a rounded column, and the rounding itself.

use fearless_simd::{f32x16, i32x16, prelude::*, u8x64};

use super::super::sizes::{Line, PANEL};
use super::word::{SHORTS, largest_byte};
use crate::kernel::pointwise::ROUND;

/// √2³¹, less what rounding can add to the length of a stretch.
const LONGEST: f32 = 46_300.0;
/// Keeps sizes and their inverses out of the denormals.
const FLOOR: f32 = 1e-30;
/// Adding this leaves a whole number in the second byte, and its fraction in the first.
const ROUND_TO_BYTE: f32 = ROUND / 256.0;

/// What decides a unit, in each lane.
#[derive(Clone, Copy)]
pub struct Size<S: Simd, const TERMS: usize> {
    squares: f32x16<S>,
    /// The bits of the largest magnitude. Compared as whole numbers, they keep a NaN.
    largest: i32x16<S>,
}

impl<S: Simd, const TERMS: usize> Size<S, TERMS> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        let floor = f32x16::splat(simd, FLOOR);
        Self { squares: floor, largest: floor.bitcast() }
    }

    #[inline(always)]
    pub fn include(&mut self, values: f32x16<S>) {
        if TERMS == SHORTS {
            self.squares = values.mul_add(values, self.squares);
        }
        self.largest = self.largest.max(values.abs().bitcast::<i32x16<S>>());
    }

    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        Self { squares: self.squares + other.squares, largest: self.largest.max(other.largest) }
    }

    /// The size of all the lanes together, in every lane.
    #[inline(always)]
    pub fn overall(self) -> Self {
        let simd = self.squares.simd;
        Self {
            squares: f32x16::splat(simd, self.squares.reduce_sum()),
            largest: i32x16::splat(simd, self.largest.reduce_max()),
        }
    }

    /// The units and their inverses. The unit of a column with a NaN or an infinity is not finite,
    /// so neither is any product of it.
    ///
    /// Bytes use their whole range. A 16-bit unit is a power of two, as fine as keeps the column's
    /// length under √2³¹, so that no dot product overflows.
    #[inline(always)]
    pub fn units(self) -> (Line, f32x16<S>) {
        let (simd, largest) = (self.squares.simd, self.largest.bitcast::<f32x16<S>>());
        if TERMS != SHORTS {
            let widest = largest_byte(simd) as f32;
            return ((largest * widest.recip()).to_array(), f32x16::splat(simd, widest) / largest);
        }
        let (length, widest) = (self.squares.sqrt(), f32x16::splat(simd, i16::MAX.into()));
        let finest = (f32x16::splat(simd, LONGEST) / length).min(widest / largest);
        let scale: f32x16<S> = (finest.bitcast::<i32x16<S>>() & (0xff << 23)).bitcast();
        ((f32x16::splat(simd, 1.0) / scale + length * 0.0).to_array(), scale)
    }
}

/// A factor's part in a product, which says how its bytes are rounded.
///
/// Rounding to the nearest byte would drop all small values beside a large one, and with them the
/// negative phase of a rare feature. So a dither is added, and the sum is rounded down, which is right
/// on average and leaves zeros as they are. The dither follows from a value's place.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Left,
    Right,
    /// A right factor that stays in its place from batch to batch, where a dither would not average out.
    Weights,
}

impl Role {
    /// In 256ths: the first dither, and what each further term and column adds to it, modulo 1. The
    /// steps are odd, and far from simple fractions of 256 and from multiples of each other.
    #[inline(always)]
    fn dither(self) -> (usize, [usize; 2]) {
        match self {
            Self::Left => (0, [159, 107]),
            Self::Right => (0, [107, 159]),
            Self::Weights => (128, [0, 0]),
        }
    }
}

/// Rounds lines that follow each other along the terms. It leaves a 16-bit number in the low half of
/// each lane, or a byte in its second byte, and anything in the rest.
#[derive(Clone, Copy)]
pub struct Rounder<S: Simd, const TERMS: usize> {
    scale: f32x16<S>,
    addend: f32x16<S>,
    dither_step: i32x16<S>,
}

impl<S: Simd, const TERMS: usize> Rounder<S, TERMS> {
    /// For lines of one term from sixteen columns, starting at this term and column.
    #[inline(always)]
    pub fn across(scale: f32x16<S>, role: Role, corner: [usize; 2]) -> Self {
        let [for_term, for_column] = role.dither().1;
        Self::new(scale, role, corner, for_column, for_term)
    }

    /// For lines of sixteen terms from one column.
    #[inline(always)]
    pub fn along(scale: f32x16<S>, role: Role, corner: [usize; 2]) -> Self {
        let [for_term, _] = role.dither().1;
        Self::new(scale, role, corner, for_term, PANEL * for_term)
    }

    #[inline(always)]
    fn new(
        scale: f32x16<S>,
        role: Role,
        corner: [usize; 2],
        for_lane: usize,
        for_line: usize,
    ) -> Self {
        let simd = scale.simd;
        let dither_step = i32x16::splat(simd, (for_line % 256) as i32);
        if TERMS == SHORTS {
            return Self { scale, addend: f32x16::splat(simd, ROUND), dither_step };
        }
        let (start, steps) = role.dither();
        let first = (start + corner[0] * steps[0] + corner[1] * steps[1]) % 256;
        let lanes = i32x16::load_array(simd, std::array::from_fn(|lane| lane as i32));
        let dither = (lanes * for_lane as i32 + first as i32) & 0xff;
        let zero = if role == Role::Left { 0 } else { largest_byte(simd) };
        let addend = dither | (ROUND_TO_BYTE + zero as f32).to_bits() as i32;
        Self { scale, addend: addend.bitcast(), dither_step }
    }

    #[inline(always)]
    pub fn round(&mut self, values: f32x16<S>) -> i32x16<S> {
        let rounded = values.mul_add(self.scale, self.addend).bitcast();
        if TERMS != SHORTS {
            let step = self.dither_step.bitcast::<u8x64<S>>();
            self.addend = (self.addend.bitcast::<u8x64<S>>() + step).bitcast();
        }
        rounded
    }
}
