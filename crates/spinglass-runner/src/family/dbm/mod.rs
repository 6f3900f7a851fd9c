//! The deep Boltzmann machine, and how it is trained.

mod abilities;
mod onnx;

use anyhow::{Result, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Likelihood, Stage, finish_dbm, pretrain_dbm, train_dbm};
use spinglass::model::{DeepBeliefNet, DeepBoltzmann, Machine};
use spinglass::rows::{Rows, smoothed_means, visits_per_epoch};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};

use super::dbn::untrained;
use super::machine::{beside_independent_units, measure};
use super::machine_plan::{default_hidden, memory_for, with_options};
use super::{
    About, Definition, InTraining, Model, Options, Recipe, Shape, Supervisor, TrainingData, Trials,
    Work,
};
use crate::dataset::{Purpose, TableRows};
use crate::history::{Measures, Outcome};
use crate::{Monitor, Usage};

spinglass::streams! { enum Stream { Trials = 21, Modes = 22 } }

#[derive(Clone, Serialize)]
pub struct DbmPlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    #[serde(skip)]
    key: Key,
    #[serde(skip)]
    whole: Likelihood,
    /// Each RBM's size and settings, from the data upward. A machine from ‹from› has none.
    pretraining: Vec<(usize, Likelihood)>,
    training: Likelihood,
}

impl DbmPlan {
    /// Everything else follows from the settings that an RBM of the first layer has for a `whole` run.
    fn above(
        whole: Likelihood,
        hidden: Vec<usize>,
        options: &Options,
        data: &TrainingData,
        key: Key,
    ) -> Result<Self> {
        let rows = visits_per_epoch(&data.rows);
        let [first, joint] = match options.recipe {
            _ if data.start.is_some() => [whole, whole.jointly(whole.epochs.div_ceil(3))],
            Some(Recipe::Best) => [whole, whole.jointly(whole.epochs.div_ceil(7))],
            _ => whole.split_for_dbm(rows),
        };
        let upper = hidden.windows(2).map(|it| Likelihood::suited_to_dbm_layer(rows, it[0], it[1]));
        let layers = std::iter::once(first).chain(upper).map(|suited| Likelihood {
            epochs: options.pretrain_epochs.unwrap_or(suited.epochs),
            precision: options.precision.unwrap_or(suited.precision),
            learns_std_devs: true,
            ..suited
        });
        let pretraining =
            hidden.iter().copied().zip(layers).filter(|_| data.start.is_none()).collect();
        let state = data
            .rows
            .units()
            .beside(&Units::new(Kind::Bernoulli, hidden.iter().skip(1).step_by(2).sum()));
        let training = with_options(joint, options, &state)?;
        Ok(Self { hidden, key, whole, pretraining, training })
    }

    fn stages(&self) -> impl Iterator<Item = &Likelihood> {
        self.pretraining.iter().map(|(_, settings)| settings).chain([&self.training])
    }
}

impl Definition for DbmPlan {
    type Model = DeepBoltzmann;

    const ABOUT: About = About {
        summary: "A deep Boltzmann machine: an RBM with further layers, all trained together",
        hidden: "Two or more hidden layer sizes from the data upward, such as 500,1000",
        purpose: Purpose::Rbm,
        options: &[
            "recipe best",
            "pretrain_epochs",
            "sampler",
            "confabulate",
            "chains",
            "l1",
            "samples",
        ],
        implied: &["optimizer adamw", "objective likelihood"],
        ..About::USUAL
    };

    fn new(options: &Options, data: &TrainingData, key: Key, _: &dyn Monitor) -> Result<Self> {
        let (rows, visible) = (visits_per_epoch(&data.rows), data.rows.units());
        ensure!(
            visible.document_length().is_none(),
            Usage("a dbm takes no word counts; train an rbm or a dbn".into())
        );
        let hidden = options.sizes(|| vec![default_hidden(&data.rows); 2])?;
        ensure!(
            hidden.len() > 1,
            Usage(
                "a dbm has two or more hidden layers; give ‹hidden› more sizes, or train an rbm"
                    .into()
            )
        );
        let whole = match options.recipe {
            Some(Recipe::Best) => Likelihood::best_for_rbm(rows, visible, hidden[0]),
            _ => Likelihood::suited_to_dbm(rows, visible, hidden[0]),
        };
        Self::above(whole, hidden, options, data, key)
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        let [odd, even] =
            [0, 1].map(|side| self.hidden[side..].iter().step_by(2).sum::<usize>() as f64);
        let even = even + data.rows.units().columns() as f64;
        memory_for(1.5 * odd * even, odd + even, &self.training, &data.rows)
    }

    /// They choose the first layer's penalty, which joint training keeps.
    fn trials(&self, options: &Options, data: &TrainingData) -> Result<Option<Trials<Self>>> {
        let Some(&(size, _)) = self
            .pretraining
            .first()
            .filter(|_| options.weight_decay.is_none() && options.pretrain_epochs.is_none())
        else {
            return Ok(None);
        };
        let plan = |chosen| Self::above(chosen, self.hidden.clone(), options, data, self.key);
        let (start, key) = (|| untrained(size, data, self.key), self.key.fold(Stream::Trials));
        Trials::new(start, (self.whole, key), data, plan, |gibbs| of_one_layer(&gibbs))
    }

    fn work(&self, data: &TrainingData) -> Work {
        let weights = Vec::from_iter(data.weights_of(&self.hidden));
        let cost = |it: &Likelihood, weights: f64| weights * (it.epochs * (it.steps + 4)) as f64;
        let layers = self.pretraining.iter().zip(&weights).enumerate();
        let layers =
            layers.map(|(n, ((_, it), &weights))| (Stage::Pretraining(n), cost(it, weights)));
        // Its positive phase has sweeps too.
        layers
            .chain([(Stage::Training, 2.0 * cost(&self.training, weights.iter().sum()))])
            .collect()
    }

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<DeepBoltzmann>,
    ) -> Result<DeepBoltzmann> {
        let start = match &data.start {
            Some(Model::Dbm(net)) => {
                let (joint, observed) = (net.joint(), 0..net.visible().columns());
                let means =
                    joint.means().slice_assign(&[observed], &smoothed_means(&data.rows, 1.0)?)?;
                net.with_joint(Gibbs::new(joint.machine.clone(), &means)?)?.into()
            }
            _ => pretrain_dbm(&data.rows, &self.pretraining, key, run.observer())?,
        };
        Ok(train_dbm(&start, &data.rows, &self.training, key, run.observer())?)
    }

    fn calibrate(&self, net: &DeepBoltzmann, data: &TrainingData) -> Result<DeepBoltzmann> {
        let mut joint = net.joint().clone();
        // An untrained machine's biases stay as they are.
        joint.modes = joint.modes.filter(|_| self.stages().any(|settings| settings.epochs > 0));
        let (temperatures, key) = (self.temperatures(data), self.key.fold(Stream::Modes));
        Ok(finish_dbm(&net.with_joint(joint)?, &data.rows, temperatures, key)?)
    }

    fn temperatures(&self, data: &TrainingData) -> usize {
        let rows = visits_per_epoch(&data.rows);
        self.stages().map(|it| it.temperatures_after(rows)).max().unwrap_or_default()
    }

    fn sweeps(&self, data: &TrainingData) -> f64 {
        self.stages().map(|it| it.sweeps(visits_per_epoch(&data.rows))).sum()
    }

    fn compare(&self, net: &DeepBoltzmann, data: &TrainingData) -> Result<Outcome> {
        beside_independent_units(net.joint(), data)
    }

    fn load(shape: &Shape, tensors: VarBuilder) -> Result<DeepBoltzmann> {
        // A run that stopped before joint training has only its first layer.
        let depth = if shape.stopped_in.is_none_or(Stage::is_main) { usize::MAX } else { 1 };
        let sizes = &shape.hidden[..depth.min(shape.hidden.len())];
        let means = Tensor::new(shape.means, tensors.device())?;
        Ok(DeepBoltzmann::load(&shape.visible, sizes, &means, tensors)?)
    }
}

fn of_one_layer(first: &Gibbs) -> spinglass::Result<DeepBoltzmann> {
    let Machine::Restricted(rbm) = &first.machine else {
        return Err(spinglass::Error::Invalid("a dbm starts from an RBM".into()));
    };
    DeepBoltzmann::new(&rbm.visible, &rbm.visible_bias, &[rbm.upward()], first.means())?
        .with_joint(first.clone())
}

impl InTraining<DeepBoltzmann> for DeepBeliefNet {
    fn snapshot(&self, _: &[String]) -> Result<DeepBoltzmann> {
        Ok(of_one_layer(&self.layers()[0])?)
    }

    fn measure(&self, stage: Stage, rows: &TableRows, classes: &[String]) -> Result<Measures> {
        InTraining::<Self>::measure(self, stage, rows, classes)
    }
}

impl InTraining<DeepBoltzmann> for DeepBoltzmann {
    fn snapshot(&self, _: &[String]) -> Result<DeepBoltzmann> {
        Ok(self.clone())
    }

    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        measure(self.joint(), rows, false)
    }
}
