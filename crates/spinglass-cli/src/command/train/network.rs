//! What the plans of autoencoders and classifiers share.

use anyhow::{Context, Result, ensure};
use spinglass::learn::{Finetuning, Jitter, Optimizer, Pretraining, Stage};
use spinglass::rows::{Rows, visits_per_epoch};
use spinglass::units::Kind;

use super::TrainingData;
use super::flags::{Learning, OptimizerChoice, Recipe};
use crate::terminal::Usage;
use crate::training::Work;

/// Gradients that a line search takes, on average.
const EVALUATIONS_PER_SEARCH: f64 = 3.0;
/// Under half a pixel, on a side of 28.
const JITTER: f32 = 0.03;

pub fn pretraining(flags: &Learning, rows: &dyn Rows) -> Pretraining {
    let mut settings = match flags.recipe {
        Some(Recipe::Paper) => Pretraining::paper(rows.units()),
        Some(Recipe::Best) | None => Pretraining::suited_to(visits_per_epoch(rows), rows.units()),
    };
    let divergence = &mut settings.divergence;
    divergence.epochs = flags.pretrain_epochs.unwrap_or(divergence.epochs);
    divergence.steps = flags.steps.unwrap_or(divergence.steps);
    divergence.confabulation = flags.confabulate.unwrap_or(divergence.confabulation);
    divergence.precision = flags.precision.unwrap_or(divergence.precision);
    settings
}

/// The `suited` settings, or a recipe's, with what the flags override.
pub fn finetuning(flags: &Learning, suited: Finetuning, data: &TrainingData) -> Result<Finetuning> {
    let (paper, rows) = (Finetuning::paper(), &data.rows);
    let mut settings = if flags.recipe == Some(Recipe::Paper) { paper } else { suited };
    match (flags.optimizer, settings.optimizer) {
        (None, _)
        | (Some(OptimizerChoice::Adamw), Optimizer::Adamw { .. })
        | (Some(OptimizerChoice::Soap), Optimizer::Soap { .. }) => {}
        (Some(OptimizerChoice::Adamw), _) => settings.optimizer = Optimizer::adamw(rows.units()),
        (Some(OptimizerChoice::Soap), _) => settings.optimizer = Optimizer::soap(rows.units()),
        (Some(OptimizerChoice::Cg), _) => {
            (settings.optimizer, settings.batch_size) = (paper.optimizer, paper.batch_size);
        }
    }
    if flags.jitter {
        settings = settings.jittered(jitter_for(data)?, visits_per_epoch(rows));
    }
    settings.epochs = flags.epochs.unwrap_or(settings.epochs);
    settings.batch_size = flags.batch_size.map_or(settings.batch_size, usize::from);
    settings.precision = flags.precision.unwrap_or(settings.precision);
    settings.noise.hiding = flags.hide.map_or(settings.noise.hiding, |share| share as f32);
    settings.noise.dropout[0] =
        flags.dropout.map_or(settings.noise.dropout[0], |share| share as f32);
    match &mut settings.optimizer {
        Optimizer::Adamw { rate, decay } | Optimizer::Soap { rate, decay, .. } => {
            (*rate, *decay) = (flags.learning_rate.unwrap_or(*rate), flags.weight_decay.unwrap_or(*decay));
        }
        Optimizer::ConjugateGradient { .. } => ensure!(
            flags.learning_rate.is_none() && flags.weight_decay.is_none(),
            Usage("conjugate gradients have no --learning-rate or --weight-decay; add --optimizer adamw".into())
        ),
    }
    Ok(settings)
}

fn jitter_for(data: &TrainingData) -> Result<Jitter> {
    // Measurements are scaled column by column, so they cannot move from one to another.
    let picture = data
        .schema
        .picture()
        .filter(|picture| picture.width * picture.height > 1)
        .filter(|_| !data.rows.units().has(Kind::Gaussian) && !data.rows.has_blanks());
    let picture = picture.context(Usage(
        "--jitter moves only whole images of grey levels or bits, with no blanks or ignored pixels; leave it out".into(),
    ))?;

    Ok(Jitter { shape: [picture.height, picture.width, picture.channels], spread: JITTER })
}

/// The bytes that fine-tuning takes, for layers of these sizes above the data.
pub fn memory(data: &TrainingData, sizes: &[usize], settings: &Finetuning) -> f64 {
    // The values, their gradient and moments, the best epoch, and the copies made to save them.
    let copies = if matches!(settings.optimizer, Optimizer::Soap { .. }) { 20.0 } else { 14.0 };
    // Batches that are measured or used for centring may be the largest.
    let batch = settings.batch_size.max(2000).min(data.rows.len()) as f64;
    let units = sizes.iter().sum::<usize>() + data.rows.units().columns();
    4.0 * (copies * data.weights_of(sizes).sum::<f64>() + 2.0 * batch * units as f64)
}

/// In multiplications for each row. Fine-tuning takes each weight `uses` times for a row.
pub fn work(
    data: &TrainingData,
    hidden: &[usize],
    pretraining: &Pretraining,
    finetuning: &Finetuning,
    uses: f64,
) -> Work {
    let divergence = pretraining.divergence;
    let products = (2.5 + 2.0 * divergence.steps as f64) * divergence.epochs as f64;
    let layers = data.weights_of(hidden).enumerate();
    let layers = layers.map(|(n, weights)| (Stage::Pretraining(n), products * weights));
    let gradients = match finetuning.optimizer {
        Optimizer::Adamw { .. } => 1.0,
        Optimizer::Soap { .. } => {
            1.0 + Optimizer::LONGEST_ROTATED as f64 / (2 * finetuning.batch_size) as f64
        }
        Optimizer::ConjugateGradient { line_searches } => {
            1.0 + EVALUATIONS_PER_SEARCH * line_searches as f64
        }
    };
    let weights: f64 = data.weights_of(hidden).sum();
    layers
        .chain([(Stage::Finetuning, 3.0 * uses * gradients * finetuning.epochs as f64 * weights)])
        .collect()
}
