//! The mathematics of each kind of unit, in stock operations that pass gradients.

use candle_core::{D, Result, Tensor};
use candle_nn::ops::{log_softmax, sigmoid, softmax};
use serde::{Deserialize, Serialize};

use super::draw_words;

/// A unit with input x takes the state s with probability base(s)·exp(s·x − Γ(x)).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// 0 or 1. Its means also stand for grey levels.
    Bernoulli,
    /// −1 or +1.
    Spin,
    /// A real number with unit variance.
    Gaussian,
    /// One of this many states, as that many one-hot columns: a Potts unit.
    Categorical(usize),
    /// A document of a fixed length, as the count of each word: a replicated softmax. It must be
    /// alone in its layer. A state is its words in order, so the base is 1.
    Counts {
        /// In the vocabulary.
        words: usize,
        /// What the counts add up to.
        length: usize,
    },
}

impl Kind {
    /// The columns that one unit takes.
    pub fn columns(self) -> usize {
        match self {
            Self::Categorical(states) | Self::Counts { words: states, .. } => states,
            _ => 1,
        }
    }

    /// What a softmax's means add up to.
    pub(crate) fn draws(self) -> usize {
        if let Self::Counts { length, .. } = self { length } else { 1 }
    }

    /// Γ(x), with a column for each unit.
    pub(super) fn cumulant(self, inputs: &Tensor) -> Result<Tensor> {
        match self {
            Self::Bernoulli => softplus(inputs),
            Self::Spin => softplus(&(inputs * 2.0)?)? - inputs,
            Self::Gaussian => inputs.sqr()? * 0.5,
            Self::Categorical(_) | Self::Counts { .. } => {
                self.by_unit(inputs)?.log_sum_exp(D::Minus1)? * self.draws() as f64
            }
        }
    }

    pub(super) fn mean(self, inputs: &Tensor) -> Result<Tensor> {
        match self {
            Self::Bernoulli => sigmoid(inputs),
            Self::Spin => inputs.tanh(),
            Self::Gaussian => Ok(inputs.clone()),
            Self::Categorical(_) | Self::Counts { .. } => {
                softmax(&self.by_unit(inputs)?, D::Minus1)?.flatten_from(1)? * self.draws() as f64
            }
        }
    }

    /// `noise` is normal for Gaussian units and uniform for the rest. Counts take one for each draw.
    pub(super) fn sample(self, means: &Tensor, noise: &Tensor) -> Result<Tensor> {
        let dtype = means.dtype();
        match self {
            Self::Bernoulli => noise.lt(means)?.to_dtype(dtype),
            Self::Spin => noise.affine(2.0, -1.0)?.lt(means)?.to_dtype(dtype)?.affine(2.0, -1.0),
            Self::Gaussian => means + noise,
            Self::Categorical(states) => {
                // The state is the number of partial sums that the unit's first uniform reaches.
                let sums = self.by_unit(means)?.cumsum(2)?.narrow(2, 0, states - 1)?;
                let reached = sums.broadcast_le(&self.by_unit(noise)?.narrow(2, 0, 1)?)?;
                let state = reached.to_dtype(dtype)?.sum_keepdim(2)?;
                let choices = Tensor::arange(0, states as u32, means.device())?.to_dtype(dtype)?;
                state.broadcast_eq(&choices)?.to_dtype(dtype)?.flatten_from(1)
            }
            Self::Counts { words, length } => {
                let mut counts = vec![0.0; means.elem_count()];
                let rows = means.to_vec2::<f32>()?.into_iter().zip(noise.to_vec2::<f32>()?);
                for ((means, noise), counts) in rows.zip(counts.chunks_mut(words)) {
                    draw_words(&means, length, |drawn| noise[drawn], counts);
                }
                Tensor::from_vec(counts, means.shape(), means.device())
            }
        }
    }

    pub(super) fn loss(self, inputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        match self {
            Self::Bernoulli | Self::Spin => self.cumulant(inputs)? - (targets * inputs)?,
            Self::Gaussian => (inputs - targets)?.sqr()? * 0.5,
            Self::Categorical(_) | Self::Counts { .. } => {
                log_softmax(&self.by_unit(inputs)?, D::Minus1)?.flatten_from(1)?.neg()? * targets
            }
        }
    }

    pub(super) fn log_base(self, states: &Tensor) -> Result<Tensor> {
        match self {
            Self::Gaussian => states.sqr()?.affine(-0.5, -0.5 * std::f64::consts::TAU.ln()),
            _ => states.zeros_like(),
        }
    }

    pub(super) fn input_for_mean(self, means: &Tensor) -> Result<Tensor> {
        match self {
            Self::Bernoulli => (means / (1.0 - means)?)?.log(),
            Self::Spin => ((1.0 + means)? / (1.0 - means)?)?.log()? * 0.5,
            Self::Gaussian => Ok(means.clone()),
            Self::Categorical(_) | Self::Counts { .. } => (means / self.draws() as f64)?.log(),
        }
    }

    fn by_unit(self, rows: &Tensor) -> Result<Tensor> {
        let (len, columns) = rows.dims2()?;
        rows.reshape((len, columns / self.columns(), self.columns()))
    }
}

/// log(1 + eˣ), in a form that cannot overflow.
fn softplus(x: &Tensor) -> Result<Tensor> {
    x.relu()? + (x.abs()?.neg()?.exp()? + 1.0)?.log()?
}
