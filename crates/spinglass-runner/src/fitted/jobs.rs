//! Which jobs a model can do.

use anyhow::{Error, Result, ensure};

use super::Fitted;
use crate::Usage;

/// Something that only some families can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Job {
    /// Giving each row's code.
    Encode,
    /// Turning codes into rows.
    Decode,
    /// Encoding and then decoding.
    Reconstruct,
    /// Scoring rows as anomalies.
    Score,
    /// Imputing missing values.
    Fill,
    /// Drawing synthetic rows.
    Sample,
    /// Predicting labels.
    Predict,
    /// Finding the rows with the nearest codes.
    Neighbours,
    /// Giving a log-likelihood.
    Likelihood,
    /// Exporting to ONNX.
    Onnx,
    /// Listing the couplings between units.
    Couplings,
    /// Ranking the pairs of an alignment's sites.
    Contacts,
    /// Scoring the mutants of a sequence.
    Mutants,
}

impl Fitted {
    /// Refuses a job that this model cannot do, with a [`Usage`] error that names a family which can.
    pub fn ensure_can(&self, job: Job) -> Result<()> {
        let (model, is_of_sequences) = (self.model(), self.schema().alphabet().is_some());
        let can = match job {
            Job::Encode => model.code_width() > 0,
            Job::Decode | Job::Reconstruct => model.decoder()?.is_some(),
            Job::Score | Job::Fill => model.as_imputer().is_some(),
            Job::Sample | Job::Likelihood => model.as_generator().is_some(),
            Job::Predict => model.as_predictor().is_some() || model.as_estimator().is_some(),
            Job::Neighbours => model.has_direct_codes(),
            Job::Onnx => model.has_direct_codes() || model.filling_pass().is_some(),
            Job::Couplings => model.as_couplings().is_some(),
            Job::Contacts => is_of_sequences && model.as_machine().is_some(),
            Job::Mutants => is_of_sequences && model.as_imputer().is_some(),
        };
        ensure!(can, self.lacks(job));
        Ok(())
    }

    pub(super) fn lacks(&self, job: Job) -> Error {
        let (job, other) = match job {
            Job::Encode if self.metadata().hidden != [0] => ("codes", "an autoencoder or an rbm"),
            Job::Encode => ("codes without hidden units", "one with ‹hidden›, or an rbm"),
            Job::Decode | Job::Reconstruct if self.model().as_code_pass().is_some() => {
                return Usage("this checkpoint has no decoder yet; finish it with ‹resume›".into())
                    .into();
            }
            Job::Decode => ("decode", "an rbm"),
            Job::Reconstruct => ("reconstruct", "an rbm"),
            Job::Score => ("score", "a nade, an autoencoder or an rbm"),
            Job::Fill => ("fill", "a nade, an autoencoder or an rbm"),
            Job::Sample => ("sample", "a nade or an rbm"),
            Job::Predict => ("predict", "a classifier or a regressor"),
            Job::Neighbours => ("neighbours", "an autoencoder or an rbm"),
            Job::Likelihood => ("likelihood", "a nade or an rbm"),
            Job::Onnx => (
                "ONNX form",
                "an autoencoder, a classifier, a regressor, a nade, an rbm, a dbm or a dbn",
            ),
            Job::Couplings => ("couplings to list", "a boltzmann"),
            Job::Contacts => {
                ("contacts for these columns", "a boltzmann or an rbm on an alignment")
            }
            Job::Mutants => ("mutants for these columns", "a boltzmann or an rbm on an alignment"),
        };
        Usage(format!("{} has no {job}; train {other}", self.family().with_article())).into()
    }
}
