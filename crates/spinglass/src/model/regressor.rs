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
    /// Added to the head's output. It is 0 unless the labels lie too far from there for f32 to tell
    /// them apart, as Unix times do.
    pub origin: f32,
}

impl From<Classifier> for Regressor {
    /// Reads the input of a classifier's only class as a prediction.
    fn from(Classifier { encoder, head, means }: Classifier) -> Self {
        Self {
            encoder,
            head: Layer { units: Units::new(Kind::Gaussian, 1), ..head },
            means,
            origin: 0.0,
        }
    }
}

impl Regressor {
    /// Reads `encoder.*` and `head.*`, and any `origin`. The sizes run from the data upward.
    pub fn load(visible: &Units, sizes: &[usize], tensors: VarBuilder) -> Result<Self> {
        let origin = match tensors.contains_tensor("origin") {
            true => tensors.get(1, "origin")?.to_vec1()?[0],
            false => 0.0,
        };
        Ok(Self { origin, ..Classifier::load(visible, sizes, 1, tensors)?.into() })
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        let origin = (self.origin != 0.0).then(|| Tensor::new(&[self.origin], self.means.device()));
        let origin = Vec::from_iter(origin.into_iter().flatten().map(|it| ("origin".into(), it)));
        [prefixed("encoder", self.encoder.tensors()), prefixed("head", self.head.tensors()), origin]
            .concat()
    }

    /// The top hidden layer's means, for each row. It passes no gradient.
    pub fn encode(&self, rows: &Tensor) -> Result<Tensor> {
        self.encoder.means(&replace_missing(rows, &self.means)?)
    }

    /// A number for each row.
    pub fn predict(&self, rows: &Tensor) -> Result<Vec<f32>> {
        Ok(self.estimates(rows)?.into_iter().map(|estimate| estimate as f32).collect())
    }

    /// The same, with all the digits that an origin leaves room for.
    pub fn estimates(&self, rows: &Tensor) -> Result<Vec<f64>> {
        let outputs = self.head.means(&self.encode(rows)?)?.flatten_all()?.to_vec1::<f32>()?;
        Ok(outputs.into_iter().map(|it| f64::from(it) + f64::from(self.origin)).collect())
    }

    /// The same model, with each prediction multiplied by `scale` and then moved by `offset`.
    pub fn rescaled(self, scale: f64, offset: f64) -> Result<Self> {
        let (weight, bias) = ((&self.head.weight * scale)?, self.head.bias.affine(scale, offset)?);
        let origin = (f64::from(self.origin) * scale) as f32;
        Ok(Self { head: Layer { weight, bias, ..self.head }, origin, ..self })
    }
}
