//! Numbers, stored as narrowly as they allow.

/// The narrowest type that holds every value so far exactly. A missing value is NaN.
#[derive(Clone, Debug)]
pub enum Values {
    /// Whole numbers from 0 to 255.
    Bytes(Vec<u8>),
    /// Numbers that f32 holds.
    Floats(Vec<f32>),
    /// Any numbers.
    Doubles(Vec<f64>),
}

impl Default for Values {
    fn default() -> Self {
        Self::Bytes(Vec::new())
    }
}

/// Whether f32 holds a number exactly.
pub fn is_single(value: f64) -> bool {
    f64::from(value as f32) == value || value.is_nan()
}

/// Whether a value is one of these numbers, as f64 or f32 holds them.
pub fn is_among(value: f64, numbers: &[f64]) -> bool {
    numbers.iter().any(|&number| value == number || value == f64::from(number as f32))
}

impl Values {
    /// How many there are.
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Floats(floats) => floats.len(),
            Self::Doubles(doubles) => doubles.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One of them.
    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        match self {
            Self::Bytes(bytes) => bytes[index].into(),
            Self::Floats(floats) => floats[index].into(),
            Self::Doubles(doubles) => doubles[index],
        }
    }

    /// Fills `out` with the values from `first` on.
    pub fn read(&self, first: usize, out: &mut [f64]) {
        fn widen(from: &[impl Copy + Into<f64>], out: &mut [f64]) {
            out.iter_mut().zip(from).for_each(|(out, &value)| *out = value.into());
        }
        match self {
            Self::Bytes(bytes) => widen(&bytes[first..], out),
            Self::Floats(floats) => widen(&floats[first..], out),
            Self::Doubles(doubles) => widen(&doubles[first..], out),
        }
    }

    /// All of them, in order.
    pub fn iter(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Adds one, and widens the type if it must.
    #[inline]
    pub fn push(&mut self, value: f64) {
        match self {
            Self::Bytes(bytes) if f64::from(value as u8) == value => bytes.push(value as u8),
            Self::Floats(floats) if is_single(value) => floats.push(value as f32),
            Self::Doubles(doubles) => doubles.push(value),
            Self::Bytes(_) if is_single(value) => {
                *self = Self::Floats(self.iter().chain([value]).map(|it| it as f32).collect());
            }
            _ => *self = Self::Doubles(self.iter().chain([value]).collect()),
        }
    }

    /// Adds several, likewise.
    pub fn extend(&mut self, values: &[impl Copy + Into<f64>]) {
        values.iter().for_each(|&value| self.push(value.into()));
    }

    /// All of them, rounded to f32.
    pub fn into_floats(self) -> Vec<f32> {
        match self {
            Self::Floats(floats) => floats,
            _ => self.iter().map(|value| value as f32).collect(),
        }
    }
}

impl FromIterator<f64> for Values {
    fn from_iter<I: IntoIterator<Item = f64>>(numbers: I) -> Self {
        let mut values = Self::default();
        numbers.into_iter().for_each(|number| values.push(number));
        values
    }
}
