//! What follows from a kind's support and activation, so that callers need not name a variant.

use super::Kind;
use super::unit::{Activation, Support};

impl Kind {
    /// The columns that one unit takes.
    #[inline]
    pub fn columns(self) -> usize {
        match self.support() {
            Support::OneHot(columns) | Support::Counts { words: columns, .. } => columns,
            Support::Binary { .. } | Support::Real | Support::NonNegative => 1,
        }
    }

    /// How many states it has, if they are few enough to list.
    pub(crate) fn state_count(self) -> Option<usize> {
        match self.support() {
            Support::Binary { .. } => Some(2),
            Support::OneHot(states) => Some(states),
            Support::Real | Support::NonNegative | Support::Counts { .. } => None,
        }
    }

    /// Its values when off and on, if it is binary.
    pub fn binary_states(self) -> Option<[f32; 2]> {
        if let Support::Binary { off } = self.support() { Some([off, 1.0]) } else { None }
    }

    /// What its counts add up to, if it is a document.
    #[inline]
    pub fn document_length(self) -> Option<usize> {
        if let Support::Counts { length, .. } = self.support() { Some(length) } else { None }
    }

    /// Whether its states can be listed, as those of a bit, spin or category can. Word counts
    /// have far too many.
    pub fn is_discrete(self) -> bool {
        self.state_count().is_some()
    }

    /// Whether it is one column with two states.
    pub fn is_binary(self) -> bool {
        self.binary_states().is_some()
    }

    /// Whether its states are −1 and +1.
    pub fn is_signed(self) -> bool {
        self.binary_states() == Some([-1.0, 1.0])
    }

    /// Whether its states are one-hot vectors.
    #[inline]
    pub fn is_categorical(self) -> bool {
        matches!(self.support(), Support::OneHot(_))
    }

    /// Whether its states are real numbers.
    pub fn is_real_valued(self) -> bool {
        matches!(self.support(), Support::Real | Support::NonNegative)
    }

    /// Whether its mean is the sigmoid of its input, and so can stand for a grey level.
    pub(crate) fn is_logistic(self) -> bool {
        self.activation() == Activation::Sigmoid
    }

    /// Whether its mean is its input, which makes it Gaussian with unit variance.
    pub fn is_linear(self) -> bool {
        self.activation() == Activation::Identity
    }

    /// Whether each column's mean depends on its own input alone. Backpropagation needs that of
    /// a hidden layer.
    pub fn has_slope(self) -> bool {
        self.activation() != Activation::Softmax
    }

    /// What a softmax's means add up to.
    #[inline]
    pub(crate) fn draws(self) -> usize {
        self.document_length().unwrap_or(1)
    }

    /// Whether one of its columns can hold this value in a state.
    pub(super) fn allows(self, value: f32) -> bool {
        match self.support() {
            Support::Binary { off } => value == off || value == 1.0,
            Support::OneHot(_) => value == 0.0 || value == 1.0,
            Support::Real => true,
            Support::NonNegative => value >= 0.0,
            Support::Counts { .. } => value.fract() == 0.0,
        }
    }

    /// Writes the state that the last digit of `number` stands for, in the base of its
    /// [`state_count`](Self::state_count), and returns the other digits. It must be discrete.
    #[inline]
    pub(crate) fn write_state(self, number: usize, cells: &mut [f32]) -> usize {
        match self.support() {
            Support::Binary { off } => {
                cells[0] = if number % 2 == 1 { 1.0 } else { off };
                number / 2
            }
            Support::OneHot(states) => {
                cells.fill(0.0);
                cells[number % states] = 1.0;
                number / states
            }
            Support::Real | Support::NonNegative | Support::Counts { .. } => {
                unreachable!("{self:?} is not discrete")
            }
        }
    }
}
