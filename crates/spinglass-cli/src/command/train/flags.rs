//! The flags of `spinglass train`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ValueEnum;
use spinglass::Precision;
use spinglass::learn::Confabulation;
use spinglass::units::Kind;

use crate::checkpoint::ModelKind;
use crate::command::Usage;
use crate::command::values::{count, fraction, not_negative, positive, share, word};
use crate::dataset::{ReadOptions, SchemaOptions};

#[derive(clap::Args)]
pub struct Flags {
    /// The kind of model
    pub kind: ModelKind,
    /// Files or folders of images, which are stacked, or a built-in name: curves, digits, mnist or shifter
    #[arg(required = true)]
    pub data: Vec<String>,
    /// Layer sizes from the data upward, such as 1000,500,250,30 [default: from the columns]
    #[arg(long, value_name = "SIZES", value_delimiter = ',', value_parser = count(0))]
    pub hidden: Option<Vec<usize>>,
    /// The model file to write [default: a new name in this folder]
    #[arg(long, value_name = "MODEL")]
    pub out: Option<PathBuf>,
    /// Continue the unfinished run in MODEL.partial
    #[arg(long, requires = "out")]
    pub resume: bool,
    /// Replace files that exist
    #[arg(long)]
    pub force: bool,
    /// Write a line of JSON for each epoch
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Data")]
    pub columns: ReadOptions,
    #[command(flatten)]
    pub units: SchemaOptions,
    /// Count each sequence as one over the number that share this much with it, such as 0.8
    #[arg(long, value_name = "IDENTITY", value_parser = share)]
    pub reweight: Option<f64>,
    /// The share of rows kept out to watch progress [default: 0.1, up to 1,000 rows; 0 below 200]
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    pub holdout: Option<f64>,

    #[command(flatten, next_help_heading = "Learning (defaults follow the data's size and kind)")]
    pub learning: Learning,
}

#[derive(clap::Args)]
pub struct Learning {
    /// A whole set of settings, of which other flags override single ones
    #[arg(long)]
    pub recipe: Option<Recipe>,
    /// Of the main stage; 0 skips it
    #[arg(long, value_name = "N", value_parser = count(0))]
    pub epochs: Option<usize>,
    /// Of each layer's pretraining; 0 skips it
    #[arg(long, value_name = "N", value_parser = count(0))]
    pub pretrain_epochs: Option<usize>,
    /// Of the main stage
    #[arg(long, value_name = "ROWS")]
    pub batch_size: Option<NonZeroUsize>,
    /// Of the main stage
    #[arg(long, value_name = "RATE", value_parser = positive)]
    pub learning_rate: Option<f32>,
    /// Of the main stage
    #[arg(long, value_name = "DECAY", value_parser = not_negative)]
    pub weight_decay: Option<f32>,
    /// Of the main stage
    #[arg(long)]
    pub optimizer: Option<OptimizerChoice>,
    /// The share of known cells that a network treats as blanks [default: 0.05 for an autoencoder on a table]
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    pub hide: Option<f64>,
    /// The share of a network's inputs that are set to zero at each step
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    pub dropout: Option<f64>,
    /// Give each image a small random shift, turn and stretch whenever a network is fine-tuned on it, for up to twice the epochs
    #[arg(long)]
    pub jitter: bool,
    /// How an rbm, a boltzmann or a dbn samples its side of the gradient [default: pcd]
    #[arg(long)]
    pub sampler: Option<SamplerChoice>,
    /// Persistent chains, or the hidden states that a belief net keeps for each row
    #[arg(long, value_name = "N", value_parser = count(1))]
    pub chains: Option<usize>,
    /// Whether a boltzmann couples pairs of units, or triples too
    #[arg(long, value_name = "2|3", value_parser = clap::value_parser!(u8).range(2..=3))]
    pub order: Option<u8>,
    /// Of an rbm: bernoulli, spin or gaussian
    #[arg(long, value_name = "KIND", value_parser = hidden_kind)]
    pub hidden_units: Option<Kind>,
    /// Gibbs sweeps for each update: the k of CD-k
    #[arg(long, value_name = "K", value_parser = count(1))]
    pub steps: Option<usize>,
    /// Whether CD's reconstruction and second hidden pass are means or drawn states
    #[arg(long, value_name = "mean|sample", value_parser = word::<Confabulation>)]
    pub confabulate: Option<Confabulation>,
    /// Of matrix products, where auto keeps about 11 bits of each factor. A CPU takes bf16 as auto
    #[arg(long, value_name = "auto|f32|bf16", value_parser = word::<Precision>)]
    pub precision: Option<Precision>,
    /// The same seed gives the same model
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Recipe {
    /// Hinton and Salakhutdinov's of 2006
    Paper,
    /// Our slowest and best, for a large autoencoder, rbm or belief-net
    Best,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OptimizerChoice {
    Adamw,
    /// AdamW in the eigenbasis of the gradients
    Soap,
    /// Conjugate gradients
    Cg,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum SamplerChoice {
    /// Contrastive divergence: chains start at the data
    Cd,
    /// Persistent chains
    Pcd,
    /// Persistent chains at several temperatures, which cross between modes
    Tempering,
}

impl Flags {
    /// Those in `--hidden`, or else the default.
    pub fn sizes(&self, default: impl FnOnce() -> Vec<usize>) -> Result<Vec<usize>, Usage> {
        let sizes = self.hidden.clone().unwrap_or_else(default);
        match sizes.contains(&0) {
            true => Err(Usage("each size in --hidden must be at least 1".into())),
            false => Ok(sizes),
        }
    }
}

impl Learning {
    /// Fails on the first flag that was given and does not apply, so that none is silently ignored.
    pub fn ensure_suits(&self, kind: ModelKind) -> Result<(), Usage> {
        use ModelKind::*;
        let flags: [(&str, bool, &[ModelKind]); _] = [
            ("--recipe paper", self.recipe == Some(Recipe::Paper), &[Autoencoder, Classifier]),
            ("--recipe best", self.recipe == Some(Recipe::Best), &[Autoencoder, Rbm, BeliefNet]),
            ("--jitter", self.jitter, &[Autoencoder, Classifier]),
            ("--dropout", self.dropout.is_some(), &[Autoencoder, Classifier]),
            ("--hide", self.hide.is_some(), &[Autoencoder, Classifier]),
            (
                "--optimizer other than adamw",
                self.optimizer.is_some_and(|it| it != OptimizerChoice::Adamw),
                &[Autoencoder, Classifier],
            ),
            ("--pretrain-epochs", self.pretrain_epochs.is_some(), &[Autoencoder, Classifier, Dbn]),
            ("--sampler", self.sampler.is_some(), &[Autoencoder, Classifier, Rbm, Boltzmann, Dbn]),
            (
                "--sampler other than cd",
                self.sampler.is_some_and(|it| it != SamplerChoice::Cd),
                &[Rbm, Boltzmann, Dbn],
            ),
            (
                "--confabulate",
                self.confabulate.is_some(),
                &[Autoencoder, Classifier, Rbm, Boltzmann, Dbn],
            ),
            (
                "--confabulate mean",
                self.confabulate == Some(Confabulation::Mean),
                &[Autoencoder, Classifier, Rbm, Dbn],
            ),
            ("--chains", self.chains.is_some(), &[Rbm, Boltzmann, BeliefNet, Dbn]),
            ("--order", self.order.is_some(), &[Boltzmann]),
            ("--hidden-units", self.hidden_units.is_some(), &[Rbm]),
        ];
        match flags.into_iter().find(|(_, given, kinds)| *given && !kinds.contains(&kind)) {
            Some((flag, ..)) => Err(Usage(format!(
                "{flag} does not apply to {}; leave it out",
                kind.with_article()
            ))),
            None => Ok(()),
        }
    }
}

fn hidden_kind(text: &str) -> Result<Kind, &'static str> {
    word(text).map_err(|_| "expected bernoulli, spin or gaussian")
}
