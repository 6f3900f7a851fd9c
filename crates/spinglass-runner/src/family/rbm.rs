//! The restricted Boltzmann machine.

use anyhow::{Result, ensure};
use candle_nn::VarBuilder;
use spinglass::Key;
use spinglass::model::{Machine, Rbm};
use spinglass::rows::Rows;
use spinglass::units::{Kind, Units};

use super::machine_plan::{Architecture, INITIAL_STD_DEV, default_hidden, hidden_size};
use super::{About, Options, Shape, TrainingData};
use crate::Usage;
use crate::dataset::Purpose;

const DEFAULT_UNITS: Kind = Kind::Bernoulli;

#[derive(Clone)]
pub struct Restricted;

impl Architecture for Restricted {
    const ABOUT: About = About {
        article: "an",
        summary: "A restricted Boltzmann machine: samples, imputes and scores any kind of column",
        hidden: "The number of hidden units",
        purpose: Purpose::Rbm,
        options: &[
            "recipe best",
            "sampler",
            "confabulate",
            "chains",
            "hidden_units",
            "l1",
            "samples",
        ],
        implied: &["optimizer adamw", "objective likelihood"],
        ..About::USUAL
    };

    fn start(options: &Options, data: &TrainingData, key: Key) -> Result<Machine> {
        let (visible, device) = (data.rows.units().clone(), data.rows.device());
        let size =
            hidden_size(options, default_hidden(&data.rows), |it| it * visible.columns() as f64)?;
        ensure!(
            size > 0,
            Usage("an rbm needs a hidden unit; train a boltzmann for a machine with none".into())
        );
        let hidden = Units::new(options.hidden_units.unwrap_or(DEFAULT_UNITS), size);
        Ok(Machine::Restricted(Rbm::random(visible, hidden, INITIAL_STD_DEV, key, device)?))
    }

    fn hidden_units(options: &Options) -> Option<Kind> {
        options.hidden_units.or(Some(DEFAULT_UNITS))
    }

    fn load(shape: &Shape, hidden: usize, tensors: VarBuilder) -> Result<Machine> {
        let hidden = Units::new(shape.hidden_units.unwrap_or(DEFAULT_UNITS), hidden);
        Ok(Machine::Restricted(Rbm::load(shape.visible.clone(), hidden, tensors)?))
    }
}
