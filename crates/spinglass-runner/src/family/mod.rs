//! The families of model. Each has a module, with its options, defaults, training and measures.
//!
//! A family is a [`Definition`], which says how to train it, and a model type whose
//! [`Capabilities`] say what it can do. Code elsewhere knows nothing else about any of them.

mod autoencoder;
mod belief_net;
mod boltzmann;
mod capabilities;
mod class_figures;
mod classifier;
mod data;
mod dbm;
mod dbn;
mod definition;
mod evaluator;
mod graph;
mod in_training;
mod machine;
mod machine_plan;
mod nade;
mod network;
mod options;
mod rbm;
mod regressor;
mod spins;
mod supervised;
mod trials;
mod unseen;

use std::fmt;
use std::ops::Deref;

use anyhow::Result;
use candle_nn::VarBuilder;
use serde::{Deserialize, Serialize};

use crate::history::Tolerance;
pub use capabilities::{
    Capabilities, CodePass, Coupled, Couplings, Estimator, FillingPass, Generator, Imputer,
    Predictor,
};
pub use class_figures::{Predictions, truths};
pub use data::{RunStream, Samples, TrainingData, split_as_trained};
pub use definition::{About, Definition, Shape, Work};
pub use evaluator::{EvalOptions, Evaluator, Figures};
pub use graph::Edges;
pub use in_training::{InTraining, Supervisor};
pub use options::{
    Objective, OptimizerChoice, Options, Recipe, Reweight, SamplerChoice, ensure_count,
};
pub use regressor::regression_errors;
pub use spins::observables;
pub use trials::{Trial, Trials};
pub use unseen::score_table;

/// A job that can be done for any family, with that family's own types.
pub trait Visitor {
    type Output;

    /// `wrap` is the family's variant of [`Model`].
    fn visit<D: Definition>(self, wrap: fn(D::Model) -> Model) -> Self::Output;
}

macro_rules! families {
    ($($name:ident($model:ty) by $definition:ty,)+) => {
        /// A kind of model that can be trained.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Family {
            $(#[doc = concat!("The `", stringify!($name), "` family.")] $name,)+
        }

        /// A model of any family, which works on scaled rows.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Model {
            $(#[doc = concat!("One of the `", stringify!($name), "` family.")] $name($model),)+
        }

        impl Family {
            /// In the order of the help pages.
            pub const ALL: &[Self] = &[$(Self::$name,)+];

            fn about(self) -> About {
                match self {
                    $(Self::$name => <$definition>::ABOUT,)+
                }
            }

            pub(crate) fn accept<V: Visitor>(self, visitor: V) -> V::Output {
                match self {
                    $(Self::$name => visitor.visit::<$definition>(Model::$name),)+
                }
            }

            pub(crate) fn load(self, shape: &Shape, tensors: VarBuilder) -> Result<Model> {
                match self {
                    $(Self::$name => <$definition>::load(shape, tensors).map(Model::$name),)+
                }
            }
        }

        impl Deref for Model {
            type Target = dyn Capabilities;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$name(model) => model,)+
                }
            }
        }
    };
}

families! {
    Autoencoder(spinglass::model::Autoencoder) by autoencoder::AutoencoderPlan,
    Classifier(spinglass::model::Classifier) by classifier::ClassifierPlan,
    Regressor(spinglass::model::Regressor) by regressor::RegressorPlan,
    Rbm(spinglass::sample::Gibbs) by machine_plan::MachinePlan<rbm::Restricted>,
    Boltzmann(spinglass::sample::Gibbs) by machine_plan::MachinePlan<boltzmann::General>,
    BeliefNet(spinglass::model::LayeredNet) by belief_net::BeliefNetPlan,
    Dbn(spinglass::model::DeepBeliefNet) by dbn::DbnPlan,
    Dbm(spinglass::model::DeepBoltzmann) by dbm::DbmPlan,
    Nade(spinglass::model::Nade) by nade::NadePlan,
}

impl Family {
    /// What it is, in a line.
    pub fn summary(self) -> &'static str {
        self.about().summary
    }

    /// What the sizes in [`Options::hidden`] are for this family.
    pub fn hidden_summary(self) -> &'static str {
        self.about().hidden
    }

    /// Whether an option, named as its field in [`Options`], is one that this family has a use
    /// for. With a `value`, whether it takes that value.
    pub fn offers(self, option: &str, value: Option<&str>) -> bool {
        let lists = |family: &Self| options::is_listed(family.about().options, option, None);
        !Self::ALL.iter().any(lists) || options::is_listed(self.about().options, option, value)
    }

    pub(crate) fn tolerance(self) -> Tolerance {
        self.about().tolerance
    }

    pub(crate) fn has_gaussian_noise(self) -> bool {
        self.about().has_gaussian_noise
    }

    pub(crate) fn needs_states(self) -> bool {
        self.about().needs_states
    }

    pub(crate) fn stand_in(self) -> Option<&'static str> {
        self.about().stand_in
    }

    /// "an rbm".
    pub(crate) fn with_article(self) -> String {
        format!("{} {self}", self.about().article)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
