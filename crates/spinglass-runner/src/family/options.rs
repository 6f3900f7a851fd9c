//! What the user said about training. Whatever is unset gets a default from the data.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use spinglass::Precision;
use spinglass::learn::Reconstruction;
use spinglass::units::Kind;

use super::{Edges, Family};
use crate::Usage;
use crate::dataset::SchemaOptions;
use crate::device::DeviceChoice;

/// The most that a count of epochs, steps or units may be.
const MOST: usize = 100_000_000;
const LONGEST_SIDE: usize = 512;

/// The options of training. Each is the command's flag of the same name, and `None` is its default.
///
/// Start from [`Options::new`], since fields will be added. They also deserialise by name.
#[derive(Clone, Debug, Deserialize)]
#[serde(default = "Options::unset", deny_unknown_fields)]
pub struct Options {
    /// The kind of model.
    pub family: Family,
    /// Hidden layer sizes, from the data upward.
    pub hidden: Option<Vec<usize>>,

    /// Kinds of unit in place of those inferred, each as `KIND` or `COLUMNS=KIND`.
    pub visible: Vec<String>,
    /// Whether grey levels become bits.
    pub binarize: bool,
    /// The width and height that image files are scaled and cropped to.
    pub size: Option<[usize; 2]>,
    /// Less weight for similar sequences. An alignment with no weights of its own gets it by default.
    pub reweight: Option<Reweight>,
    /// The share of rows held out to validate on.
    pub holdout: Option<f64>,

    /// A whole set of settings, of which other options override single ones.
    pub recipe: Option<Recipe>,
    /// Passes over the training rows, after any pretraining.
    pub epochs: Option<usize>,
    /// Passes over the training rows for each pretrained layer.
    pub pretrain_epochs: Option<usize>,
    /// Rows in a step of the main stage.
    pub batch_size: Option<usize>,
    /// The highest learning rate of the main stage.
    pub learning_rate: Option<f32>,
    /// A network's decoupled weight decay, or a probability model's L2 penalty.
    pub weight_decay: Option<f32>,
    /// The L1 penalty on a Boltzmann machine's weights.
    pub l1: Option<f32>,
    /// What a fully visible Boltzmann machine maximises.
    pub objective: Option<Objective>,
    /// The optimiser of a network's fine-tuning.
    pub optimizer: Option<OptimizerChoice>,
    /// The share of known cells that a network sees as missing while it trains.
    pub hide: Option<f64>,
    /// The share of a network's inputs, or of a nade's hidden units, that are set to zero at each step.
    pub dropout: Option<f64>,
    /// Whether images are augmented by small shifts, rotations and stretches.
    pub jitter: bool,
    /// How the negative phase is sampled.
    pub sampler: Option<SamplerChoice>,
    /// Persistent chains in all, or for a belief net for each row.
    pub chains: Option<usize>,
    /// 2 for couplings of pairs, or 3 for triples too.
    pub order: Option<u8>,
    /// The only pairs that a fully visible Boltzmann machine couples.
    pub graph: Option<Edges>,
    /// The kind of an RBM's hidden units.
    pub hidden_units: Option<Kind>,
    /// Gibbs sweeps for each update.
    pub steps: Option<usize>,
    /// Whether contrastive divergence reconstructs with means or with samples.
    pub confabulate: Option<Reconstruction>,
    /// How many samples the closing check draws. 0 skips it.
    pub samples: Option<usize>,
    /// How far the factors of training's products may be rounded.
    pub precision: Option<Precision>,
    /// The same seed gives the same model.
    pub seed: u64,
    /// Where to train.
    pub device: DeviceChoice,
}

/// A set of settings in place of the defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Recipe {
    /// The settings of Hinton and Salakhutdinov (2006).
    Paper,
    /// The slowest and most accurate settings, for large data.
    Best,
}

/// An optimiser for fine-tuning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OptimizerChoice {
    /// Adam with decoupled weight decay.
    Adamw,
    /// AdamW in the eigenbasis of the gradients.
    Soap,
    /// Conjugate gradients.
    Cg,
}

/// A way to sample the negative phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SamplerChoice {
    /// Contrastive divergence, whose chains start at the data.
    Cd,
    /// Persistent contrastive divergence.
    Pcd,
    /// Parallel tempering.
    Tempering,
}

/// What a fully visible machine maximises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Objective {
    /// The likelihood, starting from the pseudo-likelihood's maximum.
    Likelihood,
    /// The pseudo-likelihood alone, which is much faster, and gives good couplings but poorer samples.
    Pseudo,
}

/// Whether rows with close relatives count for less.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reweight {
    /// Every row keeps its weight.
    None,
    /// Weights each sequence by one over the number that have this identity with it.
    #[serde(untagged)]
    Identity(f64),
}

impl Reweight {
    pub(crate) fn identity(self) -> Option<f64> {
        if let Self::Identity(identity) = self { Some(identity) } else { None }
    }
}

impl Options {
    /// Every default.
    pub fn new(family: Family) -> Self {
        Self {
            family,
            hidden: None,
            visible: Vec::new(),
            binarize: false,
            size: None,
            reweight: None,
            holdout: None,
            recipe: None,
            epochs: None,
            pretrain_epochs: None,
            batch_size: None,
            learning_rate: None,
            weight_decay: None,
            l1: None,
            objective: None,
            optimizer: None,
            hide: None,
            dropout: None,
            jitter: false,
            sampler: None,
            chains: None,
            order: None,
            graph: None,
            hidden_units: None,
            steps: None,
            confabulate: None,
            samples: None,
            precision: None,
            seed: 0,
            device: DeviceChoice::Auto,
        }
    }

    fn unset() -> Self {
        Self::new(Family::Autoencoder)
    }

    /// Refuses, as [`Usage`], a value that is out of range or an option that the family would ignore.
    pub fn check(&self) -> Result<()> {
        self.ensure_in_range()?;
        self.ensure_all_apply()
    }

    pub(crate) fn for_schema(&self) -> SchemaOptions {
        SchemaOptions { visible: self.visible.clone(), binarize: self.binarize, size: self.size }
    }

    /// Those in `hidden`, or else the default.
    pub(super) fn sizes(&self, default: impl FnOnce() -> Vec<usize>) -> Result<Vec<usize>> {
        let sizes = self.hidden.clone().unwrap_or_else(default);
        ensure!(!sizes.contains(&0), Usage("each size in ‹hidden› must be at least 1".into()));
        Ok(sizes)
    }

    fn ensure_in_range(&self) -> Result<()> {
        for (option, count, least) in [
            ("epochs", self.epochs, 0),
            ("pretrain_epochs", self.pretrain_epochs, 0),
            ("chains", self.chains, 1),
            ("steps", self.steps, 1),
            ("samples", self.samples, 0),
        ] {
            ensure_count(option, count, least)?;
        }
        self.hidden.iter().flatten().try_for_each(|&size| ensure_count("hidden", Some(size), 0))?;
        let is_fraction = |share: Option<f64>| share.is_none_or(|it| (0.0..1.0).contains(&it));
        let is_side = |side| (1..=LONGEST_SIDE).contains(side);
        let (fraction, sides) =
            ("at least 0 and less than 1", format!("two sides from 1 to {LONGEST_SIDE}"));
        let rules = [
            ("hidden", self.hidden.as_ref().is_none_or(|it| !it.is_empty()), "one size or more"),
            ("size", self.size.iter().flatten().all(is_side), &sides),
            (
                "reweight",
                self.reweight.and_then(Reweight::identity).is_none_or(|it| it > 0.0 && it <= 1.0),
                "above 0 and at most 1, such as 0.8, or none",
            ),
            ("holdout", is_fraction(self.holdout), fraction),
            ("hide", is_fraction(self.hide), fraction),
            ("dropout", is_fraction(self.dropout), fraction),
            ("batch_size", self.batch_size != Some(0), "at least 1"),
            (
                "learning_rate",
                self.learning_rate.is_none_or(|it| it.is_finite() && it > 0.0),
                "a number above 0",
            ),
            (
                "weight_decay",
                self.weight_decay.is_none_or(|it| it.is_finite() && it >= 0.0),
                "a number from 0 up",
            ),
            ("l1", self.l1.is_none_or(|it| it.is_finite() && it >= 0.0), "a number from 0 up"),
            ("order", matches!(self.order, None | Some(2 | 3)), "2 or 3"),
            (
                "hidden_units",
                self.hidden_units.is_none_or(Kind::has_slope),
                "bernoulli, spin, gaussian or relu",
            ),
        ];
        if let Some((option, _, expected)) = rules.into_iter().find(|(_, holds, _)| !holds) {
            bail!(Usage(format!("‹{option}› must be {expected}")));
        }
        self.for_schema().asked().map_err(|cause| Usage(format!("‹visible›: {cause}")))?;
        Ok(())
    }

    fn ensure_all_apply(&self) -> Result<()> {
        fn word(choice: Option<impl Serialize>) -> Option<Option<String>> {
            choice.map(|choice| Some(serde_json::to_value(choice).ok()?.as_str()?.to_owned()))
        }
        let set = |is_set: bool| is_set.then_some(None);
        let given = [
            ("recipe", word(self.recipe)),
            ("l1", set(self.l1.is_some())),
            ("objective", word(self.objective)),
            ("jitter", set(self.jitter)),
            ("dropout", set(self.dropout.is_some())),
            ("hide", set(self.hide.is_some())),
            ("optimizer", word(self.optimizer)),
            ("pretrain_epochs", set(self.pretrain_epochs.is_some())),
            ("sampler", word(self.sampler)),
            ("confabulate", word(self.confabulate)),
            ("chains", set(self.chains.is_some())),
            ("samples", set(self.samples.is_some())),
            ("graph", set(self.graph.is_some())),
            ("order", set(self.order.is_some())),
            ("hidden_units", set(self.hidden_units.is_some())),
        ];
        for (option, value) in given.iter().filter_map(|(option, it)| Some((option, it.as_ref()?)))
        {
            let (family, value) = (self.family, value.as_deref());
            ensure!(
                family.offers(option, value) || is_listed(family.about().implied, option, value),
                Usage(format!(
                    "‹{option}{}› does not apply to {}; leave it out",
                    value.map_or(String::new(), |value| format!(" {value}")),
                    family.with_article()
                ))
            );
        }
        Ok(())
    }
}

/// Whether entries such as `jitter` and `sampler cd` allow this value, or with none any value.
pub(super) fn is_listed(entries: &[&str], option: &str, value: Option<&str>) -> bool {
    entries.iter().any(|entry| match entry.split_once(' ') {
        Some((name, only)) => name == option && value.is_none_or(|value| value == only),
        None => *entry == option,
    })
}

pub fn ensure_count(option: &str, count: Option<usize>, least: usize) -> Result<()> {
    ensure!(
        count.is_none_or(|count| (least..=MOST).contains(&count)),
        Usage(format!("‹{option}› must be from {least} to {MOST}"))
    );
    Ok(())
}
