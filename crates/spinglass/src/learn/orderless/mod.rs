//! A NADE learns to predict a random part of each row from the rest.

use candle_core::{DType, Tensor};
use serde::{Deserialize, Serialize};

use super::blanks::informative_units;
use super::{Learner, Observer, Progress, Schedule, Stage, budget, fit};
use crate::error::require;
use crate::kernel::{
    ColumnSums, Combine, Conceal, Kernel, LogLoss, Product, RectifyBack, assign, ops, zeros,
};
use crate::model::{Activities, Nade, NamedTensors};
use crate::optim::{Adamw, Parameters, Parts, Step, rate_share};
use crate::rows::{Batch, Rows, visits_per_epoch};
use crate::sample::Walker;
use crate::{Key, Precision, Result, streams};

/// A sharp prediction that misses has a vast gradient, which would drown the other columns'.
const LONGEST_GRADIENT: f32 = 10.0;
/// The running mean of the weights reaches back over about this share of the steps so far.
const AVERAGED_SHARE: f32 = 0.1;

/// The settings of a NADE's training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orderless {
    /// Passes over the rows.
    pub epochs: usize,
    /// Rows in a step.
    pub batch_size: usize,
    /// The highest learning rate of AdamW.
    pub rate: f32,
    /// Weights shrink by rate × decay in a step.
    pub decay: f32,
    /// The cost of each weight's size, beside the loss of a row's hidden units.
    pub l1: f32,
    /// A further such cost, for the direct weights alone.
    pub l1_direct: f32,
    /// The probability that a hidden unit is set to zero.
    pub dropout: f32,
    /// Each row shows a share of its units, which is a uniform number to this power. Below 1, more
    /// is learned about nearly complete rows.
    pub skew: f32,
    /// Of the matrix products.
    pub precision: Precision,
}

impl Orderless {
    /// Settings for this many rows of this many units, under hidden layers of these sizes.
    pub fn suited_to(rows: usize, units: usize, hidden: &[usize]) -> Self {
        let (batch_size, count, units) = (128, rows.max(1) as f32, units as f32);
        // Among many units, most pairs are unrelated, and a few known ones already tell much.
        let breadth = units / (units + 100.0);
        // A narrow net has little room to overfit, and none to spare.
        let room = (hidden.iter().copied().min().unwrap_or(0) as f32 / 256.0).min(1.0);
        // More rows are worth more steps, but ever fewer each.
        let steps = 400.0 + 1.4 * count / (1.0 + count / 20_000.0);
        Self {
            epochs: budget::epochs(steps as usize, rows, batch_size, 2..=1000),
            batch_size,
            rate: 0.004,
            // This and dropout fade as the cells become enough to pin the weights down.
            decay: room * (20_000.0 / (count * (units + 10.0))).min(5.0),
            l1: 0.1 * breadth / count,
            l1_direct: 1.2 * breadth / count,
            dropout: room * 0.5 / (1.0 + count / 300.0),
            // Imputing and scoring mostly ask about rows that are nearly complete.
            skew: 0.3 + 0.3 * breadth,
            precision: Precision::Auto,
        }
    }
}

/// Trains a copy of `start`, which is never asked for a missing value.
///
/// If a unit is blank only for non-smokers, its being shown would give away that a row smokes. So the
/// blanks of such a unit are drawn from the model at each visit, and shown like any other value. This
/// is stochastic EM. Blanks that fall by chance are simply never shown.
pub fn train_nade(
    start: &Nade,
    rows: &dyn Rows,
    settings: &Orderless,
    key: Key,
    observer: &mut dyn Observer<Nade>,
) -> Result<Nade> {
    require!((0.0..1.0).contains(&settings.dropout), "dropout must be at least 0 and less than 1");
    require!(
        rows.units().columns() == start.coding.owners.len(),
        "the rows have other columns than the model"
    );
    let batch_size = settings.batch_size.min(visits_per_epoch(rows));
    let mut learner = NadeLearner::new(start, Orderless { batch_size, ..*settings })?;
    learner.informative = informative_units(rows, &start.coding, Key::new(0))?;
    fit(&mut learner, rows, key, observer)?;
    learner.model()
}

struct NadeLearner {
    settings: Orderless,
    parameters: Parameters,
    /// Views of the parameters' values, and of their gradient.
    live: Nade,
    gradient: Nade,
    /// A running mean of the values, which is less noisy, and is the model that is given out.
    average: Tensor,
    adamw: Adamw,
    shown: Tensor,
    targets: Tensor,
    activities: Activities,
    /// The gradient at each hidden layer's summed inputs.
    deltas: Activities,
    /// The units whose blanks are drawn.
    informative: Vec<usize>,
}

impl NadeLearner {
    fn new(start: &Nade, settings: Orderless) -> Result<Self> {
        // With a row of weights for each input, zeros in the inputs cost nothing.
        let weights =
            [&start.direct, &start.presence].into_iter().chain(&start.weights).map(Tensor::t);
        let parts = Parts {
            weights: weights.collect::<candle_core::Result<_>>()?,
            biases: start.biases.clone(),
        };
        let parameters = Parameters::new(&parts)?;
        let rows = || zeros((settings.batch_size, start.coding.owners.len()), start.device());
        Ok(Self {
            live: view(start, &parameters, &parameters.values)?,
            gradient: view(start, &parameters, &parameters.gradient)?,
            average: parameters.values.copy()?,
            adamw: Adamw::new(&parameters)?,
            shown: rows()?,
            targets: rows()?,
            activities: start.room_for(settings.batch_size)?,
            deltas: start.room_for(settings.batch_size)?,
            informative: Vec::new(),
            parameters,
            settings,
        })
    }

    fn with_blanks_drawn(&self, rows: &Tensor, key: Key) -> Result<Option<Tensor>> {
        if self.informative.is_empty() {
            return Ok(None);
        }
        let (net, drawn) = (view(&self.live, &self.parameters, &self.average)?, ops::copy(rows)?);
        let walker = Walker::new(&net)?;
        let walk = walker.start_given(&drawn)?;
        let uniforms = key.uniform((self.informative.len(), rows.dim(0)?), rows.device())?;
        let uniforms = uniforms.to_dtype(DType::F64)?;
        for (turn, &unit) in self.informative.iter().enumerate() {
            walk.draw(unit, &drawn, &uniforms.get(turn)?)?;
        }
        Ok(Some(drawn))
    }

    /// Hides part of each row, and sets the gradient of the loss of predicting it.
    fn differentiate(&self, rows: &Tensor, longest: f32, key: Key) -> Result<()> {
        streams! { enum Stream { Concealing = 0, Dropout = 1, Blanks = 2 } }
        let (Self { live, gradient, .. }, len) = (self, rows.dim(0)?);
        let (Orderless { dropout, skew, precision, .. }, coding) = (self.settings, &live.coding);
        let (shown, targets) = (&self.shown.narrow(0, 0, len)?, &self.targets.narrow(0, 0, len)?);
        let (room, deltas) = (self.activities.first(len)?, self.deltas.first(len)?);
        let drawn = self.with_blanks_drawn(rows, key.fold(Stream::Blanks))?;
        let concealing = key.fold(Stream::Concealing);
        Conceal {
            shown,
            targets,
            rows: drawn.as_ref().unwrap_or(rows),
            coding,
            skew,
            key: concealing,
        }
        .run()?;
        if drawn.is_some() {
            // This adds NaN where a value was drawn, and 0 elsewhere.
            assign(targets, &ops::add(targets, &ops::sub(rows, rows)?)?)?;
        }
        live.forward(shown, &room, dropout, key.fold(Stream::Dropout), precision)?;
        // A short last batch counts for less, or its few rows would add noise.
        let scale = 1.0 / self.settings.batch_size as f32;
        let outputs = room.outputs();
        LogLoss {
            outputs,
            bias: live.output_bias(),
            coding,
            targets,
            scale,
            longest,
            losses: None,
        }
        .run()?;

        let correlate = |weight: &Tensor, inputs: &Tensor, deltas: &Tensor| {
            Product::new(&weight.t()?, &inputs.t()?, deltas, precision).run()
        };
        correlate(&gradient.direct, &room.features, outputs)?;
        let mut above = outputs;
        for (n, weight) in live.weights.iter().enumerate().rev() {
            ColumnSums { out: &gradient.biases[n], keep: 0.0, scale: 1.0, values: above }.run()?;
            let Some(below) = n.checked_sub(1) else { break };
            let (activities, deltas) = (&room.layers[below], &deltas.layers[below]);
            correlate(&gradient.weights[n], activities, above)?;
            Product {
                scale: 1.0 / (1.0 - dropout),
                ..Product::new(deltas, above, weight, precision)
            }
            .run()?;
            RectifyBack { deltas, activities }.run()?;
            above = deltas;
        }
        correlate(&gradient.weights[0], &room.features, above)?;
        correlate(&gradient.presence, &room.flags, above)
    }
}

/// The model whose parameters are views into `vector`.
fn view(like: &Nade, parameters: &Parameters, vector: &Tensor) -> Result<Nade> {
    let (Parts { weights, biases }, mut net) = (parameters.parts(vector)?, like.clone());
    net.weights = weights.iter().map(Tensor::t).collect::<candle_core::Result<_>>()?;
    (net.direct, net.presence, net.biases) = (net.weights.remove(0), net.weights.remove(0), biases);
    Ok(net)
}

impl Learner for NadeLearner {
    type Model = Nade;

    fn schedule(&self) -> Schedule {
        let Orderless { epochs, batch_size, .. } = self.settings;
        Schedule { stage: Stage::Training, epochs, batch_size }
    }

    fn is_replayable(&self) -> bool {
        self.informative.is_empty()
    }

    fn step(&mut self, batch: &Batch, at: &Progress, key: Key) -> Result<()> {
        let (Orderless { rate, decay, l1, l1_direct, .. }, parameters) =
            (self.settings, &self.parameters);
        self.differentiate(&batch.values, LONGEST_GRADIENT, key)?;
        parameters.add_weight_cost(0.0, l1)?;
        parameters.add_cost_to_first(1, [0.0, l1_direct])?;
        let rate = rate * rate_share(at.step, at.steps());
        self.adamw.step(parameters, Step { number: at.step, rate, decay })?;
        let scale = 1.0 / (1.0 + AVERAGED_SHARE * at.step as f32);
        Combine { out: &self.average, keep: 1.0 - scale, scale, values: &parameters.values }.run()
    }

    fn state(&self) -> NamedTensors {
        let own = [("parameters", &self.parameters.values), ("average", &self.average)];
        own.into_iter()
            .map(|(name, it)| (name.into(), it.clone()))
            .chain(self.adamw.state())
            .collect()
    }

    fn model(&self) -> Result<Nade> {
        view(&self.live, &self.parameters, &self.average.copy()?)
    }
}

#[cfg(test)]
mod tests;
