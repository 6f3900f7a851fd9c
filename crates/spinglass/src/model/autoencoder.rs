//! The deep autoencoder.

use candle_core::{Module, Tensor};
use candle_nn::VarBuilder;

use super::{
    IfAbsent, NamedTensors, Network, has_missing, prefixed, replace_missing, uniform_means,
};
use crate::units::{Kind, Units};
use crate::{Error, Result};

/// An encoder and a decoder, with logistic hidden layers and a linear code. Rows are scaled.
#[derive(Clone, Debug)]
pub struct Autoencoder {
    /// From rows to codes.
    pub encoder: Network,
    /// From codes to rows.
    pub decoder: Network,
    /// Each column's mean, which replaces a missing input. It is not a parameter, and is not
    /// loaded.
    pub means: Tensor,
    /// How many times [`fill`](Self::fill) goes through the net. It is not loaded either.
    pub filling_passes: usize,
}

impl Autoencoder {
    /// Imputation starts from the column's mean, which biases the first pass most and later ones
    /// less. A net that was trained on masked inputs may do better with one.
    pub const FILLING_PASSES: usize = 3;

    /// Creates or reads `encoder.*` and `decoder.*`. The sizes run from the data up to the code.
    pub fn new(visible: &Units, sizes: &[usize], tensors: VarBuilder) -> Result<Self> {
        Self::build(visible, sizes, tensors, IfAbsent::Create)
    }

    /// Reads the same tensors, which must be there.
    pub fn load(visible: &Units, sizes: &[usize], tensors: VarBuilder) -> Result<Self> {
        Self::build(visible, sizes, tensors, IfAbsent::Fail)
    }

    fn build(
        visible: &Units,
        sizes: &[usize],
        tensors: VarBuilder,
        absent: IfAbsent,
    ) -> Result<Self> {
        let [encoder, decoder] = ["encoder", "decoder"].map(|half| tensors.pp(half));
        let no_code = || Error::Invalid("an autoencoder needs at least a code layer".into());
        let (&code, upward) = sizes.split_last().ok_or_else(no_code)?;
        let downward: Vec<usize> = upward.iter().rev().copied().collect();
        let code_units = Units::new(Kind::Gaussian, code);
        Ok(Self {
            encoder: Network::build(visible.columns(), upward, code_units, encoder, absent)?,
            decoder: Network::build(code, &downward, visible.clone(), decoder, absent)?,
            means: uniform_means(visible, tensors.device())?,
            filling_passes: Self::FILLING_PASSES,
        })
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        let halves = [("encoder", &self.encoder), ("decoder", &self.decoder)];
        halves.into_iter().flat_map(|(name, half)| prefixed(name, half.tensors())).collect()
    }

    /// Each row's code. Unlike `encoder.forward`, it passes no gradient.
    pub fn encode(&self, rows: &Tensor) -> Result<Tensor> {
        match has_missing(rows)? {
            true => self.encoder.means(&replace_missing(rows, &self.means)?),
            false => self.encoder.means(rows),
        }
    }

    /// Each code's reconstruction. Unlike `decoder.forward`, it passes no gradient.
    pub fn decode(&self, codes: &Tensor) -> Result<Tensor> {
        self.decoder.means(codes)
    }

    /// Each row, encoded and decoded. Unlike [`Module::forward`], it passes no gradient.
    pub fn reconstruct(&self, rows: &Tensor) -> Result<Tensor> {
        self.decode(&self.encode(rows)?)
    }

    /// Imputes each missing value (NaN) with its reconstruction. It passes no gradient.
    pub fn fill(&self, rows: &Tensor) -> Result<Tensor> {
        if !has_missing(rows)? {
            return Ok(rows.detach());
        }
        (0..self.filling_passes).try_fold(replace_missing(rows, &self.means)?, |guess, _| {
            replace_missing(rows, &self.reconstruct(&guess)?)
        })
    }
}

impl Module for Autoencoder {
    fn forward(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        self.decoder.forward(&self.encoder.forward(rows)?)
    }
}
