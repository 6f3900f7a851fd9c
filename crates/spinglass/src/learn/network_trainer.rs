//! What every network's training shares: one optimiser step toward some targets.

use candle_core::Tensor;

use super::backprop::{Backprop, Centring, Sleep};
use super::jitter::Augmenter;
use super::noise::{Corruption, NoiseStream};
use super::{EncoderPenalty, Finetuning, Optimizer, Progress, Schedule, Stage};
use crate::kernel::{Combine, Kernel, Product, Total, zeros};
use crate::model::{NamedTensors, Network, replace_missing};
use crate::optim::{Adamw, ConjugateGradient, Soap, Step, rate_share};
use crate::rows::{Batches, Rows, pass_size, shuffled_visits, smoothed_means, visits_per_epoch};
use crate::units::Kind;
use crate::{Key, Precision, Result, streams};

/// Each layer's centre, and the blur of jitter, are estimated from this many batches of a pass.
const TYPICAL_BATCHES: usize = 4;
const FIRST_LAYER: usize = 0;

pub struct NetworkTrainer {
    /// Of each column of the rows.
    pub means: Tensor,
    settings: Finetuning,
    augmenter: Option<Augmenter>,
    backprop: Backprop,
    sleep: Option<Sleep>,
    descent: Descent,
    /// Those up to the code, if there is one.
    encoder_layers: usize,
    /// A running mean of the parameters, and the share of the steps so far that it is over.
    average: Option<(Tensor, f32)>,
}

enum Descent {
    Adamw(Adamw, [f32; 2]),
    Soap(Box<Soap>, [f32; 2], EncoderPenalty),
    Conjugate { conjugate: ConjugateGradient, line_searches: usize, losses: Tensor },
}

impl NetworkTrainer {
    pub fn new(start: &Network, rows: &dyn Rows, settings: &Finetuning, key: Key) -> Result<Self> {
        streams! { enum Stream { Sharpening = 0 } }
        let visits = visits_per_epoch(rows);
        let batch_size = match settings.optimizer {
            // Line searches on a last batch of a few rows would undo the epoch, so batches are even.
            Optimizer::ConjugateGradient { .. } => {
                visits.div_ceil(visits.div_ceil(settings.batch_size.max(1)).max(1))
            }
            _ => settings.batch_size.min(visits),
        };
        let means = smoothed_means(rows, 1e-3)?;
        let corruption = Corruption::new(settings.noise, rows, &means)?;
        let sample = TYPICAL_BATCHES * pass_size(rows);
        let typical = Batches::new(rows, shuffled_visits(rows, key), sample)?.get(0)?.values;
        let augmenter = settings
            .noise
            .jitter
            .map(|it| Augmenter::new(it, &typical, key.fold(Stream::Sharpening)))
            .transpose()?;
        let least_density = settings.least_density;
        let centring = settings.centred.then_some(Centring { typical: &typical, least_density });
        let room = batch_size + Sleep::rows_beside(batch_size, settings.sleep);
        let backprop = Backprop::new(start, rows.units(), centring, room, corruption)?;
        let (parameters, outputs) =
            (&backprop.parameters, start.layers[start.layers.len() - 1].units.columns());
        let descent = match settings.optimizer {
            Optimizer::Adamw { rate, decay } => {
                Descent::Adamw(Adamw::new(parameters)?, [rate, decay])
            }
            Optimizer::Soap { rate, decay, encoder } => {
                let soap = Soap::new(parameters, Optimizer::LONGEST_ROTATED)?;
                Descent::Soap(Box::new(soap), [rate, decay], encoder)
            }
            Optimizer::ConjugateGradient { line_searches } => Descent::Conjugate {
                conjugate: ConjugateGradient::new(parameters)?,
                line_searches,
                losses: zeros((batch_size, outputs), rows.device())?,
            },
        };
        let code = start.layers.iter().position(|layer| layer.units.any(Kind::is_linear));
        let encoder_layers = code.map_or(0, |layer| layer + 1);
        let sleep = (settings.sleep != 0.0)
            .then(|| Sleep::new(&backprop, encoder_layers, settings.sleep, batch_size));
        Ok(Self {
            sleep: sleep.transpose()?,
            average: None,
            augmenter,
            encoder_layers,
            means,
            settings: Finetuning { batch_size, ..*settings },
            backprop,
            descent,
        })
    }

    /// Gives out such a mean, if the share is not 0.
    pub fn averaging(self, share: f32) -> Result<Self> {
        let values = (share > 0.0).then(|| self.backprop.parameters.values.copy()).transpose()?;
        Ok(Self { average: values.map(|values| (values, share)), ..self })
    }

    /// The rows, with their missing values replaced as they are in training.
    pub fn complete(&self, rows: &Tensor) -> Result<Tensor> {
        replace_missing(rows, &self.means)
    }

    pub fn schedule(&self) -> Schedule {
        let Finetuning { epochs, batch_size, .. } = self.settings;
        Schedule { stage: Stage::Finetuning, epochs, batch_size }
    }

    /// With no `targets`, the rows are their own.
    pub fn step(
        &self,
        rows: &Tensor,
        targets: Option<&Tensor>,
        at: &Progress,
        key: Key,
    ) -> Result<()> {
        self.descend(rows, targets, at, key)?;
        let Some((out, share)) = &self.average else { return Ok(()) };
        let scale = 1.0 / (1.0 + share * at.step as f32);
        Combine { out, keep: 1.0 - scale, scale, values: &self.backprop.parameters.values }.run()
    }

    fn descend(
        &self,
        rows: &Tensor,
        targets: Option<&Tensor>,
        at: &Progress,
        key: Key,
    ) -> Result<()> {
        let jitter_key = key.fold(FIRST_LAYER).fold(NoiseStream::Jitter);
        let moved = self.augmenter.as_ref().map(|it| it.apply(rows, jitter_key)).transpose()?;
        let rows = moved.as_ref().unwrap_or(rows);
        let targets = targets.unwrap_or(rows);
        let (parameters, share) = (&self.backprop.parameters, rate_share(at.step, at.steps()));
        let step = |rate: f32, decay| Step { number: at.step, rate: rate * share, decay };
        match &self.descent {
            &Descent::Adamw(ref adamw, [rate, decay]) => {
                self.for_each_gradient(rows, targets, at, key, |n, product| {
                    adamw.step_matrix(parameters, n, product, step(rate, decay))
                })?;
                adamw.step_biases(parameters, step(rate, decay))
            }
            &Descent::Soap(ref soap, [rate, decay], encoder) => {
                self.for_each_gradient(rows, targets, at, key, |n, mut product| {
                    let penalty =
                        if n < self.encoder_layers { encoder } else { EncoderPenalty::default() };
                    if penalty.cost > 0.0 {
                        let values = &parameters.parts(&parameters.values)?.weights[n];
                        Combine { out: product.out, keep: 0.0, scale: penalty.cost, values }
                            .run()?;
                        product.keep = 1.0;
                    }
                    soap.step_matrix(
                        parameters,
                        n,
                        product,
                        step(rate, decay * (1.0 + penalty.decay)),
                    )
                })?;
                soap.step_biases(parameters, step(rate, decay))
            }
            Descent::Conjugate { conjugate, line_searches, losses } => {
                let (len, losses) = (rows.dim(0)?, losses.narrow(0, 0, rows.dim(0)?)?);
                conjugate.minimise(parameters, *line_searches, || {
                    self.backprop.differentiate(rows, targets, &losses, key)?;
                    Ok(Total::sum(&losses)? / len as f64)
                })
            }
        }
    }

    fn precision_at(&self, at: &Progress) -> Precision {
        let is_ending = at.step as f32 >= (1.0 - self.settings.fine_ending) * at.steps() as f32;
        match self.settings.precision {
            Precision::Auto if is_ending && self.means.device().is_cpu() => Precision::Bf16,
            precision => precision,
        }
    }

    /// Propagates the rows and any that sleep generates, and hands over their gradients.
    fn for_each_gradient(
        &self,
        rows: &Tensor,
        targets: &Tensor,
        at: &Progress,
        key: Key,
        take: impl Fn(usize, Product) -> Result<()>,
    ) -> Result<()> {
        let (net, precision, mut len) = (&self.backprop, self.precision_at(at), rows.dim(0)?);
        net.propagate(rows, targets, None, key, precision)?;
        if let Some(sleep) = &self.sleep {
            len += sleep.propagate(
                net,
                len,
                key.fold(FIRST_LAYER).fold(NoiseStream::Sleep),
                precision,
            )?;
        }
        net.for_each_gradient(len, precision, take)
    }

    pub fn state(&self) -> NamedTensors {
        let of_descent = match &self.descent {
            Descent::Adamw(adamw, _) => adamw.state(),
            Descent::Soap(soap, ..) => soap.state(),
            Descent::Conjugate { .. } => Vec::new(),
        };
        let average = self.average.iter().map(|(values, _)| ("average".into(), values.clone()));
        [self.backprop.state(), of_descent, average.collect()].concat()
    }

    pub fn network(&self) -> Result<Network> {
        let live = &self.backprop.parameters.values;
        self.backprop.network_at(self.average.as_ref().map_or(live, |(values, _)| values))
    }
}
