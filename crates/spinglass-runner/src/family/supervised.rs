//! What classifiers and regressors share: the choice of networks, their start and their training.

use anyhow::Result;
use candle_core::Tensor;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::thresholds::{ROWS_FOR_FOLDS, WIDTH_FOR_PUBLISHED_LAYERS};
use spinglass::learn::{
    Observer, Pretraining, Supervision, Targets, pretrain, soft_steps, train_ensemble,
};
use spinglass::model::{Ensemble, Layer, Stack};
use spinglass::rows::{Rows, visits_per_epoch};

use super::network::{self, Stream, finetuning, pretraining};
use super::{Family, OptimizerChoice, Options, TrainingData, Work};
use crate::dataset::{Dataset, Schema, TableRows};

const FOLDS: usize = 5;
const LABELS_FOR_A_COLUMN: usize = 5;

/// Whether a run is stopped by cross-validation, if it holds no rows out.
pub fn suits_folds(options: &Options, schema: &Schema, dataset: &Dataset) -> bool {
    let labelled = dataset.labels().map_or(0, |labels| labels.labelled_rows().len());
    matches!(options.family, Family::Classifier | Family::Regressor)
        && is_table(options, schema)
        && options.optimizer != Some(OptimizerChoice::Cg)
        && ROWS_FOR_FOLDS.contains(&labelled)
}

/// Pictures and documents have settings of their own, and so has a recipe.
fn is_table(options: &Options, schema: &Schema) -> bool {
    schema.picture().is_none() && schema.document_length().is_none() && options.recipe.is_none()
}

#[derive(Serialize)]
pub struct Networks {
    /// Of the one network that is saved.
    #[serde(skip)]
    pub hidden: Vec<usize>,
    /// Of each that is trained, above any features.
    #[serde(skip)]
    sizes: Vec<usize>,
    #[serde(skip)]
    features: Option<Layer>,
    /// The training rows that have a label, and the fold of each.
    #[serde(skip)]
    labelled: Vec<u32>,
    #[serde(skip)]
    folds: Vec<u32>,
    #[serde(skip)]
    is_pretrained: bool,
    members: usize,
    pretraining: Pretraining,
    #[serde(flatten)]
    supervision: Supervision,
}

impl Networks {
    /// `otherwise` are the settings for rows that are no table.
    pub fn new(
        options: &Options,
        data: &TrainingData,
        labelled: Vec<u32>,
        otherwise: impl Fn(usize) -> Supervision,
        key: Key,
    ) -> Result<Self> {
        let (rows, is_table) = (data.rows.select(&labelled), is_table(options, &data.schema));
        let visits = visits_per_epoch(&rows);
        let suited = if is_table {
            Supervision::for_tables(visits, rows.units())
        } else {
            otherwise(visits)
        };
        // Pretraining learns nothing from a table that its labels do not, unless most rows lack one. Even
        // then, an average of several networks does as well if each column has a few labels to go by.
        let is_wide = rows.len() < LABELS_FOR_A_COLUMN * rows.units().columns();
        let helps = 2 * rows.len() < data.rows.len() && (is_wide || options.hidden.is_some());
        let is_pretrained = !is_table || options.pretrain_epochs.map_or(helps, |epochs| epochs > 0);
        let mut pretraining = Pretraining { linear_code: false, ..pretraining(options, data)? };
        pretraining.divergence.epochs *= usize::from(is_pretrained);

        let count = if data.is_cross_validated {
            FOLDS.min(rows.dataset().people().unwrap_or(rows.len()))
        } else {
            1
        };
        let folds = if count > 1 { rows.dataset().folds(count, key) } else { Vec::new() };
        // Sizes that were asked for, or that a stack has, are those of the saved network.
        let is_free = !is_pretrained && options.hidden.is_none();
        let sizes = options.sizes(|| default_sizes(rows.units().columns(), is_table))?;
        let has_noise = options.hide.is_some() || options.dropout.is_some();
        let features = if is_free && !has_noise { soft_steps(&rows)? } else { None };
        let joined = sizes.iter().map(|size| if is_free { count * size } else { *size });
        Ok(Self {
            hidden: features.iter().map(|layer| layer.units.columns()).chain(joined).collect(),
            members: count + usize::from(count > 1 && !is_free),
            supervision: Supervision {
                finetuning: finetuning(options, suited.finetuning, data)?,
                ..suited
            },
            sizes,
            features,
            labelled,
            folds,
            is_pretrained,
            pretraining,
        })
    }

    pub fn labelled(&self, data: &TrainingData) -> TableRows {
        data.rows.select(&self.labelled)
    }

    pub fn memory(&self, data: &TrainingData, outputs: usize) -> f64 {
        let (sizes, settings) =
            ([&self.sizes[..], &[outputs]].concat(), &self.supervision.finetuning);
        self.members as f64 * network::memory(data, &sizes, settings)
    }

    pub fn work(&self, data: &TrainingData) -> Work {
        let uses = (self.members * self.labelled.len()) as f64 / data.rows.len() as f64;
        network::work(data, &self.sizes, &self.pretraining, &self.supervision.finetuning, uses)
    }

    /// New networks, whose heads have these biases. A table's start by predicting a constant.
    pub fn start(
        &self,
        data: &TrainingData,
        biases: &[f32],
        key: Key,
        observer: &mut dyn Observer<Stack>,
    ) -> Result<Ensemble> {
        let (key, outputs) = (key.fold(Stream::Pretraining), biases.len());
        let mut start = if self.is_pretrained {
            let stack = pretrain(&data.rows, &self.sizes, &self.pretraining, key, observer)?;
            let one = match outputs {
                1 => Ensemble::from(stack.with_linear_head(0.0)?),
                _ => stack.with_head(outputs)?.into(),
            };
            Ensemble { members: vec![one.members[0].clone(); self.members], ..one }
        } else {
            let features = self.features.clone();
            Ensemble::random(&data.rows, features, [self.members, outputs], &self.sizes, key)?
        };
        for head in start.members.iter_mut().filter_map(|member| member.layers.last_mut()) {
            head.bias = Tensor::new(biases, data.rows.device())?;
        }
        Ok(start)
    }

    pub fn train(
        &self,
        start: &Ensemble,
        (data, targets): (&TrainingData, Targets),
        key: Key,
        observer: &mut dyn Observer<Ensemble>,
    ) -> Result<Ensemble> {
        // The whole set may be on a GPU already.
        let some = (self.labelled.len() < data.rows.len()).then(|| self.labelled(data));
        let (rows, key) = (some.as_ref().unwrap_or(&data.rows), key.fold(Stream::Finetuning));
        Ok(train_ensemble(start, (rows, targets, &self.folds), &self.supervision, key, observer)?)
    }

    /// Whether it has a table's settings, under which probabilities can be taken at their word.
    pub fn is_calibrated(&self) -> bool {
        self.supervision.averaged_share > 0.0
    }
}

/// The paper's net for pictures as wide as its own, and two layers for the rest.
fn default_sizes(width: usize, is_table: bool) -> Vec<usize> {
    match width {
        _ if is_table => vec![64; 2],
        WIDTH_FOR_PUBLISHED_LAYERS.. => vec![500, 500, 2000],
        _ => vec![(4 * width).clamp(64, 500); 2],
    }
}
