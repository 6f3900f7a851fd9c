//! A feed-forward classifier.

use candle_core::{Module, Tensor};
use candle_nn::VarBuilder;

use super::{Layer, NamedTensors, Network, prefixed, replace_missing, uniform_means};
use crate::units::{Kind, Units};
use crate::{Error, Result};

/// Logistic layers with a softmax on top. Rows are scaled.
#[derive(Clone, Debug)]
pub struct Classifier {
    /// From rows to the top hidden layer.
    pub encoder: Network,
    /// From there to each class's probability.
    pub head: Layer,
    /// Each column's mean, which replaces a missing input. It is not a parameter, and is not
    /// loaded.
    pub means: Tensor,
}

impl Classifier {
    /// Reads `encoder.*` and `head.*`. The sizes run from the data upward.
    pub fn load(
        visible: &Units,
        sizes: &[usize],
        classes: usize,
        tensors: VarBuilder,
    ) -> Result<Self> {
        let no_layer = || Error::Invalid("a classifier needs a hidden layer".into());
        let (&top, below) = sizes.split_last().ok_or_else(no_layer)?;
        let top_units = Units::new(Kind::Bernoulli, top);
        Ok(Self {
            encoder: Network::load(visible.columns(), below, top_units, tensors.pp("encoder"))?,
            head: Layer::load(top, Units::new(Kind::Categorical(classes), 1), tensors.pp("head"))?,
            means: uniform_means(visible, tensors.device())?,
        })
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        [prefixed("encoder", self.encoder.tensors()), prefixed("head", self.head.tensors())]
            .concat()
    }

    /// The top hidden layer's means, for each row. It passes no gradient.
    pub fn encode(&self, rows: &Tensor) -> Result<Tensor> {
        self.encoder.means(&replace_missing(rows, &self.means)?)
    }

    /// Each class's probability, for each row. Unlike [`Module::forward`], it passes no gradient.
    pub fn probabilities(&self, rows: &Tensor) -> Result<Tensor> {
        self.head.means(&self.encode(rows)?)
    }

    /// The number of each row's likeliest class.
    pub fn predict(&self, rows: &Tensor) -> Result<Vec<u32>> {
        Ok(self.probabilities(rows)?.argmax(1)?.to_vec1()?)
    }
}

impl Module for Classifier {
    fn forward(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        self.head.forward(&self.encoder.forward(rows)?)
    }
}
