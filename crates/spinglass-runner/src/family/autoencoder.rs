//! The deep autoencoder: pretrain, unroll and fine-tune.

use anyhow::Result;
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::thresholds::{MOST_INPUTS_TO_MASK, WIDTH_FOR_PUBLISHED_LAYERS};
use spinglass::learn::{Finetuning, Optimizer, Pretraining, Stage, finetune, pretrain};
use spinglass::measure::{Pca, mean_over, row_errors, squared_error, word_errors};
use spinglass::model::{Autoencoder, NamedTensors, Network, Stack};
use spinglass::rows::{Rows, map, visits_per_epoch};

use super::capabilities::sizes_of;
use super::network::{self, Stream, finetuning, pretraining};
use super::{
    About, Capabilities, Definition, Imputer, InTraining, Model, OptimizerChoice, Options, Recipe,
    Shape, Supervisor, TrainingData, Work,
};
use crate::Monitor;
use crate::dataset::{Purpose, TableRows};
use crate::history::{Measures, Outcome, Tolerance};

/// The shares of cells that are masked in training, so that the net learns to impute: for a complete
/// table, and for one that lacks `MOSTLY_FOR_FILLING` of its cells or more.
const MASKING: [f32; 2] = [0.05, 0.3];
const MOSTLY_FOR_FILLING: f64 = 0.15;

#[derive(Serialize)]
pub struct AutoencoderPlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    pretraining: Pretraining,
    finetuning: Finetuning,
}

impl Definition for AutoencoderPlan {
    type Model = Autoencoder;

    const ABOUT: About = About {
        article: "an",
        summary: "A deep autoencoder: compresses rows to short codes, and reconstructs them",
        hidden: "The encoder's layer sizes, ending in the code's, such as 1000,500,250,30",
        purpose: Purpose::Network,
        options: &[
            "recipe",
            "pretrain_epochs",
            "optimizer",
            "hide",
            "dropout",
            "jitter",
            "confabulate",
        ],
        implied: &["sampler cd"],
        tolerance: Tolerance::ERROR,
        ..About::USUAL
    };

    fn new(options: &Options, data: &TrainingData, _: Key, _: &dyn Monitor) -> Result<Self> {
        let rows = &data.rows;
        let (visits, units) = (visits_per_epoch(rows), rows.units());
        let usual = Finetuning::suited_to(visits, units);
        let mut suited = match (options.recipe, options.optimizer, usual.optimizer) {
            (Some(Recipe::Best), ..) => Finetuning::best(visits, units),
            (_, Some(OptimizerChoice::Adamw | OptimizerChoice::Cg), Optimizer::Soap { .. }) => {
                Finetuning::with_adamw(visits, units)
            }
            _ => usual,
        };
        let is_table = data.schema.picture().is_none() && data.inputs() <= MOST_INPUTS_TO_MASK;
        if (is_table || rows.has_missing()) && data.schema.document_length().is_none() {
            suited = for_imputing(suited, data)?;
        }
        Ok(Self {
            hidden: options.sizes(|| default_sizes(data))?,
            pretraining: pretraining(options, data)?,
            finetuning: finetuning(options, suited, data)?,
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

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<Autoencoder>,
    ) -> Result<Autoencoder> {
        let (rows, keys) =
            (&data.rows, [Stream::Pretraining, Stream::Finetuning].map(|it| key.fold(it)));
        let start = match &data.start {
            Some(Model::Autoencoder(net)) => net.clone(),
            _ => pretrain(rows, &self.hidden, &self.pretraining, keys[0], run.observer())?
                .unroll()?,
        };
        Ok(finetune(start, rows, &self.finetuning, keys[1], run.observer())?)
    }

    fn calibrate(&self, net: &Autoencoder, data: &TrainingData) -> Result<Autoencoder> {
        let with = |filling_passes| Autoencoder { filling_passes, ..net.clone() };
        if self.finetuning.noise.masking == 0.0 {
            return Ok(net.clone());
        }
        let nets = Vec::from_iter((0..=Autoencoder::FILLING_PASSES).map(with));
        let errors = nets
            .iter()
            .map(|net| imputation_error(net, data.judged_on()))
            .collect::<Result<Vec<_>>>()?;
        let best = (0..errors.len()).min_by(|&a, &b| errors[a].total_cmp(&errors[b]));
        Ok(with(best.filter(|_| errors[0] > 0.0).unwrap_or(1)))
    }

    fn compare(&self, net: &Autoencoder, data: &TrainingData) -> Result<Outcome> {
        let rows = data.judged_on();
        if data.schema.document_length().is_some() {
            let ours = mean_over(rows, |batch| word_errors(batch, &net.reconstruct(batch)?))?;
            let plain = mean_over(rows, |batch| word_errors(batch, &net.means.unsqueeze(0)?))?;
            return Ok(data.outcome(
                "error per word",
                [ours, plain],
                "the words' overall frequencies",
            ));
        }
        let components = self.hidden[self.hidden.len() - 1];
        let pca = Pca::fit(&data.rows, components)?;
        let ours = squared_error(rows, |batch| net.reconstruct(batch))?;
        let linear = squared_error(rows, |batch| pca.reconstruct(batch))?;
        Ok(data.outcome("error", [ours, linear], &format!("PCA with a code of {components}")))
    }

    fn load(shape: &Shape, tensors: VarBuilder) -> Result<Autoencoder> {
        let net = Autoencoder::load(&shape.visible, shape.hidden, tensors)?;
        let filling_passes = shape.filling_passes.unwrap_or(net.filling_passes);
        Ok(Autoencoder { means: shape.means_or(net.means)?, filling_passes, ..net })
    }
}

/// The more cells the rows lack, the more are masked. Their noise lets the net bear a higher rate.
fn for_imputing(mut settings: Finetuning, data: &TrainingData) -> Result<Finetuning> {
    let rows = &data.samples.training;
    let missing = mean_over(rows, |batch| Ok(batch.ne(batch)?.to_dtype(DType::F64)?.mean(1)?))?;
    let degree = (missing / MOSTLY_FOR_FILLING).min(1.0) as f32;
    let between = |from: f32, to: f32| from + degree * (to - from);
    settings.noise.masking = between(MASKING[0], MASKING[1]);
    if let Optimizer::Adamw { rate, .. } = &mut settings.optimizer {
        let highest = (0.2 / (rows.units().columns() as f32).sqrt()).min(0.03).max(*rate);
        *rate = between(*rate, highest);
    }
    Ok(settings)
}

/// The squared error of imputing known cells, a fifth of the inputs at a time.
fn imputation_error(net: &Autoencoder, rows: &TableRows) -> Result<f64> {
    const FOLDS: usize = 5;
    let units = rows.units().unit_of_each_column();
    let errors = (0..FOLDS).map(|fold| {
        let marks = units.iter().map(|unit| if unit % FOLDS == fold { f32::NAN } else { 0.0 });
        let marks = Tensor::from_iter(marks, rows.device())?;
        let error =
            mean_over(rows, |batch| row_errors(batch, &net.fill(&batch.broadcast_add(&marks)?)?))?;
        Ok(if error.is_nan() { 0.0 } else { error })
    });
    errors.sum()
}

/// The paper's nets for its documents and for rows as wide as its images, and smaller ones for the rest.
fn default_sizes(data: &TrainingData) -> Vec<usize> {
    let widest = (4 * data.rows.units().columns()).clamp(64, 1000);
    match (data.inputs(), data.schema.document_length()) {
        (WIDTH_FOR_PUBLISHED_LAYERS.., Some(_)) => vec![500, 250, 125, 10],
        (WIDTH_FOR_PUBLISHED_LAYERS.., None) => vec![1000, 500, 250, 30],
        (inputs, _) => vec![widest, widest / 2, inputs.isqrt()],
    }
}

impl InTraining<Autoencoder> for Stack {
    fn snapshot(&self, _: &[String]) -> Result<Autoencoder> {
        Ok(self.unroll()?)
    }

    fn measure(&self, stage: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        network::measure_stack(self, stage, rows)
    }
}

impl InTraining<Autoencoder> for Autoencoder {
    fn snapshot(&self, _: &[String]) -> Result<Autoencoder> {
        Ok(self.clone())
    }

    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        network::reconstruction_error(rows, |batch| self.reconstruct(batch))
    }
}

impl Capabilities for Autoencoder {
    fn tensors(&self) -> NamedTensors {
        Autoencoder::tensors(self)
    }

    fn hidden_sizes(&self) -> Vec<usize> {
        sizes_of(&self.encoder)
    }

    fn means(&self) -> spinglass::Result<Vec<f32>> {
        Ok(self.means.to_vec1()?)
    }

    fn encode(&self, rows: &Tensor, _: Key) -> spinglass::Result<Tensor> {
        Autoencoder::encode(self, rows)
    }

    fn encoder(&self) -> Option<Network> {
        Some(self.encoder.clone())
    }

    fn decoder(&self) -> spinglass::Result<Option<Network>> {
        Ok(Some(self.decoder.clone()))
    }

    fn as_imputer(&self) -> Option<&dyn Imputer> {
        Some(self)
    }
}

impl Imputer for Autoencoder {
    fn scores(&self, rows: &dyn Rows, _: Key) -> spinglass::Result<Vec<f64>> {
        let (_, errors) = network::error_for(rows);
        let score = |rows: &Tensor| errors(rows, &self.reconstruct(&self.fill(rows)?)?);
        Ok(map(rows, &Device::Cpu, score)?.to_vec1()?)
    }

    fn expect_missing(&self, known: &Tensor, _: Key) -> spinglass::Result<Tensor> {
        self.fill(known)
    }

    fn expect_all(&self, rows: &Tensor, _: Key) -> spinglass::Result<Tensor> {
        self.reconstruct(rows)
    }

    fn filling_passes(&self) -> Option<usize> {
        Some(self.filling_passes)
    }
}
