//! What is measured while each kind of model trains.

use anyhow::Result;
use spinglass::learn::Stage;
use spinglass::measure::squared_error;
use spinglass::model::{Autoencoder, Stack};
use spinglass::rows::Rows;

use crate::checkpoint::{CurvePoint, Measures, Model};
use crate::terminal::figure;

const SQUARED_ERROR: &str = "squared_error";

/// A learner's model, as a run sees it.
pub trait Watched {
    /// What a checkpoint would hold now.
    fn to_model(&self) -> Result<Model>;

    fn measure(&self, stage: Stage, rows: &dyn Rows) -> Result<Measures>;
}

impl Watched for Stack {
    fn to_model(&self) -> Result<Model> {
        Ok(Model::Autoencoder(self.unroll()?))
    }

    /// The error of the layers trained so far, so that every stage has the same measure.
    fn measure(&self, stage: Stage, rows: &dyn Rows) -> Result<Measures> {
        let depth =
            if let Stage::Pretraining(layer) = stage { layer + 1 } else { self.layers.len() };
        let trained = self.lowest(depth);
        let (up, down) = (trained.upward(), trained.downward()?);
        let error = squared_error(rows, |batch| down.means(&up.means(batch)?))?;
        Ok([(SQUARED_ERROR.into(), error)].into())
    }
}

impl Watched for Autoencoder {
    fn to_model(&self) -> Result<Model> {
        Ok(Model::Autoencoder(self.clone()))
    }

    fn measure(&self, _: Stage, rows: &dyn Rows) -> Result<Measures> {
        Ok([(SQUARED_ERROR.into(), squared_error(rows, |batch| self.reconstruct(batch))?)].into())
    }
}

impl CurvePoint {
    /// The figures that the progress bar shows.
    pub fn headline(&self) -> String {
        let (rows, measures) = self.watched();
        format!("{rows} error {}", figure(measures[SQUARED_ERROR]))
    }

    /// The positive figure by which epochs are compared. Lower is better.
    pub fn loss(&self) -> f64 {
        self.watched().1[SQUARED_ERROR]
    }

    fn watched(&self) -> (&'static str, &Measures) {
        if self.held_out.is_empty() {
            ("training", &self.training)
        } else {
            ("held-out", &self.held_out)
        }
    }
}
