//! An RBM that is small enough to sweep with a chain in each lane of a vector.

use candle_core::Tensor;
use fearless_simd::{f32x16, prelude::*};

use crate::Result;
use crate::kernel::product::Line;
use crate::units::Units;

/// Every vector of chains reads all the weights, which must fit the first-level cache.
const MOST_WEIGHTS: usize = 8192;
/// Units whose inputs are summed together, to hide an addition's latency.
const BLOCK: usize = 4;

pub struct SmallRbm<'a> {
    /// `[visible, hidden]`.
    weight: Vec<f32>,
    pub(super) hidden_bias: Vec<f32>,
    /// Of the visible units, as in [`Sweeps`](super::Sweeps).
    pub(super) base: Vec<f32>,
    /// Their bias, less the base.
    pub(super) above_base: Vec<f32>,
    pub(super) visible: &'a Units,
    pub(super) hidden: &'a Units,
}

impl<'a> SmallRbm<'a> {
    /// `weight` is `[hidden, visible]`. None for a GPU, a large machine or documents.
    pub fn new(
        weight: &Tensor,
        [visible_bias, hidden_bias]: [&Tensor; 2],
        [visible, hidden]: [&'a Units; 2],
        base: &Tensor,
    ) -> Result<Option<Self>> {
        let has_documents = visible.document_length().or(hidden.document_length()).is_some();
        let is_on_cpu = weight.device().is_cpu();
        if !is_on_cpu || weight.elem_count() > MOST_WEIGHTS || has_documents {
            return Ok(None);
        }
        Ok(Some(Self {
            weight: weight.t()?.flatten_all()?.to_vec1()?,
            hidden_bias: hidden_bias.to_vec1()?,
            base: base.to_vec1()?,
            above_base: (visible_bias - base)?.to_vec1()?,
            visible,
            hidden,
        }))
    }

    /// Adds to the hidden units' inputs what they get from the values of these visible columns.
    #[inline(always)]
    pub(super) fn send_up<S: Simd>(
        &self,
        simd: S,
        columns: &[usize],
        values: &[Line],
        inputs: &mut [Line],
    ) {
        let (hidden, whole) = (inputs.len(), inputs.len() / BLOCK * BLOCK);
        let (blocks, rest) = inputs.as_chunks_mut::<BLOCK>();
        for (number, block) in blocks.iter_mut().enumerate() {
            add_up(simd, &self.weight[number * BLOCK..], hidden, columns, values, block);
        }
        for (number, one) in rest.iter_mut().enumerate() {
            add_up(
                simd,
                &self.weight[whole + number..],
                hidden,
                columns,
                values,
                std::array::from_mut(one),
            );
        }
    }

    /// Writes the inputs of these visible columns, less the base.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "fixed indices unroll into registers")]
    pub(super) fn send_down<S: Simd>(
        &self,
        simd: S,
        h: &[Line],
        columns: &[usize],
        inputs: &mut [Line],
    ) {
        for (columns, inputs) in columns.chunks(BLOCK).zip(inputs.chunks_mut(BLOCK)) {
            let (mut sums, mut weights) =
                ([f32x16::splat(simd, 0.0); BLOCK], [&self.weight[..]; BLOCK]);
            for i in 0..BLOCK {
                // A short block repeats its last column.
                let column = columns[i.min(columns.len() - 1)];
                weights[i] = &self.weight[column * h.len()..][..h.len()];
                sums[i] = f32x16::splat(simd, self.above_base[column]);
            }
            for unit in 0..h.len() {
                let state = f32x16::load_array_ref(simd, &h[unit]);
                for i in 0..BLOCK {
                    sums[i] = state.mul_add(weights[i][unit], sums[i]);
                }
            }
            for i in 0..BLOCK {
                if let Some(input) = inputs.get_mut(i) {
                    sums[i].store_array(input);
                }
            }
        }
    }
}

/// The rows of `weight` lie `stride` apart, and start with those of the `inputs`' units.
#[inline(always)]
fn add_up<S: Simd, const UNITS: usize>(
    simd: S,
    weight: &[f32],
    stride: usize,
    columns: &[usize],
    values: &[Line],
    inputs: &mut [Line; UNITS],
) {
    let mut sums = [f32x16::splat(simd, 0.0); UNITS];
    for i in 0..UNITS {
        sums[i] = f32x16::load_array_ref(simd, &inputs[i]);
    }
    for (&column, value) in columns.iter().zip(values) {
        let (value, weights) =
            (f32x16::load_array_ref(simd, value), &weight[column * stride..][..UNITS]);
        for i in 0..UNITS {
            sums[i] = value.mul_add(weights[i], sums[i]);
        }
    }
    for i in 0..UNITS {
        sums[i].store_array(&mut inputs[i]);
    }
}
