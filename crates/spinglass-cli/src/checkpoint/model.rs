//! Any kind of model.

use std::fmt;

use anyhow::{Result, bail};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use spinglass::Key;
use spinglass::model::{Autoencoder, Boltzmann, Machine, NamedTensors, Network, Rbm};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};

use super::Metadata;

/// The kinds that `train` makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ModelKind {
    /// Short codes for rows, and rows from codes
    Autoencoder,
    /// A restricted Boltzmann machine: a probability model with one hidden layer
    Rbm,
    /// A general Boltzmann machine: couplings between bits, spins or categories
    Boltzmann,
}

impl ModelKind {
    /// "an rbm".
    pub fn with_article(self) -> String {
        format!("{} {self}", if self == Self::Boltzmann { "a" } else { "an" })
    }
}

impl fmt::Display for ModelKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Debug)]
pub enum Model {
    Autoencoder(Autoencoder),
    Machine(Gibbs),
}

impl Model {
    pub fn load(metadata: &Metadata, tensors: VarBuilder) -> Result<Self> {
        let visible = metadata.columns.units();
        let (device, hidden_units) = (tensors.device().clone(), metadata.hidden_units);
        let machine = match (metadata.kind, &metadata.hidden[..]) {
            (ModelKind::Autoencoder, sizes) => {
                return Ok(Self::Autoencoder(Autoencoder::load(&visible, sizes, tensors)?));
            }
            (ModelKind::Rbm, &[size]) => {
                let hidden = Units::new(hidden_units.unwrap_or(Kind::Bernoulli), size);
                Machine::Restricted(Rbm::load(visible, hidden, tensors)?)
            }
            (ModelKind::Boltzmann, &[size]) => {
                Machine::General(Boltzmann::load(visible, size, tensors)?)
            }
            (kind, sizes) => {
                bail!("{} cannot have the hidden sizes {sizes:?}", kind.with_article())
            }
        };
        Ok(Self::Machine(Gibbs::new(machine, &Tensor::new(&metadata.means[..], &device)?)?))
    }

    pub fn tensors(&self) -> NamedTensors {
        match self {
            Self::Autoencoder(net) => net.tensors(),
            Self::Machine(gibbs) => gibbs.machine.tensors(),
        }
    }

    /// Each scaled row's code. The key is for models that must sample to find it.
    pub fn encode(&self, rows: &Tensor, key: Key) -> spinglass::Result<Tensor> {
        match self {
            Self::Autoencoder(net) => net.encode(rows),
            Self::Machine(gibbs) => gibbs.encode(rows, key),
        }
    }

    /// The pass from codes to scaled rows, if there is one.
    pub fn decoder(&self) -> Result<Option<Network>> {
        Ok(match self {
            Self::Autoencoder(net) => Some(net.decoder.clone()),
            Self::Machine(gibbs) => match &gibbs.machine {
                Machine::Restricted(rbm) => Some(Network { layers: vec![rbm.downward()?] }),
                Machine::General(_) => None,
            },
        })
    }
}
