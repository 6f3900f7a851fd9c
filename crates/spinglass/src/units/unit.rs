//! What each kind of unit must define.

use candle_core::{Result, Tensor};

/// The function from a unit's input to its mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// 1 / (1 + e⁻ˣ).
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// The input itself.
    Identity,
    /// x + φ(x)/Φ(x), with φ and Φ the standard normal density and distribution.
    SmoothRectifier,
    /// A softmax over the unit's columns, times the document's length for word counts.
    Softmax,
}

/// The states that a unit can take.
#[derive(Clone, Copy)]
pub enum Support {
    /// This value, or 1.
    Binary { off: f32 },
    /// One-hot vectors of this length.
    OneHot(usize),
    /// Real numbers.
    Real,
    /// Real numbers from 0 up.
    NonNegative,
    /// A whole number for each word, adding up to the length.
    Counts { words: usize, length: usize },
}

/// The mathematics of one kind, in stock operations that pass gradients.
///
/// Tensors are `[rows, columns]`, and hold any number of units side by side.
pub trait Unit {
    fn support(&self) -> Support;

    fn activation(&self) -> Activation;

    /// Γ(x), with a column for each unit.
    fn cumulant(&self, inputs: &Tensor) -> Result<Tensor>;

    /// Γ′(x).
    fn mean(&self, inputs: &Tensor) -> Result<Tensor>;

    /// Γ″(x), from the mean. It fails if a column's mean depends on other columns' inputs.
    fn slope(&self, means: &Tensor) -> Result<Tensor>;

    /// The inverse of [`mean`](Self::mean).
    fn input_for_mean(&self, means: &Tensor) -> Result<Tensor>;

    /// States drawn around the means.
    fn draw(&self, means: &Tensor, noise: &Tensor) -> Result<Tensor>;

    /// Whether [`draw`](Self::draw) takes standard normal noise, and not uniform.
    fn takes_normal_noise(&self) -> bool {
        false
    }

    /// Each column's share of −log P(targets | inputs), less [`loss_offset`](Self::loss_offset).
    fn loss(&self, inputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        self.cumulant(inputs)? - (targets * inputs)?
    }

    /// The constant that the loss leaves out of each column.
    fn loss_offset(&self) -> f64 {
        0.0
    }

    /// A column's entropy, less its loss when the target is its own mean.
    fn entropy_offset(&self) -> f64 {
        0.0
    }

    /// Whether [`log_base`](Self::log_base) is ever other than 0.
    fn has_base_measure(&self) -> bool {
        false
    }

    /// log base(s).
    fn log_base(&self, states: &Tensor) -> Result<Tensor> {
        states.zeros_like()
    }

    /// The factor by which states grow when the energy is multiplied by `beta`.
    fn std_dev_at(&self, _beta: f64) -> f32 {
        1.0
    }
}
