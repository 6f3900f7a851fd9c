//! Learning a sigmoid belief net: sample hidden states from the posterior, and apply the delta
//! rule.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::causes::has_strong_causes;
use super::{Learner, Observer, Progress, Schedule, Stage, budget, fit};
use crate::error::require;
use crate::kernel::{ColumnSums, Gather, Kernel, Loss, Product, Scatter, ops, zeros};
use crate::model::{Layer, LayeredNet, NamedTensors, Scaling};
use crate::optim::{Adamw, Parameters, Parts, Step, rate_share};
use crate::rows::{Batch, Rows, are_states, visits_per_epoch};
use crate::sample::PosteriorChains;
use crate::units::{Kind, Units};
use crate::{Key, Precision, Result};

/// The settings of a belief net's training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeltaRule {
    /// Passes over the rows.
    pub epochs: usize,
    /// Rows in a step.
    pub batch_size: usize,
    /// Adam's highest rate. It warms up, and falls to zero over the last 70% of the run.
    pub rate: f32,
    /// An L2 penalty on weights, which frees units from local optima. It falls as the rate does.
    pub weight_cost: f32,
    /// A further L2 penalty that stays to the end, against overfitting.
    pub constant_weight_cost: f32,
    /// Sweeps at each visit to a row.
    pub steps: usize,
    /// The inverse temperature of the likelihood in the posterior chains, at first. Below 1 they
    /// mix more freely. It rises to 1 for the last 30% of the run.
    pub initial_beta: f32,
    /// Persistent chains for each row.
    pub chains: usize,
    /// Of the gradient's products.
    pub precision: Precision,
}

impl DeltaRule {
    /// Settings for this many rows, and hidden layers of these sizes.
    pub fn suited_to(rows: usize, sizes: &[usize]) -> Self {
        let batch_size = budget::batch_size(rows, 16..=200);
        let rate = (2.0 / sizes.first().copied().unwrap_or(1) as f32).clamp(0.005, 0.1);
        // Each row's chain moves only when the row is visited, so even large data needs many
        // epochs.
        let epochs = budget::epochs(
            if sizes.len() > 1 { 30_000 } else { 20_000 },
            rows,
            batch_size,
            20..=500,
        );
        Self {
            epochs,
            batch_size,
            rate,
            weight_cost: rate / 100.0,
            constant_weight_cost: 1.0 / rows as f32,
            steps: 2,
            initial_beta: 1.0,
            chains: 1,
            precision: Precision::Auto,
        }
    }

    /// A long run, at a rate high enough to escape local optima. It starts at β = 0.5 if the rows
    /// are many, and show strong causes.
    pub fn best(rows: &dyn Rows, sizes: &[usize]) -> Result<Self> {
        let suited = Self::suited_to(visits_per_epoch(rows), sizes);
        Ok(Self {
            epochs: 4 * suited.epochs,
            rate: (10.0 * suited.rate).min(0.1),
            steps: 4,
            initial_beta: if has_strong_causes(rows, sizes)? { 0.5 } else { 1.0 },
            ..suited
        })
    }

    fn beta(&self, progress: &Progress) -> f32 {
        const COOLING_SHARE: f32 = 0.7;
        let heat = 1.0 - progress.step as f32 / progress.steps() as f32 / COOLING_SHARE;
        1.0 - (1.0 - self.initial_beta) * heat.max(0.0)
    }
}

/// Trains a copy of a net on rows of bits or spins, which may have NaNs.
pub fn train_belief_net(
    start: &LayeredNet,
    rows: &dyn Rows,
    settings: &DeltaRule,
    key: Key,
    observer: &mut dyn Observer<LayeredNet>,
) -> Result<LayeredNet> {
    let mut learner = DeltaRuleLearner::new(start, rows, settings)?;
    fit(&mut learner, rows, key, observer)?;
    learner.model()
}

struct DeltaRuleLearner {
    settings: DeltaRule,
    parameters: Parameters,
    /// Views of the parameters.
    live: LayeredNet,
    adamw: Adamw,
    /// For each hidden layer, `[rows, chains × units]` and the scaling that leaves it as it is.
    kept: Vec<(Tensor, Scaling)>,
}

impl DeltaRuleLearner {
    fn new(start: &LayeredNet, rows: &dyn Rows, settings: &DeltaRule) -> Result<Self> {
        require!(
            start.visible() == rows.units() && are_states(rows)?,
            "the rows are not the net's bits and spins"
        );
        require!(
            settings.chains * settings.steps > 0,
            "training needs at least one chain and one sweep"
        );
        require!((0.0..=1.0).contains(&settings.initial_beta), "the initial β must be from 0 to 1");
        let weights = start
            .layers
            .iter()
            .map(|layer| layer.weight.t())
            .collect::<candle_core::Result<_>>()?;
        let biases = (0..=start.layers.len()).map(|n| start.bias_of(n).clone()).collect();
        let parameters = Parameters::new(&Parts { weights, biases })?;
        let Parts { weights, biases } = parameters.parts(&parameters.values)?;
        let layers = start.layers.iter().zip(weights).zip(&biases);
        let layers = layers.map(|((layer, weight), bias)| {
            Ok(Layer { weight: weight.t()?, bias: bias.clone(), ..layer.clone() })
        });
        let live = LayeredNet {
            layers: layers.collect::<Result<_>>()?,
            top_bias: biases[biases.len() - 1].clone(),
        };
        let kept = start.sizes().into_iter().map(|size| size * settings.chains);
        let kept = kept.map(|columns| {
            Ok((
                zeros((rows.len(), columns), rows.device())?,
                Scaling::identity(columns, rows.device())?,
            ))
        });
        Ok(Self {
            settings: DeltaRule {
                batch_size: settings.batch_size.min(visits_per_epoch(rows)),
                ..*settings
            },
            adamw: Adamw::new(&parameters)?,
            parameters,
            live,
            kept: kept.collect::<Result<_>>()?,
        })
    }

    /// Moves the kept states of a batch's rows on, and returns them with a row for each chain.
    fn sample_posterior(
        &self,
        rows: &Tensor,
        numbers: &Tensor,
        beta: f32,
        key: Key,
    ) -> Result<Vec<Tensor>> {
        let hidden = self.kept.iter().map(|(source, Scaling { offset, scale })| {
            let out = zeros((numbers.elem_count(), source.dim(1)?), source.device())?;
            Gather { out: &out, source, numbers, offset, scale }.run()?;
            Ok(out.reshape((rows.dim(0)?, ()))?)
        });
        let chains = PosteriorChains::new(&self.live, rows, hidden.collect::<Result<_>>()?, None)?;
        (0..self.settings.steps).try_for_each(|sweep| chains.sweep_at(beta, key.fold(sweep)))?;
        for ((out, _), states) in self.kept.iter().zip(&chains.hidden) {
            Scatter { out, values: &states.reshape((numbers.elem_count(), ()))?, numbers }.run()?;
        }
        Ok(chains.hidden)
    }

    /// Sets the gradient of the mean energy: ⟨parent × (the child's probability − the child)⟩.
    fn differentiate(&self, rows: &Tensor, hidden: &[Tensor]) -> Result<()> {
        let (gradient, precision) =
            (self.parameters.parts(&self.parameters.gradient)?, self.settings.precision);
        let (top, scale) = (
            Units::new(Kind::Bernoulli, self.live.top_bias.elem_count()),
            1.0 / rows.dim(0)? as f32,
        );
        for (n, targets) in std::iter::once(rows).chain(hidden).enumerate() {
            let (values, layer) =
                (zeros(targets.shape(), targets.device())?, self.live.layers.get(n));
            if let Some(layer) = layer {
                Product::new(&values, &hidden[n], &layer.weight.t()?, precision).run()?;
            }
            let (bias, units) = (self.live.bias_of(n), layer.map_or(&top, |layer| &layer.units));
            Loss { values: &values, bias, units, targets, scale, losses: None }.run()?;
            ColumnSums { out: &gradient.biases[n], keep: 0.0, scale: 1.0, values: &values }
                .run()?;
            if layer.is_some() {
                Product::new(&gradient.weights[n], &hidden[n].t()?, &values, precision).run()?;
            }
        }
        Ok(())
    }
}

impl Learner for DeltaRuleLearner {
    type Model = LayeredNet;

    fn schedule(&self) -> Schedule {
        let DeltaRule { epochs, batch_size, .. } = self.settings;
        Schedule { stage: Stage::Training, epochs, batch_size }
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        let (len, columns) = batch.values.dims2()?;
        let rows = &match self.settings.chains {
            1 => batch.values.clone(),
            chains => ops::copy(&batch.values.unsqueeze(1)?.broadcast_as((len, chains, columns))?)?
                .flatten_to(1)?,
        };
        let hidden =
            self.sample_posterior(rows, &batch.device_numbers, self.settings.beta(progress), key)?;
        self.differentiate(rows, &hidden)?;
        let share = rate_share(progress.step, progress.steps());
        self.parameters.add_weight_cost(
            share * self.settings.weight_cost + self.settings.constant_weight_cost,
            0.0,
        )?;
        let rate = share * self.settings.rate;
        self.adamw.step(&self.parameters, Step { number: progress.step, rate, decay: 0.0 })
    }

    fn state(&self) -> NamedTensors {
        let kept = self
            .kept
            .iter()
            .enumerate()
            .map(|(n, (states, _))| (format!("hidden.{n}"), states.clone()));
        kept.chain([("parameters".into(), self.parameters.values.clone())])
            .chain(self.adamw.state())
            .collect()
    }

    fn model(&self) -> Result<LayeredNet> {
        let layers = self.live.layers.iter().map(Layer::copy).collect::<Result<_>>()?;
        Ok(LayeredNet { layers, top_bias: self.live.top_bias.force_contiguous()? })
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::rows::{Batches, TensorRows};

    #[test]
    fn the_sampled_gradient_is_the_delta_rule_of_the_graph_at_its_exact_posterior() -> Result<()> {
        let visible: Units =
            [Kind::Bernoulli, Kind::Spin, Kind::Bernoulli, Kind::Bernoulli].into_iter().collect();
        let net = LayeredNet::random(&visible, &[3, 2], 1.0, Key::new(0), &Device::Cpu)?;
        let rows =
            TensorRows::new(Tensor::new(&[[1.0, -1.0, f32::NAN, 0.0]], &Device::Cpu)?, visible)?;
        let settings = DeltaRule {
            chains: 30_000,
            steps: 10,
            weight_cost: 0.0,
            constant_weight_cost: 0.0,
            ..DeltaRule::suited_to(1, &[3, 2])
        };
        let mut learner = DeltaRuleLearner::new(&net, &rows, &settings)?;
        let progress = Progress { stage: Stage::Training, step: 0, steps_per_epoch: 1, epochs: 1 };
        learner.step(&Batches::new(&rows, vec![0], 1)?.get(0)?, &progress, Key::new(1))?;

        let graph = net.to_graph()?;
        let evidence = graph.evidence(&[("0.0", true), ("0.1", false), ("0.3", false)])?;
        let moved = graph.learn(&graph.posterior(&evidence, Key::new(0)), 1.0);
        let gradient = learner.parameters.parts(&learner.parameters.gradient)?;
        for (n, biases) in gradient.biases.iter().enumerate() {
            for (child, ours) in biases.to_vec1::<f32>()?.into_iter().enumerate() {
                // A spin's input is half that of its bit.
                let (unit, span) = (
                    graph.unit(&format!("{n}.{child}"))?,
                    if (n, child) == (0, 1) { 2.0 } else { 1.0 },
                );
                assert!(
                    (f64::from(ours) / span - (graph.bias(unit) - moved.bias(unit))).abs() < 0.01
                );
                let Some(weights) = gradient.weights.get(n) else { continue };
                for (parent, ours) in
                    weights.get_on_dim(1, child)?.to_vec1::<f32>()?.into_iter().enumerate()
                {
                    let parent = graph.unit(&format!("{}.{parent}", n + 1))?;
                    let expected =
                        graph.weight(parent, unit).unwrap() - moved.weight(parent, unit).unwrap();
                    assert!((f64::from(ours) / span - expected).abs() < 0.01);
                }
            }
        }
        Ok(())
    }
}
