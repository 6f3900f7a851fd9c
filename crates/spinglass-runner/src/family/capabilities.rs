//! What models do with scaled rows. Keys are for those that must sample to answer.

use std::fmt::Debug;

use candle_core::Tensor;
use spinglass::model::{Boltzmann, Layer, Missingness, NamedTensors, Network, parameter_count};
use spinglass::rows::Rows;
use spinglass::sample::Draws;
use spinglass::{Key, Result};

use super::{Evaluator, Figures};
use crate::onnx_graph::Graph;

/// What every model has, and the way to whatever else it can do.
pub trait Capabilities: Debug + Send + Sync + 'static {
    /// The parameters, by their names in a model file.
    fn tensors(&self) -> NamedTensors;

    /// How many numbers were learned.
    fn parameter_count(&self) -> usize {
        parameter_count(&self.tensors())
    }

    /// The sizes of the hidden layers, from the data upward.
    fn hidden_sizes(&self) -> Vec<usize>;

    /// The column means that stand in for missing values, or that each machine's chains start from.
    fn means(&self) -> Result<Vec<f32>>;

    /// The learned standard deviation of each column, until it is folded into the scaling on saving.
    fn std_devs(&self) -> Option<&Tensor> {
        None
    }

    /// How many numbers [`encode`](Self::encode) gives for a row.
    fn code_width(&self) -> usize {
        self.hidden_sizes().last().copied().unwrap_or(0)
    }

    /// Each row's code.
    fn encode(&self, rows: &Tensor, key: Key) -> Result<Tensor>;

    /// The pass from complete rows to codes, if it is a feed-forward one.
    fn encoder(&self) -> Option<Network> {
        None
    }

    /// The model, if that pass is some other one that takes a fixed number of steps.
    fn as_code_pass(&self) -> Option<&dyn CodePass> {
        None
    }

    /// The pass from codes to rows, if there is one.
    fn decoder(&self) -> Result<Option<Network>> {
        Ok(None)
    }

    /// The weights between the columns and the first hidden layer, with a row for each hidden unit.
    fn filters(&self) -> Result<Option<Tensor>> {
        Ok(self.encoder().map(|encoder| encoder.layers[0].weight.clone()))
    }

    /// The model, if it can score rows and fill them in.
    fn as_imputer(&self) -> Option<&dyn Imputer> {
        None
    }

    /// The model, if it can be sampled.
    fn as_generator(&self) -> Option<&dyn Generator> {
        None
    }

    /// The model, if it predicts classes.
    fn as_predictor(&self) -> Option<&dyn Predictor> {
        None
    }

    /// The model, if it predicts quantities.
    fn as_estimator(&self) -> Option<&dyn Estimator> {
        None
    }

    /// The model, if it amounts to couplings between its units.
    fn as_machine(&self) -> Option<&dyn Coupled> {
        None
    }
}

impl dyn Capabilities {
    /// Its couplings, if its units are coupled to each other directly.
    pub fn as_couplings(&self) -> Option<Couplings<'_>> {
        self.as_machine()?.couplings()
    }

    /// How many rows it can encode or score in a few seconds.
    pub(crate) fn affordable_rows(&self, has_missing: bool) -> usize {
        let passes = self.as_imputer().map_or(1, |imputer| imputer.passes_per_row(has_missing));
        (200_000_000_000 / (passes * self.parameter_count().max(50_000))).max(50)
    }

    /// Whether a complete row's code takes no sampling.
    pub(crate) fn has_direct_codes(&self) -> bool {
        self.encoder().is_some() || self.as_code_pass().is_some()
    }

    pub(crate) fn filling_pass(&self) -> Option<&dyn FillingPass> {
        self.as_imputer()?.as_filling_pass()
    }
}

/// A model of the rows themselves, which can score them and fill them in.
pub trait Imputer {
    /// A number for each row that is larger for more anomalous ones, or NaN if nothing in it is
    /// known. For a document it is per word.
    fn scores(&self, rows: &dyn Rows, key: Key) -> Result<Vec<f64>>;

    /// Each missing value's mean. Only those cells of the result have a meaning.
    fn expect_missing(&self, known: &Tensor, key: Key) -> Result<Tensor>;

    /// What the model expects of every value, given its row.
    fn expect_all(&self, rows: &Tensor, key: Key) -> Result<Tensor>;

    /// The same, and for each value a number that is larger the less it is expected.
    fn misfits(&self, rows: &Tensor, key: Key) -> Result<(Tensor, Vec<Vec<f32>>)> {
        let expected = self.expect_all(rows, key)?;
        let squares = (rows - &expected)?.sqr()?.to_vec2()?;
        Ok((expected, squares))
    }

    /// About how many passes through the parameters a row's code or score takes.
    fn passes_per_row(&self, _has_missing: bool) -> usize {
        1
    }

    /// How many passes through it imputation takes, where that was chosen in training.
    fn filling_passes(&self) -> Option<usize> {
        None
    }

    /// The model, if it goes from a row's known values to its missing ones in one feed-forward pass.
    fn as_filling_pass(&self) -> Option<&dyn FillingPass> {
        None
    }
}

/// An encoding that ONNX can hold.
pub trait CodePass {
    /// Adds the nodes from scaled `rows` to their codes.
    fn add_to(&self, graph: &mut Graph, rows: &str) -> anyhow::Result<String>;
}

/// An imputation that ONNX can hold.
pub trait FillingPass {
    /// Adds the nodes from scaled `rows` with NaN to the model's columns: each discrete unit's logits,
    /// and the normal score of each real-valued column's mean.
    fn add_to(&self, graph: &mut Graph, rows: &str) -> anyhow::Result<String>;
}

/// A Boltzmann machine, seen as couplings.
pub trait Coupled {
    /// Its own, if its units are coupled to each other directly.
    fn couplings(&self) -> Option<Couplings<'_>>;

    /// Its couplings of pairs, or the effective ones that its hidden units amount to.
    fn pairwise(&self, key: Key) -> Result<Boltzmann>;
}

/// A probability model.
pub trait Generator: Send {
    /// The model at an inverse temperature.
    fn at(&self, beta: f64) -> Result<Box<dyn Generator>>;

    /// The parameters that a Gibbs sweep goes through, or `None` if sampling is exact.
    fn swept_parameters(&self) -> Option<usize>;

    /// New rows, on the CPU: well mixed, or after exactly `sweeps` sweeps of any chains.
    fn sample(&self, count: usize, sweeps: Option<usize>, key: Key) -> Result<Draws>;

    /// Well-mixed rows in less time, by annealing through only so many temperatures.
    fn sample_through(&self, _temperatures: usize, count: usize, key: Key) -> Result<Draws> {
        self.sample(count, None, key)
    }

    /// A joint draw for each row's missing values. Only those cells of the result have a meaning.
    fn sample_missing(&self, known: &Tensor, sweeps: Option<usize>, key: Key) -> Result<Tensor>;

    /// Its samples, with these blanks if it is a model that learns any.
    fn with_blanks(&self, _: &Missingness, samples: Tensor, _: Key) -> Result<Tensor> {
        Ok(samples)
    }

    /// The model with this added to its visible biases, if it has any.
    fn in_field(&self, _field: &Tensor) -> Result<Option<Box<dyn Generator>>> {
        Ok(None)
    }

    /// Each complete row's energy or free energy, if that is known exactly.
    fn energies(&self, _rows: &Tensor) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }

    /// The log-likelihood of some rows, and the figures that go with it.
    fn likelihood(&self, evaluator: &Evaluator) -> anyhow::Result<Figures>;
}

/// A model of the rows' classes.
pub trait Predictor {
    /// The layer above the code.
    fn head(&self) -> &Layer;

    /// Of each class, for each row.
    fn probabilities(&self, rows: &Tensor) -> Result<Tensor>;

    /// The place of each row's likeliest class.
    fn predict(&self, rows: &Tensor) -> Result<Vec<u32>>;
}

/// A model of labels that are quantities.
pub trait Estimator {
    /// The layer above the code.
    fn head(&self) -> &Layer;

    /// A number for each row, in the labels' own units.
    fn predict(&self, rows: &Tensor) -> Result<Vec<f64>>;

    /// What is added to the head's output to give that.
    fn origin(&self) -> f64;
}

/// A model whose units are coupled to each other directly.
#[derive(Clone, Copy)]
pub struct Couplings<'a> {
    /// The machine.
    pub net: &'a Boltzmann,
    /// Of each weight, if training found them.
    pub standard_errors: Option<&'a Tensor>,
}

/// Free energies as scores: for documents, per word.
pub fn per_word(energies: Vec<f64>, rows: &dyn Rows) -> Vec<f64> {
    let length = rows.units().document_length().unwrap_or(1) as f64;
    energies.into_iter().map(|energy| energy / length).collect()
}

/// The hidden layer sizes of an encoder.
pub fn sizes_of(encoder: &Network) -> Vec<usize> {
    encoder.layers.iter().map(|layer| layer.units.columns()).collect()
}
