//! Greedy pretraining: each RBM learns from the hidden means of the one below.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::{Contrastive, Divergence, Learner, Observer, Progress, Schedule, Stage, budget, fit};
use crate::error::require;
use crate::model::{NamedTensors, Rbm, Stack};
use crate::rows::{
    Adjusted, Batch, Propagated, Rows, pass_size, random_rows, smoothed_means, visits_per_epoch,
};
use crate::units::{Kind, Units};
use crate::{Key, Result, streams};

/// About that of a logistic hidden unit, early in its training.
const HIDDEN_MEAN: f32 = 1.0 / 3.0;

/// The settings of a stack's pretraining.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pretraining {
    /// For each RBM. Its rate is that between two logistic layers.
    pub divergence: Divergence,
    /// The rate of the RBM nearest the data.
    pub bottom_rate: f32,
    /// The rate of the RBM whose hidden units are the Gaussian code.
    pub code_rate: f32,
    /// Whether the top layer is that code, as in an autoencoder, or logistic like the rest.
    pub linear_code: bool,
    /// The standard deviation of the starting weights.
    pub initial_std_dev: f64,
    /// Limits each layer's rate × the squared length of its mean input. A step shifts a hidden unit's
    /// input for all rows in proportion to that, and a long shift leaves the unit off for good.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub largest_shift: Option<f32>,
    /// Whether each RBM's visible biases start at the means of its inputs, and not at zero. Its hidden
    /// units then need not spend themselves on those means, which among many rare words takes them all.
    #[serde(default)]
    pub starts_at_means: bool,
}

impl Pretraining {
    /// The bytes of one layer's means that are kept, and not recomputed for each batch.
    pub const CACHE_BYTES: usize = 240_000_000;

    /// The 2006 paper's settings.
    pub fn paper(visible: &Units) -> Self {
        let bottom_rate = match visible.document_length() {
            Some(length) => (length as f32).recip().min(0.1),
            None if visible.any(Kind::is_real_valued) => 0.001,
            None => 0.1,
        };
        let divergence = Divergence::default();
        Self {
            divergence,
            bottom_rate,
            code_rate: 0.001,
            linear_code: true,
            initial_std_dev: 0.1,
            largest_shift: None,
            starts_at_means: false,
        }
    }

    /// Settings for data of this size and kind.
    pub fn suited_to(rows: usize, visible: &Units) -> Self {
        let mut settings = Self::paper(visible);
        let batch_size = budget::batch_size(rows, 16..=100);
        // Fine-tuning gains little from a longer start.
        let epochs = budget::epochs(3000, rows, batch_size, 1..=100);
        let low_momentum_epochs = epochs.div_ceil(10);
        settings.divergence =
            Divergence { epochs, batch_size, low_momentum_epochs, ..settings.divergence };
        (settings.largest_shift, settings.starts_at_means) = (Some(4.0), true);
        if visible.any(Kind::is_real_valued) {
            // With real-valued inputs, the paper's rates leave the units of higher layers dead.
            (settings.bottom_rate, settings.divergence.rate) = (0.002, 0.01);
            settings.initial_std_dev = (visible.columns() as f64).sqrt().recip().min(0.1);
        }
        settings
    }

    /// `squared_mean` is the squared length of the data's mean.
    fn for_layer(&self, layer: usize, rbm: &Rbm, rows: usize, squared_mean: f32) -> Divergence {
        let (rate, squared_mean) = match layer {
            0 => (self.bottom_rate, squared_mean),
            _ => (self.divergence.rate, rbm.visible.columns() as f32 * HIDDEN_MEAN.powi(2)),
        };
        let mut rate = self.largest_shift.map_or(rate, |shift| rate.min(shift / squared_mean));
        if rbm.hidden.any(Kind::is_real_valued) {
            // A linear code is unbounded, so many correlated inputs would make it diverge.
            let steady = if rbm.visible.any(Kind::is_real_valued) { 0.05 } else { 2.0 };
            rate = rate.min(self.code_rate).min(steady / rbm.visible.columns() as f32);
        }
        Divergence { rate, batch_size: self.divergence.batch_size.min(rows), ..self.divergence }
    }
}

/// Trains a stack with hidden layers of these sizes. A missing value is replaced by its column's
/// mean.
pub fn pretrain(
    rows: &dyn Rows,
    sizes: &[usize],
    settings: &Pretraining,
    key: Key,
    observer: &mut dyn Observer<Stack>,
) -> Result<Stack> {
    streams! { enum Stream { Weights = 0, Training = 1, Sample = 2 } }
    require!(!sizes.is_empty(), "a stack needs at least one hidden layer");
    let means = smoothed_means(rows, 1.0)?;
    let squared_mean = means.to_vec1::<f32>()?.iter().map(|mean| mean * mean).sum();
    let rows = if rows.has_missing() { &Adjusted::mean_imputed(rows, &means) } else { rows };

    let mut stack = Stack { layers: Vec::new() };
    for (layer, &size) in sizes.iter().enumerate() {
        let visible = stack.layers.last().map_or(rows.units(), |below| &below.hidden).clone();
        let is_code = settings.linear_code && layer + 1 == sizes.len();
        let kind = if is_code { Kind::Gaussian } else { Kind::Bernoulli };
        let (hidden, key) = (Units::new(kind, size), key.fold(layer).fold(Stream::Weights));
        stack.layers.push(Rbm::random(
            visible,
            hidden,
            settings.initial_std_dev,
            key,
            rows.device(),
        )?);
    }
    for layer in 0..sizes.len() {
        let below = Propagated::new(rows, stack.lowest(layer).upward(), Pretraining::CACHE_BYTES);
        let divergence =
            settings.for_layer(layer, &stack.layers[layer], visits_per_epoch(rows), squared_mean);
        if settings.starts_at_means && divergence.epochs > 0 {
            let key = key.fold(layer).fold(Stream::Sample);
            // A resumed run has yet to restore the lower layers, so these rows must not be cached.
            let uncached = &Propagated::new(rows, stack.lowest(layer).upward(), 0);
            let means = if layer == 0 { means.unsqueeze(0)? } else { hidden_means(uncached, key)? };
            stack.layers[layer].visible_bias = below.units().input_for_mean(&means)?.squeeze(0)?;
        }
        let contrastive = Contrastive::new(&stack.layers[layer], divergence)?;
        let mut learner = StackLearner { stack, layer, contrastive };
        fit(&mut learner, &below, key.fold(layer).fold(Stream::Training), observer)?;
        stack = learner.model()?;
    }
    Ok(stack)
}

/// Of logistic units, over a sample of the rows, and never quite 0 or 1.
fn hidden_means(rows: &dyn Rows, key: Key) -> Result<Tensor> {
    let sample = random_rows(rows, pass_size(rows).min(rows.len()), key)?;
    let total = (sample.dim(0)? + 1) as f64;
    Ok(sample.sum_keepdim(0)?.affine(1.0 / total, 0.5 / total)?)
}

/// One RBM's learner, seen as a learner of the whole stack.
struct StackLearner {
    stack: Stack,
    layer: usize,
    contrastive: Contrastive,
}

impl Learner for StackLearner {
    type Model = Stack;

    fn schedule(&self) -> Schedule {
        Schedule { stage: Stage::Pretraining(self.layer), ..self.contrastive.schedule() }
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        self.contrastive.step(batch, progress, key)
    }

    /// It includes the layers below, so that a resume can skip their stages.
    fn state(&self) -> NamedTensors {
        [self.stack.lowest(self.layer).tensors(), self.contrastive.state()].concat()
    }

    fn model(&self) -> Result<Stack> {
        let mut stack = self.stack.clone();
        stack.layers[self.layer] = self.contrastive.model()?;
        Ok(stack)
    }
}
