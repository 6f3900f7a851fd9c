//! Inference in a layered belief net: by enumerating its hidden states, or by AIS for each row.

use candle_core::{DType, Tensor};

use super::likelihood::QUICK;
use super::{Annealing, Method};
use crate::error::require;
use crate::kernel::multiply;
use crate::model::LayeredNet;
use crate::progress::{Meter, Task, track};
use crate::rows::{Rows, batch_count, for_each_batch, in_parts};
use crate::sample::{Mixture, Posterior, PosteriorChains, pick, row_streams, to_tensor, weigh};
use crate::{Error, Key, Result, streams};

/// Nanoseconds for which enumeration beats annealing, for one row.
const QUICK_FOR_A_ROW: f64 = 1.5e6;
/// Visible values in all the chains that run together.
const MOST_VALUES: usize = 1 << 20;
/// Sweeps at the posterior over which each chain is averaged.
const SWEEPS_TO_AVERAGE: usize = 20;

/// Posteriors and likelihoods of rows, each independent of the others. AIS tends to underestimate
/// these likelihoods.
pub struct Inference {
    net: LayeredNet,
    effort: Annealing,
    enumerated: Option<Mixture>,
}

/// Annealed chains, a run of all the rows at a time.
struct Runs {
    chains: PosteriorChains,
    /// For each row, each run's share of its importance weight.
    shares: Vec<Vec<f64>>,
    log_likelihoods: Vec<f64>,
}

streams! { enum ChainStream { Prior = 0, Annealing = 1, Averaging = 2 } }

impl Annealing {
    /// For each row of a belief net. A small net can afford more runs.
    pub fn for_rows_of(net: &LayeredNet, temperatures: usize) -> Self {
        let weights: usize = net.layers.iter().map(|layer| layer.weight.elem_count()).sum();
        Self { runs: (20_000 / weights).clamp(1, 8), temperatures }
    }
}

impl Inference {
    /// With no `method`, it is exact where that is about as quick.
    pub fn new(net: &LayeredNet, method: Option<Method>, effort: Annealing) -> Result<Self> {
        require!(effort.runs * effort.temperatures > 0, "AIS needs a run and a temperature");
        let cost = Self::enumeration_cost(net);
        let enumerated = match method {
            Some(Method::Exact) if cost.is_infinite() => return Err(Error::TooManyStates),
            Some(Method::Exact) => Some(enumerate(net)?),
            None if cost <= QUICK_FOR_A_ROW => Some(enumerate(net)?),
            _ => None,
        };
        Ok(Self { net: net.clone(), effort, enumerated })
    }

    /// Whether the exact answers for this many rows take only seconds.
    pub fn enumerates_quickly(net: &LayeredNet, rows: usize) -> bool {
        Self::enumeration_cost(net) * rows as f64 <= QUICK
    }

    fn enumeration_cost(net: &LayeredNet) -> f64 {
        let hidden: usize = net.sizes().iter().sum();
        Mixture::cost((hidden as f64).exp2(), hidden, net.visible().columns())
    }

    /// Whether it enumerates or anneals.
    pub fn method(&self) -> Method {
        if self.enumerated.is_some() { Method::Exact } else { Method::Ais }
    }

    /// log P(the observed values) for each row. It is quicker than [`posterior`](Self::posterior).
    pub fn log_likelihoods(&self, rows: &Tensor, key: Key) -> Result<Vec<f64>> {
        if let Some(mixture) = &self.enumerated {
            return Ok(mixture.posterior(rows)?.log_weights);
        }
        let parts = track(Task::Annealing, self.parts(rows)?, |rows| {
            Ok(self
                .anneal(&rows, Some(row_streams(&rows, self.effort.runs)?), key)?
                .log_likelihoods)
        })?;
        Ok(parts.concat())
    }

    /// The posterior of each row. Its log weights are log-likelihoods.
    pub fn posterior(&self, rows: &Tensor, key: Key) -> Result<Posterior> {
        match &self.enumerated {
            Some(mixture) => mixture.posterior(rows),
            None => Posterior::stack(&track(Task::Annealing, &self.parts(rows)?, |rows| {
                self.average(rows, key)
            })?),
        }
    }

    /// −log P(row). A missing value adds its posterior entropy, so that the row can be compared
    /// with complete ones. A row with nothing observed gets NaN.
    pub fn free_energies(&self, rows: &dyn Rows, key: Key) -> Result<Vec<f64>> {
        let task = if self.enumerated.is_some() { Task::Enumerating } else { Task::Annealing };
        let (meter, mut energies) = (Meter::start(task, batch_count(rows))?, Vec::new());
        for_each_batch(rows, |batch| {
            if !rows.has_missing() {
                energies.extend(self.log_likelihoods(&batch.values, key)?.iter().map(|it| -it));
                return meter.advance(1);
            }
            let posterior = self.posterior(&batch.values, key)?;
            let probabilities =
                self.net.rows_in_bits(&posterior.visible_means)?.to_vec2::<f32>()?;
            for ((row, probabilities), log_weight) in
                batch.values.to_vec2::<f32>()?.iter().zip(probabilities).zip(posterior.log_weights)
            {
                let missing = row.iter().zip(probabilities).filter(|(value, _)| value.is_nan());
                let outcomes = missing
                    .clone()
                    .flat_map(|(_, on)| [on, 1.0 - on])
                    .filter(|&probability| probability > 0.0);
                let charge: f64 =
                    outcomes.map(|probability| f64::from(-probability * probability.ln())).sum();
                energies.push(if missing.count() == row.len() {
                    f64::NAN
                } else {
                    charge - log_weight
                });
            }
            meter.advance(1)
        })?;
        Ok(energies)
    }

    /// Visible states, each drawn given one sample of its row's posterior. Equal rows get different
    /// draws.
    pub fn sample_visible(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        streams! { enum Stream { Annealing = 0, Run = 1, Visible = 2 } }
        if let Some(mixture) = &self.enumerated {
            return mixture.draw(rows, key);
        }
        let parts =
            track(Task::Annealing, self.parts(rows)?.into_iter().enumerate(), |(part, rows)| {
                let (key, len) = (key.fold(part), rows.dim(0)? as u32);
                let Runs { chains, shares, .. } =
                    self.anneal(&rows, None, key.fold(Stream::Annealing))?;
                let run_of = |row: u32, shares: Vec<f64>| {
                    key.fold(Stream::Run).fold(row).resample(shares.into_iter(), 1)[0]
                };
                let chosen: Vec<u32> = (0..)
                    .zip(shares)
                    .map(|(row, shares)| row + len * run_of(row, shares))
                    .collect();
                self.net.layers[0]
                    .sample(&pick(&chains.hidden[0], &chosen)?, key.fold(Stream::Visible))
            })?;
        Ok(Tensor::cat(&parts, 0)?)
    }

    fn parts(&self, rows: &Tensor) -> Result<Vec<Tensor>> {
        in_parts(rows, self.effort.runs * rows.dim(1)?, MOST_VALUES)
    }

    fn anneal(&self, rows: &Tensor, streams: Option<Tensor>, key: Key) -> Result<Runs> {
        let (len, runs) = (rows.dim(0)?, self.effort.runs);
        let chains = PosteriorChains::from_prior(
            &self.net,
            &rows.repeat((runs, 1))?,
            streams,
            key.fold(ChainStream::Prior),
        )?;
        let log_weights =
            chains.anneal(self.effort.temperatures, key.fold(ChainStream::Annealing))?;
        let of_row = |row: usize| {
            log_weights[row..]
                .iter()
                .step_by(len)
                .map(|&x| f64::from(x) - (runs as f64).ln())
                .collect()
        };
        let (shares, log_likelihoods) = weigh((0..len).map(of_row).collect());
        Ok(Runs { chains, shares, log_likelihoods })
    }

    fn average(&self, rows: &Tensor, key: Key) -> Result<Posterior> {
        let Runs { chains, shares, log_likelihoods } =
            self.anneal(rows, Some(row_streams(rows, self.effort.runs)?), key)?;
        let meter = Meter::start(Task::Sampling, SWEEPS_TO_AVERAGE)?;
        let look = |sweep: usize| -> Result<Tensor> {
            chains.sweep(key.fold(ChainStream::Averaging).fold(sweep))?;
            meter.advance(1)?;
            let seen =
                [chains.energies()?.unsqueeze(1)?, self.net.layers[0].means(&chains.hidden[0])?];
            Ok(Tensor::cat(&[&seen[..], &chains.hidden].concat(), 1)?)
        };
        let sums = (1..SWEEPS_TO_AVERAGE)
            .try_fold(look(0)?, |sums, sweep| Result::Ok((sums + look(sweep)?)?))?;
        let shares =
            (to_tensor(&shares, rows.device())?.t()?.unsqueeze(2)? / SWEEPS_TO_AVERAGE as f64)?;
        let ((len, visible), runs) = (rows.dims2()?, self.effort.runs);
        let means = sums.reshape((runs, len, ()))?.broadcast_mul(&shares)?.sum(0)?;
        Ok(Posterior {
            log_weights: log_likelihoods,
            expected_energies: means.get_on_dim(1, 0)?.to_dtype(DType::F64)?.to_vec1()?,
            hidden_means: means.narrow(1, 1 + visible, means.dim(1)? - 1 - visible)?,
            visible_means: means.narrow(1, 1, visible)?,
        })
    }
}

/// Every hidden state, whose own log weight is its log prior less the visible units' cumulants.
fn enumerate(net: &LayeredNet) -> Result<Mixture> {
    let (sizes, bottom) = (net.sizes(), &net.layers[0]);
    let units: usize = sizes.iter().sum();
    let cells = (0..units << units).map(|cell| (((cell / units) >> (cell % units)) & 1) as f32);
    let hidden = Tensor::from_iter(cells, net.top_bias.device())?.reshape(((), units))?;
    let starts = sizes.iter().scan(0, |end, size| Some(std::mem::replace(end, *end + size)));
    let layers =
        starts.zip(&sizes).map(|(start, &size)| hidden.narrow(1, start, size)?.contiguous());
    let layers = layers.collect::<candle_core::Result<Vec<_>>>()?;
    let inputs = multiply(&layers[0], &bottom.weight.t()?)?.broadcast_add(&bottom.bias)?;
    let prior_costs =
        PosteriorChains::new(net, &(&inputs * f64::NAN)?, layers, None)?.energies()?;
    Mixture::new(
        &bottom.units,
        hidden,
        &inputs,
        &(prior_costs + bottom.units.cumulant(&inputs)?)?.neg()?,
    )
}
