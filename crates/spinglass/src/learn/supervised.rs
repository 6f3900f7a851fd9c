//! Networks learn the labels of some rows, alone or each without its own fold of them.

use candle_core::{DType, Tensor};
use serde::{Deserialize, Serialize};

use super::network_trainer::NetworkTrainer;
use super::{Finetuning, Learner, Observer, Optimizer, Progress, Schedule, budget, fit};
use crate::error::require;
use crate::kernel::ops;
use crate::model::{Ensemble, Layer, NamedTensors, Network, Validation, prefixed};
use crate::rows::{
    Adjusted, Batch, Batches, Propagated, Rows, pass_size, smoothed_means, weighted_mean,
};
use crate::units::Units;
use crate::{Key, Result, streams};

/// The features of all the rows are kept if they take no more than this.
const CACHE_BYTES: usize = 200_000_000;

/// A label for each row.
#[derive(Clone, Copy)]
pub enum Targets<'a> {
    /// Their numbers, for the cross-entropy.
    Classes(&'a [u32]),
    /// For the squared error. The settings apply to them once they are standardised.
    Numbers(&'a [f64]),
}

/// The settings of training on labels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Supervision {
    /// The settings of backpropagation.
    pub finetuning: Finetuning,
    /// Label smoothing: the share of each target that is divided among all the classes.
    pub smoothing: f32,
    /// The model is a running mean of the weights over about this share of the steps so far.
    pub averaged_share: f32,
}

impl Supervision {
    /// Settings for this many labelled rows of a table, in a run that held-out rows will stop.
    pub fn for_tables(rows: usize, visible: &Units) -> Self {
        // The length is generous, since cross-validation ends the run.
        let batch_size = budget::batch_size(2 * rows, 32..=256);
        let finetuning = Finetuning {
            epochs: budget::epochs(800 + 15 * rows.isqrt(), rows, batch_size, 3..=1000),
            batch_size,
            // Labels may turn on narrow differences between correlated columns, which SOAP finds soonest.
            optimizer: Optimizer::Soap { rate: 0.008, decay: 0.1, encoder: Default::default() },
            ..Finetuning::with_adamw(rows, visible)
        };
        Self { finetuning, smoothing: 0.0, averaged_share: 0.1 }
    }
}

/// Trains a copy of `start`. With `folds`, which has a number for each row, the member of that
/// number does not learn from the row, and is validated on it. If one more member has learned from
/// every row, it alone is given out.
pub fn train_ensemble(
    start: &Ensemble,
    (rows, targets, folds): (&dyn Rows, Targets, &[u32]),
    settings: &Supervision,
    key: Key,
    observer: &mut dyn Observer<Ensemble>,
) -> Result<Ensemble> {
    supervise(start, (rows, targets, folds), settings, key, observer, Ok)
}

/// The same, for any model that `finish` makes of the ensemble.
pub(super) fn supervise<M>(
    start: &Ensemble,
    (rows, targets, folds): (&dyn Rows, Targets, &[u32]),
    settings: &Supervision,
    key: Key,
    observer: &mut dyn Observer<M>,
    finish: fn(Ensemble) -> Result<M>,
) -> Result<M> {
    streams! { enum Stream { Start = 0, Training = 1 } }
    require!(!start.members.is_empty(), "an ensemble needs a member");
    require!(folds.is_empty() || folds.len() == rows.len(), "each row needs a fold");
    let labels = Labels::new(targets, start, rows, settings.smoothing)?;
    let means = smoothed_means(rows, 1e-3)?;
    let complete = Adjusted::mean_imputed(rows, &means);
    let features = start
        .features
        .clone()
        .map(|layer| Propagated::new(&complete, Network { layers: vec![layer] }, CACHE_BYTES));
    let inputs = features.as_ref().map_or(rows, |features| features);
    let members = (0..).zip(&start.members).map(|(number, network)| {
        let [offset, scale] = labels.offset_and_scale;
        let network = with_head_moved(network.clone(), 1.0 / scale, -offset / scale)?;
        let trainer =
            NetworkTrainer::new(&network, inputs, &settings.finetuning, key.fold(Stream::Start))?;
        let blanks = folds.iter().map(|&fold| if fold == number { f32::NAN } else { 0.0 });
        let held_out = (0..).zip(folds).filter_map(|(row, &fold)| (fold == number).then_some(row));
        let held_out = Vec::from_iter(held_out);
        let blanks = (!held_out.is_empty()).then(|| Tensor::from_iter(blanks, rows.device()));
        let trainer = trainer.averaging(settings.averaged_share)?;
        Ok(Member { trainer, held_out, blanks: blanks.transpose()? })
    });
    let members = members.collect::<Result<_>>()?;
    let like =
        Ensemble { means: means.clone(), is_smoothed: settings.smoothing > 0.0, ..start.clone() };
    let mut learner = EnsembleLearner { like, inputs, labels, members, finish };
    fit(&mut learner, inputs, key.fold(Stream::Training), observer)?;
    learner.model()
}

struct Labels {
    /// The number of each row's class, or its standardised label.
    values: Vec<f32>,
    on_device: Tensor,
    /// Each class's number, if there are classes.
    choices: Option<Tensor>,
    smoothing: f64,
    offset_and_scale: [f64; 2],
}

impl Labels {
    fn new(targets: Targets, start: &Ensemble, rows: &dyn Rows, smoothing: f32) -> Result<Self> {
        let (count, mut choices) = (start.head_units().columns(), None);
        let (values, offset_and_scale) = match targets {
            Targets::Classes(classes) => {
                require!(
                    classes.len() == rows.len() && classes.iter().all(|&it| (it as usize) < count),
                    "each row needs a class below {count}"
                );
                choices =
                    Some(Tensor::arange(0, count as u32, rows.device())?.to_dtype(DType::F32)?);
                (Vec::from_iter(classes.iter().map(|&class| class as f32)), [0.0, 1.0])
            }
            Targets::Numbers(labels) => {
                require!(
                    labels.len() == rows.len() && labels.iter().all(|label| label.is_finite()),
                    "each row needs a finite number as its label"
                );
                let mean = weighted_mean(rows, labels);
                let squares = Vec::from_iter(labels.iter().map(|label| (label - mean).powi(2)));
                let std_dev = Some(weighted_mean(rows, &squares).sqrt());
                let std_dev = std_dev.filter(|it| it.is_normal()).unwrap_or(1.0);
                let values = labels.iter().map(|label| ((label - mean) / std_dev) as f32);
                (values.collect(), [mean - f64::from(start.origin), std_dev])
            }
        };
        let on_device = Tensor::new(&values[..], rows.device())?;
        Ok(Self { values, on_device, choices, smoothing: smoothing.into(), offset_and_scale })
    }

    fn targets(&self, batch: &Batch) -> Result<Tensor> {
        let values = ops::select_rows(&self.on_device, &batch.device_numbers)?.unsqueeze(1)?;
        let Some(choices) = &self.choices else { return Ok(values) };
        let share = self.smoothing / choices.elem_count() as f64;
        ops::affine(&ops::equal(&values, choices)?, 1.0 - self.smoothing, share)
    }

    /// The loss of a row's outputs, and 1 if another class is likelier than its own.
    fn loss_and_miss(&self, row: usize, outputs: &[f32]) -> [f64; 2] {
        let label = self.values[row];
        if self.choices.is_none() {
            return [(f64::from(outputs[0] - label) * self.offset_and_scale[1]).powi(2), f64::NAN];
        }
        let (class, own) = (label as usize, outputs[label as usize]);
        let is_beaten = outputs[..class].contains(&own) || outputs.iter().any(|&it| it > own);
        [-f64::from(own.max(f32::MIN_POSITIVE)).ln(), is_beaten.into()]
    }
}

struct Member {
    trainer: NetworkTrainer,
    held_out: Vec<u32>,
    /// NaN for those rows and 0 for the rest. A target that is NaN teaches nothing.
    blanks: Option<Tensor>,
}

struct EnsembleLearner<'a, M> {
    like: Ensemble,
    inputs: &'a dyn Rows,
    labels: Labels,
    members: Vec<Member>,
    finish: fn(Ensemble) -> Result<M>,
}

impl<M> EnsembleLearner<'_, M> {
    fn validate(&self, networks: &[Network]) -> Result<Option<Validation>> {
        let (rows, size) = (self.inputs.len(), pass_size(self.inputs));
        let (mut losses, mut misses) = (vec![f64::NAN; rows], vec![f64::NAN; rows]);
        let members = self.members.iter().zip(networks);
        for (member, network) in members.filter(|(member, _)| !member.held_out.is_empty()) {
            Batches::new(self.inputs, member.held_out.clone(), size)?.for_each(|batch| {
                let outputs = network.means(&member.trainer.complete(&batch.values)?)?;
                for (&row, outputs) in batch.numbers.iter().zip(outputs.to_vec2()?) {
                    let row = row as usize;
                    [losses[row], misses[row]] = self.labels.loss_and_miss(row, &outputs);
                }
                Ok(())
            })?;
        }
        let [loss, error_rate] = [losses, misses].map(|each| weighted_mean(self.inputs, &each));
        Ok((!loss.is_nan()).then_some(Validation { loss, error_rate, rows }))
    }
}

impl<M> Learner for EnsembleLearner<'_, M> {
    type Model = M;

    fn schedule(&self) -> Schedule {
        self.members[0].trainer.schedule()
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        // The layers of a trainer take the lower labels of its key.
        const FIRST_FREE_LABEL: usize = 1000;
        let targets = self.labels.targets(batch)?;
        for (number, Member { trainer, blanks, .. }) in self.members.iter().enumerate() {
            let targets = match blanks {
                Some(all) => ops::add(
                    &targets,
                    &ops::select_rows(all, &batch.device_numbers)?.unsqueeze(1)?,
                )?,
                None => targets.clone(),
            };
            let key = if number == 0 { key } else { key.fold(FIRST_FREE_LABEL + number) };
            trainer.step(&batch.values, Some(&targets), progress, key)?;
        }
        Ok(())
    }

    fn state(&self) -> NamedTensors {
        let each = self.members.iter().enumerate();
        each.flat_map(|(number, it)| prefixed(&format!("member.{number}"), it.trainer.state()))
            .collect()
    }

    fn model(&self) -> Result<M> {
        let networks = self.members.iter().map(|member| member.trainer.network());
        let mut networks = networks.collect::<Result<Vec<_>>>()?;
        let (validation, [offset, scale]) =
            (self.validate(&networks)?, self.labels.offset_and_scale);
        if validation.is_some() && self.members.last().is_some_and(|last| last.held_out.is_empty())
        {
            networks.drain(..networks.len() - 1);
        }
        let members = networks.into_iter().map(|network| with_head_moved(network, scale, offset));
        (self.finish)(Ensemble {
            members: members.collect::<Result<_>>()?,
            validation,
            ..self.like.clone()
        })
    }
}

/// With the head's summed inputs multiplied by `scale`, and then moved by `offset`.
fn with_head_moved(mut network: Network, scale: f64, offset: f64) -> Result<Network> {
    if let Some(Layer { weight, bias, .. }) = network.layers.last_mut() {
        (*weight, *bias) = ((&*weight * scale)?, bias.affine(scale, offset)?);
    }
    Ok(network)
}
