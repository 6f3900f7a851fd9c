//! `spinglass train dbn`.

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::{Likelihood, Stage, stack_beliefs};
use spinglass::rows::{Rows, visits_per_epoch};
use spinglass::units::{Kind, Units};

use super::machine::{beside_independent_units, default_hidden, memory_for, with_flags};
use super::{Flags, Plan, TrainingData};
use crate::checkpoint::{Model, Outcome};
use crate::terminal::Usage;
use crate::training::{Run, Work};

#[derive(Serialize)]
pub struct DbnPlan {
    #[serde(skip)]
    hidden: Vec<usize>,
    /// Each RBM's size and settings, from the data upward.
    layers: Vec<(usize, Likelihood)>,
}

impl Plan for DbnPlan {
    fn new(flags: &Flags, data: &TrainingData, _: Key) -> Result<Self> {
        let learning = &flags.learning;
        // A top layer wider than the data can start as the first RBM turned over.
        let (first, columns) = (default_hidden(&data.rows), data.rows.units().columns());
        let hidden = flags.sizes(|| vec![first, (columns + first).min(2000)])?;
        ensure!(
            hidden.len() > 1 || learning.pretrain_epochs.is_none(),
            Usage("one layer has no --pretrain-epochs; use --epochs".into())
        );
        let (mut visible, mut layers) = (data.rows.units().clone(), Vec::new());
        let (rows, mut below) = (visits_per_epoch(&data.rows), None);
        for (n, &size) in hidden.iter().enumerate() {
            let suited = match &below {
                Some(below) => {
                    Likelihood::suited_to_upper_rbm(rows, (below, visible.columns()), size)
                }
                None => Likelihood::suited_to_rbm(rows, &visible, size),
            };
            let mut settings = with_flags(suited, learning, &visible)?;
            if n + 1 < hidden.len() {
                let epochs = learning.pretrain_epochs.unwrap_or(suited.epochs);
                settings = Likelihood {
                    epochs,
                    batch_size: suited.batch_size,
                    rate: suited.rate,
                    weight_cost: suited.weight_cost,
                    ..settings
                };
            }
            layers.push((size, settings));
            below = Some(std::mem::replace(&mut visible, Units::new(Kind::Bernoulli, size)));
        }
        Ok(Self { hidden, layers })
    }

    fn hidden(&self) -> &[usize] {
        &self.hidden
    }

    fn memory(&self, data: &TrainingData) -> f64 {
        let columns = data.rows.units().columns() + self.hidden.iter().sum::<usize>();
        memory_for(
            data.weights_of(&self.hidden).sum(),
            columns as f64,
            &self.layers[self.layers.len() - 1].1,
            &data.rows,
        )
    }

    fn work(&self, data: &TrainingData) -> Work {
        let stage = |n: usize| {
            if n + 1 == self.layers.len() { Stage::Training } else { Stage::Pretraining(n) }
        };
        let layers = self.layers.iter().zip(data.weights_of(&self.hidden)).enumerate();
        layers
            .map(|(n, ((_, settings), weights))| (stage(n), weights * settings.epochs as f64))
            .collect()
    }

    fn train(&self, data: &TrainingData, key: Key, run: &mut Run) -> Result<Model> {
        Ok(Model::Dbn(stack_beliefs(&data.rows, &self.layers, key, run)?))
    }

    fn judge(&self, model: &Model, data: &TrainingData) -> Result<Outcome> {
        let Model::Dbn(net) = model else { bail!("the model is no dbn") };
        let first = beside_independent_units(&net.layers()[0], data)?;
        Ok(Outcome { measure: format!("{} of the first RBM", first.measure), ..first })
    }
}
