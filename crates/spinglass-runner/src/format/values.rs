//! Numbers, stored as narrowly as they allow.

/// Bytes for as long as every value is one, and f32 from then on. A missing value is NaN.
#[derive(Clone, Debug)]
pub enum Values {
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

impl Default for Values {
    fn default() -> Self {
        Self::Bytes(Vec::new())
    }
}

impl Values {
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Floats(floats) => floats.len(),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> f32 {
        match self {
            Self::Bytes(bytes) => bytes[index].into(),
            Self::Floats(floats) => floats[index],
        }
    }

    /// Fills `out` with the values from `first` on.
    pub fn read(&self, first: usize, out: &mut [f32]) {
        match self {
            Self::Bytes(bytes) => {
                out.iter_mut().zip(&bytes[first..]).for_each(|(x, &it)| *x = it.into())
            }
            Self::Floats(floats) => out.copy_from_slice(&floats[first..][..out.len()]),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = f32> {
        (0..self.len()).map(|index| self.get(index))
    }

    #[inline]
    pub fn push(&mut self, value: f32) {
        match self {
            Self::Bytes(bytes) if f32::from(value as u8) == value => bytes.push(value as u8),
            Self::Bytes(_) => *self = Self::Floats(self.iter().chain([value]).collect()),
            Self::Floats(floats) => floats.push(value),
        }
    }

    pub fn extend(&mut self, values: &[f32]) {
        values.iter().for_each(|&value| self.push(value));
    }

    pub fn into_floats(self) -> Vec<f32> {
        match self {
            Self::Bytes(_) => self.iter().collect(),
            Self::Floats(floats) => floats,
        }
    }
}

impl FromIterator<f32> for Values {
    fn from_iter<I: IntoIterator<Item = f32>>(numbers: I) -> Self {
        let mut values = Self::default();
        numbers.into_iter().for_each(|number| values.push(number));
        values
    }
}
