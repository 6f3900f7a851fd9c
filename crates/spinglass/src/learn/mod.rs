//! Learners, and the one loop that drives them.

mod backprop;
mod budget;
pub(crate) mod check;
mod contrastive;
mod finetune;
mod fit;
mod pretrain;
mod rbm_gradient;

pub use contrastive::{Confabulation, Contrastive, Divergence};
pub use finetune::{Finetuning, Optimizer, finetune};
pub use fit::{Learner, Observer, Progress, Schedule, Stage, fit};
pub use pretrain::{Pretraining, pretrain};
