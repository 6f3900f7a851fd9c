//! Persistent chains that each keep to one cluster of the data, if some clusters lie far apart.
//!
//! Chains do not cross between distant modes, so their shares say nothing of the model's, and a
//! gradient that trusted them would drive the modes' weights apart. So a cluster's chains count for
//! as much as its rows do in the batch, and the weights are learned in two other ways.
//!
//! Between near clusters, a chain that leaves its own counts where it went, for one step. Those flows
//! cancel when the weights are right. Distant modes are weighed by annealing now and then, and in
//! between their weights are taken to move with the log weights of their means.

use candle_core::Tensor;

use super::modes::{Modes, are_connected};
use crate::kernel::{assign, multiply, ops, zeros};
use crate::model::{Clusters, Gibbs, Machine, NamedTensors, membership, prefixed};
use crate::sample::{Annealing, Population};
use crate::{Key, Result, streams};

/// The runs from each mode that weigh it.
const RUNS: usize = 24;
/// Once they have twice been found apart, a chance crossing does not free the chains.
const SURE_SEPARATION: f32 = 3.0;
/// A mode that no run ends in is taken to have this many nats too little.
const LOST: f64 = 30.0;
/// The share by which a mode's chains count for more, for each nat that it is too heavy, at the full
/// learning rate; and the most in all. Its weight moves so easily that more would make it swing.
const PULL: f32 = 0.02;
const STRONGEST_PULL: f32 = 0.2;

#[derive(Clone)]
pub struct Strata {
    clusters: Clusters,
    /// Each one's share of the data.
    shares: Vec<f64>,
    /// Each chain's cluster, in rising order.
    homes: Tensor,
    /// `[chains, clusters]`: 1 for its own cluster.
    members: Tensor,
    /// `[chains, clusters]`: for its own cluster, the number of chains in all over the number there.
    portions: Tensor,
    /// `[clusters, clusters]` and `[clusters, 1]`: from the log weights of the clusters' means to the
    /// nats by which each one's mode is too heavy, give or take a constant.
    blend: Tensor,
    offsets: Tensor,
    /// `[1]`: 0 if chains have been seen to connect all the clusters, and otherwise 1 or more.
    pub separation: Tensor,
}

impl Strata {
    /// Deals out chains by the clusters' shares of a sample of rows, unless there are too few of either.
    pub fn new(
        clusters: Clusters,
        sample: &Tensor,
        chains: usize,
        key: Key,
    ) -> Result<Option<Self>> {
        let (count, shares, device) =
            (clusters.count(), clusters.shares_of(sample)?, sample.device());
        let Some(spare) = chains.checked_sub(2 * count).filter(|_| count > 1) else {
            return Ok(None);
        };
        let mut homes = key.resample(shares.iter().copied(), spare);
        homes.extend((0..count as u32).flat_map(|cluster| [cluster; 2]));
        homes.sort_unstable();
        let homes = Tensor::new(homes, device)?;
        let members = membership(&homes, count)?.t()?;
        let portions = members.broadcast_div(&members.mean(0)?)?.contiguous()?;
        let separation = Tensor::new(&[1f32], device)?;
        let (blend, offsets) = (zeros((count, count), device)?, zeros((count, 1), device)?);
        Ok(Some(Self { clusters, shares, homes, members, portions, blend, offsets, separation }))
    }

    /// A view for a machine that sees each column divided by any standard deviation.
    pub fn divided(&self, std_devs: Option<&Tensor>) -> Result<Self> {
        let clusters =
            std_devs.map_or(Ok(self.clusters.clone()), |it| self.clusters.divided(it))?;
        Ok(Self { clusters, ..self.clone() })
    }

    pub fn state(&self) -> NamedTensors {
        let own =
            [("separation", &self.separation), ("blend", &self.blend), ("offsets", &self.offsets)];
        prefixed("strata", own.map(|(name, tensor)| (name.into(), tensor.clone())).to_vec())
    }

    /// A state for each chain, drawn from its cluster.
    pub fn draw(&self, machine: &Machine, key: Key) -> Result<Tensor> {
        self.clusters.draw(&self.homes, &machine.state(), key)
    }

    /// Whether the chains must be kept in their clusters. If not, they are plain persistent chains.
    pub fn are_apart(&self) -> Result<bool> {
        Ok(self.separation.to_vec1::<f32>()?[0] > 0.0)
    }

    pub fn clusters(&self) -> &Clusters {
        &self.clusters
    }

    /// Moves the `kept` states on to the `moved` ones, but for chains that have left their cluster.
    pub fn follow(&self, kept: &Tensor, moved: &Tensor) -> Result<()> {
        let at_home = ops::mul(&self.clusters.members(moved)?, &self.members)?;
        let stays = ops::sum(&at_home, 1)?.unsqueeze(1)?;
        let has_left = ops::affine(&stays, -1.0, 1.0)?;
        assign(kept, &ops::add(&ops::mul(moved, &stays)?, &ops::mul(kept, &has_left)?)?)
    }

    /// Finds whether the machine has separate modes, and how far each one's weight is from the data's.
    pub fn weigh_modes(
        &self,
        gibbs: &Gibbs,
        kept: &Tensor,
        temperatures: usize,
        key: Key,
    ) -> Result<()> {
        streams! { enum Stream { Crossings = 0, Returns = 1, Probes = 2, Annealing = 3, Refreshing = 4, Scouts = 5, Scouted = 6 } }
        let before = self.separation.to_vec1::<f32>()?[0];
        if before < SURE_SEPARATION
            && are_connected(gibbs, &self.clusters, temperatures / 2, key.fold(Stream::Crossings))?
        {
            return Ok(self.separation.zero_set()?);
        }
        assign(&self.separation, &Tensor::new(&[before.max(1.0) + 1.0], kept.device())?)?;
        // Chains that have run free go back to their clusters.
        let fresh = self.draw(&gibbs.machine, key.fold(Stream::Returns))?;
        self.follow(&fresh, kept)?;
        assign(kept, &fresh)?;

        let Modes { clusters, shares, of_clusters, blend } =
            Modes::among(gibbs, &self.clusters, &self.shares, key.fold(Stream::Probes))?;
        let effort = Annealing { runs: RUNS * clusters.count(), temperatures };
        let found = match clusters.count() {
            1 => vec![1.0],
            _ => {
                let annealed = Gibbs { modes: Some(clusters), ..gibbs.clone() };
                let population = annealed.population(effort, true, key.fold(Stream::Annealing))?;
                self.refresh(
                    kept,
                    &population,
                    self.homes.elem_count(),
                    key.fold(Stream::Refreshing),
                )?;
                population.mode_shares()
            }
        };
        // Runs from the data's overall means find false modes between the true ones, such as a magnet's domains.
        let (scouts, effort) =
            (Gibbs { modes: None, ..gibbs.clone() }, Annealing { runs: RUNS, temperatures });
        let scouts = scouts.population(effort, true, key.fold(Stream::Scouts))?;
        self.refresh(kept, &scouts, RUNS, key.fold(Stream::Scouted))?;
        let excesses = found
            .iter()
            .zip(shares)
            .map(|(found, share)| (found / (share + 1e-4)).ln().max(-LOST) as f32);
        let excesses = Tensor::from_iter(excesses, kept.device())?.unsqueeze(1)?;
        let offsets = (excesses - multiply(&blend, &self.heights(&gibbs.machine, kept)?)?)?;
        assign(&self.blend, &blend.index_select(&of_clusters, 0)?)?;
        assign(&self.offsets, &offsets.index_select(&of_clusters, 0)?)
    }

    /// Hands each chain an annealed state of its cluster, while the `draws` last. A narrow mode that the
    /// data lacks is unlearned only once some chain is in it.
    fn refresh(
        &self,
        kept: &Tensor,
        population: &Population,
        draws: usize,
        key: Key,
    ) -> Result<()> {
        streams! { enum Stream { Draws = 0, Order = 1 } }
        let (homes, places) = (
            self.homes.to_vec1::<u32>()?,
            self.clusters.of_states(&population.states)?.to_vec1::<u32>()?,
        );
        let drawn = key.fold(Stream::Draws).resample(population.shares().into_iter(), draws);
        let mut drawn = Vec::from_iter(
            key.fold(Stream::Order)
                .permutation(drawn.len())
                .into_iter()
                .map(|it| drawn[it as usize]),
        );
        let sources = (0..).zip(&homes).map(|(chain, &home)| {
            let found = drawn.iter().position(|&run| places[run as usize] == home);
            found.map_or(chain, |it| homes.len() as u32 + drawn.swap_remove(it))
        });
        let sources = Tensor::from_iter(sources, kept.device())?;
        assign(kept, &Tensor::cat(&[kept, &population.states], 0)?.index_select(&sources, 0)?)
    }

    /// `[chains, 1]`, with a mean of 1: what each chain counts for beside the `positive` states.
    /// `rate_share` is of the full learning rate.
    pub fn weights(
        &self,
        machine: &Machine,
        [positive, kept]: [&Tensor; 2],
        rate_share: f32,
    ) -> Result<Tensor> {
        let shares = ops::mean(&self.clusters.members(positive)?, 0)?.unsqueeze(1)?;
        let heights = self.heights(machine, kept)?;
        let excesses = ops::add(&multiply(&self.blend, &heights)?, &self.offsets)?;
        let excesses = ops::sub(&excesses, &multiply(&shares.t()?, &excesses)?)?;
        let pulls = ops::affine(&excesses, f64::from(PULL / rate_share.max(0.1)), 0.0)?;
        let pulls = ops::clamp(&pulls, -STRONGEST_PULL, STRONGEST_PULL)?;
        let pulled = ops::mul(&ops::affine(&pulls, 1.0, 1.0)?, &shares)?;
        multiply(&self.portions, &ops::div(&pulled, &ops::sum(&pulled, 0)?)?)
    }

    /// `[clusters, 1]`: the log weight of each one's means. Hidden units in a state take their chains' means.
    fn heights(&self, machine: &Machine, kept: &Tensor) -> Result<Tensor> {
        let (mut states, (len, columns)) = (self.clusters.means().clone(), kept.dims2()?);
        if let (visible, false) = (states.dim(1)?, machine.rows_are_states()) {
            let hidden = multiply(
                &self.portions.t()?,
                &ops::contiguous(&kept.narrow(1, visible, columns - visible)?)?,
            )?;
            let hidden = ops::affine(&hidden, 1.0 / len as f64, 0.0)?;
            states = ops::concat(&states.t()?, &hidden.t()?)?.t()?;
        }
        Ok(machine.log_weights(&states)?.unsqueeze(1)?)
    }
}
