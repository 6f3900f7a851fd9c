//! What is measured while each kind of model trains.

use anyhow::Result;
use candle_core::{DType, Tensor};
use spinglass::Key;
use spinglass::learn::Stage;
use spinglass::measure::{
    Annealing, Explainer, Method, mean_over, pseudo_likelihoods, row_errors, word_errors,
};
use spinglass::model::{Autoencoder, Classifier, LayeredNet, Machine, Stack, known_or};
use spinglass::rows::{
    Adjusted, Batches, Rows, TensorRows, are_states, for_each_batch, map, shuffled_visits,
    smoothed_means, weighted_mean,
};
use spinglass::sample::{DeepBeliefNet, Gibbs};
use spinglass::units::Kind;

use crate::checkpoint::measures::*;
use crate::checkpoint::{Measures, Metadata, Model};
use crate::dataset::TableRows;

/// Hidden inputs that an RBM's pseudo-likelihood may go through, after each epoch.
const QUICK_LOOK: usize = 4_000_000;
/// Sweeps that find states for blanks and hidden units.
const SETTLING_SWEEPS: usize = 5;

/// A learner's model, as a run sees it.
pub trait Watched {
    /// What a checkpoint would hold now.
    fn to_model(&self, metadata: &Metadata) -> Result<Model>;

    fn measure(&self, stage: Stage, rows: &TableRows, classes: &[String]) -> Result<Measures>;
}

impl Watched for Stack {
    fn to_model(&self, metadata: &Metadata) -> Result<Model> {
        Ok(match metadata.classes.len() {
            0 => Model::Autoencoder(self.unroll()?),
            classes => Model::Classifier(self.with_head(classes)?),
        })
    }

    /// The error of the layers trained so far, so that every stage has the same measure.
    fn measure(&self, stage: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        let depth =
            if let Stage::Pretraining(layer) = stage { layer + 1 } else { self.layers.len() };
        let trained = self.lowest(depth);
        let (up, down) = (trained.upward(), trained.downward()?);
        let means = rows.has_blanks().then(|| smoothed_means(rows, 1.0)).transpose()?;
        reconstruction(rows, |batch| {
            down.means(
                &up.means(&means.as_ref().map_or(Ok(batch.clone()), |it| known_or(batch, it))?)?,
            )
        })
    }
}

impl Watched for Autoencoder {
    fn to_model(&self, _: &Metadata) -> Result<Model> {
        Ok(Model::Autoencoder(self.clone()))
    }

    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        reconstruction(rows, |batch| self.reconstruct(batch))
    }
}

fn reconstruction(
    rows: &dyn Rows,
    reconstruct: impl Fn(&Tensor) -> spinglass::Result<Tensor>,
) -> Result<Measures> {
    let is_words = rows.units().document_length().is_some();
    let (name, errors): (_, fn(&_, &_) -> _) =
        if is_words { (WORD_ERROR, word_errors) } else { (SQUARED_ERROR, row_errors) };
    Ok([(name.into(), mean_over(rows, |batch| errors(batch, &reconstruct(batch)?))?)].into())
}

impl Watched for Classifier {
    fn to_model(&self, _: &Metadata) -> Result<Model> {
        Ok(Model::Classifier(self.clone()))
    }

    fn measure(&self, _: Stage, rows: &TableRows, classes: &[String]) -> Result<Measures> {
        Ok(error_rate(self, classes, rows)?
            .map(|rate| (ERROR_RATE.into(), rate))
            .into_iter()
            .collect())
    }
}

/// The share of the labelled rows that are named wrongly, if there are any.
pub fn error_rate(net: &Classifier, classes: &[String], rows: &TableRows) -> Result<Option<f64>> {
    let Some(labels) = rows.table().labels() else { return Ok(None) };
    let (truths, mut misses) = (labels.among(classes), Vec::new());
    for_each_batch(rows, |batch| {
        misses.extend(batch.numbers.iter().zip(net.predict(&batch.values)?).map(
            |(&row, named)| truths[row as usize].map_or(f64::NAN, |truth| (truth != named).into()),
        ));
        Ok(())
    })?;
    Ok(Some(weighted_mean(rows, &misses)).filter(|rate| !rate.is_nan()))
}

impl Watched for Gibbs {
    fn to_model(&self, _: &Metadata) -> Result<Model> {
        Ok(Model::Machine(self.clone()))
    }

    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        measure_machine(self, rows, false)
    }
}

impl Watched for DeepBeliefNet {
    fn to_model(&self, _: &Metadata) -> Result<Model> {
        Ok(Model::Dbn(self.clone()))
    }

    /// The top RBM, on states drawn on the way up.
    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        if self.layers().len() == 1 {
            return measure_machine(self.top(), rows, false);
        }
        let rows = &Adjusted::narrowed(rows, self.layers()[0].widths.as_ref());
        let states = map(rows, rows.device(), |known| {
            Ok(self
                .pass_up(known, rows.has_blanks(), Key::new(0))?
                .swap_remove(self.layers().len() - 1))
        })?;
        measure_machine(
            self.top(),
            &TensorRows::new(states, self.top().machine.visible().clone())?,
            false,
        )
    }
}

impl Watched for LayeredNet {
    fn to_model(&self, _: &Metadata) -> Result<Model> {
        Ok(Model::BeliefNet(self.clone()))
    }

    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> Result<Measures> {
        const ROWS: usize = 100;
        let explainer =
            Explainer::new(self, Some(Method::Ais), Annealing { runs: 1, temperatures: 30 })?;
        let batches = Batches::new(rows, shuffled_visits(rows, Key::new(0)), ROWS)?;
        let each = explainer.log_likelihoods(&batches.get(0)?.values, Key::new(1))?;
        Ok([(LIKELIHOOD_BOUND.into(), each.iter().sum::<f64>() / each.len() as f64)].into())
    }
}

/// Figures that need no normaliser. A `thorough` pseudo-likelihood tries every unit of every row.
pub fn measure_machine(gibbs: &Gibbs, rows: &dyn Rows, thorough: bool) -> Result<Measures> {
    let (machine, rows) = (&gibbs.machine, &Adjusted::narrowed(rows, gibbs.widths.as_ref()));
    let is_discrete = !rows.units().has(Kind::Gaussian)
        && rows.units().document_length().is_none()
        && are_states(rows)?;
    let widened = |values: &Tensor| {
        gibbs.widths.as_ref().map_or(Ok(values.clone()), |it| values.broadcast_mul(it))
    };
    let weights = machine.tensors()[0].1.elem_count();
    let stride = if thorough { 1 } else { (rows.len() * weights).div_ceil(QUICK_LOOK) };
    let (mut fits, mut energies) = (Vec::new(), Vec::new());
    for_each_batch(rows, |batch| {
        let states = &match rows.has_blanks() || !machine.rows_are_states() {
            true => {
                gibbs.complete(&batch.values, SETTLING_SWEEPS, Key::new(batch.numbers[0].into()))?
            }
            false => batch.values.clone(),
        };
        fits.extend(match machine {
            Machine::Restricted(rbm) if !is_discrete => {
                row_errors(&widened(states)?, &widened(&rbm.reconstruct(states)?)?)?.to_vec1()?
            }
            _ => pseudo_likelihoods(machine, states, &batch.values, stride)?,
        });
        energies
            .extend(machine.log_weights(states)?.neg()?.to_dtype(DType::F64)?.to_vec1::<f64>()?);
        Ok(())
    })?;
    let (fit, energy) =
        (weighted_mean(rows, &fits), (FREE_ENERGY.into(), weighted_mean(rows, &energies)));
    Ok(match (machine.rows_are_states(), is_discrete) {
        (true, true) => [(PSEUDO_LIKELIHOOD.into(), fit), energy].into(),
        (true, false) => [(RECONSTRUCTION_ERROR.into(), fit), energy].into(),
        (false, _) => [(GIVEN_HIDDEN.into(), fit)].into(),
    })
}
