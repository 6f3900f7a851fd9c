//! Parameters that come from candle's `VarBuilder`, or go into its `VarMap`.

use std::sync::PoisonError;

use candle_core::{Shape, Tensor, Var};
use candle_nn::{Init, VarBuilder, VarMap};

use super::NamedTensors;
use crate::Result;
use crate::error::require;

/// What becomes of a tensor that a `VarBuilder` does not have yet.
#[derive(Clone, Copy)]
pub enum IfAbsent {
    Create,
    Fail,
}

impl IfAbsent {
    /// New weights give each unit an input of about unit variance, if its own inputs have that.
    pub fn weight(self, tensors: &VarBuilder, outputs: usize, inputs: usize) -> Result<Tensor> {
        require!(outputs > 0 && inputs > 0, "every layer needs at least one unit");
        let random = Init::Randn { mean: 0.0, stdev: (inputs as f64).sqrt().recip() };
        self.get(tensors, (outputs, inputs).into(), "weight", random)
    }

    pub fn bias(self, tensors: &VarBuilder, len: usize, name: &str) -> Result<Tensor> {
        self.get(tensors, len.into(), name, Init::Const(0.0))
    }

    fn get(self, tensors: &VarBuilder, shape: Shape, name: &str, init: Init) -> Result<Tensor> {
        match self {
            Self::Create => Ok(tensors.get_with_hints(shape, name, init)?),
            Self::Fail => stored(tensors, shape, name),
        }
    }
}

/// A tensor that must be there. `VarBuilder::get` would make zeros in a fresh `VarMap`.
pub fn stored(tensors: &VarBuilder, shape: impl Into<Shape>, name: &str) -> Result<Tensor> {
    require!(tensors.contains_tensor(name), "there is no tensor {}", tensors.pp(name).prefix());
    Ok(tensors.get(shape, name)?)
}

/// Copies a model's tensors into a `VarMap`, where candle's optimisers can train them. A variable
/// that is there already is overwritten, so a model that was built from the map sees the new values.
pub fn copy_into(variables: &VarMap, tensors: NamedTensors) -> Result<()> {
    let mut variables = variables.data().lock().unwrap_or_else(PoisonError::into_inner);
    for (name, tensor) in tensors {
        let copy = tensor.detach().force_contiguous()?;
        match variables.get(&name) {
            Some(variable) => variable.set(&copy)?,
            None => drop(variables.insert(name, Var::from_tensor(&copy)?)),
        }
    }
    Ok(())
}
