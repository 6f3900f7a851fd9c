//! The settings of backpropagation, and the recipes for an autoencoder.

use serde::{Deserialize, Serialize};

use super::thresholds::FEWEST_ROWS_FOR_SOAP;
use super::{Jitter, Noise, budget};
use crate::Precision;
use crate::units::{Kind, Units};

const SOAP_BATCH: usize = 500;
/// The steps that jitter does not lengthen a run past.
const LONGEST_JITTERED: usize = 15_100;
/// Generated rows for each real one, in a long run. Twice as many gain little more.
const SLEEP: f32 = 0.5;
/// An encoder that sees each row only this often has not begun to overfit.
const EPOCHS_WITHOUT_SLEEP: f32 = 15.0;

/// The optimiser of a network's weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Optimizer {
    /// One step on each batch. The rate warms up, and falls to zero over the last 70% of the run.
    Adamw {
        /// The highest learning rate.
        rate: f32,
        /// Weights shrink by rate × decay in a step.
        decay: f32,
    },
    /// The same, in the eigenbasis of each weight matrix's gradients. A step costs more and does more.
    Soap {
        /// The highest learning rate.
        rate: f32,
        /// Weights shrink by rate × decay in a step.
        decay: f32,
        /// Extra regularisation of an autoencoder's encoder.
        encoder: EncoderPenalty,
    },
    /// Polak-Ribière conjugate gradients, restarted on each batch and always in f32.
    ConjugateGradient {
        /// On each batch.
        line_searches: usize,
    },
}

/// Extra regularisation of the encoder, which may overfit far sooner than the decoder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EncoderPenalty {
    /// More weight decay, as a multiple of the usual.
    pub decay: f32,
    /// An L2 penalty, added to the gradient. Unlike decay, it zeroes the weights of inputs that are
    /// rarely on.
    pub cost: f32,
}

impl Optimizer {
    /// SOAP leaves longer sides as they are. Rotating them doubles a step's time, for next to nothing.
    pub const LONGEST_ROTATED: usize = 512;

    /// AdamW, as it suits an autoencoder on these units.
    pub fn adamw(visible: &Units) -> Self {
        Self::Adamw { rate: 0.004 * rate_scale(visible), decay: 0.05 }
    }

    /// SOAP, likewise.
    pub fn soap(visible: &Units) -> Self {
        Self::Soap {
            rate: 0.01 * rate_scale(visible),
            decay: 0.1,
            encoder: EncoderPenalty::default(),
        }
    }
}

/// Inputs that add up to more need a lower rate.
fn rate_scale(visible: &Units) -> f32 {
    match visible.document_length() {
        Some(_) => 0.5,
        None if visible.any(Kind::is_real_valued) => {
            (150.0 / visible.columns() as f32).clamp(0.25, 1.0)
        }
        None => 1.0,
    }
}

/// The settings of a network's training by backpropagation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finetuning {
    /// Passes over the rows.
    pub epochs: usize,
    /// Rows in a step.
    pub batch_size: usize,
    /// What a step does.
    pub optimizer: Optimizer,
    /// Whether each layer learns from its input less that input's mean, which is faster.
    pub centred: bool,
    /// An input with a lower share of nonzeros is left uncentred, which keeps its products quick.
    pub least_density: f32,
    /// Dropout, masking and augmentation.
    pub noise: Noise,
    /// For each real row, how many rows an autoencoder's decoder generates to learn from: from
    /// 0 to 1. This is the sleep phase of wake-sleep. Conjugate gradients have none.
    pub sleep: f32,
    /// Of the matrix products.
    pub precision: Precision,
    /// The share of the steps, at the end, in which a CPU has 16 bits where it would have had 8. A long
    /// run comes close enough to its minimum for the noise of bytes to matter.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub fine_ending: f32,
}

fn is_zero(share: &f32) -> bool {
    *share == 0.0
}

impl Finetuning {
    /// The 2006 paper's settings.
    pub fn paper() -> Self {
        Self {
            epochs: 200,
            batch_size: 1000,
            optimizer: Optimizer::ConjugateGradient { line_searches: 3 },
            centred: false,
            least_density: 0.25,
            noise: Noise::default(),
            sleep: 0.0,
            precision: Precision::F32,
            fine_ending: 0.0,
        }
    }

    /// Settings for an autoencoder on data of this size and kind.
    pub fn suited_to(rows: usize, visible: &Units) -> Self {
        let plain = Self::with_adamw(rows, visible);
        if !visible.all(Kind::is_logistic) {
            return plain;
        }
        let mut settings = plain;
        if rows >= FEWEST_ROWS_FOR_SOAP {
            let epochs = budget::epochs(1500, rows, SOAP_BATCH, 3..=1000);
            let optimizer = Optimizer::soap(visible);
            settings = Self { epochs, batch_size: SOAP_BATCH, optimizer, ..plain };
        }
        let sleep = SLEEP * (1.0 - EPOCHS_WITHOUT_SLEEP / settings.epochs as f32).max(0.0);
        Self { sleep, ..settings }
    }

    /// The same, where the optimiser must be AdamW.
    pub fn with_adamw(rows: usize, visible: &Units) -> Self {
        let batch_size = budget::batch_size(rows, 16..=250);
        // A document is a small sample of its topic's words, which a net soon overfits.
        let (steps, dropout) =
            if visible.document_length().is_some() { (1500, 0.3) } else { (4000, 0.0) };
        Self {
            epochs: budget::epochs(steps, rows, batch_size, 3..=1000),
            batch_size,
            optimizer: Optimizer::adamw(visible),
            centred: true,
            least_density: 0.25,
            noise: Noise { dropout: [dropout, 0.0], ..Noise::default() },
            sleep: 0.0,
            precision: Precision::Auto,
            fine_ending: 0.0,
        }
    }

    /// A long run of SOAP, for an autoencoder that is worth the wait.
    pub fn best(rows: usize, visible: &Units) -> Self {
        let (suited, batch_size) =
            (Self::with_adamw(rows, visible), budget::batch_size(rows, 16..=SOAP_BATCH));
        let long = |steps| Self {
            epochs: budget::epochs(steps, rows, batch_size, 5..=1000),
            batch_size,
            optimizer: Optimizer::soap(visible),
            least_density: 0.1,
            fine_ending: 0.1,
            ..suited
        };
        if visible.document_length().is_none() {
            return Self { sleep: SLEEP, ..long((90 * rows.isqrt()).min(11_500)) };
        }
        // A decoder's smooth shares of every word are nothing like a document, so noise and penalties
        // take the place of the sleep phase.
        let (rate, encoder) =
            (0.01 * rate_scale(visible), EncoderPenalty { decay: 2.0, cost: 1e-4 });
        Self {
            optimizer: Optimizer::Soap { rate, decay: 0.08, encoder },
            noise: Noise { preactivation_noise: 0.4, ..suited.noise },
            ..long(1000)
        }
    }

    /// With jitter, whose ever new images are worth twice the epochs, up to about 15,000 steps. It
    /// replaces the sleep phase, the preactivation noise and, under SOAP, most of the weight decay.
    pub fn jittered(mut self, jitter: Jitter, rows: usize) -> Self {
        if let Optimizer::Soap { decay, encoder, .. } = &mut self.optimizer {
            (*decay, *encoder) = (0.03, EncoderPenalty { decay: 2.0, cost: 3.4e-5 });
        }
        Self {
            epochs: budget::epochs(
                LONGEST_JITTERED,
                rows,
                self.batch_size,
                self.epochs..=2 * self.epochs,
            ),
            noise: Noise { preactivation_noise: 0.0, jitter: Some(jitter), ..self.noise },
            sleep: 0.0,
            ..self
        }
    }
}
