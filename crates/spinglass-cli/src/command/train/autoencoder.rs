//! `spinglass train autoencoder`: pretrain, unroll and fine-tune.

use anyhow::{Result, bail};
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Finetuning, Pretraining, finetune, pretrain};
use spinglass::measure::{Pca, mean_over, squared_error, word_errors};
use spinglass::rows::{Rows, visits_per_epoch};

use super::flags::{OptimizerChoice, Recipe};
use super::network::{self, finetuning, pretraining};
use super::{Flags, Plan, TrainingData};
use crate::checkpoint::{Model, Outcome};
use crate::training::{Run, Work};

/// The share of cells that a table's net learns to do without, so that it can fill blanks.
const HIDING: f32 = 0.05;
/// Past this many inputs, others make up for a blank without such training.
const WIDEST_TABLE: usize = 256;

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
        let recipe = match (learning.recipe, learning.optimizer) {
            (Some(Recipe::Best), _) => Finetuning::best,
            (_, None | Some(OptimizerChoice::Soap)) => Finetuning::suited_to,
            _ => Finetuning::with_adamw,
        };
        let mut suited = recipe(visits_per_epoch(rows), rows.units());
        let is_table = data.schema.picture().is_none() && data.inputs() <= WIDEST_TABLE;
        if (is_table || rows.has_blanks()) && data.schema.document_length().is_none() {
            suited.noise.hiding = HIDING;
        }
        Ok(Self {
            hidden: flags.sizes(|| default_sizes(data))?,
            pretraining: pretraining(learning, rows),
            finetuning: finetuning(learning, suited, data)?,
        })
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        2.0 * network::memory(data, &self.hidden, &self.finetuning)
    }

    fn work(&self, data: &TrainingData) -> Work {
        network::work(data, &self.hidden, &self.pretraining, &self.finetuning, 2.0)
    }

    fn train(&self, data: &TrainingData, key: Key, run: &mut Run) -> Result<Model> {
        let unrolled =
            pretrain(&data.rows, &self.hidden, &self.pretraining, key.fold(0), run)?.unroll()?;
        Ok(Model::Autoencoder(finetune(&unrolled, &data.rows, &self.finetuning, key.fold(1), run)?))
    }

    fn judge(&self, model: &Model, data: &TrainingData) -> Result<Outcome> {
        let Model::Autoencoder(net) = model else { bail!("the model is no autoencoder") };
        let rows = data.judged_on();
        if data.schema.document_length().is_some() {
            let ours = mean_over(rows, |batch| word_errors(batch, &net.reconstruct(batch)?))?;
            let plain = mean_over(rows, |batch| word_errors(batch, &net.means.unsqueeze(0)?))?;
            return Ok(data.outcome("error a word", [ours, plain], "the words' overall shares"));
        }
        let components = self.hidden[self.hidden.len() - 1];
        let pca = Pca::fit(&data.rows, components)?;
        let ours = squared_error(rows, |batch| net.reconstruct(batch))?;
        let linear = squared_error(rows, |batch| pca.reconstruct(batch))?;
        Ok(data.outcome("error", [ours, linear], &format!("PCA with a code of {components}")))
    }
}

/// The paper's nets for its documents and for rows as wide as its images, and smaller ones for the rest.
fn default_sizes(data: &TrainingData) -> Vec<usize> {
    let widest = (4 * data.rows.units().columns()).clamp(64, 1000);
    match (data.inputs(), data.schema.document_length()) {
        (500.., Some(_)) => vec![500, 250, 125, 10],
        (500.., None) => vec![1000, 500, 250, 30],
        (inputs, _) => vec![widest, widest / 2, inputs.isqrt()],
    }
}
