//! A Gibbs sweep over one hidden layer of a sigmoid belief net.
//!
//! Units that share children must be drawn in turn, so the CPU body is vectorised over a unit's
//! children and threaded over rows.

mod row;

use std::cell::Cell;

use candle_core::{DType, Device, Tensor};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::cuda::Argument::{Float, In, InU32, Null, Out, Random, Size};
use super::cuda::{BLOCK, Gpu, WARP};
use super::{Kernel, assign, host, multiply};
use crate::units::{Kind, Units};
use crate::{Key, Result};
use row::{Row, Tables};

/// Rows that take each unit together, and so share its tables' trip into the cache.
const TEAM: usize = 4;
/// Children that a thread of a GPU takes together.
const CHILDREN_AT_ONCE: usize = 4;
/// Enough to keep a large GPU busy.
const WARPS_AT_ONCE: usize = 2048;

/// All units are bits. A unit's log-odds are its input from above, plus `beta` times what turning
/// it on adds to the log-probability of the children.
pub struct PosteriorSweep<'a> {
    /// `[rows, units]`.
    pub states: &'a Tensor,
    pub bias: &'a Tensor,
    /// `[rows, units]`: what their own parents send, if they have any.
    pub from_above: Option<&'a Tensor>,
    /// `[rows, children]`, with NaN for a child that is not known.
    pub children: &'a Tensor,
    pub child_bias: &'a Tensor,
    /// `[units, children]`.
    pub weight: &'a Tensor,
    pub beta: f32,
    /// `[rows]` of u32: each row's row of random numbers, in place of its own number.
    pub streams: Option<&'a Tensor>,
    pub key: Key,
    /// `[rows]`: receives log P(the known children | the new states).
    pub fit: Option<&'a Tensor>,
}

impl PosteriorSweep<'_> {
    fn streams(&self) -> Result<Vec<u32>> {
        super::streams_or_rows(self.streams, self.states.dim(0)?)
    }
}

impl Kernel for PosteriorSweep<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.states.device()
    }

    fn reference(&self) -> Result<()> {
        let (units, known) = (self.states.dim(1)?, self.children.eq(self.children)?);
        let bits = Units::new(Kind::Bernoulli, self.children.dim(1)?);
        let fit = |states: &Tensor| -> Result<Tensor> {
            let inputs = states.matmul(self.weight)?.broadcast_add(self.child_bias)?;
            let losses =
                bits.loss(&inputs.to_dtype(DType::F64)?, &self.children.to_dtype(DType::F64)?)?;
            Ok(known.where_cond(&losses, &losses.zeros_like()?)?.sum_keepdim(1)?.neg()?)
        };
        let above = self
            .from_above
            .map_or(self.states.zeros_like(), |above| Ok(above.clone()))?
            .broadcast_add(self.bias)?;
        let (states, uniform) = (
            self.states.force_contiguous()?,
            self.key.uniform_streams(&self.streams()?, units, self.device())?,
        );
        let off = above.narrow(1, 0, 1)?.zeros_like()?;
        for unit in 0..units {
            let fit_with = |state: &Tensor| {
                states.slice_set(state, 1, unit).map_err(Into::into).and_then(|()| fit(&states))
            };
            let gain = (fit_with(&off.ones_like()?)? - fit_with(&off)?)?.to_dtype(DType::F32)?;
            let log_odds = (above.narrow(1, unit, 1)? + (gain * f64::from(self.beta))?)?;
            let on = uniform.narrow(1, unit, 1)?.lt(&candle_nn::ops::sigmoid(&log_odds)?)?;
            states.slice_set(&on.to_dtype(DType::F32)?, 1, unit)?;
        }
        assign(self.states, &states)?;
        self.fit.map_or(Ok(()), |out| assign(out, &fit(&states)?.squeeze(1)?.to_dtype(DType::F32)?))
    }

    fn cpu(&self) -> Result<()> {
        thread_local!(static TABLES: Cell<Tables> = Cell::default());
        let ((units, width), streams) = (self.weight.dims2()?, self.streams()?);
        let (sent, children) =
            (multiply(self.states, self.weight)?, host::read::<f32>(self.children)?);
        let on = children.iter().map(|&child| f32::from(child == 1.0));
        let lifts = multiply(
            &Tensor::from_vec(on.collect(), (streams.len(), width), &Device::Cpu)?,
            &self.weight.t()?,
        )?;
        let (sent, lifts, above) = (
            host::read::<f32>(&sent)?,
            host::read::<f32>(&lifts)?,
            self.from_above.map(host::read::<f32>).transpose()?,
        );
        let (bias, child_bias) =
            (host::read::<f32>(self.bias)?, host::read::<f32>(self.child_bias)?);
        let (sent, lifts, above, children, bias, child_bias) =
            (&*sent, &*lifts, above.as_deref(), &*children, &*bias, &*child_bias);
        let (mut tables, mut fits) = (TABLES.take(), vec![0.0; streams.len()]);
        tables.fill(&host::read(self.weight)?, width);
        host::write(self.states, |states| {
            let teams =
                states.par_chunks_mut(TEAM * units).zip(fits.par_chunks_mut(TEAM)).enumerate();
            let teams = teams.with_min_len(host::PIECE.div_ceil(TEAM * units * width / 4 + 1));
            teams.for_each_init(|| vec![Row::new(units, width); TEAM], |rows, (team, (states, fits))| {
                let rows = &mut rows[..fits.len()];
                dispatch!(Level::new(), simd => {
                    for (number, row) in (team * TEAM..).zip(rows.iter_mut()) {
                        row.load(simd, &children[number * width..][..width], &sent[number * width..], child_bias);
                        let above = above.map(|above| &above[number * units..]);
                        row.prepare(simd, bias, above, self.key, streams[number] as usize);
                    }
                    for unit in 0..units {
                        let mut products = [[1.0; 8]; TEAM];
                        for (member, row) in rows.iter().enumerate() {
                            products[member] = row.product(simd, &tables, unit, states[member * units + unit]);
                        }
                        for ((member, row), log) in rows.iter_mut().enumerate().zip(row::logs(products)) {
                            let terms = [log, lifts[(team * TEAM + member) * units + unit], self.beta];
                            row.visit(simd, &tables, unit, &mut states[member * units + unit], terms);
                        }
                    }
                    for (fit, row) in fits.iter_mut().zip(rows).filter(|_| self.fit.is_some()) {
                        *fit = row.fit(simd) as f32;
                    }
                });
            });
            Ok(())
        })?;
        TABLES.set(tables);
        self.fit.map_or(Ok(()), |out| assign(out, &Tensor::new(fits, &Device::Cpu)?))
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (rows, (units, width)) = (self.states.dim(0)?, self.weight.dims2()?);
        let sent = multiply(self.states, self.weight)?;
        let arguments = [
            Out(self.states, rows * units),
            In(self.bias, units),
            self.from_above.map_or(Null, |above| In(above, rows * units)),
            In(self.children, rows * width),
            In(self.child_bias, width),
            In(&sent, rows * width),
            In(self.weight, units * width),
            Size(units),
            Size(width),
            Float(self.beta),
            self.streams.map_or(Null, |streams| InU32(streams, rows)),
            Random(self.key),
            self.fit.map_or(Null, |fit| Out(fit, rows)),
        ];
        let room = 2 * (width.next_multiple_of(CHILDREN_AT_ONCE * WARP) + units);
        // Warps that try units past a flip work in vain, which pays only while the GPU is not full.
        let warps = (WARPS_AT_ONCE / rows.max(1)).clamp(2, BLOCK / WARP).min(units);
        gpu.launch_with_room("sweep_posterior", rows, warps * WARP, room, &arguments)
    }
}
