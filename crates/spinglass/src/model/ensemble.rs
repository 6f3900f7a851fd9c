//! Networks that predict one label together.

use candle_core::Tensor;

use super::{Classifier, Layer, Network, Regressor, replace_missing};
use crate::Result;
use crate::error::require;
use crate::kernel::zeros;
use crate::units::{Kind, Units};

/// Networks of one shape, whose summed inputs to the head are averaged.
#[derive(Clone, Debug)]
pub struct Ensemble {
    /// A fixed layer below them all, such as [`soft_steps`](crate::learn::soft_steps) gives.
    pub features: Option<Layer>,
    /// Each ends in its head.
    pub members: Vec<Network>,
    /// As in a [`Classifier`].
    pub means: Tensor,
    /// As in a [`Regressor`].
    pub origin: f32,
    /// Whether it has learned smoothed labels, and so understates its probabilities.
    pub is_smoothed: bool,
    /// How its members did on rows that they had not learned from, if training had folds.
    pub validation: Option<Validation>,
}

/// Means over the rows of all the folds.
#[derive(Clone, Copy, Debug)]
pub struct Validation {
    /// The log loss of classes, or the squared error of numbers.
    pub loss: f64,
    /// Only of classes.
    pub error_rate: f64,
    /// How many rows there are.
    pub rows: usize,
}

impl From<Classifier> for Ensemble {
    fn from(Classifier { mut encoder, head, means }: Classifier) -> Self {
        encoder.layers.push(head);
        Self {
            features: None,
            members: vec![encoder],
            means,
            origin: 0.0,
            is_smoothed: false,
            validation: None,
        }
    }
}

impl From<Regressor> for Ensemble {
    fn from(Regressor { encoder, head, means, origin }: Regressor) -> Self {
        Self { origin, ..Classifier { encoder, head, means }.into() }
    }
}

impl Ensemble {
    /// The head's means for each row. This is quicker than the one wide network, which has the same.
    pub fn predict(&self, rows: &Tensor) -> Result<Tensor> {
        let inputs = self.inputs(rows)?;
        let mut sums = Vec::new();
        for member in &self.members {
            let (hidden, head) = member.layers.split_at(member.layers.len() - 1);
            sums.push(head[0].inputs(&Network { layers: hidden.into() }.means(&inputs)?)?);
        }
        Ok(self.head_units().mean(&Tensor::stack(&sums, 0)?.mean(0)?)?)
    }

    /// What the members see of some rows.
    pub(crate) fn inputs(&self, rows: &Tensor) -> Result<Tensor> {
        let complete = replace_missing(rows, &self.means)?;
        self.features.as_ref().map_or(Ok(complete.clone()), |layer| layer.means(&complete))
    }

    pub(crate) fn head_units(&self) -> &Units {
        let layers = &self.members[0].layers;
        &layers[layers.len() - 1].units
    }

    /// As one network, in which the members lie side by side.
    pub fn classifier(&self) -> Result<Classifier> {
        let depth = self.members.first().map_or(0, |first| first.layers.len());
        require!(depth > 1, "an ensemble needs a member with a hidden layer");
        let hidden = (0..depth - 1).map(|n| self.joined_layer(n));
        let layers = self.features.clone().map(Ok).into_iter().chain(hidden);
        let (weights, biases) = self.parts(depth - 1);
        let head = Layer {
            weight: (Tensor::cat(&weights, 1)? / self.members.len() as f64)?,
            bias: Tensor::stack(&biases, 0)?.mean(0)?,
            units: self.head_units().clone(),
        };
        let encoder = Network { layers: layers.collect::<Result<_>>()? };
        Ok(Classifier { encoder, head, means: self.means.clone() })
    }

    /// The same, for one that predicts a number.
    pub fn regressor(&self) -> Result<Regressor> {
        Ok(Regressor { origin: self.origin, ..self.classifier()?.into() })
    }

    /// Above the first, a member's units have zero weights from those of every other.
    fn joined_layer(&self, n: usize) -> Result<Layer> {
        let ((weights, biases), count) = (self.parts(n), self.members.len());
        let (outputs, inputs) = weights[0].dims2()?;
        let blank = zeros((outputs, inputs), weights[0].device())?;
        let bands = weights.iter().enumerate().map(|(place, own)| {
            let blocks = (0..count).map(|other| if other == place { own } else { &blank });
            if n == 0 { Ok(own.clone()) } else { Tensor::cat(&Vec::from_iter(blocks), 1) }
        });
        Ok(Layer {
            weight: Tensor::cat(&bands.collect::<candle_core::Result<Vec<_>>>()?, 0)?,
            bias: Tensor::cat(&biases, 0)?,
            units: Units::new(Kind::Bernoulli, count * outputs),
        })
    }

    fn parts(&self, n: usize) -> (Vec<Tensor>, Vec<Tensor>) {
        let layers = self.members.iter().map(|member| &member.layers[n]);
        layers.map(|layer| (layer.weight.clone(), layer.bias.clone())).unzip()
    }
}
