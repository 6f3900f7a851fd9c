//! What a family must say about itself to be trained and opened.

use anyhow::{Result, ensure};
use candle_core::Tensor;
use candle_nn::VarBuilder;
use serde::Serialize;
use spinglass::Key;
use spinglass::learn::Stage;
use spinglass::model::Missingness;
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};

use super::{Capabilities, Options, Supervisor, TrainingData, Trials};
use crate::Monitor;
use crate::dataset::Purpose;
use crate::history::{Outcome, Tolerance};

/// Each stage's cost in any one unit, so that progress can cover the whole run.
pub type Work = Vec<(Stage, f64)>;

/// What is true of every model of a family.
pub struct About {
    pub article: &'static str,
    pub summary: &'static str,
    pub hidden: &'static str,
    /// What it does with columns of numbers, which decides their maps.
    pub purpose: Purpose,
    /// Those of its options that some other family lacks, as `name`, or `name value` for one value.
    pub options: &'static [&'static str],
    /// Values that ask for what it does anyway, and so are accepted but not offered.
    pub implied: &'static [&'static str],
    pub tolerance: Tolerance,
    /// Whether a real-valued column is a mean with Gaussian noise, which temperature then scales.
    pub has_gaussian_noise: bool,
    /// Whether it refuses values between its units' two states.
    pub needs_states: bool,
    /// What to call the first stage's model, if only that stage shows how the whole one fits rows.
    pub stand_in: Option<&'static str>,
}

impl About {
    /// What most families share.
    pub const USUAL: Self = Self {
        article: "a",
        summary: "",
        hidden: "",
        purpose: Purpose::Density,
        options: &[],
        implied: &[],
        tolerance: Tolerance::LIKELIHOOD,
        has_gaussian_noise: true,
        needs_states: false,
        stand_in: None,
    };
}

/// How one family will be trained. Its fields are the settings that the model file keeps.
pub trait Definition: Serialize + Send + Sync + Sized + 'static {
    type Model: Capabilities + Clone;

    const ABOUT: About;
    /// Whether training depends on the rows' labels.
    const IS_SUPERVISED: bool = false;
    /// How many unseen rows its percentiles should rest on, if it is quick enough to train again.
    const SCORES_WANTED: usize = 0;

    /// Fills in defaults from the data, and trains nothing. `key` is for starting weights.
    fn new(options: &Options, data: &TrainingData, key: Key, monitor: &dyn Monitor)
    -> Result<Self>;

    fn hidden(&self) -> &[usize];

    /// The kind of hidden unit, where there is a choice.
    fn hidden_units(&self) -> Option<Kind> {
        None
    }

    /// The labels that it tells apart, if it does.
    fn classes(&self) -> &[String] {
        &[]
    }

    /// About the most memory that training takes beside the data, in bytes.
    fn memory(&self, data: &TrainingData) -> f64;

    /// The short runs that choose among plans like this one, if there are any.
    fn trials(&self, _: &Options, _: &TrainingData) -> Result<Option<Trials<Self>>> {
        Ok(None)
    }

    fn work(&self, _: &TrainingData) -> Work {
        vec![(Stage::Training, 1.0)]
    }

    fn train(
        &self,
        data: &TrainingData,
        key: Key,
        run: &mut impl Supervisor<Self::Model>,
    ) -> Result<Self::Model>;

    /// Settles whatever of a trained model its learner could not.
    fn calibrate(&self, model: &Self::Model, _: &TrainingData) -> Result<Self::Model> {
        Ok(model.clone())
    }

    /// Where the training rows have blanks, if its samples are to have them too.
    fn missingness(
        &self,
        _: &Self::Model,
        _: &TrainingData,
        _: Key,
    ) -> Result<Option<Missingness>> {
        Ok(None)
    }

    /// The temperatures that annealing may go through after training, to keep in proportion to it.
    fn temperatures(&self, _: &TrainingData) -> usize {
        Gibbs::TEMPERATURES
    }

    /// The Gibbs sweeps of all its chains together, if it trains by them.
    fn sweeps(&self, _: &TrainingData) -> f64 {
        0.0
    }

    /// How the trained model does beside a baseline.
    fn compare(&self, model: &Self::Model, data: &TrainingData) -> Result<Outcome>;

    /// From the tensors of a model file.
    fn load(shape: &Shape, tensors: VarBuilder) -> Result<Self::Model>;
}

/// What a model file says of its model, beside the tensors.
pub struct Shape<'a> {
    pub visible: Units,
    pub hidden: &'a [usize],
    pub hidden_units: Option<Kind>,
    pub classes: usize,
    /// What [`Capabilities::means`] gave.
    pub means: &'a [f32],
    /// What [`Imputer::filling_passes`](super::Imputer::filling_passes) gave.
    pub filling_passes: Option<usize>,
    /// Where an unfinished run stopped.
    pub stopped_in: Option<Stage>,
}

impl Shape<'_> {
    /// The stored column means, or for a file from 0.1.0, which has none, the `neutral` ones.
    pub fn means_or(&self, neutral: Tensor) -> Result<Tensor> {
        let count = self.means.len();
        ensure!([0, self.visible.columns()].contains(&count), "it has {count} means");
        Ok(if count == 0 { neutral } else { Tensor::new(self.means, neutral.device())? })
    }
}
