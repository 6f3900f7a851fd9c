//! Fine-tuning: the unrolled net learns to reconstruct its rows.

use std::borrow::Borrow;

use super::network_trainer::NetworkTrainer;
use super::{Finetuning, Learner, Observer, Progress, Schedule, fit};
use crate::error::require;
use crate::model::{Autoencoder, NamedTensors, Network};
use crate::rows::{Batch, Rows};
use crate::{Key, Result, streams};

/// Trains a copy of `start` on the reconstruction loss of its visible units. A missing value has
/// its column's mean as its input, and no loss. A `start` that is passed by value is freed once copied.
pub fn finetune(
    start: impl Borrow<Autoencoder>,
    rows: &dyn Rows,
    settings: &Finetuning,
    key: Key,
    observer: &mut dyn Observer<Autoencoder>,
) -> Result<Autoencoder> {
    streams! { enum Stream { Start = 0, Training = 1 } }
    let Autoencoder { encoder, decoder, .. } = start.borrow();
    let encoder_layers = encoder.layers.len();
    let network = Network { layers: [&encoder.layers[..], &decoder.layers].concat() };
    let suits = network.layers.last().is_some_and(|output| output.units == *rows.units());
    require!(suits, "the autoencoder's output does not have the units of the rows");
    require!(settings.noise.dropout[1] == 0.0, "a linear code cannot have dropout");
    let trainer = NetworkTrainer::new(&network, rows, settings, key.fold(Stream::Start))?;
    drop((start, network));
    let mut learner = AutoencoderLearner { trainer, encoder_layers };
    fit(&mut learner, rows, key.fold(Stream::Training), observer)?;
    learner.model()
}

struct AutoencoderLearner {
    trainer: NetworkTrainer,
    encoder_layers: usize,
}

impl Learner for AutoencoderLearner {
    type Model = Autoencoder;

    fn schedule(&self) -> Schedule {
        self.trainer.schedule()
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        self.trainer.step(&batch.values, None, progress, key)
    }

    fn state(&self) -> NamedTensors {
        self.trainer.state()
    }

    fn model(&self) -> Result<Autoencoder> {
        let mut encoder = self.trainer.network()?;
        let decoder = Network { layers: encoder.layers.split_off(self.encoder_layers) };
        let (means, filling_passes) = (self.trainer.means.clone(), Autoencoder::FILLING_PASSES);
        Ok(Autoencoder { encoder, decoder, means, filling_passes })
    }
}
