//! Exact inference in a mixture: few enough hidden states to enumerate, and visible units that are
//! independent given one.

use candle_core::{DType, Tensor};

use super::{Enumeration, to_tensor, weigh};
use crate::kernel::multiply;
use crate::model::{Machine, Rbm};
use crate::progress::{Task, track};
use crate::rows::in_parts;
use crate::units::Units;
use crate::{Key, Result, streams};

/// Values in the table of every hidden state's visible inputs.
const MOST_TABLED: f64 = (1u64 << 25) as f64;
/// Pairs of a row and a state that are held at a time.
const MOST_HELD: usize = 1 << 22;

/// The posterior of each of some rows, given its observed values.
#[derive(Clone, Debug)]
pub struct Posterior {
    /// log P(the observed values), plus log Z if the model has one.
    pub log_weights: Vec<f64>,
    /// The mean energy of a row with its hidden state. Add the log weight for their entropy.
    pub expected_energies: Vec<f64>,
    /// Of all the hidden units, from the data upward.
    pub hidden_means: Tensor,
    /// Of the visible units given the hidden states, which impute any missing values.
    pub visible_means: Tensor,
}

impl Posterior {
    /// The rows of each part, in turn.
    pub(crate) fn stack(parts: &[Self]) -> Result<Self> {
        let stack =
            |of: fn(&Self) -> &Tensor| Tensor::cat(&parts.iter().map(of).collect::<Vec<_>>(), 0);
        Ok(Self {
            log_weights: parts.iter().flat_map(|part| part.log_weights.clone()).collect(),
            expected_energies: parts
                .iter()
                .flat_map(|part| part.expected_energies.clone())
                .collect(),
            hidden_means: stack(|part| &part.hidden_means)?,
            visible_means: stack(|part| &part.visible_means)?,
        })
    }
}

/// Every hidden state, a row for each.
pub struct Mixture {
    units: Units,
    hidden: Tensor,
    visible_means: Tensor,
    /// What a state's log weight gains from each observed value, from each missing one, and in any
    /// case.
    terms: Tensor,
}

impl Mixture {
    /// A state with a row v has the log weight `own` + `inputs`·v + log base(v).
    pub fn new(units: &Units, hidden: Tensor, inputs: &Tensor, own: &Tensor) -> Result<Self> {
        // The loss of an even mixture of states spreads a unit's Γ over its columns.
        let even = units.mean(&inputs.zeros_like()?)?;
        let cumulants = (units.loss(inputs, &even)? + (even * inputs)?)?;
        let terms = Tensor::cat(&[inputs, &cumulants, &own.unsqueeze(1)?], 1)?.contiguous()?;
        Ok(Self { units: units.clone(), hidden, visible_means: units.mean(inputs)?, terms })
    }

    /// The hidden states of an RBM, whose [`cost`](Self::cost) must be finite.
    pub fn of_rbm(rbm: &Rbm) -> Result<Self> {
        let hidden = Enumeration::new(&Machine::Restricted(rbm.transposed()?), &[]).all()?;
        let inputs = multiply(&hidden, &rbm.weight)?.broadcast_add(&rbm.visible_bias)?;
        let own = multiply(&hidden, &rbm.hidden_bias.unsqueeze(1)?)?.squeeze(1)?;
        Self::new(&rbm.visible, hidden, &inputs, &own)
    }

    /// Roughly the nanoseconds for each row, or infinity if the table would be too large.
    pub fn cost(states: f64, hidden_columns: usize, visible_columns: usize) -> f64 {
        let columns = (hidden_columns + visible_columns) as f64;
        if states * columns > MOST_TABLED {
            f64::INFINITY
        } else {
            states * (10.0 + columns / 10.0)
        }
    }

    pub fn posterior(&self, known: &Tensor) -> Result<Posterior> {
        Posterior::stack(&track(Task::Enumerating, &self.parts(known)?, |known| {
            let log_joints = self.log_joints(known)?;
            let (shares, log_weights) = weigh(log_joints.clone());
            let energy = |(shares, logs): (&Vec<f64>, &Vec<f64>)| {
                shares.iter().zip(logs).map(|(share, log)| -share * log).sum()
            };
            let expected_energies = shares.iter().zip(&log_joints).map(energy).collect();
            let shares = to_tensor(&shares, known.device())?;
            let (hidden_means, visible_means) =
                (multiply(&shares, &self.hidden)?, multiply(&shares, &self.visible_means)?);
            Ok(Posterior { log_weights, expected_energies, hidden_means, visible_means })
        })?)
    }

    /// For each row, all the visible units drawn from one hidden state of its posterior.
    pub fn draw(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        streams! { enum Stream { Hidden = 0, Visible = 1 } }
        let mut chosen = Vec::new();
        track(Task::Enumerating, self.parts(known)?, |known| {
            for shares in weigh(self.log_joints(&known)?).0 {
                chosen.push(
                    key.fold(Stream::Hidden).fold(chosen.len()).resample(shares.into_iter(), 1)[0],
                );
            }
            Ok(())
        })?;
        self.units.sample(
            &self.visible_means.index_select(&Tensor::new(chosen, known.device())?, 0)?,
            key.fold(Stream::Visible),
        )
    }

    fn parts(&self, known: &Tensor) -> Result<Vec<Tensor>> {
        in_parts(known, self.hidden.dim(0)?, MOST_HELD)
    }

    fn log_joints(&self, known: &Tensor) -> Result<Vec<Vec<f64>>> {
        let (is_missing, zeros) = (known.ne(known)?, known.zeros_like()?);
        let ones = Tensor::ones((known.dim(0)?, 1), DType::F32, known.device())?;
        let factors = Tensor::cat(
            &[is_missing.where_cond(&zeros, known)?, is_missing.to_dtype(DType::F32)?, ones],
            1,
        )?;
        let bases = is_missing.where_cond(&zeros, &self.units.log_bases(known)?)?.sum_keepdim(1)?;
        Ok(multiply(&factors.contiguous()?, &self.terms.t()?)?
            .broadcast_add(&bases)?
            .to_dtype(DType::F64)?
            .to_vec2()?)
    }
}
