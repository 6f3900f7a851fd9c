//! What each kind of model does with scaled rows. Keys are for those that must sample to answer.

use candle_core::{Device, Tensor};
use spinglass::measure::{
    Annealing, Explainer, deep_free_energies, free_energies, row_errors, word_errors,
};
use spinglass::model::{LayeredNet, Machine, Network};
use spinglass::rows::{Rows, map};
use spinglass::sample::{Draws, Gibbs};
use spinglass::{Error, Key, Result};

use super::Model;

/// Of a belief net's AIS for each row, where a rough figure will do.
const TEMPERATURES: usize = 200;

impl Model {
    /// Each row's code.
    pub fn encode(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        match self {
            Self::Autoencoder(net) => net.encode(rows),
            Self::Classifier(net) => net.encode(rows),
            Self::Machine(gibbs) => gibbs.encode(rows, key),
            Self::Dbn(net) => net.encode(rows, key),
            Self::BeliefNet(net) => Ok(quick_explainer(net)?.explain(rows, key)?.hidden_means),
        }
    }

    /// The pass from whole rows to codes, if it is a plain one.
    pub fn encoder(&self) -> Option<Network> {
        match self {
            Self::Autoencoder(net) => Some(net.encoder.clone()),
            Self::Classifier(net) => Some(net.encoder.clone()),
            Self::Machine(Gibbs { machine: Machine::Restricted(rbm), .. }) => {
                Some(Network { layers: vec![rbm.upward()] })
            }
            Self::Dbn(net) => Some(net.stack().upward()),
            Self::Machine(_) | Self::BeliefNet(_) => None,
        }
    }

    /// The pass from codes to rows, if there is one.
    pub fn decoder(&self) -> Result<Option<Network>> {
        Ok(match self {
            Self::Autoencoder(net) => Some(net.decoder.clone()),
            Self::Machine(Gibbs { machine: Machine::Restricted(rbm), .. }) => {
                Some(Network { layers: vec![rbm.downward()?] })
            }
            Self::Dbn(net) => Some(net.stack().downward()?),
            Self::Classifier(_) | Self::Machine(_) | Self::BeliefNet(_) => None,
        })
    }

    /// A number for each row that is larger for stranger ones, or NaN if nothing in it is known.
    /// For a document it is for each word.
    pub fn scores(&self, rows: &dyn Rows, key: Key) -> Result<Vec<f64>> {
        let length = rows.units().document_length();
        let energies = match self {
            Self::Autoencoder(net) => {
                let errors = if length.is_some() { word_errors } else { row_errors };
                let score = |rows: &Tensor| errors(rows, &net.reconstruct(&net.fill(rows)?)?);
                return Ok(map(rows, &Device::Cpu, score)?.to_vec1()?);
            }
            Self::Classifier(_) => return not_generative(),
            Self::Machine(gibbs) => free_energies(gibbs, rows, key)?.to_vec1()?,
            Self::Dbn(net) => deep_free_energies(net, rows, key)?.to_vec1()?,
            Self::BeliefNet(net) => quick_explainer(net)?.free_energies(rows, key)?,
        };
        Ok(energies.into_iter().map(|energy| energy / length.unwrap_or(1) as f64).collect())
    }

    /// Whether it is a probability model.
    pub fn is_generative(&self) -> bool {
        !matches!(self, Self::Autoencoder(_) | Self::Classifier(_))
    }

    /// The model at an inverse temperature. [`Machine::scaled`] says what becomes of Gaussian units.
    pub fn at(&self, beta: f64) -> Result<Self> {
        match self {
            Self::Autoencoder(_) | Self::Classifier(_) => not_generative(),
            Self::Machine(gibbs) => gibbs.at(beta).map(Self::Machine),
            Self::Dbn(net) => net.at(beta).map(Self::Dbn),
            Self::BeliefNet(net) => net.scaled(beta).map(Self::BeliefNet),
        }
    }

    /// New rows: well mixed, or after exactly `sweeps` sweeps. A belief net's are exact either way.
    pub fn sample(&self, count: usize, sweeps: Option<usize>, key: Key) -> Result<Draws> {
        let draw = |gibbs: &Gibbs, key| {
            sweeps.map_or_else(
                || gibbs.sample(count, key),
                |sweeps| gibbs.sample_after(sweeps, count, key),
            )
        };
        match self {
            Self::Autoencoder(_) | Self::Classifier(_) => not_generative(),
            Self::Machine(gibbs) => draw(gibbs, key),
            Self::Dbn(net) => net.pass_down(draw(net.top(), key.fold(0))?, key.fold(1)),
            Self::BeliefNet(net) => Ok(Draws {
                rows: net.sample(count, key)?.to_device(&Device::Cpu)?,
                doubtful: false,
            }),
        }
    }

    /// A joint draw for each row's blanks. Only the blanks' cells of the result have a meaning.
    pub fn sample_blanks(&self, known: &Tensor, sweeps: Option<usize>, key: Key) -> Result<Tensor> {
        let draw = |gibbs: &Gibbs| {
            sweeps.map_or_else(
                || gibbs.sample_given(known, key),
                |sweeps| gibbs.sample_given_after(sweeps, known, key),
            )
        };
        match self {
            Self::Autoencoder(_) | Self::Classifier(_) => not_generative(),
            Self::Machine(gibbs) => draw(gibbs),
            Self::Dbn(net) => draw(&net.layers()[0]),
            Self::BeliefNet(net) => quick_explainer(net)?.imagine(known, key),
        }
    }

    /// Likewise, each blank's mean. An autoencoder has this too.
    pub fn expect_blanks(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        match self {
            Self::Autoencoder(net) => net.fill(known),
            Self::Classifier(_) => not_generative(),
            Self::Machine(gibbs) => gibbs.fill(known, key),
            Self::Dbn(net) => net.layers()[0].fill(known, key),
            Self::BeliefNet(net) => Ok(quick_explainer(net)?.explain(known, key)?.visible_means),
        }
    }
}

pub fn quick_explainer(net: &LayeredNet) -> Result<Explainer> {
    Explainer::new(net, None, Annealing::for_rows_of(net, TEMPERATURES))
}

fn not_generative<T>() -> Result<T> {
    Err(Error::Invalid("this is no probability model".into()))
}
