//! The three ways in which a GPU sweeps an RBM.

mod by_bytes;
mod by_changes;
mod by_products;

use candle_core::Tensor;

use super::RestrictedSweep;
use crate::Result;
use crate::kernel::cuda::Gpu;
use crate::units::{Kind, Units};

/// About as many chains as a large GPU has multiprocessors.
const CHAINS_AT_ONCE: usize = 128;
/// The share of discrete units that change in a sweep.
const CHANGING: f64 = 0.15;
/// So many weights reach a multiprocessor in the time that a sweep by products takes to launch.
const MOST_WEIGHTS_READ: f64 = 3e5;
/// Fewer sweeps do not repay the conversion to bytes.
const FEWEST_BY_BYTES: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// One launch, in which a block takes a chain through all its sweeps.
    Changes,
    /// A launch for each half of a sweep, which multiplies on tensor cores and draws.
    Bytes,
    /// A product in f32 and then a draw, for each half.
    Products,
}

/// One layer of the machine.
struct Side<'a> {
    units: &'a Units,
    bias: &'a Tensor,
    /// `[its own columns, the other side's]`.
    weight: Tensor,
    is_visible: bool,
}

impl RestrictedSweep<'_> {
    /// Those that can do these sweeps.
    pub fn methods(&self) -> Vec<Method> {
        let (layers, sweeps) = ([self.visible, self.hidden], self.sweeps);
        let has_words = layers.iter().any(|units| units.document_length().is_some());
        // A clamped value may lie between a unit's states.
        let are_bytes = layers.iter().all(|units| units.all(Kind::is_binary))
            && sweeps.chains.known.is_none()
            && sweeps.excess.is_none()
            && sweeps.count >= FEWEST_BY_BYTES;
        let methods =
            [(Method::Changes, !has_words), (Method::Bytes, are_bytes), (Method::Products, true)];
        methods.into_iter().filter_map(|(method, can)| can.then_some(method)).collect()
    }

    pub(super) fn fastest_method(&self) -> Result<Method> {
        let is_discrete = self.visible.all(Kind::is_discrete) && self.hidden.all(Kind::is_discrete);
        let turns = self.sweeps.chains.states.dim(0)?.div_ceil(CHAINS_AT_ONCE);
        let read =
            (turns * self.weight.elem_count()) as f64 * if is_discrete { CHANGING } else { 1.0 };
        let suits = |&method: &Method| method != Method::Changes || read <= MOST_WEIGHTS_READ;
        Ok(self.methods().into_iter().find(suits).unwrap_or(Method::Products))
    }

    pub fn sweep_on(&self, gpu: &Gpu, method: Method) -> Result<()> {
        let &Self { weight, visible_bias, hidden_bias, visible, hidden, sweeps } = self;
        let sides = &[
            Side { units: hidden, bias: hidden_bias, weight: weight.clone(), is_visible: false },
            Side { units: visible, bias: visible_bias, weight: weight.t()?, is_visible: true },
        ];
        sweeps.len(visible.columns())?;
        sweeps.clamp_on(gpu)?;
        match method {
            Method::Changes => by_changes::sweep(gpu, sides, sweeps),
            Method::Bytes => by_bytes::sweep(gpu, sides, sweeps),
            Method::Products => by_products::sweep(gpu, sides, sweeps),
        }
    }
}
