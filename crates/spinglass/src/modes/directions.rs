//! Changes to a machine's biases that move the weights of its modes, and little else.

use candle_core::Tensor;
use nalgebra::{DMatrix, DVector};

use crate::Result;
use crate::kernel::multiply;
use crate::model::{Clusters, Machine, from_matrix, membership, to_matrix};
use crate::sample::log_sum_exp;

/// No unit is taken to vary less than this within a mode, so none bears a whole correction.
const LEAST_VARIANCE: f64 = 0.005;
/// The most that one step moves a mode, in its own standard deviations.
const LONGEST_MOVE: f64 = 2.0;

/// For each mode, the change to the biases that raises it most and disturbs the modes' shapes least.
/// This is Fisher's discriminant, and it falls mostly on units that hardly vary within a mode.
pub struct Directions {
    /// `[biases, modes]`.
    changes: Tensor,
    /// The data, as states of the machine.
    data: Tensor,
    /// The data's covariance along them: within a mode, and in all.
    within: DMatrix<f64>,
    total: DMatrix<f64>,
}

impl Directions {
    pub fn new(machine: &Machine, states: &Tensor, modes: &Clusters) -> Result<Self> {
        let members = &membership(&modes.of_states(states)?, modes.count())?;
        let (slopes, len) = (machine.bias_slopes(states)?, states.dim(0)? as f64);
        let sizes = members.sum_keepdim(1)?.maximum(1f32)?;
        let means = multiply(members, &slopes)?.broadcast_div(&sizes)?;
        let residuals = (&slopes - multiply(&members.t()?, &means)?)?;
        let variances =
            ((residuals.sqr()?.mean(0)? + machine.hidden_variances(&slopes)?)? + LEAST_VARIANCE)?;
        let centre = slopes.mean(0)?;
        let changes = means.broadcast_sub(&centre)?.broadcast_div(&variances)?.t()?.contiguous()?;
        let covariance = |rows: &Tensor| -> Result<_> {
            let along = to_matrix(&multiply(rows, &changes)?)?;
            Ok(along.transpose() * along / len)
        };
        let own = to_matrix(&changes.broadcast_mul(&variances.sqrt()?.unsqueeze(1)?)?)?;
        Ok(Self {
            data: states.clone(),
            within: covariance(&residuals)? + own.transpose() * own,
            total: covariance(&slopes.broadcast_sub(&centre)?)?,
            changes,
        })
    }

    /// Maximum likelihood along these directions, by Newton's method on weighted states of the machine.
    pub fn best_step(
        &self,
        machine: &Machine,
        states: &Tensor,
        log_weights: Vec<f64>,
    ) -> Result<DVector<f64>> {
        let target = machine.bias_slopes(&self.data)?.mean(0)?;
        let excesses = machine.bias_slopes(states)?.broadcast_sub(&target)?;
        let along = to_matrix(&multiply(&excesses, &self.changes)?)?;
        let (log_weights, modes) = (DVector::from_vec(log_weights), along.ncols());
        // This keeps the step finite if no run has ended in some mode.
        let ridge =
            0.01 * &self.within + DMatrix::identity(modes, modes) * (1e-9 * self.within.trace());
        let cost = |step: &DVector<f64>| {
            log_sum_exp((&log_weights + &along * step).iter().copied())
                + step.dot(&(&ridge * step)) / 2.0
        };
        let mut step = DVector::zeros(modes);
        for _ in 0..100 {
            let moved = &log_weights + &along * &step;
            let shares = moved.add_scalar(-log_sum_exp(moved.iter().copied())).map(f64::exp);
            let mean = along.transpose() * &shares;
            let weighted =
                DMatrix::from_fn(along.nrows(), modes, |run, it| shares[run] * along[(run, it)]);
            let curvature = along.transpose() * weighted - &mean * mean.transpose() + &ridge;
            let Some(newton) = curvature.lu().solve(&(mean + &ridge * &step)) else { break };
            let (mut trials, now) =
                ((0..30).map(|halvings| &step - &newton / 2f64.powi(halvings)), cost(&step));
            let Some(better) = trials.find(|trial| cost(trial) < now - 1e-9) else { break };
            step = better;
        }
        let length = step.dot(&(&self.within * &step)).sqrt();
        Ok(step * (LONGEST_MOVE / length).min(1.0))
    }

    /// The variance, over the rows, of what a step adds to their log weights.
    pub fn variance(&self, step: &DVector<f64>) -> f64 {
        step.dot(&(&self.total * step))
    }

    pub fn shift(&self, machine: &Machine, step: &DVector<f64>) -> Result<Machine> {
        let step = from_matrix(
            &DMatrix::from_column_slice(step.len(), 1, step.as_slice()),
            machine.device(),
        )?;
        machine.with_biases_shifted(&multiply(&self.changes, &step)?.squeeze(1)?)
    }
}

impl Machine {
    /// For each state, the slope of its log weight in each bias: the visible ones, and then the hidden.
    fn bias_slopes(&self, states: &Tensor) -> Result<Tensor> {
        let Self::Restricted(rbm) = self else { return Ok(states.contiguous()?) };
        Ok(Tensor::cat(&[states, &rbm.upward().means(states)?], 1)?.contiguous()?)
    }

    /// For each bias, the mean variance that summing out an RBM's hidden units took from its slopes.
    fn hidden_variances(&self, slopes: &Tensor) -> Result<Tensor> {
        let Self::Restricted(rbm) = self else { return Ok(slopes.get(0)?.zeros_like()?) };
        let (visible, hidden) = (rbm.visible.columns(), rbm.hidden.columns());
        let variances = rbm.hidden.slope(&slopes.narrow(1, visible, hidden)?)?.mean(0)?;
        Ok(variances.pad_with_zeros(0, visible, 0)?)
    }

    fn with_biases_shifted(&self, by: &Tensor) -> Result<Self> {
        Ok(match self.clone() {
            Self::General(mut net) => {
                net.bias = (net.bias + by)?;
                Self::General(net)
            }
            Self::Restricted(mut rbm) => {
                let (visible, hidden) = (rbm.visible.columns(), rbm.hidden.columns());
                rbm.visible_bias = (rbm.visible_bias + by.narrow(0, 0, visible)?)?;
                rbm.hidden_bias = (rbm.hidden_bias + by.narrow(0, visible, hidden)?)?;
                Self::Restricted(rbm.with_bias_in_weights()?)
            }
        })
    }
}
