//! What a trained Boltzmann machine, restricted or general, can do.

use anyhow::Context;
use candle_core::{DType, Tensor};
use spinglass::learn::Stage;
use spinglass::measure::{
    Annealing, LONGEST_ANNEALED, Method, document_likelihood, effective_pairs, free_energies,
    log_likelihood, pseudo_likelihoods, row_errors,
};
use spinglass::model::{Boltzmann, Machine, NamedTensors, Network, parameter_count};
use spinglass::rows::{Adjusted, Rows, are_states, for_each_batch, weighted_mean};
use spinglass::sample::{Draws, Gibbs};
use spinglass::units::Kind;
use spinglass::{Key, Result};

use super::capabilities::per_word;
use super::evaluator::{name_of, offer_ais};
use super::{
    Capabilities, Coupled, Couplings, Evaluator, Figures, Generator, Imputer, InTraining,
    TrainingData,
};
use crate::dataset::TableRows;
use crate::history::curves::{FREE_ENERGY, GIVEN_HIDDEN, PSEUDO_LIKELIHOOD, RECONSTRUCTION_ERROR};
use crate::history::{Measures, Outcome};

/// Hidden inputs that an RBM's pseudo-likelihood may go through, after each epoch.
const QUICK_LOOK: usize = 4_000_000;
/// Trying a unit takes as long as this many more of them.
const OVERHEAD_OF_A_UNIT: usize = 200;
/// Sweeps that find states for missing values and hidden units: for a figure, and for one row's sake.
const BURN_IN: usize = 5;
const LONG_BURN_IN: usize = 20;
/// Passes through the weights that the chains for one row take.
pub const PASSES_TO_SAMPLE: usize = 3000;

impl Capabilities for Gibbs {
    fn tensors(&self) -> NamedTensors {
        Gibbs::tensors(self)
    }

    fn parameter_count(&self) -> usize {
        parameter_count(&self.machine.tensors())
    }

    fn hidden_sizes(&self) -> Vec<usize> {
        match &self.machine {
            Machine::Restricted(rbm) => vec![rbm.hidden.columns()],
            Machine::General(net) => vec![net.hidden.columns()],
        }
    }

    fn means(&self) -> Result<Vec<f32>> {
        Ok(Gibbs::means(self).to_vec1()?)
    }

    fn std_devs(&self) -> Option<&Tensor> {
        self.std_devs.as_ref()
    }

    fn encode(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        Gibbs::encode(self, rows, key)
    }

    fn encoder(&self) -> Option<Network> {
        let Machine::Restricted(rbm) = &self.machine else { return None };
        Some(Network { layers: vec![rbm.upward()] })
    }

    fn decoder(&self) -> Result<Option<Network>> {
        let Machine::Restricted(rbm) = &self.machine else { return Ok(None) };
        Ok(Some(Network { layers: vec![rbm.downward()?] }))
    }

    fn filters(&self) -> Result<Option<Tensor>> {
        let (visible, hidden) = (self.machine.visible().columns(), self.code_width());
        Ok(match &self.machine {
            Machine::Restricted(rbm) => Some(rbm.upward().weight),
            Machine::General(_) if hidden == 0 => None,
            Machine::General(net) => {
                Some(net.weight.narrow(0, visible, hidden)?.narrow(1, 0, visible)?)
            }
        })
    }

    fn as_imputer(&self) -> Option<&dyn Imputer> {
        Some(self)
    }

    fn as_generator(&self) -> Option<&dyn Generator> {
        Some(self)
    }

    fn as_machine(&self) -> Option<&dyn Coupled> {
        Some(self)
    }
}

impl Coupled for Gibbs {
    fn couplings(&self) -> Option<Couplings<'_>> {
        let Machine::General(net) = &self.machine else { return None };
        Some(Couplings { net, standard_errors: self.standard_errors.as_ref() })
    }

    fn pairwise(&self, key: Key) -> Result<Boltzmann> {
        match &self.machine {
            Machine::General(net) => Ok(net.clone()),
            Machine::Restricted(rbm) => {
                let samples = Gibbs::sample_through(self, 300, 500, key)?.rows;
                effective_pairs(rbm, &samples.to_device(self.machine.device())?)
            }
        }
    }
}

impl Imputer for Gibbs {
    fn scores(&self, rows: &dyn Rows, key: Key) -> Result<Vec<f64>> {
        Ok(per_word(free_energies(self, rows, key)?.to_vec1()?, rows))
    }

    fn expect_missing(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        self.fill(known, key)
    }

    fn expect_all(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        match &self.machine {
            Machine::Restricted(rbm) => rbm.downward()?.means(&self.encode(rows, key)?),
            Machine::General(net) => {
                let inputs = net.inputs(&self.complete(rows, LONG_BURN_IN, key)?)?;
                Ok(net.units().mean(&inputs)?.narrow(1, 0, rows.dim(1)?)?)
            }
        }
    }

    fn passes_per_row(&self, has_missing: bool) -> usize {
        match (self.machine.rows_are_states(), has_missing) {
            (false, _) => 10_000,
            (true, true) => PASSES_TO_SAMPLE,
            (true, false) => 2,
        }
    }
}

impl Generator for Gibbs {
    fn at(&self, beta: f64) -> Result<Box<dyn Generator>> {
        Ok(Box::new(Gibbs::at(self, beta)?))
    }

    fn swept_parameters(&self) -> Option<usize> {
        Some(self.parameter_count())
    }

    fn sample(&self, count: usize, sweeps: Option<usize>, key: Key) -> Result<Draws> {
        match sweeps {
            Some(sweeps) => self.sample_after(sweeps, count, key),
            None => Gibbs::sample(self, count, key),
        }
    }

    fn sample_through(&self, temperatures: usize, count: usize, key: Key) -> Result<Draws> {
        Gibbs::sample_through(self, temperatures, count, key)
    }

    fn sample_missing(&self, known: &Tensor, sweeps: Option<usize>, key: Key) -> Result<Tensor> {
        match sweeps {
            Some(sweeps) => self.sample_given_after(sweeps, known, key),
            None => self.sample_given(known, key),
        }
    }

    fn in_field(&self, field: &Tensor) -> Result<Option<Box<dyn Generator>>> {
        let mut gibbs = self.clone();
        gibbs.machine = self.machine.with_visible_field(field)?;
        Ok(Some(Box::new(gibbs)))
    }

    fn energies(&self, rows: &Tensor) -> Result<Option<Vec<f64>>> {
        let energies =
            || Ok(self.machine.log_weights(rows)?.neg()?.to_dtype(DType::F64)?.to_vec1()?);
        self.machine.rows_are_states().then(energies).transpose()
    }

    fn likelihood(&self, evaluator: &Evaluator) -> anyhow::Result<Figures> {
        let Evaluator { rows, key, options, .. } = *evaluator;
        let (Machine::Restricted(rbm), Some(_)) = (&self.machine, rows.units().document_length())
        else {
            return evaluator
                .normalised([Method::Exact, Method::Ais].map(name_of), |method, annealing| {
                    log_likelihood(self, rows, method, annealing, key)
                });
        };
        // Of each document's counts, given its length.
        let lengths = rows.lengths(0..rows.len());
        if !rows.dataset().is_whole() || lengths.iter().any(|&it| it > LONGEST_ANNEALED as f64) {
            return evaluator.no_likelihood(&format!(
                "a likelihood needs whole counts, and at most {LONGEST_ANNEALED} words in a document"
            ));
        }
        let lengths = Vec::from_iter(lengths.into_iter().map(|length| length as usize));
        let annealing = evaluator.annealing(Annealing::default())?;
        let (found, method) =
            document_likelihood(rbm, rows, &lengths, options.method, annealing, key)
                .map_err(offer_ais)?;
        let mut figures: Figures = vec![("log_likelihood", found.value.into())];
        figures.extend(
            (method == Method::Ais).then(|| ("standard_error", found.standard_error.into())),
        );
        figures.push(("method", name_of(method).into()));
        Ok(figures)
    }
}

impl InTraining<Gibbs> for Gibbs {
    fn snapshot(&self, _: &[String]) -> anyhow::Result<Gibbs> {
        Ok(self.clone())
    }

    fn measure(&self, _: Stage, rows: &TableRows, _: &[String]) -> anyhow::Result<Measures> {
        measure(self, rows, false)
    }
}

/// Figures that need no partition function. A `thorough` pseudo-likelihood tries every unit of
/// every row. Any visible units past the end of a row are hidden ones too.
pub fn measure(gibbs: &Gibbs, rows: &dyn Rows, thorough: bool) -> anyhow::Result<Measures> {
    let (machine, columns) = (&gibbs.machine, rows.units().columns());
    let std_devs = gibbs.std_devs.as_ref().map(|all| all.narrow(0, 0, columns)).transpose()?;
    let rows = &Adjusted::divided(rows, std_devs.as_ref());
    let rows_are_states = machine.state().columns() == columns;
    let is_discrete = rows.units().all(Kind::is_discrete) && are_states(rows)?;
    let unscaled = |values: &Tensor| {
        let values = values.narrow(1, 0, columns)?.contiguous()?;
        std_devs.as_ref().map_or(Ok(values.clone()), |it| values.broadcast_mul(it))
    };
    let weights = columns * (gibbs.code_width() + OVERHEAD_OF_A_UNIT);
    let stride = if thorough { 1 } else { (rows.len() * weights).div_ceil(QUICK_LOOK) };
    let (mut fits, mut energies) = (Vec::new(), Vec::new());
    for_each_batch(rows, |batch| {
        let known = &gibbs.padded(&batch.values)?;
        let states = &match rows.has_missing() || !rows_are_states {
            true => gibbs.complete(known, BURN_IN, Key::new(batch.numbers[0].into()))?,
            false => batch.values.clone(),
        };
        fits.extend(match machine {
            Machine::Restricted(rbm) if !is_discrete => {
                row_errors(&unscaled(states)?, &unscaled(&rbm.reconstruct(states)?)?)?.to_vec1()?
            }
            _ => pseudo_likelihoods(machine, states, known, stride)?,
        });
        energies
            .extend(machine.log_weights(states)?.neg()?.to_dtype(DType::F64)?.to_vec1::<f64>()?);
        Ok(())
    })?;
    let (fit, energy) =
        (weighted_mean(rows, &fits), (FREE_ENERGY.into(), weighted_mean(rows, &energies)));
    Ok(match (rows_are_states, is_discrete) {
        (true, true) => [(PSEUDO_LIKELIHOOD.into(), fit), energy].into(),
        (true, false) => [(RECONSTRUCTION_ERROR.into(), fit), energy].into(),
        (false, true) => [(GIVEN_HIDDEN.into(), fit)].into(),
        (false, false) => [(RECONSTRUCTION_ERROR.into(), fit)].into(),
    })
}

pub fn beside_independent_units(gibbs: &Gibbs, data: &TrainingData) -> anyhow::Result<Outcome> {
    let mut independent = gibbs.machine.scaled(1e-12)?;
    // Weights between real-valued units are the same at every temperature.
    if let Machine::Restricted(rbm) = &mut independent {
        rbm.weight = (&rbm.weight * 1e-6)?;
    }
    let untrained = Gibbs::new(independent, gibbs.means())?.biased_to_base()?;
    let [ours, theirs] = [gibbs, &untrained].map(|it| measure(it, data.judged_on(), true));
    let (ours, theirs) = (ours?, theirs?);
    let (name, &figure) =
        ours.iter().find(|it| it.0 != FREE_ENERGY).context("nothing was measured")?;
    let words = name.replace("pseudo_", "pseudo-").replace('_', " ");
    Ok(data.outcome(&words, [figure, theirs[name]], "independent units"))
}
