//! Arguments for a kernel under test.

use candle_core::{Device, Tensor};

use crate::kernel::Kernel;
use crate::units::{Kind, Units};
use crate::{Key, Result, streams};

/// A repeatable source of arguments, and the choice of body.
pub struct Trial {
    pub key: Key,
    pub device: Device,
    pub reference: bool,
}

impl Trial {
    pub fn run<K: Kernel>(&self, kernel: K) -> Result<K::Output> {
        if self.reference { kernel.reference() } else { kernel.run() }
    }

    pub fn key(&mut self) -> Key {
        streams! { enum Stream { Next = 0, Current = 1 } }
        self.key = self.key.fold(Stream::Next);
        self.key.fold(Stream::Current)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.key().permutation(choices.len())[0] as usize]
    }

    pub fn either(&mut self) -> bool {
        self.pick(&[false, true])
    }

    /// A length on or beside the edge of some tile.
    pub fn size(&mut self) -> usize {
        self.pick(&[1, 2, 5, 6, 7, 16, 17, 33, 50, 64, 65, 130, 257, 515])
    }

    pub fn units(&mut self) -> Units {
        self.units_with(|_| true)
    }

    /// A layer of one or several kinds, which all have this property.
    pub fn units_with(&mut self, property: fn(Kind) -> bool) -> Units {
        let kinds = Vec::from_iter(Kind::EXAMPLES.iter().copied().filter(|&kind| property(kind)));
        let runs = (0..self.pick(&[1, 1, 4])).map(|_| (self.pick(&kinds), self.size() % 100));
        runs.flat_map(|(kind, count)| std::iter::repeat_n(kind, count)).collect()
    }

    /// Any units, or now and then a document.
    pub fn visible_units(&mut self) -> Units {
        let counts = Kind::Counts { words: self.size(), length: self.pick(&[1, 9, 70]) };
        if self.pick(&[true, false, false]) { Units::new(counts, 1) } else { self.units() }
    }

    /// With about a tenth of the values NaN.
    pub fn with_missing(&mut self, values: &Tensor) -> Result<Tensor> {
        let is_missing = self.key().uniform(values.dims2()?, &self.device)?.lt(0.1f32)?;
        Ok(is_missing.where_cond(&(values * f64::NAN)?, values)?)
    }

    /// Normal numbers that start part of the way into their storage, as a model's views do.
    pub fn matrix(&mut self, rows: usize, columns: usize) -> Result<Tensor> {
        Ok(self.vector(rows * columns)?.reshape((rows, columns))?)
    }

    pub fn vector(&mut self, len: usize) -> Result<Tensor> {
        Ok(self.key().normal((1, len + 3), &self.device)?.flatten_all()?.narrow(0, 3, len)?)
    }

    /// Sometimes transposed, and sometimes mostly zeros.
    pub fn factor(&mut self, rows: usize, columns: usize) -> Result<Tensor> {
        let transposed = self.either();
        let mut values =
            if transposed { self.matrix(columns, rows)? } else { self.matrix(rows, columns)? };
        if self.either() {
            values = (values - 1.0)?.relu()?;
        }
        Ok(if transposed { values.t()? } else { values })
    }
}

/// Sums of these are exact in any order, so that two bodies have the same inputs.
pub fn in_sixteenths(values: &Tensor, std_dev: f64) -> Result<Tensor> {
    Ok(((values * (16.0 * std_dev))?.round()? / 16.0)?)
}
