//! `spinglass train belief-net`.

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{DeltaRule, Stage, learn_beliefs};
use spinglass::measure::Method;
use spinglass::model::LayeredNet;
use spinglass::rows::{Rows, for_each_batch, smoothed_means, visits_per_epoch, weighted_mean};
use spinglass::units::Kind;

use super::flags::Recipe;
use super::machine::{bytes_for, default_hidden};
use super::{Flags, Plan, TrainingData};
use crate::checkpoint::{Model, Outcome, quick_explainer};
use crate::terminal::Usage;
use crate::training::{Run, Work};

/// The standard deviation of the starting weights.
const SPREAD: f64 = 0.01;
const MOST_DEFAULT_UNITS: usize = 200;

#[derive(Serialize)]
pub struct BeliefNetPlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    training: DeltaRule,
}

impl Plan for BeliefNetPlan {
    fn new(flags: &Flags, data: &TrainingData, _: Key) -> Result<Self> {
        let learning = &flags.learning;
        let is_binary =
            data.rows.units().spans().all(|span| matches!(span.kind, Kind::Bernoulli | Kind::Spin));
        ensure!(
            is_binary && !data.schema.has_grey_levels(),
            Usage("a belief-net takes only bits and spins; add --binarize for grey levels, or train a dbn or an rbm".into())
        );
        let hidden = flags.sizes(|| vec![default_hidden(&data.rows).min(MOST_DEFAULT_UNITS)])?;
        let suited = match learning.recipe {
            Some(Recipe::Best) => DeltaRule::best(&data.rows, &hidden)?,
            _ => DeltaRule::suited_to(visits_per_epoch(&data.rows), &hidden),
        };
        let training = DeltaRule {
            epochs: learning.epochs.unwrap_or(suited.epochs),
            batch_size: learning.batch_size.map_or(suited.batch_size, usize::from),
            rate: learning.learning_rate.unwrap_or(suited.rate),
            weight_cost: learning.weight_decay.unwrap_or(suited.weight_cost),
            lasting_cost: learning
                .weight_decay
                .map_or(suited.lasting_cost, |cost| cost.min(suited.lasting_cost)),
            steps: learning.steps.unwrap_or(suited.steps),
            chains: learning.chains.unwrap_or(suited.chains),
            precision: learning.precision.unwrap_or(suited.precision),
            ..suited
        };
        Ok(Self { hidden, training })
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        let (units, columns) =
            (self.hidden.iter().sum::<usize>() as f64, data.rows.units().columns() as f64);
        let batch = self.training.batch_size.min(visits_per_epoch(&data.rows)).max(1000) as f64;
        // The kept states are copied twice on their way to a checkpoint.
        let for_each_chain = 3.0 * data.rows.len() as f64 * units + 6.0 * batch * (units + columns);
        bytes_for(data.weights_of(&self.hidden).sum())
            + 4.0 * self.training.chains as f64 * for_each_chain
    }

    fn work(&self, _: &TrainingData) -> Work {
        vec![(Stage::Training, 1.0)]
    }

    fn train(&self, data: &TrainingData, key: Key, run: &mut Run) -> Result<Model> {
        let start = independent_units(data, &self.hidden, SPREAD, key.fold(0))?;
        Ok(Model::BeliefNet(learn_beliefs(&start, &data.rows, &self.training, key.fold(1), run)?))
    }

    fn judge(&self, model: &Model, data: &TrainingData) -> Result<Outcome> {
        let (Model::BeliefNet(net), rows) = (model, data.judged_on()) else {
            bail!("the model is no belief net")
        };
        let likelihood = |net: &LayeredNet| -> Result<(Method, f64)> {
            let (explainer, mut each) = (quick_explainer(net)?, Vec::new());
            for_each_batch(rows, |batch| {
                explainer.log_likelihoods(&batch.values, Key::new(0)).map(|part| each.extend(part))
            })?;
            Ok((explainer.method(), weighted_mean(rows, &each)))
        };
        let ((method, ours), (_, baseline)) =
            (likelihood(net)?, likelihood(&independent_units(data, &[1], 0.0, Key::new(0))?)?);
        let measure =
            if method == Method::Exact { "log-likelihood" } else { "log-likelihood at least" };
        Ok(data.outcome(measure, [ours, baseline], "independent units"))
    }
}

/// A net with random weights, whose visible biases give the data's means.
fn independent_units(
    data: &TrainingData,
    sizes: &[usize],
    spread: f64,
    key: Key,
) -> Result<LayeredNet> {
    let (units, means) = (data.rows.units(), smoothed_means(&data.rows, 1.0)?);
    let mut net = LayeredNet::random(units, sizes, spread, key, data.rows.device())?;
    net.layers[0].bias = units.input_for_mean(&means.unsqueeze(0)?)?.squeeze(0)?;
    Ok(net)
}
