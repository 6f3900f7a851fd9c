//! Synthetic rows from a machine.

use candle_core::{Device, Tensor};

use super::mixing::disagree;
use super::{Annealing, Enumeration, pick, smaller_side};
use crate::error::require;
use crate::kernel::Chains;
use crate::model::{Clusters, Gibbs, Machine};
use crate::progress::{Meter, Task, track};
use crate::{Key, Result, streams};

/// Nanoseconds for which enumerating every state beats running chains, for each temperature of theirs.
const MOST_ENUMERATION: f64 = 2e9 / Gibbs::TEMPERATURES as f64;
/// The chains in each of two populations. Each must be large enough to hold every mode.
const POPULATION: std::ops::RangeInclusive<usize> = 250..=1000;
const RUNS_FOR_EACH_MODE: usize = 50;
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
    /// The temperatures that [`sample`](Self::sample) anneals through.
    pub const TEMPERATURES: usize = 1500;

    /// Well-mixed draws: exact for a small machine, and otherwise by population annealing.
    pub fn sample(&self, count: usize, key: Key) -> Result<Draws> {
        self.sample_through(Self::TEMPERATURES, count, key)
    }

    /// The same, with fewer or more temperatures.
    pub fn sample_through(&self, temperatures: usize, count: usize, key: Key) -> Result<Draws> {
        streams! { enum Stream { FirstPopulation = 0, SecondPopulation = 1, Selection = 2 } }
        self.ensure_drawable(count)?;
        if let Some(states) = self.exact_draws(count, temperatures, key)? {
            return Ok(Draws {
                rows: self.visible_part(&states)?.to_device(&Device::Cpu)?,
                poorly_mixed: false,
            });
        }
        let size = count.div_ceil(2).clamp(*POPULATION.start(), *POPULATION.end());
        let size = size.max(RUNS_FOR_EACH_MODE * self.modes.as_ref().map_or(1, Clusters::count));
        let generations = count.div_ceil(2 * size);
        let effort = Annealing { runs: size, temperatures };
        let meter =
            &Meter::start(Task::Sampling, 2 * (temperatures + generations * settling(effort)))?;
        let (first, second) = (
            self.generations(effort, generations, key.fold(Stream::FirstPopulation), meter)?,
            self.generations(effort, generations, key.fold(Stream::SecondPopulation), meter)?,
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

    fn exact_draws(&self, count: usize, temperatures: usize, key: Key) -> Result<Option<Tensor>> {
        streams! { enum Stream { Enumerated = 0, OtherSide = 1 } }
        let transposed = smaller_side(&self.machine)?;
        let enumerated = transposed.as_ref().unwrap_or(&self.machine);
        let enumeration = Enumeration::new(enumerated, &[]);
        if enumeration.cost() > MOST_ENUMERATION * temperatures as f64 {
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

    /// Chains with each mode's true share, at several moments after they are annealed.
    fn generations(
        &self,
        effort: Annealing,
        count: usize,
        key: Key,
        meter: &Meter,
    ) -> Result<Tensor> {
        streams! { enum Stream { Annealing = 0, Parents = 1, Sweeps = 2 } }
        let population = self.population(effort, true, key.fold(Stream::Annealing))?;
        let parents =
            key.fold(Stream::Parents).resample(population.shares().into_iter(), effort.runs);
        let chains = Chains::free(pick(&population.states, &parents)?);
        meter.advance(effort.temperatures)?;
        let generations = (0..count).map(|generation| {
            self.run(&chains, settling(effort), key.fold(Stream::Sweeps).fold(generation))?;
            meter.advance(settling(effort))?;
            Ok(self.visible_part(&chains.states)?.force_contiguous()?.to_device(&Device::Cpu)?)
        });
        Ok(Tensor::cat(&generations.collect::<Result<Vec<_>>>()?, 0)?)
    }
}

/// Sweeps at β = 1 before each generation of draws, over which copies go their own ways.
fn settling(effort: Annealing) -> usize {
    3 * effort.temperatures / 10
}
