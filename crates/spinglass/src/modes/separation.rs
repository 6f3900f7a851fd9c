//! Which of the data's clusters are separate modes of a machine.

use candle_core::{Device, Tensor};

use crate::kernel::{Chains, assign, multiply};
use crate::model::{Clusters, Gibbs, membership};
use crate::sample::Annealing;
use crate::{Key, Result, streams};

/// The chains that start in each cluster.
const PROBES: usize = 24;
/// The times that their places are noted, when they run at β = 1.
const LOOKS: usize = 10;
/// Fewer from one cluster to another are too rare for training to learn their weights by.
const FEWEST_CROSSINGS: usize = 4;
/// A few hundred runs may all miss a smaller cluster though its weight is right.
const LEAST_SHARE_TO_MISS: f64 = 0.02;

/// What test chains have shown of the data's clusters, in training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separation {
    Connected,
    Untested,
    ApartOnce,
    /// A chance crossing no longer frees the chains.
    ApartTwice,
}

/// A learner's state is saved and restored as tensors. This one is on the host, so reading it never waits.
pub struct StoredSeparation(Tensor);

impl StoredSeparation {
    pub fn untested() -> Result<Self> {
        Ok(Self(Tensor::new(&[Separation::Untested as u8 as f32], &Device::Cpu)?))
    }

    pub fn tensor(&self) -> &Tensor {
        &self.0
    }

    pub fn get(&self) -> Result<Separation> {
        use Separation::*;
        let place = self.0.to_vec1::<f32>()?[0] as usize;
        Ok([Connected, Untested, ApartOnce].get(place).copied().unwrap_or(ApartTwice))
    }

    /// Runs test chains for so many sweeps, unless the matter is settled.
    pub fn test(&self, gibbs: &Gibbs, clusters: &Clusters, sweeps: usize, key: Key) -> Result<()> {
        let found = match self.get()? {
            Separation::ApartTwice => return Ok(()),
            _ if are_connected(gibbs, clusters, sweeps, key)? => Separation::Connected,
            Separation::ApartOnce => Separation::ApartTwice,
            _ => Separation::ApartOnce,
        };
        assign(&self.0, &Tensor::new(&[found as u8 as f32], &Device::Cpu)?)
    }
}

/// Unions of clusters, between which chains do not soon cross.
pub struct Modes {
    pub clusters: Clusters,
    /// Each one's share of the data.
    pub shares: Vec<f64>,
    /// The mode of each of the data's clusters, as u32.
    pub of_clusters: Tensor,
    /// `[modes, the data's clusters]`: each cluster's share of its mode.
    pub blend: Tensor,
}

impl Modes {
    /// Joins the clusters whose runs through so many `temperatures` end in much the same ones. `shares` are the data's.
    pub fn among(
        gibbs: &Gibbs,
        clusters: &Clusters,
        shares: &[f64],
        temperatures: usize,
        key: Key,
    ) -> Result<Self> {
        let (count, device) = (clusters.count(), gibbs.machine.device());
        let effort = Annealing { runs: PROBES * count, temperatures };
        let traffic = Gibbs { modes: Some(clusters.clone()), ..gibbs.clone() }
            .population(effort, false, key)?
            .traffic;
        let (mut of_clusters, mut firsts, mut totals) = (Vec::new(), Vec::new(), Vec::new());
        for (cluster, share) in shares.iter().enumerate() {
            // One that no run reaches has too little weight, and must be corrected by itself.
            let may_be_joined = traffic.column(cluster).sum() > 0.0 || *share < LEAST_SHARE_TO_MISS;
            let is_joined_to = |&other: &usize| {
                let overlap = traffic.row(cluster).inf(&traffic.row(other)).sum();
                overlap > PROBES as f64 / 2.0 && may_be_joined
            };
            let mode = firsts.iter().position(is_joined_to).unwrap_or(firsts.len());
            if mode == firsts.len() {
                firsts.push(cluster);
                totals.push(0.0);
            }
            totals[mode] += share;
            of_clusters.push(mode as u32);
        }
        let of_clusters = Tensor::new(of_clusters, device)?;
        let sizes = Tensor::from_iter(shares.iter().map(|&share| share as f32 + 1e-6), device)?;
        let sizes = membership(&of_clusters, firsts.len())?.broadcast_mul(&sizes)?;
        let blend = sizes.broadcast_div(&sizes.sum_keepdim(1)?)?;
        let clusters = Clusters::new(gibbs.machine.visible(), multiply(&blend, clusters.means())?)?;
        Ok(Self { clusters, shares: totals, of_clusters, blend })
    }
}

/// Whether within so many sweeps chains lead from every cluster to every other, if need be by way of more.
fn are_connected(gibbs: &Gibbs, clusters: &Clusters, sweeps: usize, key: Key) -> Result<bool> {
    streams! { enum Stream { Start = 0, Sweeps = 1 } }
    let (count, device) = (clusters.count(), gibbs.machine.device());
    let mut places = Vec::from_iter((0..PROBES * count).map(|chain| (chain / PROBES) as u32));
    let states = clusters.draw(
        &Tensor::new(&places[..], device)?,
        &gibbs.machine.state(),
        key.fold(Stream::Start),
    )?;
    let (chains, mut crossings) = (Chains::free(states), vec![vec![0; count]; count]);
    for look in 0..LOOKS {
        gibbs.run(&chains, sweeps.div_ceil(LOOKS), key.fold(Stream::Sweeps).fold(look))?;
        let next = clusters.of_states(&chains.states)?.to_vec1::<u32>()?;
        places
            .iter()
            .zip(&next)
            .for_each(|(&from, &to)| crossings[from as usize][to as usize] += 1);
        places = next;
    }
    let are_enough =
        |row: Vec<usize>| Vec::from_iter(row.into_iter().map(|it| it >= FEWEST_CROSSINGS));
    let mut leads = Vec::from_iter(crossings.into_iter().map(are_enough));
    for via in 0..count {
        for (from, to) in (0..count * count).map(|pair| (pair / count, pair % count)) {
            leads[from][to] |= leads[from][via] && leads[via][to];
        }
    }
    Ok(leads.iter().flatten().all(|&leads| leads))
}
