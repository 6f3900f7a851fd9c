//! The Metropolis rule, for pairs of chains that may trade states.

use candle_core::{Device, Tensor};

use super::cuda::Argument::{Float, In, InU32, Null, Out, Random, Size};
use super::cuda::Gpu;
use super::{Kernel, assign, host};
use crate::{Key, Result};

/// Row i of the first half of `states` trades with row i of the second, with probability
/// min(1, exp(`scale` × (the second's score − the first's))).
pub struct Exchange<'a> {
    pub states: &'a Tensor,
    /// One for each row of both halves.
    pub scores: &'a Tensor,
    pub scale: f32,
    /// For each pair, its row of random numbers in place of its own number. u32.
    pub streams: Option<&'a Tensor>,
    pub key: Key,
}

impl Exchange<'_> {
    fn uniforms(&self, pairs: usize, device: &Device) -> Result<Tensor> {
        let streams = super::streams_or_rows(self.streams, pairs)?;
        self.key.uniform_streams(&streams, 1, device)
    }
}

impl Kernel for Exchange<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.states.device()
    }

    fn reference(&self) -> Result<()> {
        let (states, scores) = (self.states.chunk(2, 0)?, self.scores.chunk(2, 0)?);
        let odds = ((&scores[1] - &scores[0])? * f64::from(self.scale))?.exp()?.unsqueeze(1)?;
        let trades = self
            .uniforms(odds.dim(0)?, self.device())?
            .lt(&odds)?
            .broadcast_as(states[0].shape())?;
        let halves = [
            trades.where_cond(&states[1], &states[0])?,
            trades.where_cond(&states[0], &states[1])?,
        ];
        assign(self.states, &Tensor::cat(&halves, 0)?)
    }

    fn cpu(&self) -> Result<()> {
        let (pairs, columns) = (self.states.dim(0)? / 2, self.states.dim(1)?);
        let uniforms = self.uniforms(pairs, &Device::Cpu)?;
        let (uniforms, scores) = (host::read::<f32>(&uniforms)?, host::read::<f32>(self.scores)?);
        host::write(self.states, |states| {
            let (first, second) = states.split_at_mut(pairs * columns);
            for (i, (first, second)) in
                first.chunks_mut(columns).zip(second.chunks_mut(columns)).enumerate()
            {
                if uniforms[i] < (self.scale * (scores[pairs + i] - scores[i])).exp() {
                    first.swap_with_slice(second);
                }
            }
            Ok(())
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (pairs, columns) = (self.states.dim(0)? / 2, self.states.dim(1)?);
        let streams = self.streams.map_or(Null, |streams| InU32(streams, pairs));
        let (states, scores) = (Out(self.states, 2 * pairs * columns), In(self.scores, 2 * pairs));
        gpu.launch(
            "exchange",
            pairs * columns,
            &[states, scores, Size(columns), Float(self.scale), streams, Random(self.key)],
        )
    }
}
