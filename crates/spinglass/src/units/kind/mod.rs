//! The list of kinds of unit. Each has its mathematics in a file of its own.
//!
//! A new kind takes such a file, a variant and an arm here, and its fast bodies in
//! `kernel/units.rs` and `kernel/cuda/units.cuh`.

mod bernoulli;
mod categorical;
mod counts;
mod gaussian;
mod rectified;
mod spin;

use candle_core::{Result, Tensor};
use serde::{Deserialize, Serialize};

use super::unit::{Activation, Support, Unit};
pub(crate) use counts::draw_words;
pub(crate) use rectified::{CORRECTIONS, LEAST_MEAN};

/// A unit with input x takes the state s with probability base(s)·exp(s·x − Γ(x)).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// 0 or 1. Its means also stand for grey levels.
    Bernoulli,
    /// −1 or +1.
    Spin,
    /// A real number with unit variance.
    Gaussian,
    /// A rectified unit: N(x, 1), cut off below 0.
    Relu,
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

/// Evaluates `$answer` with `$unit` as the kind's [`Unit`]. Hot loops ask, so there is no `dyn`.
macro_rules! with_unit {
    ($kind:expr, $unit:ident => $answer:expr) => {
        match $kind {
            Kind::Bernoulli => with_unit!($unit = bernoulli::Bernoulli; $answer),
            Kind::Spin => with_unit!($unit = spin::Spin; $answer),
            Kind::Gaussian => with_unit!($unit = gaussian::Gaussian; $answer),
            Kind::Relu => with_unit!($unit = rectified::Rectified; $answer),
            Kind::Categorical(states) => {
                with_unit!($unit = categorical::Categorical { states }; $answer)
            }
            Kind::Counts { words, length } => {
                with_unit!($unit = counts::Counts { words, length }; $answer)
            }
        }
    };
    ($unit:ident = $value:expr; $answer:expr) => {{
        let $unit = $value;
        $answer
    }};
}

impl Kind {
    /// One of each kind that can share a layer with others. Checks and tests go through them all.
    pub(crate) const EXAMPLES: &[Self] =
        &[Self::Bernoulli, Self::Spin, Self::Gaussian, Self::Relu, Self::Categorical(5)];

    /// The function from its input to its mean.
    pub fn activation(self) -> Activation {
        with_unit!(self, unit => unit.activation())
    }

    /// Γ(x) for `[rows, columns]` of inputs, with a column for each unit.
    pub fn cumulant(self, inputs: &Tensor) -> Result<Tensor> {
        with_unit!(self, unit => unit.cumulant(inputs))
    }

    /// The mean states under these inputs: Γ′(x).
    pub fn mean(self, inputs: &Tensor) -> Result<Tensor> {
        with_unit!(self, unit => unit.mean(inputs))
    }

    /// The derivative of each mean by its input, Γ″(x), if the kind [has one](Self::has_slope).
    pub fn slope(self, means: &Tensor) -> Result<Tensor> {
        with_unit!(self, unit => unit.slope(means))
    }

    /// States drawn around the means. `noise` is standard normal for Gaussian units, and uniform
    /// for the rest. Counts take a column of it for each word of a document.
    pub fn draw(self, means: &Tensor, noise: &Tensor) -> Result<Tensor> {
        with_unit!(self, unit => unit.draw(means, noise))
    }

    #[inline(always)]
    pub(super) fn support(self) -> Support {
        with_unit!(self, unit => unit.support())
    }

    pub(super) fn input_for_mean(self, means: &Tensor) -> Result<Tensor> {
        with_unit!(self, unit => unit.input_for_mean(means))
    }

    pub(super) fn takes_normal_noise(self) -> bool {
        with_unit!(self, unit => unit.takes_normal_noise())
    }

    pub(super) fn loss(self, inputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        with_unit!(self, unit => unit.loss(inputs, targets))
    }

    pub(crate) fn loss_offset(self) -> f64 {
        with_unit!(self, unit => unit.loss_offset())
    }

    pub(crate) fn entropy_offset(self) -> f64 {
        with_unit!(self, unit => unit.entropy_offset())
    }

    pub(crate) fn has_base_measure(self) -> bool {
        with_unit!(self, unit => unit.has_base_measure())
    }

    pub(super) fn log_base(self, states: &Tensor) -> Result<Tensor> {
        with_unit!(self, unit => unit.log_base(states))
    }

    pub(super) fn std_dev_at(self, beta: f64) -> f32 {
        with_unit!(self, unit => unit.std_dev_at(beta))
    }
}
