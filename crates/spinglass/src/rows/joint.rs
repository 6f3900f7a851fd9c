//! Rows as the RBM between a deep Boltzmann machine's even and odd layers sees them.

use candle_core::{Device, Tensor};

use super::{Batch, Rows};
use crate::Result;
use crate::kernel::{assign, scratch};
use crate::model::{DeepBoltzmann, replace_missing};
use crate::units::Units;

/// Latent means are rounded to so many. Rounding errors would break the ties between rows of bits, and
/// a run that resumes on another device would then find other clusters.
const LEVELS: f64 = 64.0;

/// Each row, and then the machine's latent units.
pub struct JointRows<'a> {
    rows: &'a dyn Rows,
    net: &'a DeepBoltzmann,
    infers: bool,
}

impl<'a> JointRows<'a> {
    /// The latent units are missing.
    pub fn new(rows: &'a dyn Rows, net: &'a DeepBoltzmann) -> Self {
        Self { rows, net, infers: false }
    }

    /// The latent units have their means. The rows are not yet divided by any standard deviations.
    pub fn inferred(rows: &'a dyn Rows, net: &'a DeepBoltzmann) -> Self {
        Self { rows, net, infers: true }
    }

    fn means(&self, known: &Tensor) -> Result<Tensor> {
        let typical = self.net.joint().means().narrow(0, 0, known.dim(1)?)?;
        let mut rows = replace_missing(known, &typical)?;
        if let Some(std_devs) = self.net.std_devs() {
            rows = rows.broadcast_div(std_devs)?;
        }
        let all = [0..known.dim(0)?, 0..known.dim(1)?];
        let means = ((self.net.mean_field(&rows)?.even * LEVELS)?.round()? / LEVELS)?;
        Ok(means.slice_assign(&all, known)?)
    }
}

impl Rows for JointRows<'_> {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn units(&self) -> &Units {
        &self.net.rbm.visible
    }

    fn device(&self) -> &Device {
        self.rows.device()
    }

    fn weights(&self) -> Option<&[f32]> {
        self.rows.weights()
    }

    fn has_missing(&self) -> bool {
        !self.infers || self.rows.has_missing()
    }

    fn fill(&self, batch: &Batch) -> Result<()> {
        let own = Batch {
            values: scratch((batch.numbers.len(), self.rows.units().columns()), self.device())?,
            numbers: batch.numbers,
            device_numbers: batch.device_numbers.clone(),
        };
        self.rows.fill(&own)?;
        let values = if self.infers {
            self.means(&own.values)
        } else {
            self.net.joint().padded(&own.values)
        };
        assign(&batch.values, &values?)
    }
}
