//! Learners, and the one loop that drives them.

mod backprop;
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
mod network_trainer;
mod noise;
mod pretrain;
mod rbm_gradient;
mod std_devs;

pub use cd_chain::Reconstruction;
pub use classify::{Classifying, classify};
pub use contrastive::{Contrastive, Divergence};
pub use deep::train_dbn;
pub use delta_rule::{DeltaRule, train_belief_net};
pub use finetune::finetune;
pub use finetuning::{EncoderPenalty, Finetuning, Optimizer};
pub use fit::{KEPT, Learner, Observer, Progress, Schedule, Stage, fit};
pub use jitter::Jitter;
pub use likelihood::{Likelihood, Sampler};
pub use likelihood_learner::maximise_likelihood;
pub use noise::Noise;
pub use pretrain::{Pretraining, pretrain};
