//! A feed-forward regressor.

use candle_core::Tensor;
use candle_nn::VarBuilder;

use super::{Classifier, Layer, NamedTensors, Network, prefixed, replace_missing};
use crate::Result;
use crate::units::{Kind, Units};

/// Logistic layers with one linear unit on top. Rows are scaled, and predictions are not.
#[derive(Clone, Debug)]
pub struct Regressor {
    /// From rows to the top hidden layer.
    pub encoder: Network,
    /// From there to the prediction.
    pub head: Layer,
    /// As in a [`Classifier`].
    pub means: Tensor,
}

impl From<Classifier> for Regressor {
    /// Reads the input of a classifier's only class as a prediction.
    fn from(Classifier { encoder, head, means }: Classifier) -> Self {
        Self { encoder, head: Layer { units: Units::new(Kind::Gaussian, 1), ..head }, means }
    }
}

impl Regressor {
    /// Reads `encoder.*` and `head.*`. The sizes run from the data upward.
    pub fn load(visible: &Units, sizes: &[usize], tensors: VarBuilder) -> Result<Self> {
        Classifier::load(visible, sizes, 1, tensors).map(Self::from)
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        [prefixed("encoder", self.encoder.tensors()), prefixed("head", self.head.tensors())]
            .concat()
    }

    /// The top hidden layer's means, for each row.
    pub fn encode(&self, rows: &Tensor) -> Result<Tensor> {
        self.encoder.means(&replace_missing(rows, &self.means)?)
    }

    /// A number for each row.
    pub fn predict(&self, rows: &Tensor) -> Result<Vec<f32>> {
        Ok(self.head.means(&self.encode(rows)?)?.flatten_all()?.to_vec1()?)
    }

    /// The same model, with each prediction multiplied by `scale` and then moved by `offset`.
    pub fn rescaled(self, scale: f64, offset: f64) -> Result<Self> {
        let (weight, bias) = ((&self.head.weight * scale)?, self.head.bias.affine(scale, offset)?);
        Ok(Self { head: Layer { weight, bias, ..self.head }, ..self })
    }
}
