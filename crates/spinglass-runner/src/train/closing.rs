//! What is measured of a finished model, and kept in its file.

use anyhow::Result;
use candle_core::Tensor;
use spinglass::Key;
use spinglass::measure::Resemblance;

use super::advice;
use crate::Monitor;
use crate::checkpoint::{Capabilities, Metadata};
use crate::family::TrainingData;
use crate::history::resemblance::{Findings, compare_samples, summary};

/// Enough to show that a mode of 5% is lost.
pub const SAMPLES: usize = 500;
/// Parameters × sweeps of one chain, which take one core about a second.
const WORK_OF_A_SECOND: f64 = 2e10;
/// With fewer, chains would hardly leave the base.
const FEWEST_TEMPERATURES: usize = 5;

// The learners leave this label of the plan's key free.
spinglass::streams! { enum Stream { Samples = 9 } }

/// How the closing check draws its samples.
pub struct SampleCheck {
    pub count: usize,
    /// Those that keep in proportion to a run of ordinary length.
    pub temperatures: usize,
    /// Of all the chains in training together. There are none in a fit by pseudo-likelihood.
    pub sweeps_in_training: f64,
    /// Whether the user set the epochs.
    pub is_length_given: bool,
    pub key: Key,
}

impl SampleCheck {
    /// Compares samples with the training rows, and says how they differ.
    pub fn run(
        &self,
        model: &dyn Capabilities,
        std_devs: Option<&Tensor>,
        (data, metadata): (&TrainingData, &Metadata),
        monitor: &dyn Monitor,
    ) -> Result<Option<Resemblance>> {
        let Some(generator) = model.as_generator().filter(|_| self.count > 0) else {
            return Ok(None);
        };
        // After a short run it takes a fifth as many sweeps, or a second.
        let in_a_second = WORK_OF_A_SECOND / generator.swept_parameters().unwrap_or(1) as f64;
        let affordable = (self.sweeps_in_training / 5.0).max(in_a_second) / (1.3 * SAMPLES as f64);
        let temperatures = self.temperatures.min(affordable as usize).max(FEWEST_TEMPERATURES);
        let key = self.key.fold(Stream::Samples);
        let mut samples = generator.sample_through(temperatures, self.count, key)?.rows;
        samples = metadata.with_blanks(model, samples, key)?;
        if let Some(std_devs) = std_devs {
            samples = samples.broadcast_mul(&std_devs.to_device(samples.device())?)?;
        }
        let Some(found) = compare_samples(&samples, &data.rows, key, monitor)? else {
            return Ok(None);
        };
        monitor.note(summary(&found, "training rows"));
        let findings = Findings::new(&found, &data.schema);
        findings.faults().into_iter().for_each(|fault| monitor.warn(fault));
        let clearest = findings.main_faults().into_iter().max_by(|a, b| a.z.total_cmp(&b.z));
        let is_pseudo = model.as_couplings().is_some() && self.sweeps_in_training == 0.0;
        clearest
            .and_then(|it| advice::for_fault(it, metadata, is_pseudo, self.is_length_given))
            .inspect(|it| monitor.note(it));
        Ok(Some(found))
    }
}
