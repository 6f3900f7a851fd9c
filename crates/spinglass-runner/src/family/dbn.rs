//! The deep belief net: RBMs trained one above the other, and read as one probability model.

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Likelihood, Stage, continue_dbn, correct_deep_mode_weights};
use spinglass::measure::{deep_free_energies, likelihood_bound};
use spinglass::model::{DeepBeliefNet, Machine, NamedTensors, Network, Rbm};
use spinglass::rows::{Adjusted, Rows, TensorRows, map, smoothed_means, visits_per_epoch};
use spinglass::sample::{Draws, Gibbs};
use spinglass::units::{Kind, Units};

use super::capabilities::per_word;
use super::machine::{self, PASSES_TO_SAMPLE, beside_independent_units};
use super::machine_plan::{INITIAL_STD_DEV, default_hidden, memory_for, with_options};
use super::{
    About, Capabilities, Definition, Evaluator, Figures, Generator, Imputer, InTraining, Model,
    Options, Shape, Supervisor, TrainingData, Trials, Work,
};
use crate::dataset::{Purpose, TableRows};
use crate::history::{Measures, Outcome};
use crate::{Monitor, Usage};

spinglass::streams! { enum Stream { TopLayer = 0, PassDown = 1, Weights = 20, Trials = 21 } }

#[derive(Clone, Serialize)]
pub struct DbnPlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    #[serde(skip)]
    key: Key,
    /// Each RBM's size and settings, from the data upward.
    layers: Vec<(usize, Likelihood)>,
}

impl Definition for DbnPlan {
    type Model = DeepBeliefNet;

    const ABOUT: About = About {
        summary: "A deep belief net: a stack of RBMs as one probability model",
        hidden: "Hidden layer sizes from the data upward, such as 500,2000",
        purpose: Purpose::Rbm,
        options: &["pretrain_epochs", "sampler", "confabulate", "chains", "l1", "samples"],
        implied: &["optimizer adamw"],
        // The upper layers see the rows only through the first.
        stand_in: Some("first RBM"),
        ..About::USUAL
    };

    fn new(options: &Options, data: &TrainingData, key: Key, _: &dyn Monitor) -> Result<Self> {
        // A top layer wider than the data can start as the first RBM transposed.
        let (first, columns) = (default_hidden(&data.rows), data.rows.units().columns());
        let hidden = options.sizes(|| vec![first, (columns + first).min(2000)])?;
        ensure!(
            hidden.len() > 1 || options.pretrain_epochs.is_none(),
            Usage("one layer has no ‹pretrain_epochs›; use ‹epochs›".into())
        );
        let (mut visible, mut layers) = (data.rows.units().clone(), Vec::new());
        let (rows, mut below) = (visits_per_epoch(&data.rows), None);
        for (n, &size) in hidden.iter().enumerate() {
            let suited = match &below {
                Some(below) => {
                    Likelihood::suited_to_upper_rbm(rows, (below, visible.columns()), size)
                }
                None => Likelihood::suited_to_rbm(rows, &visible, size),
            };
            let mut settings = with_options(suited, options, &visible)?;
            if n + 1 < hidden.len() {
                let epochs = options.pretrain_epochs.unwrap_or(suited.epochs);
                settings = Likelihood {
                    epochs,
                    batch_size: suited.batch_size,
                    rate: suited.rate,
                    weight_cost: suited.weight_cost,
                    ..settings
                };
            }
            layers.push((size, settings));
            below = Some(std::mem::replace(&mut visible, Units::new(Kind::Bernoulli, size)));
        }
        Ok(Self { hidden, key, layers })
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        let columns = data.rows.units().columns() + self.hidden.iter().sum::<usize>();
        memory_for(
            data.weights_of(&self.hidden).sum(),
            columns as f64,
            &self.layers[self.layers.len() - 1].1,
            &data.rows,
        )
    }

    /// They choose the first layer's penalty, which ‹weight_decay› sets only if that is the top one.
    fn trials(&self, options: &Options, data: &TrainingData) -> Result<Option<Trials<Self>>> {
        let (is_deep, (size, first)) = (self.layers.len() > 1, self.layers[0]);
        if !is_deep && options.weight_decay.is_some() {
            return Ok(None);
        }
        let given = if is_deep { options.pretrain_epochs } else { options.epochs };
        let plan = |chosen: Likelihood| {
            let mut plan = self.clone();
            plan.layers[0].1 = Likelihood { epochs: given.unwrap_or(chosen.epochs), ..chosen };
            Ok(plan)
        };
        let (start, key) = (|| untrained(size, data, self.key), self.key.fold(Stream::Trials));
        Trials::new(start, (first, key), data, plan, |gibbs| DeepBeliefNet::new(vec![gibbs]))
    }

    fn work(&self, data: &TrainingData) -> Work {
        let stage = |n: usize| {
            if n + 1 == self.layers.len() { Stage::Training } else { Stage::Pretraining(n) }
        };
        let layers = self.layers.iter().zip(data.weights_of(&self.hidden)).enumerate();
        layers
            .map(|(n, ((_, settings), weights))| (stage(n), weights * settings.epochs as f64))
            .collect()
    }

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<DeepBeliefNet>,
    ) -> Result<DeepBeliefNet> {
        let earlier = if let Some(Model::Dbn(net)) = &data.start { net.layers() } else { &[] };
        Ok(continue_dbn(earlier, &data.rows, &self.layers, key, run.observer())?)
    }

    fn calibrate(&self, net: &DeepBeliefNet, data: &TrainingData) -> Result<DeepBeliefNet> {
        if self.layers.iter().all(|(_, settings)| settings.epochs == 0) {
            return Ok(net.clone());
        }
        Ok(correct_deep_mode_weights(net, &data.rows, self.temperatures(data), self.key)?)
    }

    fn temperatures(&self, data: &TrainingData) -> usize {
        let each =
            self.layers.iter().map(|it| it.1.temperatures_after(visits_per_epoch(&data.rows)));
        each.max().unwrap_or_default()
    }

    fn sweeps(&self, data: &TrainingData) -> f64 {
        self.layers.iter().map(|it| it.1.sweeps(visits_per_epoch(&data.rows))).sum()
    }

    fn compare(&self, net: &DeepBeliefNet, data: &TrainingData) -> Result<Outcome> {
        let first = beside_independent_units(&net.layers()[0], data)?;
        Ok(Outcome { measure: format!("{} of the first RBM", first.measure), ..first })
    }

    fn load(shape: &Shape, tensors: VarBuilder) -> Result<DeepBeliefNet> {
        // An unfinished run has only the layers that it has got to.
        let depth = match shape.stopped_in {
            Some(Stage::Trials) => 1,
            Some(Stage::Pretraining(layer)) => layer.saturating_add(1),
            _ => shape.hidden.len(),
        };
        let (mut visible, mut means, mut layers) = (shape.visible.clone(), shape.means, Vec::new());
        for (n, &size) in shape.hidden.iter().take(depth).enumerate() {
            let own = means.split_off(..visible.columns()).context("there are too few means")?;
            let hidden = Units::new(Kind::Bernoulli, size);
            let (means, tensors) =
                (Tensor::new(own, tensors.device())?, tensors.pp("layers").pp(n));
            let rbm = Rbm::load(visible, hidden.clone(), tensors.clone())?;
            layers.push(Gibbs::new(Machine::Restricted(rbm), &means)?.with_extras_from(&tensors)?);
            visible = hidden;
        }
        Ok(DeepBeliefNet::new(layers)?)
    }
}

impl InTraining<DeepBeliefNet> for DeepBeliefNet {
    fn snapshot(&self, _: &[String]) -> Result<DeepBeliefNet> {
        Ok(self.clone())
    }

    /// The top RBM, on states drawn on the way up.
    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        let (top, below) = (self.top(), self.layers().len() - 1);
        if below == 0 {
            return machine::measure(top, rows, false);
        }
        let rows = &Adjusted::divided(rows, self.std_devs());
        let states = map(rows, rows.device(), |known| {
            Ok(self.pass_up(known, rows.has_missing(), Key::new(0))?.swap_remove(below))
        })?;
        machine::measure(top, &TensorRows::new(states, top.machine.visible().clone())?, false)
    }
}

pub fn untrained(size: usize, data: &TrainingData, key: Key) -> Result<Gibbs> {
    let rbm = Rbm::random(
        data.rows.units().clone(),
        Units::new(Kind::Bernoulli, size),
        INITIAL_STD_DEV,
        key.fold(Stream::Weights),
        data.rows.device(),
    )?;
    Ok(Gibbs::new(Machine::Restricted(rbm), &smoothed_means(&data.rows, 1.0)?)?.biased_to_base()?)
}

impl Capabilities for DeepBeliefNet {
    fn tensors(&self) -> NamedTensors {
        DeepBeliefNet::tensors(self)
    }

    fn parameter_count(&self) -> usize {
        self.layers().iter().map(Capabilities::parameter_count).sum()
    }

    fn hidden_sizes(&self) -> Vec<usize> {
        self.layers().iter().flat_map(Gibbs::hidden_sizes).collect()
    }

    fn means(&self) -> spinglass::Result<Vec<f32>> {
        let each = self.layers().iter().map(Capabilities::means);
        Ok(each.collect::<spinglass::Result<Vec<_>>>()?.concat())
    }

    fn std_devs(&self) -> Option<&Tensor> {
        self.layers()[0].std_devs.as_ref()
    }

    fn encode(&self, rows: &Tensor, key: Key) -> spinglass::Result<Tensor> {
        DeepBeliefNet::encode(self, rows, key)
    }

    fn encoder(&self) -> Option<Network> {
        Some(self.stack().upward())
    }

    fn decoder(&self) -> spinglass::Result<Option<Network>> {
        self.stack().downward().map(Some)
    }

    fn as_imputer(&self) -> Option<&dyn Imputer> {
        Some(self)
    }

    fn as_generator(&self) -> Option<&dyn Generator> {
        Some(self)
    }
}

impl Imputer for DeepBeliefNet {
    fn scores(&self, rows: &dyn Rows, key: Key) -> spinglass::Result<Vec<f64>> {
        Ok(per_word(deep_free_energies(self, rows, key)?.to_vec1()?, rows))
    }

    fn expect_missing(&self, known: &Tensor, key: Key) -> spinglass::Result<Tensor> {
        self.layers()[0].fill(known, key)
    }

    fn expect_all(&self, rows: &Tensor, key: Key) -> spinglass::Result<Tensor> {
        self.stack().downward()?.means(&self.encode(rows, key)?)
    }

    fn passes_per_row(&self, has_missing: bool) -> usize {
        if has_missing { PASSES_TO_SAMPLE } else { 20 }
    }
}

impl Generator for DeepBeliefNet {
    fn at(&self, beta: f64) -> spinglass::Result<Box<dyn Generator>> {
        Ok(Box::new(DeepBeliefNet::at(self, beta)?))
    }

    fn swept_parameters(&self) -> Option<usize> {
        self.top().swept_parameters()
    }

    fn sample(&self, count: usize, sweeps: Option<usize>, key: Key) -> spinglass::Result<Draws> {
        let top = Generator::sample(self.top(), count, sweeps, key.fold(Stream::TopLayer))?;
        self.pass_down(top, key.fold(Stream::PassDown))
    }

    fn sample_through(
        &self,
        temperatures: usize,
        count: usize,
        key: Key,
    ) -> spinglass::Result<Draws> {
        let top = self.top().sample_through(temperatures, count, key.fold(Stream::TopLayer))?;
        self.pass_down(top, key.fold(Stream::PassDown))
    }

    fn sample_missing(
        &self,
        known: &Tensor,
        sweeps: Option<usize>,
        key: Key,
    ) -> spinglass::Result<Tensor> {
        self.layers()[0].sample_missing(known, sweeps, key)
    }

    fn likelihood(&self, evaluator: &Evaluator) -> Result<Figures> {
        let Evaluator { rows, key, .. } = *evaluator;
        if rows.units().document_length().is_some() {
            return evaluator.no_likelihood("for documents, only an rbm has a likelihood");
        }
        evaluator.normalised(["bound"; 2], |method, annealing| {
            likelihood_bound(self, rows, method, annealing, key)
        })
    }
}
