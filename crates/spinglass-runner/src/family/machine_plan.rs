//! How Boltzmann machines of either architecture are trained, by maximum likelihood.

use std::marker::PhantomData;

use anyhow::{Result, bail};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Likelihood, Reconstruction, Sampler, maximise_likelihood};
use spinglass::model::{Gibbs, Machine};
use spinglass::rows::{Rows, smoothed_means, visits_per_epoch};
use spinglass::units::{Kind, Units};

use super::machine::beside_independent_units;
use super::{
    About, Capabilities, Definition, Model, Options, Recipe, SamplerChoice, Shape, Supervisor,
    TrainingData,
};
use crate::history::Outcome;
use crate::{Monitor, Usage, memory};

/// The standard deviation of the starting weights.
pub const INITIAL_STD_DEV: f64 = 0.01;

/// Which units are coupled to which.
pub trait Architecture: Send + Sync + 'static {
    const ABOUT: About;

    /// An untrained machine for this data.
    fn start(options: &Options, data: &TrainingData, key: Key) -> Result<Machine>;

    /// The kind of hidden unit, where there is a choice.
    fn hidden_units(_: &Options) -> Option<Kind> {
        None
    }

    fn load(shape: &Shape, hidden: usize, tensors: VarBuilder) -> Result<Machine>;
}

#[derive(Serialize)]
#[serde(bound = "")]
pub struct MachinePlan<A> {
    #[serde(skip)]
    architecture: PhantomData<A>,
    #[serde(skip)]
    hidden: Vec<usize>,
    #[serde(skip)]
    start: Gibbs,
    order: u8,
    hidden_units: Option<Kind>,
    training: Likelihood,
}

impl<A: Architecture> Definition for MachinePlan<A> {
    type Model = Gibbs;

    const ABOUT: About = A::ABOUT;

    fn new(options: &Options, data: &TrainingData, key: Key, _: &dyn Monitor) -> Result<Self> {
        let (machine, means) = (A::start(options, data, key)?, smoothed_means(&data.rows, 1.0)?);
        let start = match &data.start {
            Some(Model::Rbm(earlier) | Model::Boltzmann(earlier)) => {
                Gibbs::new(earlier.machine.clone(), &means)?
            }
            _ => Gibbs::new(machine, &means)?.biased_to_base()?,
        };
        let (rows, machine, hidden) =
            (visits_per_epoch(&data.rows), &start.machine, start.hidden_sizes());
        let suited = match options.recipe {
            Some(Recipe::Best) => Likelihood::best_for_rbm(rows, machine.visible(), hidden[0]),
            _ => Likelihood::suited_to(rows, machine),
        };
        Ok(Self {
            architecture: PhantomData,
            hidden,
            order: options.order.unwrap_or(2),
            hidden_units: A::hidden_units(options),
            training: with_options(suited, options, &machine.state())?,
            start,
        })
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn hidden_units(&self) -> Option<Kind> {
        self.hidden_units
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        let parameters = self.start.parameter_count() as f64;
        let columns = (data.rows.units().columns() + self.hidden[0]) as f64;
        memory_for(parameters, columns.powi(i32::from(self.order) - 1), &self.training, &data.rows)
    }

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<Gibbs>,
    ) -> Result<Gibbs> {
        Ok(maximise_likelihood(&self.start, &data.rows, &self.training, key, run.observer())?)
    }

    fn compare(&self, gibbs: &Gibbs, data: &TrainingData) -> Result<Outcome> {
        beside_independent_units(gibbs, data)
    }

    fn load(shape: &Shape, tensors: VarBuilder) -> Result<Gibbs> {
        let &[hidden] = shape.hidden else { bail!("it has the hidden sizes {:?}", shape.hidden) };
        let means = Tensor::new(shape.means, tensors.device())?;
        Ok(Gibbs::new(A::load(shape, hidden, tensors)?, &means)?)
    }
}

/// As many as the inputs can use and the rows can pay for.
pub fn default_hidden(rows: &dyn Rows) -> usize {
    let affordable = 2 * visits_per_epoch(rows).isqrt();
    let inputs = rows.units().document_length().unwrap_or(rows.units().each().count());
    (2 * inputs).max(20).min(affordable).clamp(8, 500)
}

/// The bytes for some parameters, and for chains and batches with this many values in a row.
pub fn memory_for(parameters: f64, values: f64, settings: &Likelihood, rows: &dyn Rows) -> f64 {
    let temperatures = if let Sampler::Tempering(count) = settings.sampler { count } else { 1 };
    let len =
        settings.chains * temperatures + settings.batch_size.min(visits_per_epoch(rows)).max(1000);
    bytes_for(parameters) + 4.0 * 6.0 * len as f64 * values
}

/// The values, their gradient and moments, the best epoch, and the copies made to sample and save.
pub fn bytes_for(parameters: f64) -> f64 {
    4.0 * 16.0 * parameters
}

/// The one size in `hidden`, once it is known that the parameters which it leads to will fit.
pub fn hidden_size(
    options: &Options,
    default: usize,
    parameters: impl Fn(f64) -> f64,
) -> Result<usize> {
    let hidden = match options.hidden.as_deref() {
        None => default,
        Some(&[hidden]) => hidden,
        Some(_) => bail!(Usage(format!(
            "{} has one hidden layer; give ‹hidden› one size, or train a dbn",
            options.family.with_article()
        ))),
    };
    let job = format!("training with ‹hidden {hidden}›");
    memory::ensure_room(&job, bytes_for(parameters(hidden as f64)), "use fewer units")?;
    Ok(hidden)
}

/// Overrides the settings of a machine whose state has these units.
pub fn with_options(suited: Likelihood, options: &Options, state: &Units) -> Result<Likelihood> {
    let implied =
        if options.confabulate.is_some() { SamplerChoice::Cd } else { SamplerChoice::Pcd };
    let (sampler, steps) =
        match (options.sampler.unwrap_or(implied), options.confabulate, options.chains) {
            (SamplerChoice::Cd, reconstruction, None) => {
                (Sampler::Cd(reconstruction.unwrap_or(Reconstruction::Sample)), suited.steps)
            }
            (SamplerChoice::Pcd, None, _) => (Sampler::Pcd, suited.steps),
            (SamplerChoice::Tempering, None, _) => {
                (Sampler::Tempering(Likelihood::temperatures_for(state)), 1)
            }
            _ => bail!(Usage(
                "‹confabulate› is only for ‹sampler cd›, and ‹chains› only for the other samplers"
                    .into()
            )),
        };
    Ok(Likelihood {
        epochs: options.epochs.unwrap_or(suited.epochs),
        batch_size: options.batch_size.unwrap_or(suited.batch_size),
        rate: options.learning_rate.unwrap_or(suited.rate),
        weight_cost: options.weight_decay.unwrap_or(suited.weight_cost),
        learns_std_devs: true,
        sampler,
        steps: options.steps.unwrap_or(steps),
        chains: options.chains.unwrap_or(suited.chains),
        precision: options.precision.unwrap_or(suited.precision),
        ..suited
    })
}
