//! The layered sigmoid belief net, trained by the delta rule.

use std::f64::consts::LN_2;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{DeltaRule, Stage, train_belief_net};
use spinglass::measure::{Annealing, Inference, Method};
use spinglass::model::{LayeredNet, NamedTensors};
use spinglass::rows::{
    Batches, Rows, for_each_batch, shuffled_visits, smoothed_means, visits_per_epoch, weighted_mean,
};
use spinglass::sample::{Draws, Posterior};
use spinglass::units::Kind;

use super::evaluator::{name_of, offer_ais};
use super::machine::PASSES_TO_SAMPLE;
use super::machine_plan::{INITIAL_STD_DEV, bytes_for, default_hidden};
use super::{
    About, Capabilities, Definition, Evaluator, Figures, Generator, Imputer, InTraining, Model,
    Options, Recipe, Shape, Supervisor, TrainingData,
};
use crate::dataset::TableRows;
use crate::history::curves::LIKELIHOOD_BOUND;
use crate::history::{Measures, Outcome, Tolerance};
use crate::{Monitor, Usage};

const MOST_DEFAULT_UNITS: usize = 200;
/// Of the AIS for each row: where a rough figure will do, and in an evaluation.
const QUICK_TEMPERATURES: usize = 200;
const TEMPERATURES: usize = 1000;
/// With fewer, imputations and codes grow worse than the noise of their own averages.
const FEWEST_TEMPERATURES: usize = 50;

spinglass::streams! { enum Stream { Weights = 0, Learning = 1 } }

#[derive(Serialize)]
pub struct BeliefNetPlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    training: DeltaRule,
}

impl Definition for BeliefNetPlan {
    type Model = LayeredNet;

    const ABOUT: About = About {
        summary: "A sigmoid belief net: layers of binary hidden causes for bits or spins",
        hidden: "Hidden layer sizes from the data upward, such as 200,200",
        options: &["recipe best", "chains", "samples"],
        implied: &["optimizer adamw"],
        tolerance: Tolerance {
            // A short annealing falls further short of a sharper net, on the training rows as on any.
            slack: |point, best| {
                let [now, then] = [point, best].map(|it| it.training.get(LIKELIHOOD_BOUND));
                then.zip(now).map_or(0.0, |(then, now)| (then - now).max(0.0))
            },
            ..Tolerance::LIKELIHOOD
        },
        needs_states: true,
        ..About::USUAL
    };

    fn new(options: &Options, data: &TrainingData, _: Key, _: &dyn Monitor) -> Result<Self> {
        ensure!(
            data.rows.units().all(Kind::is_binary) && !data.schema.has_grey_levels(),
            Usage("a belief-net takes only bits and spins; add ‹binarize› for grey levels, or train a dbn or an rbm".into())
        );
        let hidden = options.sizes(|| vec![default_hidden(&data.rows).min(MOST_DEFAULT_UNITS)])?;
        let suited = match options.recipe {
            Some(Recipe::Best) => DeltaRule::best(&data.rows, &hidden)?,
            _ => DeltaRule::suited_to(visits_per_epoch(&data.rows), &hidden),
        };
        let training = DeltaRule {
            epochs: options.epochs.unwrap_or(suited.epochs),
            batch_size: options.batch_size.unwrap_or(suited.batch_size),
            rate: options.learning_rate.unwrap_or(suited.rate),
            weight_cost: options.weight_decay.unwrap_or(suited.weight_cost),
            constant_weight_cost: options
                .weight_decay
                .map_or(suited.constant_weight_cost, |cost| cost.min(suited.constant_weight_cost)),
            steps: options.steps.unwrap_or(suited.steps),
            chains: options.chains.unwrap_or(suited.chains),
            precision: options.precision.unwrap_or(suited.precision),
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

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<LayeredNet>,
    ) -> Result<LayeredNet> {
        let start = match &data.start {
            Some(Model::BeliefNet(net)) => net.clone(),
            _ => independent_units(data, &self.hidden, INITIAL_STD_DEV, key.fold(Stream::Weights))?,
        };
        let key = key.fold(Stream::Learning);
        Ok(train_belief_net(&start, &data.rows, &self.training, key, run.observer())?)
    }

    fn compare(&self, net: &LayeredNet, data: &TrainingData) -> Result<Outcome> {
        let rows = data.judged_on();
        let likelihood = |net: &LayeredNet| -> Result<(Method, f64)> {
            let (inference, mut each) = (quick_inference(net)?, Vec::new());
            for_each_batch(rows, |batch| {
                inference.log_likelihoods(&batch.values, Key::new(0)).map(|part| each.extend(part))
            })?;
            Ok((inference.method(), weighted_mean(rows, &each)))
        };
        let ((method, ours), (_, baseline)) =
            (likelihood(net)?, likelihood(&independent_units(data, &[1], 0.0, Key::new(0))?)?);
        let measure =
            if method == Method::Exact { "log-likelihood" } else { "log-likelihood at least" };
        Ok(data.outcome(measure, [ours, baseline], "independent units"))
    }

    fn load(shape: &Shape, tensors: VarBuilder) -> Result<LayeredNet> {
        Ok(LayeredNet::load(&shape.visible, shape.hidden, tensors)?)
    }
}

/// A net with random weights, whose visible biases give the data's means.
fn independent_units(
    data: &TrainingData,
    sizes: &[usize],
    std_dev: f64,
    key: Key,
) -> Result<LayeredNet> {
    let (units, means) = (data.rows.units(), smoothed_means(&data.rows, 1.0)?);
    let mut net = LayeredNet::random(units, sizes, std_dev, key, data.rows.device())?;
    net.layers[0].bias = units.input_for_mean(&means.unsqueeze(0)?)?.squeeze(0)?;
    Ok(net)
}

fn quick_inference(net: &LayeredNet) -> spinglass::Result<Inference> {
    Inference::new(net, None, Annealing::for_rows_of(net, QUICK_TEMPERATURES))
}

/// Posterior means need only that some chain finds each mode, so several chains share the temperatures.
fn posterior(net: &LayeredNet, rows: &Tensor, key: Key) -> spinglass::Result<Posterior> {
    let usual = Annealing::for_rows_of(net, QUICK_TEMPERATURES);
    let temperatures = (QUICK_TEMPERATURES / usual.runs).max(FEWEST_TEMPERATURES);
    Inference::new(net, None, Annealing { temperatures, ..usual })?.posterior(rows, key)
}

impl InTraining<LayeredNet> for LayeredNet {
    fn snapshot(&self, _: &[String]) -> Result<LayeredNet> {
        Ok(self.clone())
    }

    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        const ROWS: usize = 100;
        let inference =
            Inference::new(self, Some(Method::Ais), Annealing { runs: 1, temperatures: 30 })?;
        let batches = Batches::new(rows, shuffled_visits(rows, Key::new(0)), ROWS)?;
        let each = inference.log_likelihoods(&batches.get(0)?.values, Key::new(1))?;
        Ok([(LIKELIHOOD_BOUND.into(), each.iter().sum::<f64>() / each.len() as f64)].into())
    }
}

impl Capabilities for LayeredNet {
    fn tensors(&self) -> NamedTensors {
        LayeredNet::tensors(self)
    }

    fn hidden_sizes(&self) -> Vec<usize> {
        self.sizes()
    }

    fn means(&self) -> spinglass::Result<Vec<f32>> {
        Ok(Vec::new())
    }

    fn code_width(&self) -> usize {
        self.sizes().iter().sum()
    }

    fn encode(&self, rows: &Tensor, key: Key) -> spinglass::Result<Tensor> {
        Ok(posterior(self, rows, key)?.hidden_means)
    }

    fn filters(&self) -> spinglass::Result<Option<Tensor>> {
        Ok(Some(self.layers[0].weight.t()?))
    }

    fn as_imputer(&self) -> Option<&dyn Imputer> {
        Some(self)
    }

    fn as_generator(&self) -> Option<&dyn Generator> {
        Some(self)
    }
}

impl Imputer for LayeredNet {
    fn scores(&self, rows: &dyn Rows, key: Key) -> spinglass::Result<Vec<f64>> {
        quick_inference(self)?.free_energies(rows, key)
    }

    fn expect_missing(&self, known: &Tensor, key: Key) -> spinglass::Result<Tensor> {
        self.expect_all(known, key)
    }

    fn expect_all(&self, rows: &Tensor, key: Key) -> spinglass::Result<Tensor> {
        Ok(posterior(self, rows, key)?.visible_means)
    }

    fn passes_per_row(&self, _: bool) -> usize {
        PASSES_TO_SAMPLE
    }
}

impl Generator for LayeredNet {
    fn at(&self, beta: f64) -> spinglass::Result<Box<dyn Generator>> {
        Ok(Box::new(self.scaled(beta)?))
    }

    fn swept_parameters(&self) -> Option<usize> {
        None
    }

    fn sample(&self, count: usize, _: Option<usize>, key: Key) -> spinglass::Result<Draws> {
        let rows = LayeredNet::sample(self, count, key)?.to_device(&Device::Cpu)?;
        Ok(Draws { rows, poorly_mixed: false })
    }

    fn sample_missing(
        &self,
        known: &Tensor,
        _: Option<usize>,
        key: Key,
    ) -> spinglass::Result<Tensor> {
        quick_inference(self)?.sample_visible(known, key)
    }

    /// The likelihood in nats, and then the cost of coding a row in bits.
    fn likelihood(&self, evaluator: &Evaluator) -> Result<Figures> {
        let Evaluator { rows, key, options, monitor, .. } = *evaluator;
        let quickest = Inference::enumerates_quickly(self, rows.len()).then_some(Method::Exact);
        let annealing = evaluator.annealing(Annealing::for_rows_of(self, TEMPERATURES))?;
        let inference =
            Inference::new(self, options.method.or(quickest), annealing).map_err(offer_ais)?;
        let (mut likelihoods, mut energies) = (Vec::new(), Vec::new());
        for_each_batch(rows, |batch| {
            let posterior = inference.posterior(&batch.values, key)?;
            likelihoods.extend(posterior.log_weights);
            energies.extend(posterior.expected_energies);
            Ok(())
        })?;
        let (likelihood, energy) =
            (weighted_mean(rows, &likelihoods), weighted_mean(rows, &energies));
        if inference.method() == Method::Ais && energy + likelihood < 0.0 {
            monitor.warn("the bits back cannot be negative, so AIS has underestimated the likelihood; raise ‹steps›");
        }
        Ok(vec![
            ("log_likelihood", likelihood.into()),
            ("method", name_of(inference.method()).into()),
            ("bits", (-likelihood / LN_2).into()),
            ("expected_energy", (energy / LN_2).into()),
            ("bits_back", ((energy + likelihood) / LN_2).into()),
        ])
    }
}
