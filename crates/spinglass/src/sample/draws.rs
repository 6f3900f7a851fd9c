//! Synthetic rows from a machine.

use candle_core::{Device, Tensor};

use super::mixing::disagree;
use super::{Enumeration, GlobalFlip, log_sum_exp, smaller_side};
use crate::error::require;
use crate::kernel::{Chains, assign};
use crate::model::{Gibbs, Machine};
use crate::progress::{Meter, Task, track};
use crate::{Key, Result, streams};

/// Nanoseconds for which enumerating every state beats running chains.
const MOST_ENUMERATION: f64 = 2e9;
/// The chains in each of two populations. Each must be large enough to hold every mode.
const POPULATION: std::ops::RangeInclusive<usize> = 250..=1000;
/// Annealing is cut into stretches, between which a population may be resampled.
const STRETCHES: usize = 50;
const SWEEPS_PER_STRETCH: usize = 30;
/// Stretches at β = 1 before each generation of draws, over which copies go their own ways.
const STRETCHES_TO_SETTLE: usize = 15;
/// Chains held on the device at a time.
const MOST_CHAINS: usize = 10_000;

/// Rows drawn from a machine.
#[derive(Clone, Debug)]
pub struct Draws {
    /// Visible states, on the CPU.
    pub rows: Tensor,
    /// Whether chains from different starts disagreed, so that some modes may have the wrong share.
    pub poorly_mixed: bool,
}

impl Gibbs {
    /// Well-mixed draws: exact for a small machine, and otherwise by population annealing.
    pub fn sample(&self, count: usize, key: Key) -> Result<Draws> {
        streams! { enum Stream { FirstPopulation = 0, SecondPopulation = 1, Selection = 2 } }
        self.ensure_drawable(count)?;
        if let Some(states) = self.exact_draws(count, key)? {
            return Ok(Draws {
                rows: self.visible_part(&states)?.to_device(&Device::Cpu)?,
                poorly_mixed: false,
            });
        }
        let size = count.div_ceil(2).clamp(*POPULATION.start(), *POPULATION.end());
        let generations = count.div_ceil(2 * size);
        let meter =
            &Meter::start(Task::Sampling, 2 * (STRETCHES + generations * STRETCHES_TO_SETTLE))?;
        let (first, second) = (
            self.population(size, generations, key.fold(Stream::FirstPopulation), meter)?,
            self.population(size, generations, key.fold(Stream::SecondPopulation), meter)?,
        );
        let poorly_mixed = disagree(&first.narrow(0, 0, size)?, &second.narrow(0, 0, size)?)?;
        let chosen = Tensor::new(
            &key.fold(Stream::Selection).permutation(2 * size * generations)[..count],
            &Device::Cpu,
        )?;
        Ok(Draws {
            rows: Tensor::cat(&[first, second], 0)?.index_select(&chosen, 0)?,
            poorly_mixed,
        })
    }

    /// Where `count` chains from the base stand after exactly `sweeps` sweeps.
    pub fn sample_after(&self, sweeps: usize, count: usize, key: Key) -> Result<Draws> {
        streams! { enum Stream { Chains = 0, MixingCheck = 1 } }
        streams! { enum Part { Start = 0, Sweeps = 1 } }
        self.ensure_drawable(count)?;
        let parts = track(Task::Sampling, (0..count).step_by(MOST_CHAINS), |first| {
            let key = key.fold(Stream::Chains).fold(first);
            let chains = self.start(MOST_CHAINS.min(count - first), key.fold(Part::Start))?;
            self.run(&chains, sweeps, key.fold(Part::Sweeps))?;
            Ok(self.visible_part(&chains.states)?.to_device(&Device::Cpu)?)
        })?;
        let rows = Tensor::cat(&parts, 0)?;
        Ok(Draws { rows, poorly_mixed: self.has_not_mixed(sweeps, key.fold(Stream::MixingCheck))? })
    }

    fn ensure_drawable(&self, count: usize) -> Result<()> {
        require!(count > 0, "ask for at least one sample");
        self.machine.ensure_normalisable()
    }

    fn exact_draws(&self, count: usize, key: Key) -> Result<Option<Tensor>> {
        streams! { enum Stream { Enumerated = 0, OtherSide = 1 } }
        let transposed = smaller_side(&self.machine)?;
        let enumerated = transposed.as_ref().unwrap_or(&self.machine);
        let enumeration = Enumeration::new(enumerated, &[]);
        if enumeration.cost() > MOST_ENUMERATION {
            return Ok(None);
        }
        let states = Tensor::from_vec(
            enumeration.draw(count, key.fold(Stream::Enumerated))?,
            (count, enumerated.state().columns()),
            enumerated.device(),
        )?;
        Ok(Some(match &transposed {
            Some(Machine::Restricted(transposed)) => {
                transposed.upward().sample(&states, key.fold(Stream::OtherSide))?
            }
            _ => states,
        }))
    }

    /// Anneals chains from the base. Those that fall behind in weight give way to copies of those
    /// ahead, so each mode gets its true share and not the share of chains that fell into it.
    fn population(
        &self,
        size: usize,
        generations: usize,
        key: Key,
        meter: &Meter,
    ) -> Result<Tensor> {
        streams! { enum Stream { Start = 0, Annealing = 1, Generations = 2 } }
        streams! { enum Stretch { Sweeps = 0, Resampling = 1 } }
        let (chains, mut log_weights) =
            (self.start(size, key.fold(Stream::Start))?, vec![0.0; size]);
        for stretch in 0..STRETCHES {
            let (key, beta) = (key.fold(Stream::Annealing).fold(stretch), |at: usize| {
                at as f64 / STRETCHES as f64
            });
            let gains = self.anneal(
                &chains,
                beta(stretch),
                beta(stretch + 1),
                SWEEPS_PER_STRETCH,
                key.fold(Stretch::Sweeps),
            )?;
            log_weights.iter_mut().zip(gains).for_each(|(log_weight, gain)| *log_weight += gain);
            let log_total = log_sum_exp(log_weights.iter().copied());
            let shares = log_weights.iter().map(|log_weight| (log_weight - log_total).exp());
            let effective = shares.clone().map(|share| share * share).sum::<f64>().recip();
            if effective < size as f64 / 2.0 || stretch + 1 == STRETCHES {
                let parents = Tensor::new(
                    key.fold(Stretch::Resampling).resample(shares, size),
                    self.machine.device(),
                )?;
                assign(&chains.states, &chains.states.index_select(&parents, 0)?)?;
                log_weights.fill(0.0);
            }
            meter.advance(1)?;
        }
        let flip = GlobalFlip::new(self, size)?;
        let generations = (0..generations).map(|generation| {
            self.settle(
                &chains,
                flip.as_ref(),
                key.fold(Stream::Generations).fold(generation),
                meter,
            )
        });
        Ok(Tensor::cat(&generations.collect::<Result<Vec<_>>>()?, 0)?)
    }

    fn settle(
        &self,
        chains: &Chains,
        flip: Option<&GlobalFlip>,
        key: Key,
        meter: &Meter,
    ) -> Result<Tensor> {
        streams! { enum Stream { Flip = 0, Sweeps = 1 } }
        for key in (0..STRETCHES_TO_SETTLE).map(|stretch| key.fold(stretch)) {
            flip.map_or(Ok(()), |flip| {
                flip.offer(&self.machine, &chains.states, key.fold(Stream::Flip))
            })?;
            self.run(chains, SWEEPS_PER_STRETCH, key.fold(Stream::Sweeps))?;
            meter.advance(1)?;
        }
        Ok(self.visible_part(&chains.states)?.force_contiguous()?.to_device(&Device::Cpu)?)
    }
}
