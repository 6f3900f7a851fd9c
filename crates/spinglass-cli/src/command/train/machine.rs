//! `spinglass train rbm` and `spinglass train boltzmann`.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Confabulation, Likelihood, Sampler, Stage, maximise_likelihood};
use spinglass::model::{Boltzmann, Machine, Rbm, parameter_count};
use spinglass::rows::{Rows, smoothed_means, visits_per_epoch};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};

use super::flags::{Learning, Recipe, SamplerChoice};
use super::{Flags, Plan, TrainingData};
use crate::checkpoint::{Model, ModelKind, Outcome, measures::FREE_ENERGY};
use crate::command::Usage;
use crate::memory;
use crate::training::{Run, Work, measure_machine};

/// The standard deviation of the starting weights.
const SPREAD: f64 = 0.01;
/// A step costs the cube of this, for each row and chain.
const MOST_THIRD_ORDER_COLUMNS: usize = 100;
/// A step costs the square of this, and the tables of couplings number their places in 32 bits.
const MOST_GENERAL_COLUMNS: usize = 20_000;

#[derive(Serialize)]
pub struct MachinePlan {
    #[serde(skip)]
    hidden: [usize; 1],
    #[serde(skip)]
    start: Gibbs,
    order: u8,
    hidden_units: Option<Kind>,
    training: Likelihood,
}

impl Plan for MachinePlan {
    fn new(flags: &Flags, data: &TrainingData, key: Key) -> Result<Self> {
        let learning = &flags.learning;
        let (hidden, machine) = match flags.kind {
            ModelKind::Boltzmann => general(flags, data, key)?,
            _ => restricted(flags, data, key)?,
        };
        let rows = visits_per_epoch(&data.rows);
        let suited = match learning.recipe {
            Some(Recipe::Best) => Likelihood::best_for_rbm(rows, machine.visible(), hidden),
            _ => Likelihood::suited_to(rows, &machine),
        };
        let means = smoothed_means(&data.rows, 1.0)?;
        Ok(Self {
            hidden: [hidden],
            order: learning.order.unwrap_or(2),
            hidden_units: (flags.kind == ModelKind::Rbm)
                .then(|| learning.hidden_units.unwrap_or(Kind::Bernoulli)),
            training: with_flags(suited, learning, &machine.state())?,
            start: Gibbs::new(machine, &means)?.biased_to_base()?,
        })
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn hidden_units(&self) -> Option<Kind> {
        self.hidden_units
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        let parameters = parameter_count(&self.start.machine.tensors()) as f64;
        let columns = (data.rows.units().columns() + self.hidden[0]) as f64;
        memory_for(parameters, columns.powi(i32::from(self.order) - 1), &self.training, &data.rows)
    }

    fn work(&self, _: &TrainingData) -> Work {
        vec![(Stage::Training, 1.0)]
    }

    fn train(&self, data: &TrainingData, key: Key, run: &mut Run) -> Result<Model> {
        Ok(Model::Machine(maximise_likelihood(&self.start, &data.rows, &self.training, key, run)?))
    }

    fn judge(&self, model: &Model, data: &TrainingData) -> Result<Outcome> {
        let Model::Machine(gibbs) = model else { bail!("the model is no machine") };
        beside_independent_units(gibbs, data)
    }
}

pub fn beside_independent_units(gibbs: &Gibbs, data: &TrainingData) -> Result<Outcome> {
    let untrained = Gibbs::new(gibbs.machine.scaled(1e-12)?, gibbs.means())?.biased_to_base()?;
    let [ours, theirs] = [gibbs, &untrained].map(|it| measure_machine(it, data.judged_on(), true));
    let (ours, theirs) = (ours?, theirs?);
    let (name, &figure) =
        ours.iter().find(|it| it.0 != FREE_ENERGY).context("nothing was measured")?;
    let words = name.replace("pseudo_", "pseudo-").replace('_', " ");
    Ok(data.outcome(&words, [figure, theirs[name]], "independent units"))
}

/// As many as the inputs can use and the rows can pay for.
pub fn default_hidden(rows: &dyn Rows) -> usize {
    let affordable = 2 * visits_per_epoch(rows).isqrt();
    let inputs = rows.units().document_length().unwrap_or(rows.units().each().count());
    (2 * inputs).max(20).min(affordable).clamp(8, 500)
}

/// The bytes for some parameters, and for chains and batches with this many values in a row.
pub fn memory_for(parameters: f64, values: f64, settings: &Likelihood, rows: &dyn Rows) -> f64 {
    let rungs = if let Sampler::Tempering(rungs) = settings.sampler { rungs } else { 1 };
    let len = settings.chains * rungs + settings.batch_size.min(visits_per_epoch(rows)).max(1000);
    bytes_for(parameters) + 4.0 * 6.0 * len as f64 * values
}

/// The values, their gradient and moments, the best epoch, and the copies made to sample and save.
pub fn bytes_for(parameters: f64) -> f64 {
    4.0 * 16.0 * parameters
}

/// The one size in `--hidden`, once it is known that the parameters which it leads to will fit.
fn hidden_size(flags: &Flags, default: usize, parameters: impl Fn(f64) -> f64) -> Result<usize> {
    let hidden = match flags.hidden.as_deref() {
        None => default,
        Some(&[hidden]) => hidden,
        Some(_) => bail!(Usage(format!(
            "{} has one hidden layer; give --hidden one size, or train a dbn",
            flags.kind.with_article()
        ))),
    };
    let job = format!("training with --hidden {hidden}");
    memory::ensure_room(&job, bytes_for(parameters(hidden as f64)), "use fewer units")?;
    Ok(hidden)
}

fn restricted(flags: &Flags, data: &TrainingData, key: Key) -> Result<(usize, Machine)> {
    let visible = data.rows.units();
    let size =
        hidden_size(flags, default_hidden(&data.rows), |hidden| hidden * visible.columns() as f64)?;
    ensure!(
        size > 0,
        Usage("an rbm needs a hidden unit; train a boltzmann for a machine with none".into())
    );
    let hidden = Units::new(flags.learning.hidden_units.unwrap_or(Kind::Bernoulli), size);
    Ok((
        size,
        Machine::Restricted(Rbm::random(visible.clone(), hidden, SPREAD, key, data.rows.device())?),
    ))
}

fn general(flags: &Flags, data: &TrainingData, key: Key) -> Result<(usize, Machine)> {
    let learning = &flags.learning;
    let (visible, order) = (data.rows.units(), learning.order.unwrap_or(2));
    ensure!(
        !visible.has(Kind::Gaussian) && visible.document_length().is_none() && !data.schema.has_grey_levels(),
        Usage("a boltzmann takes only bits, spins and categories; train an rbm, or add --binarize for grey levels or --visible categorical for codes".into())
    );
    let columns = visible.columns() + flags.hidden.iter().flatten().sum::<usize>();
    let most = if order == 3 { MOST_THIRD_ORDER_COLUMNS } else { MOST_GENERAL_COLUMNS };
    ensure!(
        columns <= most,
        "a boltzmann of order {order} has too many couplings past {most} columns and hidden units, and this one would have {columns}; train an rbm"
    );
    let hidden = hidden_size(flags, 0, |_| (columns as f64).powi(order.into()))?;
    // Hidden units need unlike starts, and visible ones do not.
    let spread = if hidden > 0 { SPREAD } else { 0.0 };
    Ok((
        hidden,
        Machine::General(Boltzmann::random(
            visible.clone(),
            hidden,
            order == 3,
            spread,
            key,
            data.rows.device(),
        )?),
    ))
}

/// Overrides the settings of a machine whose state has these units.
pub fn with_flags(suited: Likelihood, flags: &Learning, state: &Units) -> Result<Likelihood> {
    let implied = if flags.confabulate.is_some() { SamplerChoice::Cd } else { SamplerChoice::Pcd };
    let (sampler, steps) = match (flags.sampler.unwrap_or(implied), flags.confabulate, flags.chains)
    {
        (SamplerChoice::Cd, confabulation, None) => {
            (Sampler::Cd(confabulation.unwrap_or(Confabulation::Sample)), suited.steps)
        }
        (SamplerChoice::Pcd, None, _) => (Sampler::Pcd, suited.steps),
        (SamplerChoice::Tempering, None, _) => {
            (Sampler::Tempering(Likelihood::rungs_for(state)), 1)
        }
        _ => bail!(Usage(
            "--confabulate is only for --sampler cd, and --chains only for the others".into()
        )),
    };
    Ok(Likelihood {
        epochs: flags.epochs.unwrap_or(suited.epochs),
        batch_size: flags.batch_size.map_or(suited.batch_size, usize::from),
        rate: flags.learning_rate.unwrap_or(suited.rate),
        weight_cost: flags.weight_decay.unwrap_or(suited.weight_cost),
        learns_widths: true,
        sampler,
        steps: flags.steps.unwrap_or(steps),
        chains: flags.chains.unwrap_or(suited.chains),
        precision: flags.precision.unwrap_or(suited.precision),
        ..suited
    })
}
