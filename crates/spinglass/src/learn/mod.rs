//! Learners, and the one loop that drives them.

mod backprop;
mod blanks;
mod budget;
mod causes;
mod cd_chain;
mod centred;
mod centred_boltzmann;
mod centred_rbm;
pub(crate) mod check;
mod classify;
mod contrastive;
mod deep;
mod delta_rule;
mod finetune;
mod finetuning;
mod fit;
mod jitter;
mod likelihood;
mod likelihood_learner;
mod negative;
mod network_trainer;
mod noise;
mod orderless;
mod persistent;
mod pretrain;
mod pseudo;
mod rbm_gradient;
mod refine;
mod regress;
mod std_devs;
mod supervised;
mod table_start;
pub mod thresholds;

pub use blanks::learn_missingness;
pub use cd_chain::Reconstruction;
pub use classify::{Classifying, classify};
pub use contrastive::{Contrastive, Divergence};
pub use deep::{continue_dbn, correct_deep_mode_weights, train_dbn};
pub use delta_rule::{DeltaRule, train_belief_net};
pub use finetune::finetune;
pub use finetuning::{EncoderPenalty, Finetuning, Optimizer};
pub use fit::{KEPT, Learner, Observer, Progress, Schedule, Stage, fit};
pub use jitter::Jitter;
pub use likelihood::{Likelihood, Sampler};
pub use likelihood_learner::{climb_likelihood, maximise_likelihood};
pub use noise::Noise;
pub use orderless::{Orderless, train_nade};
pub use persistent::{Persistence, Persistent, PlainRbm};
pub use pretrain::{Pretraining, pretrain};
pub use pseudo::{
    Graph, Pseudo, PseudoFit, maximise_pseudo_likelihood, maximise_pseudo_likelihood_on,
};
pub use refine::refine_couplings;
pub use regress::regress;
pub use supervised::{Supervision, Targets, train_ensemble};
pub use table_start::soft_steps;
