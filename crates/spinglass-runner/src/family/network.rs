//! What autoencoders, classifiers and regressors share: a pretrained stack that is then fine-tuned.

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use spinglass::learn::{Finetuning, Jitter, Optimizer, Pretraining, Stage};
use spinglass::measure::{mean_over, row_errors, word_errors};
use spinglass::model::{Stack, replace_missing};
use spinglass::rows::{Rows, pass_size, smoothed_means, visits_per_epoch};
use spinglass::units::Kind;

use super::{OptimizerChoice, Options, Recipe, TrainingData, Work};
use crate::Usage;
use crate::history::Measures;
use crate::history::curves::{SQUARED_ERROR, WORD_ERROR};

spinglass::streams! { pub enum Stream { Pretraining = 0, Finetuning = 1 } }

/// Gradients that a line search takes, on average.
const EVALUATIONS_PER_SEARCH: f64 = 3.0;
/// Under half a pixel, on a side of 28.
const JITTER: f32 = 0.03;

pub fn pretraining(options: &Options, data: &TrainingData) -> Result<Pretraining> {
    let rows = &data.rows;
    let mut settings = match options.recipe {
        Some(Recipe::Paper) => Pretraining::paper(rows.units()),
        Some(Recipe::Best) | None => Pretraining::suited_to(visits_per_epoch(rows), rows.units()),
    };
    let divergence = &mut settings.divergence;
    divergence.epochs = options.pretrain_epochs.unwrap_or(divergence.epochs);
    if data.start.is_some() {
        ensure!(
            options.pretrain_epochs.unwrap_or(0) == 0,
            Usage("the model in ‹from› is past pretraining; leave out ‹pretrain_epochs›".into())
        );
        divergence.epochs = 0;
    }
    divergence.steps = options.steps.unwrap_or(divergence.steps);
    divergence.reconstruction = options.confabulate.unwrap_or(divergence.reconstruction);
    divergence.precision = options.precision.unwrap_or(divergence.precision);
    Ok(settings)
}

/// The `suited` settings, or a recipe's, with what the options override.
pub fn finetuning(
    options: &Options,
    suited: Finetuning,
    data: &TrainingData,
) -> Result<Finetuning> {
    let (paper, rows) = (Finetuning::paper(), &data.rows);
    let mut settings = if options.recipe == Some(Recipe::Paper) { paper } else { suited };
    match (options.optimizer, settings.optimizer) {
        (None, _)
        | (Some(OptimizerChoice::Adamw), Optimizer::Adamw { .. })
        | (Some(OptimizerChoice::Soap), Optimizer::Soap { .. }) => {}
        (Some(OptimizerChoice::Adamw), _) => settings.optimizer = Optimizer::adamw(rows.units()),
        (Some(OptimizerChoice::Soap), _) => settings.optimizer = Optimizer::soap(rows.units()),
        (Some(OptimizerChoice::Cg), _) => {
            (settings.optimizer, settings.batch_size) = (paper.optimizer, paper.batch_size);
            settings.sleep = 0.0;
        }
    }
    if options.jitter {
        settings = settings.jittered(jitter_for(data)?, visits_per_epoch(rows));
    }
    settings.epochs = options.epochs.unwrap_or(settings.epochs);
    settings.batch_size = options.batch_size.unwrap_or(settings.batch_size);
    settings.precision = options.precision.unwrap_or(settings.precision);
    settings.noise.masking = options.hide.map_or(settings.noise.masking, |share| share as f32);
    settings.noise.dropout[0] =
        options.dropout.map_or(settings.noise.dropout[0], |share| share as f32);
    match &mut settings.optimizer {
        Optimizer::Adamw { rate, decay } | Optimizer::Soap { rate, decay, .. } => {
            (*rate, *decay) = (options.learning_rate.unwrap_or(*rate), options.weight_decay.unwrap_or(*decay));
        }
        Optimizer::ConjugateGradient { .. } => ensure!(
            options.learning_rate.is_none() && options.weight_decay.is_none(),
            Usage("conjugate gradients have no ‹learning_rate› or ‹weight_decay›; add ‹optimizer adamw›".into())
        ),
    }
    Ok(settings)
}

fn jitter_for(data: &TrainingData) -> Result<Jitter> {
    // Real values are scaled column by column, so they cannot move from one to another.
    let picture = data
        .schema
        .picture()
        .filter(|picture| picture.width * picture.height > 1)
        .filter(|_| !data.rows.units().any(Kind::is_real_valued) && !data.rows.has_missing());
    let picture = picture.context(Usage(
        "‹jitter› moves only whole images of grey levels or bits, with no missing or ignored pixels; leave it out".into(),
    ))?;

    Ok(Jitter { shape: [picture.height, picture.width, picture.channels], std_dev: JITTER })
}

/// The bytes that fine-tuning takes, for layers of these sizes above the data.
pub fn memory(data: &TrainingData, sizes: &[usize], settings: &Finetuning) -> f64 {
    // The values, their gradient and moments, the best and last epochs, and what a resume holds.
    let copies = if matches!(settings.optimizer, Optimizer::Soap { .. }) { 16.0 } else { 10.0 };
    // Batches that are measured or used for centring may be the largest.
    let batch = settings.batch_size.max(4 * pass_size(&data.rows)).min(data.rows.len()) as f64;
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
    let gradients = gradients + f64::from(finetuning.sleep);
    let weights: f64 = data.weights_of(hidden).sum();
    layers
        .chain([(Stage::Finetuning, 3.0 * uses * gradients * finetuning.epochs as f64 * weights)])
        .collect()
}

/// The error of the layers trained so far, so that every stage has the same measure.
pub fn measure_stack(stack: &Stack, stage: Stage, rows: &dyn Rows) -> Result<Measures> {
    let depth = if let Stage::Pretraining(layer) = stage { layer + 1 } else { stack.layers.len() };
    let trained = stack.lowest(depth);
    let (up, down) = (trained.upward(), trained.downward()?);
    let means = rows.has_missing().then(|| smoothed_means(rows, 1.0)).transpose()?;
    reconstruction_error(rows, |batch| {
        let complete = means.as_ref().map_or(Ok(batch.clone()), |it| replace_missing(batch, it))?;
        down.means(&up.means(&complete)?)
    })
}

pub fn reconstruction_error(
    rows: &dyn Rows,
    reconstruct: impl Fn(&Tensor) -> spinglass::Result<Tensor>,
) -> Result<Measures> {
    let (name, errors) = error_for(rows);
    Ok([(name.into(), mean_over(rows, |batch| errors(batch, &reconstruct(batch)?))?)].into())
}

type RowErrors = fn(&Tensor, &Tensor) -> spinglass::Result<Tensor>;

/// How reconstructions of these rows are measured, and what that is called.
pub fn error_for(rows: &dyn Rows) -> (&'static str, RowErrors) {
    match rows.units().document_length() {
        Some(_) => (WORD_ERROR, word_errors),
        None => (SQUARED_ERROR, row_errors),
    }
}
