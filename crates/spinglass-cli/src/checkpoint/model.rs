//! Any kind of model.

use std::fmt;

use anyhow::Result;
use candle_nn::VarBuilder;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use spinglass::model::{Autoencoder, NamedTensors};

use super::Metadata;

/// The kinds that `train` makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ModelKind {
    /// Short codes for rows, and rows from codes
    Autoencoder,
}

impl fmt::Display for ModelKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

#[derive(Clone, Debug)]
pub enum Model {
    Autoencoder(Autoencoder),
}

impl Model {
    pub fn load(metadata: &Metadata, tensors: VarBuilder) -> Result<Self> {
        let visible = metadata.columns.units();
        Ok(match metadata.kind {
            ModelKind::Autoencoder => {
                Self::Autoencoder(Autoencoder::load(&visible, &metadata.hidden, tensors)?)
            }
        })
    }

    pub fn tensors(&self) -> NamedTensors {
        match self {
            Self::Autoencoder(net) => net.tensors(),
        }
    }
}
