//! A model's parameters as one vector, so that an update is one kernel.

use std::ops::Range;

use candle_core::{Shape, Tensor};

use crate::Result;
use crate::kernel::{Kernel, RoundedWeights, WeightCost};
use crate::model::NamedTensors;

/// Separate weights and biases.
pub struct Parts {
    pub weights: Vec<Tensor>,
    pub biases: Vec<Tensor>,
}

pub struct Parameters {
    /// The weights, and then the biases.
    pub values: Tensor,
    /// Of the loss, laid out likewise.
    pub gradient: Tensor,
    /// How many of the values are weights.
    pub weights: usize,
    /// For each weight matrix, the copy that its products of bytes share.
    pub rounded: Vec<RoundedWeights>,
    weight_shapes: Vec<Shape>,
    bias_shapes: Vec<Shape>,
}

impl Parameters {
    /// Copies the parts.
    pub fn new(Parts { weights, biases }: &Parts) -> Result<Self> {
        let flat = weights.iter().chain(biases).map(|part| part.detach().flatten_all());
        let values = Tensor::cat(&flat.collect::<candle_core::Result<Vec<_>>>()?, 0)?;
        let shapes = |parts: &[Tensor]| parts.iter().map(|part| part.shape().clone()).collect();
        Ok(Self {
            gradient: values.zeros_like()?,
            values,
            weights: weights.iter().map(Tensor::elem_count).sum(),
            rounded: weights.iter().map(|_| RoundedWeights::default()).collect(),
            weight_shapes: shapes(weights),
            bias_shapes: shapes(biases),
        })
    }

    /// Adds the gradient of ½ `squared` × w² + `absolute` × |w|, for each weight w.
    pub fn add_weight_cost(&self, squared: f32, absolute: f32) -> Result<()> {
        self.add_cost_to_first(self.weight_shapes.len(), [squared, absolute])
    }

    /// The same, for only so many of the weight matrices.
    pub fn add_cost_to_first(&self, matrices: usize, costs: [f32; 2]) -> Result<()> {
        let len = self.weight_shapes[..matrices].iter().map(Shape::elem_count).sum();
        self.add_cost_to(0..len, costs)
    }

    /// The same, for a part of the vector.
    pub fn add_cost_to(&self, part: Range<usize>, [squared, absolute]: [f32; 2]) -> Result<()> {
        let own = |all: &Tensor| all.narrow(0, part.start, part.len());
        let (gradient, weights) = (&own(&self.gradient)?, &own(&self.values)?);
        WeightCost { gradient, weights, squared, absolute }.run()
    }

    /// Where a weight matrix lies in the vector.
    pub fn matrix(&self, number: usize) -> Range<usize> {
        let start = self.weight_shapes[..number].iter().map(Shape::elem_count).sum();
        start..start + self.weight_shapes[number].elem_count()
    }

    /// Where the biases lie.
    pub fn biases(&self) -> Range<usize> {
        self.weights..self.values.elem_count()
    }

    /// The live values. Whoever holds them may overwrite them, so the rounded copies are dropped.
    pub fn state(&self) -> NamedTensors {
        self.rounded.iter().for_each(RoundedWeights::forget);
        vec![("parameters".into(), self.values.clone())]
    }

    /// Views into the values or the gradient, which follow every update.
    pub fn parts(&self, vector: &Tensor) -> Result<Parts> {
        let mut start = 0;
        let mut view = |shape: &Shape| -> Result<Tensor> {
            let part = vector.narrow(0, start, shape.elem_count())?.reshape(shape)?;
            start += shape.elem_count();
            Ok(part)
        };
        Ok(Parts {
            weights: self.weight_shapes.iter().map(&mut view).collect::<Result<_>>()?,
            biases: self.bias_shapes.iter().map(&mut view).collect::<Result<_>>()?,
        })
    }
}
