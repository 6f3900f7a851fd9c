//! `spinglass train autoencoder`: pretrain, unroll and fine-tune.

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Finetuning, Optimizer, Pretraining, Stage, finetune, pretrain};
use spinglass::measure::{Pca, squared_error};
use spinglass::rows::{Rows, visits_per_epoch};

use super::flags::{Learning, OptimizerChoice, Recipe};
use super::{Flags, Plan, TrainingData};
use crate::checkpoint::Model;
use crate::command::Usage;
use crate::terminal::figure;
use crate::training::{Run, Work};

/// Gradients that a line search takes, on average.
const EVALUATIONS_PER_SEARCH: f64 = 3.0;

#[derive(Serialize)]
pub struct AutoencoderPlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    pretraining: Pretraining,
    finetuning: Finetuning,
}

impl Plan for AutoencoderPlan {
    fn new(flags: &Flags, data: &TrainingData, _: Key) -> Result<Self> {
        let (learning, rows) = (&flags.learning, &data.rows);
        let hidden = flags.hidden.clone().unwrap_or_else(|| default_sizes(&data.rows));
        ensure!(
            !hidden.contains(&0),
            Usage("each size in an autoencoder's --hidden must be at least 1".into())
        );
        Ok(Self {
            hidden,
            pretraining: pretraining(learning, rows),
            finetuning: finetuning(learning, rows)?,
        })
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        // The values, their gradient and moments, the best epoch, and the copies made to save them.
        const COPIES: f64 = 14.0;
        // Batches that are measured or used for centring may be the largest.
        let batch = self.finetuning.batch_size.max(2000).min(data.rows.len()) as f64;
        let units = self.hidden.iter().sum::<usize>() + data.rows.units().columns();
        4.0 * (COPIES * 2.0 * data.weights_of(&self.hidden).sum::<f64>()
            + 4.0 * batch * units as f64)
    }

    /// In multiplications for each row.
    fn work(&self, data: &TrainingData) -> Work {
        let divergence = self.pretraining.divergence;
        let products = (2.5 + 2.0 * divergence.steps as f64) * divergence.epochs as f64;
        let layers = data
            .weights_of(&self.hidden)
            .enumerate()
            .map(|(n, weights)| (Stage::Pretraining(n), products * weights));
        let gradients = match self.finetuning.optimizer {
            Optimizer::Adamw { .. } => 1.0,
            Optimizer::ConjugateGradient { line_searches } => {
                1.0 + EVALUATIONS_PER_SEARCH * line_searches as f64
            }
        };
        let finetuning = 6.0
            * gradients
            * self.finetuning.epochs as f64
            * data.weights_of(&self.hidden).sum::<f64>();
        layers.chain([(Stage::Finetuning, finetuning)]).collect()
    }

    fn train(&self, data: &TrainingData, key: Key, run: &mut Run) -> Result<Model> {
        let unrolled =
            pretrain(&data.rows, &self.hidden, &self.pretraining, key.fold(0), run)?.unroll()?;
        Ok(Model::Autoencoder(finetune(&unrolled, &data.rows, &self.finetuning, key.fold(1), run)?))
    }

    fn conclude(&self, model: &Model, data: &TrainingData) -> Result<()> {
        let Model::Autoencoder(net) = model else { bail!("the model is no autoencoder") };
        let (which, rows) = data.judged_on();
        let components = self.hidden[self.hidden.len() - 1];
        let pca = Pca::fit(&data.rows, components)?;
        let ours = figure(squared_error(rows, |batch| net.reconstruct(batch))?);
        let linear = figure(squared_error(rows, |batch| pca.reconstruct(batch))?);
        Ok(report!("{which} error {ours}; PCA with a code of {components} gets {linear}")?)
    }
}

/// The paper's net for rows as wide as its images, and a smaller one of that shape for the rest.
fn default_sizes(rows: &dyn Rows) -> Vec<usize> {
    let inputs = rows.units().each().count();
    if inputs >= 500 {
        return vec![1000, 500, 250, 30];
    }
    let widest = (4 * rows.units().columns()).clamp(64, 1000);
    vec![widest, widest / 2, inputs.isqrt()]
}

fn pretraining(flags: &Learning, rows: &dyn Rows) -> Pretraining {
    let mut settings = match flags.recipe {
        Some(Recipe::Paper) => Pretraining::paper(rows.units()),
        None => Pretraining::suited_to(visits_per_epoch(rows), rows.units()),
    };
    let divergence = &mut settings.divergence;
    divergence.epochs = flags.pretrain_epochs.unwrap_or(divergence.epochs);
    divergence.steps = flags.steps.unwrap_or(divergence.steps);
    divergence.confabulation = flags.confabulate.unwrap_or(divergence.confabulation);
    divergence.precision = flags.precision.unwrap_or(divergence.precision);
    settings
}

fn finetuning(flags: &Learning, rows: &dyn Rows) -> Result<Finetuning> {
    let (paper, suited) =
        (Finetuning::paper(), Finetuning::suited_to(visits_per_epoch(rows), rows.units()));
    let mut settings = match (flags.recipe, flags.optimizer) {
        (None, None | Some(OptimizerChoice::Adamw)) => suited,
        (None, Some(OptimizerChoice::Cg)) => {
            Finetuning { epochs: suited.epochs, centred: true, ..paper }
        }
        (Some(Recipe::Paper), None | Some(OptimizerChoice::Cg)) => paper,
        (Some(Recipe::Paper), Some(OptimizerChoice::Adamw)) => {
            Finetuning { optimizer: suited.optimizer, ..paper }
        }
    };
    settings.epochs = flags.epochs.unwrap_or(settings.epochs);
    settings.batch_size = flags.batch_size.map_or(settings.batch_size, usize::from);
    settings.precision = flags.precision.unwrap_or(settings.precision);
    match &mut settings.optimizer {
        Optimizer::Adamw { rate, decay } => {
            (*rate, *decay) = (flags.learning_rate.unwrap_or(*rate), flags.weight_decay.unwrap_or(*decay));
        }
        Optimizer::ConjugateGradient { .. } => ensure!(
            flags.learning_rate.is_none() && flags.weight_decay.is_none(),
            Usage("conjugate gradients have no --learning-rate or --weight-decay; add --optimizer adamw".into())
        ),
    }
    Ok(settings)
}
