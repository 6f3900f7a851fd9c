//! The little about a column's values that decides its kind.

use crate::dataset::Table;
use crate::format::values::Values;

#[derive(Clone, Copy)]
pub struct Range {
    pub low: f32,
    pub high: f32,
    pub is_whole: bool,
    pub has_zero: bool,
}

impl Range {
    const EMPTY: Self =
        Self { low: f32::INFINITY, high: f32::NEG_INFINITY, is_whole: true, has_zero: false };

    /// The range of the known values of each input.
    pub fn of_columns(table: &Table) -> Vec<Self> {
        let width = table.columns();
        match &table.values {
            Values::Bytes(bytes) if !bytes.is_empty() => {
                let (mut lows, mut highs) = (vec![u8::MAX; width], vec![u8::MIN; width]);
                for row in bytes.chunks_exact(width) {
                    for ((low, high), &byte) in lows.iter_mut().zip(&mut highs).zip(row) {
                        (*low, *high) = (byte.min(*low), byte.max(*high));
                    }
                }
                let between =
                    |(low, high): (u8, u8)| Self::of(low.into()).or(Self::of(high.into()));
                lows.into_iter().zip(highs).map(between).collect()
            }
            values => {
                let mut ranges = vec![Self::EMPTY; width];
                for (column, value) in (0..width).cycle().zip(values.iter()) {
                    if !value.is_nan() {
                        ranges[column] = ranges[column].or(Self::of(value));
                    }
                }
                ranges
            }
        }
    }

    pub fn union(ranges: impl IntoIterator<Item = Self>) -> Self {
        ranges.into_iter().fold(Self::EMPTY, Self::or)
    }

    fn of(value: f32) -> Self {
        let is_whole = value as i64 as f32 == value;
        Self { low: value, high: value, is_whole, has_zero: value == 0.0 }
    }

    fn or(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            is_whole: self.is_whole && other.is_whole,
            has_zero: self.has_zero || other.has_zero,
        }
    }

    /// Not above 0 for a column that is constant or all blank.
    pub fn span(self) -> f32 {
        self.high - self.low
    }

    pub fn is_within(self, low: f32, high: f32) -> bool {
        low <= self.low && self.high <= high
    }

    pub fn is_bits(self) -> bool {
        self.is_whole && self.is_within(0.0, 1.0)
    }

    pub fn is_spins(self) -> bool {
        self.is_whole && self.is_within(-1.0, 1.0) && !self.has_zero
    }

    /// The level of white, if these can be grey levels.
    pub fn white(self) -> Option<f32> {
        let white = if self.high > 127.0 { 255.0 } else { self.high.max(1.0) };
        self.is_within(0.0, 255.0).then_some(white)
    }
}
