//! The little about a column's values that decides its kind.

use super::Dataset;

#[derive(Clone, Copy)]
pub struct Range {
    pub low: f64,
    pub high: f64,
    pub is_whole: bool,
    pub has_zero: bool,
    pub has_missing: bool,
}

impl Range {
    const EMPTY: Self = Self {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
        is_whole: true,
        has_zero: false,
        has_missing: false,
    };

    /// The range of the known values of each input.
    pub fn of_columns(dataset: &Dataset) -> Vec<Self> {
        // Adding this to a smaller number rounds it.
        const ROUND: f64 = (1u64 << 52) as f64;
        let each = |value| vec![value; dataset.columns()];
        let (mut lows, mut highs) = (each(f64::INFINITY), each(f64::NEG_INFINITY));
        // Bits for a fraction, a zero and a missing value. Without branches, the loop is vector code.
        let mut marks = vec![0u64; dataset.columns()];
        dataset.scan(|_, inputs| {
            for (((low, high), marks), &x) in
                lows.iter_mut().zip(&mut highs).zip(&mut marks).zip(inputs)
            {
                (*low, *high) =
                    (if x < *low { x } else { *low }, if x > *high { x } else { *high });
                let is_fraction = (x.abs() < ROUND) & (x.abs() + ROUND - ROUND != x.abs());
                *marks |=
                    u64::from(is_fraction) | u64::from(x == 0.0) << 1 | u64::from(x.is_nan()) << 2;
            }
        });
        let ranges = lows.into_iter().zip(highs).zip(marks).map(|((low, high), marks)| Self {
            low,
            high,
            is_whole: marks & 1 == 0,
            has_zero: marks & 2 != 0,
            has_missing: marks & 4 != 0,
        });
        ranges.collect()
    }

    pub fn union(ranges: impl IntoIterator<Item = Self>) -> Self {
        ranges.into_iter().fold(Self::EMPTY, |all, other| Self {
            low: all.low.min(other.low),
            high: all.high.max(other.high),
            is_whole: all.is_whole && other.is_whole,
            has_zero: all.has_zero || other.has_zero,
            has_missing: all.has_missing || other.has_missing,
        })
    }

    pub fn is_bytes(self) -> bool {
        self.is_whole && !self.has_missing && self.is_within(0.0, 255.0)
    }

    /// Not above 0 for a column that is constant or all missing.
    pub fn span(self) -> f64 {
        self.high - self.low
    }

    pub fn is_within(self, low: f64, high: f64) -> bool {
        low <= self.low && self.high <= high
    }

    pub fn is_bits(self) -> bool {
        self.is_whole && self.is_within(0.0, 1.0)
    }

    pub fn is_spins(self) -> bool {
        self.is_whole && self.is_within(-1.0, 1.0) && !self.has_zero
    }

    pub fn may_be_grey(self) -> bool {
        self.is_within(0.0, 1.0) || (self.is_whole && self.is_within(0.0, 255.0))
    }

    /// The level of white, if these can be grey levels.
    pub fn white(self) -> Option<f64> {
        let white = if self.high > 127.0 { 255.0 } else { self.high.max(1.0) };
        self.is_within(0.0, 255.0).then_some(white)
    }
}
