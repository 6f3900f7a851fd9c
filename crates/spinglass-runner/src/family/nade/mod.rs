//! The orderless NADE: one network that predicts any column from any others.

mod onnx;

use anyhow::{Result, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Orderless, Stage, learn_missingness, train_nade};
use spinglass::model::{Missingness, Nade, NamedTensors, parameter_count};
use spinglass::rows::{
    Batches, Rows, pass_size, shuffled_visits, smoothed_means, visits_per_epoch, weighted_mean,
};
use spinglass::sample::Draws;
use spinglass::units::Coding;

use super::evaluator::log_jacobian;
use super::{
    About, Capabilities, Definition, Evaluator, Figures, FillingPass, Generator, Imputer,
    InTraining, Model, Options, Shape, Supervisor, TrainingData,
};
use crate::dataset::TableRows;
use crate::history::curves::{LOG_LOSS, VALUES};
use crate::history::{Measures, Outcome, Tolerance};
use crate::{Monitor, Usage};

/// Each epoch is measured on at least this many random splits of a row, however few the rows are.
const FEWEST_SPLITS: usize = 400;

spinglass::streams! { enum Stream { Weights = 0, Learning = 1, Blanks = 11 } }

#[derive(Serialize)]
pub struct NadePlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    #[serde(skip)]
    coding: Coding,
    training: Orderless,
}

impl Definition for NadePlan {
    type Model = Nade;

    const ABOUT: About = About {
        summary: "A neural autoregressive distribution estimator: imputes, samples and scores tables, with exact likelihoods",
        hidden: "Hidden layer sizes from the data upward, such as 256,256",
        options: &["dropout", "samples"],
        implied: &["optimizer adamw"],
        // Its loss is over random splits of each row, which adds to the luck.
        tolerance: Tolerance { luck: 0.4, ..Tolerance::LIKELIHOOD },
        has_gaussian_noise: false,
        ..About::USUAL
    };
    const SCORES_WANTED: usize = 200;

    fn new(options: &Options, data: &TrainingData, _: Key, _: &dyn Monitor) -> Result<Self> {
        ensure!(
            data.schema.document_length().is_none(),
            Usage(
                "a nade takes columns, and not the word counts of documents; train an rbm".into()
            )
        );
        ensure!(
            options.steps.is_none(),
            Usage("‹steps› does not apply to a nade, which runs no chains; leave it out".into())
        );
        let coding = match &data.start {
            Some(Model::Nade(net)) => net.coding.clone(),
            _ => Coding::new(data.rows.units(), data.schema.bins(data.rows.len())?)?,
        };
        let hidden = options.sizes(|| vec![256; 2])?;
        let suited = Orderless::suited_to(visits_per_epoch(&data.rows), coding.count(), &hidden);
        let training = Orderless {
            epochs: options.epochs.unwrap_or(suited.epochs),
            batch_size: options.batch_size.unwrap_or(suited.batch_size),
            rate: options.learning_rate.unwrap_or(suited.rate),
            decay: options.weight_decay.unwrap_or(suited.decay),
            dropout: options.dropout.map_or(suited.dropout, |share| share as f32),
            precision: options.precision.unwrap_or(suited.precision),
            ..suited
        };
        Ok(Self { hidden, coding, training })
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        let (features, outputs) = (self.coding.features(), self.coding.outputs());
        let sizes = [&[features + self.coding.count()], &self.hidden[..], &[outputs]].concat();
        let layers = sizes.windows(2).map(|pair| pair[0] as f64 * pair[1] as f64);
        let weights = layers.sum::<f64>() + features as f64 * outputs as f64;
        let batch = self.training.batch_size.min(visits_per_epoch(&data.rows)).max(1000) as f64;
        // The values, their gradient, moments and mean, the best epoch, and the copies made to save them.
        4.0 * (16.0 * weights + 3.0 * batch * sizes.iter().sum::<usize>() as f64)
    }

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<Nade>,
    ) -> Result<Nade> {
        let start = match &data.start {
            Some(Model::Nade(net)) => net.clone(),
            _ => self.independent(data, &self.hidden, key.fold(Stream::Weights))?,
        };
        let key = key.fold(Stream::Learning);
        Ok(train_nade(&start, &data.rows, &self.training, key, run.observer())?)
    }

    fn missingness(
        &self,
        net: &Nade,
        data: &TrainingData,
        key: Key,
    ) -> Result<Option<Missingness>> {
        let units = data.schema.units_with_blanks(data.rows.dataset());
        let learn = || learn_missingness(net, &data.rows, &units, key.fold(Stream::Blanks));
        Ok((!units.is_empty()).then(learn).transpose()?)
    }

    fn compare(&self, net: &Nade, data: &TrainingData) -> Result<Outcome> {
        let (rows, mut baseline) = (data.judged_on(), self.independent(data, &[1], Key::new(0))?);
        baseline.orders.truncate(1);
        let figures = [log_likelihood(net, rows)?, log_likelihood(&baseline, rows)?];
        if data.schema.has_grey_levels() {
            let errors = figures.map(|figure| -figure);
            return Ok(data.outcome("cross-entropy error", errors, "independent columns"));
        }
        let stretch = log_jacobian(rows, &data.schema, &data.scaling)?;
        Ok(data.outcome("log-likelihood", figures.map(|it| it - stretch), "independent columns"))
    }

    fn load(shape: &Shape, tensors: VarBuilder) -> Result<Nade> {
        Ok(Nade::load(&shape.visible, shape.hidden, tensors)?)
    }
}

impl NadePlan {
    fn independent(&self, data: &TrainingData, hidden: &[usize], key: Key) -> Result<Nade> {
        Ok(Nade::independent(self.coding.clone(), &smoothed_means(&data.rows, 1.0)?, hidden, key)?)
    }
}

/// What `measure` gives for each row, or NaN if nothing in it is known.
fn for_each_row(
    rows: &dyn Rows,
    measure: impl Fn(&Tensor) -> spinglass::Result<Vec<f64>>,
) -> spinglass::Result<Vec<f64>> {
    let (mut each, mut are_known) = (Vec::new(), Vec::new());
    // A batch takes several launches for each unit and order, and a small one would leave a GPU idle.
    let on_a_gpu = (8_000_000 / rows.units().columns()).clamp(1, 8000);
    let size = if rows.device().is_cpu() { pass_size(rows) } else { on_a_gpu };
    Batches::new(rows, (0..rows.len() as u32).collect(), size)?.for_each(|batch| {
        are_known.push(batch.values.eq(&batch.values)?.max(1)?);
        each.extend(measure(&batch.values)?);
        Ok(())
    })?;
    let figures = each.into_iter().zip(Tensor::cat(&are_known, 0)?.to_vec1::<u8>()?);
    Ok(figures.map(|(figure, is_known)| if is_known == 1 { figure } else { f64::NAN }).collect())
}

fn log_likelihood(net: &Nade, rows: &dyn Rows) -> spinglass::Result<f64> {
    Ok(weighted_mean(rows, &for_each_row(rows, |batch| net.log_likelihoods(batch))?))
}

impl InTraining<Nade> for Nade {
    fn snapshot(&self, _: &[String]) -> Result<Nade> {
        Ok(self.clone())
    }

    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        let visits = shuffled_visits(rows, Key::new(0));
        let visits = visits.repeat(FEWEST_SPLITS.div_ceil(visits.len()));
        let (batches, mut total, mut cells) = (Batches::new(rows, visits, FEWEST_SPLITS)?, 0.0, 0);
        for index in 0..batches.count() {
            let (loss, count) =
                self.log_loss(&batches.get(index)?.values, Key::new(1).fold(index))?;
            (total, cells) = (total + loss, cells + count);
        }
        let values = (rows.len() * self.coding.count()) as f64;
        Ok([(LOG_LOSS.into(), total / cells as f64), (VALUES.into(), values)].into())
    }
}

impl Capabilities for Nade {
    fn tensors(&self) -> NamedTensors {
        Nade::tensors(self)
    }

    fn parameter_count(&self) -> usize {
        parameter_count(&self.parameters())
    }

    fn hidden_sizes(&self) -> Vec<usize> {
        self.sizes()
    }

    fn means(&self) -> spinglass::Result<Vec<f32>> {
        Ok(Vec::new())
    }

    fn code_width(&self) -> usize {
        0
    }

    fn encode(&self, _: &Tensor, _: Key) -> spinglass::Result<Tensor> {
        Err(spinglass::Error::Invalid("a nade has no codes".into()))
    }

    fn as_imputer(&self) -> Option<&dyn Imputer> {
        Some(self)
    }

    fn as_generator(&self) -> Option<&dyn Generator> {
        Some(self)
    }
}

impl Imputer for Nade {
    fn scores(&self, rows: &dyn Rows, _: Key) -> spinglass::Result<Vec<f64>> {
        for_each_row(rows, |batch| self.anomaly_scores(batch))
    }

    fn expect_missing(&self, known: &Tensor, _: Key) -> spinglass::Result<Tensor> {
        self.fill(known)
    }

    fn expect_all(&self, rows: &Tensor, _: Key) -> spinglass::Result<Tensor> {
        Ok(self.leave_one_out(rows)?.0)
    }

    fn misfits(&self, rows: &Tensor, _: Key) -> spinglass::Result<(Tensor, Vec<Vec<f32>>)> {
        self.leave_one_out(rows)
    }

    fn as_filling_pass(&self) -> Option<&dyn FillingPass> {
        Some(self)
    }

    fn passes_per_row(&self, _: bool) -> usize {
        self.orders.len() * self.coding.count()
    }
}

impl Generator for Nade {
    fn at(&self, beta: f64) -> spinglass::Result<Box<dyn Generator>> {
        Ok(Box::new(self.tempered(beta)))
    }

    fn swept_parameters(&self) -> Option<usize> {
        None
    }

    fn sample(&self, count: usize, _: Option<usize>, key: Key) -> spinglass::Result<Draws> {
        let rows = Nade::sample(self, count, key)?;
        Ok(Draws { rows, poorly_mixed: false })
    }

    fn sample_missing(
        &self,
        known: &Tensor,
        _: Option<usize>,
        key: Key,
    ) -> spinglass::Result<Tensor> {
        Nade::sample_missing(self, known, key)
    }

    fn with_blanks(
        &self,
        blanks: &Missingness,
        samples: Tensor,
        key: Key,
    ) -> spinglass::Result<Tensor> {
        blanks.apply(&self.coding, &samples, key)
    }

    fn likelihood(&self, evaluator: &Evaluator) -> Result<Figures> {
        evaluator.exact(|| log_likelihood(self, evaluator.rows))
    }
}
