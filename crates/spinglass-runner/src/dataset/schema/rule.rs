//! How one input becomes a model's columns.

use super::{Number, Variable};

pub enum Rule {
    Copy,
    /// Copied too, but its probability is not its value.
    Spin,
    /// A level, which is 1 above half of this.
    Binarize(f64),
    Map(Box<Number>),
    /// The model has no unit for it.
    Skip,
    Choose {
        variable: Variable,
        /// The state for each of the table's words, if the input is words.
        states: Option<Vec<Option<usize>>>,
    },
}

/// What one input of a row says.
pub enum Reading {
    Number(f64),
    State(usize),
    Missing,
    Unseen,
}

impl Rule {
    pub fn read(&self, value: f64) -> Reading {
        match self {
            _ if value.is_nan() && self.is_tick() => Reading::State(0),
            _ if value.is_nan() => Reading::Missing,
            Self::Copy | Self::Spin | Self::Map(_) | Self::Skip => Reading::Number(value),
            Self::Binarize(white) => Reading::Number((value > white / 2.0).into()),
            Self::Choose { variable, .. } if variable.is_missing(value) => Reading::Missing,
            Self::Choose { variable, states } => {
                let state =
                    states.as_ref().map_or_else(|| variable.state(value), |it| it[value as usize]);
                state.map_or(Reading::Unseen, Reading::State)
            }
        }
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Choose { variable, .. } => variable.width(),
            Self::Skip => 0,
            _ => 1,
        }
    }

    pub fn is_tick(&self) -> bool {
        matches!(self, Self::Choose { variable: Variable::Tick { .. }, .. })
    }

    /// A yes or a no has one column, for the yes.
    pub fn columns_of(&self, state: usize) -> impl Iterator<Item = f32> + use<> {
        let first =
            usize::from(matches!(self, Self::Choose { variable, .. } if !variable.is_one_hot()));
        (first..first + self.width()).map(move |column| (column == state).into())
    }
}
