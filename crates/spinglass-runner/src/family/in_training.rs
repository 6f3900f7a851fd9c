//! How a run follows the learners of a family whose finished model is an `M`.

use anyhow::Result;
use spinglass::learn::{Observer, Stage};

use crate::Monitor;
use crate::dataset::TableRows;
use crate::history::Measures;

/// A learner's model, as a run sees it. In pretraining it is not yet an `M`.
pub trait InTraining<M> {
    /// What a checkpoint would hold now.
    fn snapshot(&self, classes: &[String]) -> Result<M>;

    /// The figures of the learning curves.
    fn measure(&self, stage: Stage, rows: &TableRows, classes: &[String]) -> Result<Measures>;

    /// The same over folds of the training rows, each by a part that has not learned from it.
    fn cross_validated(&self) -> Measures {
        Measures::new()
    }
}

/// A run, which observes each stage in turn.
pub trait Supervisor<M> {
    fn observer<L: InTraining<M>>(&mut self) -> &mut dyn Observer<L>;

    fn monitor(&self) -> &dyn Monitor;
}
