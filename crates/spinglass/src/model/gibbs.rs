//! A trained Boltzmann machine. Its sampling methods are in [`sample`](crate::sample).

use candle_core::Tensor;
use candle_nn::VarBuilder;

use super::{Clusters, Machine, NamedTensors, uniform_means};
use crate::Result;
use crate::error::require;
use crate::kernel::{ops, zeros};

const MODES: &str = "mode_means";
const ERRORS: &str = "weight_standard_error";

/// A Boltzmann machine, with a base model of independent units from which its chains start and
/// anneal.
#[derive(Clone, Debug)]
pub struct Gibbs {
    /// What is sampled.
    pub machine: Machine,
    /// The base's input to each column of a state. Only a copy from `with_bases` has a row for each chain.
    pub(crate) base: Tensor,
    /// The visible means that the base was made from.
    pub(crate) means: Tensor,
    /// Each column's noise standard deviation, if training learned them. The machine models rows
    /// divided by these, so multiply the [`Scaling`](crate::model::Scaling)'s scale by them.
    pub std_devs: Option<Tensor>,
    /// Its modes, if chains do not cross between them. Annealing starts from each.
    pub modes: Option<Clusters>,
    /// Of the weights, if they were fitted by pseudo-likelihood to bits or spins.
    pub standard_errors: Option<Tensor>,
}

impl Gibbs {
    /// The base model has these visible means. They should be the data's own, smoothed so that no
    /// state has probability 0.
    pub fn new(machine: Machine, means: &Tensor) -> Result<Self> {
        let (visible, columns) = (machine.visible(), machine.state().columns());
        require!(
            means.dims() == [visible.columns()],
            "expected a mean for each of {} columns",
            visible.columns()
        );
        let base = visible
            .input_for_mean(&means.to_device(machine.device())?.unsqueeze(0)?)?
            .squeeze(0)?;
        let base = base.pad_with_zeros(0, 0, columns - visible.columns())?;
        require!(
            base.sum_all()?.to_scalar::<f32>()?.is_finite(),
            "the base model's means must lie strictly between 0 and 1, or between −1 and 1 for spins"
        );
        Ok(Self {
            machine,
            base,
            means: means.clone(),
            std_devs: None,
            modes: None,
            standard_errors: None,
        })
    }

    /// With whichever of `mode_means` and `weight_standard_error` are among the tensors.
    pub fn with_extras_from(self, tensors: &VarBuilder) -> Result<Self> {
        let (visible, columns) = (self.machine.visible(), self.machine.visible().columns());
        let modes = tensors
            .contains_tensor(MODES)
            .then(|| Clusters::new(visible, tensors.get_unchecked(MODES)?));
        let errors =
            tensors.contains_tensor(ERRORS).then(|| tensors.get((columns, columns), ERRORS));
        Ok(Self { modes: modes.transpose()?, standard_errors: errors.transpose()?, ..self })
    }

    /// The machine's parameters, and those [extras](Self::with_extras_from) that it has.
    pub fn tensors(&self) -> NamedTensors {
        [self.machine.tensors(), self.extras()].concat()
    }

    pub(super) fn extras(&self) -> NamedTensors {
        let modes = self.modes.iter().map(|modes| (MODES.into(), modes.means().clone()));
        let errors = self.standard_errors.iter().map(|errors| (ERRORS.into(), errors.clone()));
        modes.chain(errors).collect()
    }

    /// The rows, with NaN for any visible units that lie past their end.
    pub fn padded(&self, rows: &Tensor) -> Result<Tensor> {
        let (len, columns) = rows.dims2()?;
        let lacking = self.machine.visible().columns().saturating_sub(columns);
        if lacking == 0 {
            return Ok(rows.clone());
        }
        let missing = ops::affine(&zeros((lacking, len), rows.device())?, 1.0, f64::NAN)?;
        ops::contiguous(&ops::concat(&rows.t()?, &missing)?.t()?)
    }

    /// With a base model in which all states are equally likely.
    pub fn uniform(machine: Machine) -> Result<Self> {
        let means = uniform_means(machine.visible(), machine.device())?;
        Self::new(machine, &means)
    }

    /// The visible means that [`new`](Self::new) was given.
    pub fn means(&self) -> &Tensor {
        &self.means
    }

    /// Gives the machine the base's visible biases, which is where training should start.
    pub fn biased_to_base(self) -> Result<Self> {
        let bias = self.base.narrow(0, 0, self.machine.visible().columns())?;
        Ok(Self { machine: self.machine.with_visible_bias(&bias)?, ..self })
    }

    /// The machine at the inverse temperature `beta`.
    pub fn at(&self, beta: f64) -> Result<Self> {
        Ok(Self {
            machine: self.machine.scaled(beta)?,
            base: (&self.base * beta.min(1.0))?,
            ..self.clone()
        })
    }
}
