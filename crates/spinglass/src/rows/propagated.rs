//! Rows passed through a network.

use std::sync::OnceLock;

use candle_core::Device;

use super::{Batch, Rows, TensorRows, map};
use crate::Result;
use crate::kernel::{assign, scratch};
use crate::model::Network;
use crate::units::Units;

/// A network's means for each of some rows: the data of the next RBM up.
///
/// They are computed on first use and kept if they fit a budget, and otherwise for every batch.
pub struct Propagated<'a> {
    rows: &'a dyn Rows,
    network: Network,
    cache: Option<OnceLock<TensorRows>>,
}

impl<'a> Propagated<'a> {
    /// Keeps at most `budget` bytes.
    pub fn new(rows: &'a dyn Rows, network: Network, budget: usize) -> Self {
        let fits = |units: &Units| rows.len() * units.columns() * size_of::<f32>() <= budget;
        let cache = network.layers.last().is_some_and(|top| fits(&top.units)).then(OnceLock::new);
        Self { rows, network, cache }
    }
}

impl Rows for Propagated<'_> {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn units(&self) -> &Units {
        self.network.layers.last().map_or(self.rows.units(), |top| &top.units)
    }

    fn device(&self) -> &Device {
        self.rows.device()
    }

    fn weights(&self) -> Option<&[f32]> {
        self.rows.weights()
    }

    fn fill(&self, batch: &Batch) -> Result<()> {
        if let Some(cache) = &self.cache {
            if let Some(cached) = cache.get() {
                return cached.fill(batch);
            }
            let means = map(self.rows, self.device(), |values| self.network.means(values))?;
            let cached = TensorRows::new(means, self.units().clone())?;
            return cache.get_or_init(|| cached).fill(batch);
        }
        if self.network.layers.is_empty() {
            return self.rows.fill(batch);
        }
        let below = Batch {
            values: scratch((batch.numbers.len(), self.rows.units().columns()), self.device())?,
            numbers: batch.numbers,
            device_numbers: batch.device_numbers.clone(),
        };
        self.rows.fill(&below)?;
        assign(&batch.values, &self.network.means(&below.values)?)
    }
}
