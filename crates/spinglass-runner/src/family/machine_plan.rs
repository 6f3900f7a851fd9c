//! How Boltzmann machines of either architecture are trained, by maximum likelihood.

use std::marker::PhantomData;

use anyhow::{Context, Result, bail, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{
    Graph, Likelihood, Pseudo, Reconstruction, Sampler, climb_likelihood,
    maximise_pseudo_likelihood_on, refine_couplings,
};
use spinglass::model::Machine;
use spinglass::modes::{correct_mode_weights, lean_to_clusters};
use spinglass::rows::{Rows, smoothed_means, visits_per_epoch};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};

use super::graph::{hashed, warn_of_steady_columns, without_empty_sites};
use super::machine::beside_independent_units;
use super::{
    About, Capabilities, Definition, Model, Objective, Options, Recipe, SamplerChoice, Shape,
    Supervisor, TrainingData, Trials,
};
use crate::history::Outcome;
use crate::wording::figure;
use crate::{Monitor, Usage, memory};

/// The standard deviation of the starting weights.
pub const INITIAL_STD_DEV: f64 = 0.01;

spinglass::streams! { enum Stream { Modes = 0, Clusters = 1, Sample = 2, Halves = 3, Trials = 4 } }

/// Which units are coupled to which.
pub trait Architecture: Clone + Send + Sync + 'static {
    const ABOUT: About;

    /// An untrained machine for this data.
    fn start(options: &Options, data: &TrainingData, key: Key) -> Result<Machine>;

    /// The kind of hidden unit, where there is a choice.
    fn hidden_units(_: &Options) -> Option<Kind> {
        None
    }

    fn load(shape: &Shape, hidden: usize, tensors: VarBuilder) -> Result<Machine>;
}

#[derive(Clone, Serialize)]
#[serde(bound = "")]
pub struct MachinePlan<A> {
    #[serde(skip)]
    architecture: PhantomData<A>,
    #[serde(skip)]
    hidden: Vec<usize>,
    #[serde(skip)]
    start: Gibbs,
    #[serde(skip)]
    key: Key,
    order: u8,
    hidden_units: Option<Kind>,
    /// The first fit, of a fully visible machine.
    pseudo: Option<Pseudo>,
    /// The pairs that it couples. The settings keep only their hash.
    #[serde(serialize_with = "hashed", skip_serializing_if = "Option::is_none")]
    graph: Option<Graph>,
    training: Likelihood,
}

impl<A: Architecture> Definition for MachinePlan<A> {
    type Model = Gibbs;

    const ABOUT: About = A::ABOUT;

    fn new(
        options: &Options,
        data: &TrainingData,
        key: Key,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let (machine, means) = (A::start(options, data, key)?, smoothed_means(&data.rows, 1.0)?);
        let start = match &data.start {
            Some(Model::Rbm(earlier) | Model::Boltzmann(earlier)) => {
                Gibbs::new(earlier.machine.clone(), &means)?
            }
            _ => {
                let start = Gibbs::new(machine, &means)?.biased_to_base()?;
                lean_to_clusters(start, &data.rows, key.fold(Stream::Clusters))?
            }
        };
        let (rows, machine, hidden) =
            (visits_per_epoch(&data.rows), &start.machine, start.hidden_sizes());
        let mut pseudo = pseudo(options, machine)?;
        let graph = match &options.graph {
            Some(edges) => Some(edges.graph(data, monitor).context("‹graph›")?),
            None if pseudo.is_some() => without_empty_sites(data, &means.to_vec1()?, monitor),
            None => None,
        };
        match &mut pseudo {
            Some(Pseudo { weight_cost: cost @ None, .. }) if data.schema.alphabet().is_some() => {
                let sites = graph.as_ref().map_or(data.inputs(), |graph| graph.members().len());
                *cost =
                    Pseudo::cost_for_alignment(&data.rows, sites, data.samples.held_out.is_some());
            }
            Some(_) => warn_of_steady_columns(data, monitor)?,
            None => {}
        }
        let suited = match (options.recipe, machine) {
            _ if pseudo.is_some() => {
                Likelihood::suited_to_refining(&data.rows, machine, key.fold(Stream::Sample))?
            }
            (Some(Recipe::Best), Machine::Restricted(rbm)) => {
                Likelihood::best_for_rbm(rows, &rbm.visible, hidden[0]).for_hidden(&rbm.hidden)
            }
            _ => Likelihood::suited_to(rows, machine),
        };
        let mut training = with_options(suited, options, &machine.state())?;
        if pseudo.is_some() {
            // The first fit hands its penalties on.
            (training.weight_cost, training.l1_cost) = (0.0, 0.0);
            training.epochs *= usize::from(options.objective != Some(Objective::Pseudo));
        }
        Ok(Self {
            architecture: PhantomData,
            hidden,
            order: options.order.unwrap_or(2),
            hidden_units: A::hidden_units(options),
            pseudo,
            graph,
            training,
            start,
            key,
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

    fn trials(&self, options: &Options, data: &TrainingData) -> Result<Option<Trials<Self>>> {
        if options.weight_decay.is_some() || !matches!(self.start.machine, Machine::Restricted(_)) {
            return Ok(None);
        }
        let plan = |chosen: Likelihood| {
            let epochs = options.epochs.unwrap_or(chosen.epochs);
            Ok(Self { training: Likelihood { epochs, ..chosen }, ..self.clone() })
        };
        let settings = (self.training, self.key.fold(Stream::Trials));
        Trials::new(|| Ok(self.start.clone()), settings, data, plan, Ok)
    }

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<Gibbs>,
    ) -> Result<Gibbs> {
        let Self { start, training, .. } = self;
        let Some(pseudo) = &self.pseudo else {
            return Ok(climb_likelihood(start, &data.rows, training, key, run.observer())?);
        };
        let held_out = data.samples.held_out.as_ref().map(|rows| rows as &dyn Rows);
        let fit = maximise_pseudo_likelihood_on(
            self.graph.as_ref().unwrap_or(&Graph::complete(start.machine.visible())),
            start,
            &data.rows,
            held_out,
            pseudo,
            self.key.fold(Stream::Halves),
        )?;
        let whence = match (pseudo.weight_cost, held_out) {
            (None, Some(_)) => ", which the held-out rows chose",
            _ => "",
        };
        let cost = figure(fit.weight_cost.into());
        run.monitor()
            .note(format!("Fitted the pseudo-likelihood with an L2 penalty of {cost}{whence}."));
        Ok(refine_couplings(fit, &data.rows, training, key, run.observer())?)
    }

    fn calibrate(&self, gibbs: &Gibbs, data: &TrainingData) -> Result<Gibbs> {
        if self.training.epochs == 0 {
            return Ok(gibbs.clone());
        }
        Ok(correct_mode_weights(
            gibbs,
            &data.rows,
            self.temperatures(data),
            self.key.fold(Stream::Modes),
        )?)
    }

    fn temperatures(&self, data: &TrainingData) -> usize {
        self.training.temperatures_after(visits_per_epoch(&data.rows))
    }

    fn sweeps(&self, data: &TrainingData) -> f64 {
        self.training.sweeps(visits_per_epoch(&data.rows))
    }

    fn compare(&self, gibbs: &Gibbs, data: &TrainingData) -> Result<Outcome> {
        beside_independent_units(gibbs, data)
    }

    fn load(shape: &Shape, tensors: VarBuilder) -> Result<Gibbs> {
        let &[hidden] = shape.hidden else { bail!("it has the hidden sizes {:?}", shape.hidden) };
        let means = Tensor::new(shape.means, tensors.device())?;
        Ok(Gibbs::new(A::load(shape, hidden, tensors.clone())?, &means)?
            .with_extras_from(&tensors)?)
    }
}

/// How a machine is fitted by pseudo-likelihood, if it can be.
fn pseudo(options: &Options, machine: &Machine) -> Result<Option<Pseudo>> {
    let is_all = options.objective == Some(Objective::Pseudo);
    ensure!(
        !is_all || machine.as_pairwise().is_some(),
        Usage("‹objective pseudo› is for a machine of pairs with no hidden units; leave out ‹hidden› and ‹order›".into())
    );
    ensure!(
        options.graph.is_none() || machine.as_pairwise().is_some(),
        Usage("‹graph› is for a machine of pairs with no hidden units; leave out ‹hidden› and ‹order›".into())
    );
    let Options { sampler, chains, steps, batch_size, learning_rate, .. } = options;
    ensure!(
        !is_all
            || (sampler.is_none()
                && learning_rate.is_none()
                && chains.or(*steps).or(*batch_size).is_none()),
        Usage(
            "‹objective pseudo› has no chains, batches or learning rate; leave those options out"
                .into()
        )
    );
    let usual = Pseudo::default();
    Ok(machine.as_pairwise().map(|_| Pseudo {
        epochs: options.epochs.filter(|&epochs| is_all || epochs == 0).unwrap_or(usual.epochs),
        weight_cost: options.weight_decay,
        l1_cost: options.l1.unwrap_or(usual.l1_cost),
        standard_errors: is_all,
    }))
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
            "{} has one hidden layer; give ‹hidden› one size, or train a dbm or a dbn",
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
        l1_cost: options.l1.unwrap_or(suited.l1_cost),
        learns_std_devs: true,
        sampler,
        steps: options.steps.unwrap_or(steps),
        chains: options.chains.unwrap_or(suited.chains),
        precision: options.precision.unwrap_or(suited.precision),
        ..suited
    })
}
