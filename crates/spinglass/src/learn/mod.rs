//! Learners, and the one loop that drives them.

mod backprop;
mod budget;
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
mod heat;
mod jitter;
mod likelihood;
mod noise;
mod pretrain;
mod rbm_gradient;
mod sleeper;
mod tuner;
mod widths;

pub use classify::{Classifying, classify};
pub use contrastive::{Confabulation, Contrastive, Divergence};
pub use deep::stack_beliefs;
pub use delta_rule::{DeltaRule, learn_beliefs};
pub use finetune::finetune;
pub use finetuning::{Finetuning, Optimizer, Restraint};
pub use fit::{KEPT, Learner, Observer, Progress, Schedule, Stage, fit};
pub use jitter::Jitter;
pub use likelihood::{Likelihood, Sampler, maximise_likelihood};
pub use noise::Noise;
pub use pretrain::{Pretraining, pretrain};
