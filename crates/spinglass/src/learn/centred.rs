//! What maximum likelihood asks of either kind of machine, which learns by the centring trick.

use candle_core::Tensor;

use super::Reconstruction;
use super::latent::Latent;
use crate::kernel::ops;
use crate::model::{Machine, NamedTensors};
use crate::optim::Parameters;
use crate::{Key, Precision, Result};

/// A machine in training. It learns in terms of centred units, and is sampled in terms of plain ones.
pub trait Centred: Send {
    fn parameters(&self) -> &Parameters;

    /// The machine as it stands, which may share the parameters' storage.
    fn live(&self) -> Result<Machine>;

    /// Sets the gradient from the states of the two phases, and has `descend` follow it.
    fn learn(&self, phases: Phases, descend: &dyn Fn() -> Result<()>) -> Result<()>;

    /// Any state beside the parameters.
    fn state(&self) -> NamedTensors;
}

pub struct Phases<'a> {
    pub positive: &'a Tensor,
    pub negative: &'a Tensor,
    /// `[negative states, 1]`: what each counts for, if not 1.
    pub weights: Option<&'a Tensor>,
    /// How an RBM makes one more pass from the negative states, under CD.
    pub last_pass: Option<(Reconstruction, Key)>,
    /// An RBM's latent units, with a key for the hidden states that they need.
    pub latent: Option<(&'a Latent, Key)>,
    pub is_first: bool,
    pub precision: Precision,
}

/// Each row times its weight, if there are any.
pub fn weighted(rows: Tensor, weights: Option<&Tensor>) -> Result<Tensor> {
    let Some(weights) = weights else { return Ok(rows) };
    ops::mul(&rows, weights)
}
