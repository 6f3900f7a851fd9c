//! What is measured while each kind of model trains.

use anyhow::Result;
use candle_core::DType;
use spinglass::Key;
use spinglass::learn::Stage;
use spinglass::measure::{
    Annealing, Explainer, Method, pseudo_likelihoods, row_errors, squared_error,
};
use spinglass::model::{Autoencoder, LayeredNet, Machine, Stack};
use spinglass::rows::{
    Batches, Rows, TensorRows, are_states, for_each_batch, map, shuffled_visits, weighted_mean,
};
use spinglass::sample::{DeepBeliefNet, Gibbs};
use spinglass::units::Kind;

use crate::checkpoint::{CurvePoint, Measures, Model};
use crate::terminal::figure;

const SQUARED_ERROR: &str = "squared_error";
const PSEUDO_LIKELIHOOD: &str = "pseudo_likelihood";
const LIKELIHOOD_BOUND: &str = "log_likelihood_bound";
const FREE_ENERGY: &str = "free_energy";
/// These stand in where there is no pseudo-likelihood. They say too little to choose an epoch by.
const RECONSTRUCTION_ERROR: &str = "reconstruction_error";
const GIVEN_HIDDEN: &str = "pseudo_likelihood_given_hidden_states";

/// Hidden inputs that an RBM's pseudo-likelihood may go through, after each epoch.
const QUICK_LOOK: usize = 4_000_000;
/// Sweeps that find states for blanks and hidden units.
const SETTLING_SWEEPS: usize = 5;

/// A learner's model, as a run sees it.
pub trait Watched {
    /// What a checkpoint would hold now.
    fn to_model(&self) -> Result<Model>;

    fn measure(&self, stage: Stage, rows: &dyn Rows) -> Result<Measures>;
}

impl Watched for Stack {
    fn to_model(&self) -> Result<Model> {
        Ok(Model::Autoencoder(self.unroll()?))
    }

    /// The error of the layers trained so far, so that every stage has the same measure.
    fn measure(&self, stage: Stage, rows: &dyn Rows) -> Result<Measures> {
        let depth =
            if let Stage::Pretraining(layer) = stage { layer + 1 } else { self.layers.len() };
        let trained = self.lowest(depth);
        let (up, down) = (trained.upward(), trained.downward()?);
        let error = squared_error(rows, |batch| down.means(&up.means(batch)?))?;
        Ok([(SQUARED_ERROR.into(), error)].into())
    }
}

impl Watched for Autoencoder {
    fn to_model(&self) -> Result<Model> {
        Ok(Model::Autoencoder(self.clone()))
    }

    fn measure(&self, _: Stage, rows: &dyn Rows) -> Result<Measures> {
        Ok([(SQUARED_ERROR.into(), squared_error(rows, |batch| self.reconstruct(batch))?)].into())
    }
}

impl Watched for Gibbs {
    fn to_model(&self) -> Result<Model> {
        Ok(Model::Machine(self.clone()))
    }

    fn measure(&self, _: Stage, rows: &dyn Rows) -> Result<Measures> {
        measure_machine(self, rows, false)
    }
}

impl Watched for DeepBeliefNet {
    fn to_model(&self) -> Result<Model> {
        Ok(Model::Dbn(self.clone()))
    }

    /// The top RBM, on states drawn on the way up.
    fn measure(&self, _: Stage, rows: &dyn Rows) -> Result<Measures> {
        if self.layers().len() == 1 {
            return measure_machine(self.top(), rows, false);
        }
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
    fn to_model(&self) -> Result<Model> {
        Ok(Model::BeliefNet(self.clone()))
    }

    fn measure(&self, _: Stage, rows: &dyn Rows) -> Result<Measures> {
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
    let machine = &gibbs.machine;
    let is_discrete = !rows.units().has(Kind::Gaussian) && are_states(rows)?;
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
                row_errors(states, &rbm.reconstruct(states)?)?.to_vec1()?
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

impl CurvePoint {
    /// The figures that the progress bar shows.
    pub fn headline(&self) -> String {
        let (rows, measures) = self.watched();
        let words = [
            (SQUARED_ERROR, "error"),
            (RECONSTRUCTION_ERROR, "error"),
            (PSEUDO_LIKELIHOOD, "pseudo-likelihood"),
            (GIVEN_HIDDEN, "fit"),
            (LIKELIHOOD_BOUND, "log-likelihood above"),
        ];
        let mut parts: Vec<_> = words
            .iter()
            .filter_map(|(name, words)| {
                Some(format!("{rows} {words} {}", figure(*measures.get(*name)?)))
            })
            .collect();
        if let Some((held_out, training)) =
            self.held_out.get(FREE_ENERGY).zip(self.training.get(FREE_ENERGY))
        {
            parts.push(format!("free-energy gap {:.2}", held_out - training));
        }
        parts.join(", ")
    }

    /// The positive figure by which epochs are compared, if there is one. Lower is better.
    pub fn loss(&self) -> Option<f64> {
        let measures = self.watched().1;
        let likelihood = measures.get(PSEUDO_LIKELIHOOD).or(self.held_out.get(LIKELIHOOD_BOUND));
        measures.get(SQUARED_ERROR).copied().or(likelihood.map(|value| -value))
    }

    /// Whether the other epoch should be saved in place of this one.
    pub fn is_clearly_worse_than(&self, other: &Self) -> bool {
        // The likelihoods are rough, and blind to what the last, small steps settle.
        let margin = if self.training.contains_key(SQUARED_ERROR) { 1.02 } else { 1.05 };
        // A short annealing falls further short of a sharper net, on the training rows as on any.
        let bounds = other.training.get(LIKELIHOOD_BOUND).zip(self.training.get(LIKELIHOOD_BOUND));
        let slack = bounds.map_or(0.0, |(then, now)| (then - now).max(0.0));
        self.loss().zip(other.loss()).is_some_and(|(own, other)| own - slack > margin * other)
    }

    fn watched(&self) -> (&'static str, &Measures) {
        if self.held_out.is_empty() {
            ("training", &self.training)
        } else {
            ("held-out", &self.held_out)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bound_that_falls_only_on_held_out_rows_marks_overfitting() {
        let point = |training: f64, held_out: f64| CurvePoint {
            stage: Stage::Training,
            epoch: 0,
            seconds: 0.0,
            training: [(LIKELIHOOD_BOUND.into(), training)].into(),
            held_out: [(LIKELIHOOD_BOUND.into(), held_out)].into(),
        };
        assert!(point(-90.0, -119.0).is_clearly_worse_than(&point(-104.0, -110.0)));
        assert!(!point(-112.0, -119.0).is_clearly_worse_than(&point(-104.0, -110.0)));
    }
}
