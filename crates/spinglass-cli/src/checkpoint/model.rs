//! Any kind of model.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use spinglass::model::{
    Autoencoder, Boltzmann, Classifier, LayeredNet, Machine, NamedTensors, Rbm, parameter_count,
};
use spinglass::sample::{DeepBeliefNet, Gibbs};
use spinglass::units::{Kind, Units};

use super::Metadata;

/// The kinds that `train` makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ModelKind {
    /// Short codes for rows, and rows from codes
    Autoencoder,
    /// Labels for rows, from a pretrained stack
    Classifier,
    /// A restricted Boltzmann machine: a probability model with one hidden layer
    Rbm,
    /// A general Boltzmann machine: couplings between bits, spins or categories
    Boltzmann,
    /// A sigmoid belief net: layers of hidden causes for bits or spins
    BeliefNet,
    /// A deep belief net: a stack of RBMs as one probability model
    Dbn,
}

impl ModelKind {
    /// "an rbm".
    pub fn with_article(self) -> String {
        format!("{} {self}", if matches!(self, Self::Autoencoder | Self::Rbm) { "an" } else { "a" })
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
    Classifier(Classifier),
    Machine(Gibbs),
    BeliefNet(LayeredNet),
    Dbn(DeepBeliefNet),
}

impl Model {
    pub fn load(metadata: &Metadata, tensors: VarBuilder) -> Result<Self> {
        let visible = metadata.columns.units();
        let (device, hidden_units) = (tensors.device().clone(), metadata.hidden_units);
        // Networks from 0.1.0 have none.
        let means = |even: Tensor| -> Result<Tensor> {
            let count = metadata.means.len();
            ensure!([0, visible.columns()].contains(&count), "it has {count} means");
            Ok(if count == 0 { even } else { Tensor::new(&metadata.means[..], &device)? })
        };
        let machine = match (metadata.kind, &metadata.hidden[..]) {
            (ModelKind::Autoencoder, sizes) => {
                let net = Autoencoder::load(&visible, sizes, tensors)?;
                return Ok(Self::Autoencoder(Autoencoder { means: means(net.means)?, ..net }));
            }
            (ModelKind::Classifier, sizes) => {
                let net = Classifier::load(&visible, sizes, metadata.classes.len(), tensors)?;
                return Ok(Self::Classifier(Classifier { means: means(net.means)?, ..net }));
            }
            (ModelKind::BeliefNet, sizes) => {
                return Ok(Self::BeliefNet(LayeredNet::load(&visible, sizes, tensors)?));
            }
            (ModelKind::Dbn, _) => return Ok(Self::Dbn(load_dbn(metadata, tensors)?)),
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
            Self::Classifier(net) => net.tensors(),
            Self::Machine(gibbs) => gibbs.machine.tensors(),
            Self::BeliefNet(net) => net.tensors(),
            Self::Dbn(net) => net.tensors(),
        }
    }

    pub fn parameter_count(&self) -> usize {
        parameter_count(&self.tensors())
    }

    /// What training divided each column by beyond its scaling, until that is folded in on saving.
    pub(crate) fn widths(&self) -> Option<&Tensor> {
        match self {
            Self::Machine(gibbs) => gibbs.widths.as_ref(),
            Self::Dbn(net) => net.layers()[0].widths.as_ref(),
            _ => None,
        }
    }

    /// The column means that stand in for a network's blanks, or that each machine's chains start from.
    pub fn means(&self) -> Result<Vec<f32>> {
        let machines = match self {
            Self::Machine(gibbs) => std::slice::from_ref(gibbs),
            Self::Dbn(net) => net.layers(),
            Self::Autoencoder(Autoencoder { means, .. })
            | Self::Classifier(Classifier { means, .. }) => {
                return Ok(means.to_vec1()?);
            }
            Self::BeliefNet(_) => &[],
        };
        Ok(machines
            .iter()
            .map(|gibbs| gibbs.means().to_vec1())
            .collect::<Result<Vec<_>, _>>()?
            .concat())
    }
}

fn load_dbn(metadata: &Metadata, tensors: VarBuilder) -> Result<DeepBeliefNet> {
    let (mut visible, mut means, mut layers) =
        (metadata.columns.units(), &metadata.means[..], Vec::new());
    for (n, &size) in metadata.hidden.iter().take(metadata.depth()).enumerate() {
        let own = means.split_off(..visible.columns()).context("there are too few means")?;
        let rbm =
            Rbm::load(visible, Units::new(Kind::Bernoulli, size), tensors.pp("layers").pp(n))?;
        visible = rbm.hidden.clone();
        layers.push(Gibbs::new(Machine::Restricted(rbm), &Tensor::new(own, tensors.device())?)?);
    }
    Ok(DeepBeliefNet::new(layers)?)
}
