//! A column with few values, as a categorical unit whose states are in order.

use serde::{Deserialize, Serialize};

use super::grid::is_same_number;
use super::{ALL_BUT_SURE, Domain};

/// Each value has weights of its own, so more would need more rows than sharing them does.
const MOST_VALUES: usize = 10;
/// The standard deviations from its mean at which a column's last value is taken to lie.
const EDGE: f64 = 3.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ordinal {
    /// In rising order.
    pub values: Vec<f64>,
    /// As in [`Domain`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub isolated: Vec<f64>,
}

impl Ordinal {
    pub fn of(domain: &Domain) -> Option<Self> {
        let values = domain.values().filter(|values| (2..=MOST_VALUES).contains(&values.len()))?;
        Some(Self { values, isolated: domain.isolated.clone() })
    }

    /// The bounds between neighbouring states.
    pub fn midpoints(&self) -> impl Iterator<Item = f64> {
        self.values.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0)
    }

    /// That of the nearest value.
    pub fn state(&self, value: f64) -> usize {
        self.midpoints().take_while(|&midpoint| value > midpoint).count()
    }

    /// What a value adds to its row's score for not being one of these, as a Gaussian unit's would.
    pub fn surprise(&self, value: f64) -> f64 {
        let nearest = self.values[self.state(value)];
        if value.is_nan() || is_same_number(nearest, value) {
            return 0.0;
        }
        let spacing = self.values.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::MAX, f64::min);
        let beyond = ((value - nearest).abs() / spacing).asinh();
        ((EDGE + beyond).powi(2) - EDGE.powi(2)) / 2.0
    }

    /// The value nearest to the mean under these probabilities. An isolated one must be all but sure.
    pub fn expected(&self, probabilities: &[f64]) -> f64 {
        let each = self.values.iter().zip(probabilities);
        if let Some((&value, _)) =
            each.clone().find(|&(_, &probability)| probability > ALL_BUT_SURE)
        {
            return value;
        }
        let usual = each.filter(|(value, _)| !self.isolated.contains(value));
        let total: f64 = usual.clone().map(|(_, probability)| probability).sum();
        self.values
            [self.state(usual.map(|(value, probability)| value * probability).sum::<f64>() / total)]
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.values.len() > 1 && self.values.is_sorted_by(|a, b| a < b)
    }
}
