//! The flags of `spinglass train`. Each is the runner's option of the same name.

use std::path::PathBuf;

use clap::builder::PossibleValue;
use spinglass::Precision;
use spinglass::learn::Reconstruction;
use spinglass::units::Kind;
use spinglass_runner::device::DeviceChoice;
use spinglass_runner::{
    Edges, Family, Objective, OptimizerChoice, Options, Recipe, Reweight, SamplerChoice,
};

use crate::command::io::Columns;
use crate::command::values::{Choices, described, one_of, size};

pub const RECIPES: Choices = &[
    ("paper", "The settings of Hinton and Salakhutdinov (2006)"),
    ("best", "The slowest and most accurate settings, for large data"),
];
const OPTIMIZERS: Choices = &[
    ("adamw", "Adam with decoupled weight decay"),
    ("soap", "AdamW in the eigenbasis of the gradients"),
    ("cg", "Conjugate gradients"),
];
const OBJECTIVES: Choices = &[
    ("likelihood", "The likelihood, starting from the pseudo-likelihood's maximum"),
    ("pseudo", "The pseudo-likelihood alone: much faster, with good couplings but poorer samples"),
];
const SAMPLERS: Choices = &[
    ("cd", "Contrastive divergence, whose chains start at the data"),
    ("pcd", "Persistent contrastive divergence"),
    ("tempering", "Parallel tempering, whose chains cross between modes"),
];
const HIDDEN_UNITS: Choices = &[
    ("bernoulli", "0 or 1"),
    ("spin", "-1 or +1"),
    ("gaussian", "Real-valued"),
    ("relu", "Real-valued, and cut off below 0"),
];
const RECONSTRUCTIONS: Choices = &[("mean", "Mean-field values"), ("sample", "Sampled states")];
const PRECISIONS: Choices = &[
    ("auto", "TF32 on a GPU, and 8-bit or 16-bit integers on an x86 CPU"),
    ("f32", "Full single precision"),
    ("bf16", "bfloat16 on a GPU, and 16-bit integers on an x86 CPU"),
];

fn families() -> impl Iterator<Item = PossibleValue> {
    Family::ALL.iter().map(|family| PossibleValue::new(family.to_string()).help(family.summary()))
}

fn reweight(text: &str) -> Result<Reweight, &'static str> {
    match text.eq_ignore_ascii_case("none") {
        true => Ok(Reweight::None),
        false => {
            text.parse().map(Reweight::Identity).map_err(|_| "give a share such as 0.8, or none")
        }
    }
}

#[derive(clap::Args)]
pub struct Flags {
    /// The kind of model
    #[arg(value_parser = one_of::<Family>(families()))]
    pub kind: Family,
    /// Data files or folders of images, which are stacked, - for standard input, or a built-in name: curves, digits, mnist or shifter
    #[arg(required = true)]
    pub data: Vec<String>,
    /// Hidden layer sizes from the data upward, such as 1000,500,250,30 [default: chosen from the data]
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    hidden: Option<Vec<usize>>,
    /// The model file to write [default: a new name in this folder]
    #[arg(long, value_name = "MODEL")]
    pub out: Option<PathBuf>,
    /// Start from this model's parameters and columns, to go on learning from new rows
    #[arg(long, value_name = "MODEL")]
    pub from: Option<PathBuf>,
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
    pub columns: Columns,
    /// The column by which several rows are one person's or one case's, which is not an input [default: a repeated identifier]
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,
    /// The kind of visible unit, in place of the one inferred: bernoulli, spin, gaussian, categorical or counts. It may repeat
    #[arg(long, value_name = "[COLUMNS=]KIND")]
    visible: Vec<String>,
    /// Threshold grey levels into bits
    #[arg(long)]
    binarize: bool,
    /// The size that image files are scaled and cropped to [default: their usual size, up to 4,096 pixels]
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = size)]
    size: Option<[usize; 2]>,
    /// Weight each sequence by one over the number that have this identity with it, or none [default: for an alignment 0.8, or more if its sequences are all alike]
    #[arg(long, value_name = "IDENTITY|none", value_parser = reweight)]
    reweight: Option<Reweight>,
    /// The share of rows held out for validation [default: 0.1, up to 1,000 rows; 0 below 200]
    #[arg(long, value_name = "FRACTION")]
    holdout: Option<f64>,

    #[command(flatten, next_help_heading = "Training (defaults are chosen from the data)")]
    learning: Learning,
}

#[derive(clap::Args)]
struct Learning {
    /// A whole set of settings, of which other flags override single ones
    #[arg(long, value_parser = one_of::<Recipe>(described(RECIPES)))]
    recipe: Option<Recipe>,
    /// Passes over the training rows, not counting any pretraining
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Passes over the training rows to pretrain each layer; 0 skips pretraining
    #[arg(long, value_name = "N")]
    pretrain_epochs: Option<usize>,
    /// Rows in each update, after any pretraining
    #[arg(long, value_name = "ROWS")]
    batch_size: Option<usize>,
    /// The peak learning rate, after any pretraining
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f32>,
    /// The strength of weight decay, after any pretraining
    #[arg(long, value_name = "DECAY")]
    weight_decay: Option<f32>,
    /// The L1 penalty, which drives weak weights to under 0.01 [default: 0]
    #[arg(long, value_name = "COST")]
    l1: Option<f32>,
    /// What a fully visible machine maximises [default: likelihood]
    #[arg(long, value_parser = one_of::<Objective>(described(OBJECTIVES)))]
    objective: Option<Objective>,
    /// The optimiser for fine-tuning
    #[arg(long, value_parser = one_of::<OptimizerChoice>(described(OPTIMIZERS)))]
    optimizer: Option<OptimizerChoice>,
    /// The share of known cells that are masked as missing in fine-tuning [default: 0.05 for an autoencoder on a table]
    #[arg(long, value_name = "FRACTION")]
    hide: Option<f64>,
    /// The share of inputs, or of a nade's hidden units, that are set to zero at each step
    #[arg(long, value_name = "FRACTION")]
    dropout: Option<f64>,
    /// Augment images with small random shifts, rotations and stretches, and fine-tune for up to twice the epochs
    #[arg(long)]
    jitter: bool,
    /// How the negative phase is sampled [default: pcd]
    #[arg(long, value_parser = one_of::<SamplerChoice>(described(SAMPLERS)))]
    sampler: Option<SamplerChoice>,
    /// The number of persistent chains, which for a belief net is for each row
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// 2 for couplings between pairs of units, or 3 for triples too [default: 2]
    #[arg(long, value_name = "2|3")]
    order: Option<u8>,
    /// Couple only the pairs i,j that this file lists, with inputs numbered from 1 or named
    #[arg(long, value_name = "FILE")]
    graph: Option<PathBuf>,
    /// The kind of hidden unit [default: bernoulli]
    #[arg(long, value_name = "KIND", value_parser = one_of::<Kind>(described(HIDDEN_UNITS)))]
    hidden_units: Option<Kind>,
    /// Gibbs sweeps for each update: the k of CD-k
    #[arg(long, value_name = "K")]
    steps: Option<usize>,
    /// What contrastive divergence uses for its reconstruction and second hidden pass
    #[arg(long, value_name = "WITH", value_parser = one_of::<Reconstruction>(described(RECONSTRUCTIONS)))]
    confabulate: Option<Reconstruction>,
    /// How many samples the closing check compares with the rows; 0 skips it [default: 500]
    #[arg(long, value_name = "N")]
    samples: Option<usize>,
    /// The precision of matrix products in training [default: auto]
    #[arg(long, value_parser = one_of::<Precision>(described(PRECISIONS)))]
    precision: Option<Precision>,
    /// The random seed. The same seed gives the same model
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Flags {
    pub fn graph(&self) -> Option<PathBuf> {
        self.learning.graph.clone()
    }

    pub fn options(&self, device: DeviceChoice) -> Options {
        let learning = &self.learning;
        Options {
            family: self.kind,
            hidden: self.hidden.clone(),
            visible: self.visible.clone(),
            binarize: self.binarize,
            size: self.size,
            reweight: self.reweight,
            holdout: self.holdout,
            recipe: learning.recipe,
            epochs: learning.epochs,
            pretrain_epochs: learning.pretrain_epochs,
            batch_size: learning.batch_size,
            learning_rate: learning.learning_rate,
            weight_decay: learning.weight_decay,
            l1: learning.l1,
            objective: learning.objective,
            optimizer: learning.optimizer,
            hide: learning.hide,
            dropout: learning.dropout,
            jitter: learning.jitter,
            sampler: learning.sampler,
            chains: learning.chains,
            order: learning.order,
            graph: learning.graph.clone().map(Edges::File),
            hidden_units: learning.hidden_units,
            steps: learning.steps,
            confabulate: learning.confabulate,
            samples: learning.samples,
            precision: learning.precision,
            seed: learning.seed,
            device,
        }
    }
}
