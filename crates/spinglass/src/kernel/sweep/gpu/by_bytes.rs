//! Sweeps of many chains of binary units, on tensor cores.
//!
//! A state is a byte, and a weight is three, which hold it as closely as f32 holds a unit's input.
//! Their sums are exact.

use candle_core::{DType, Tensor};

use super::{Side, by_products};
use crate::Result;
use crate::kernel::Sweeps;
use crate::kernel::cuda::Argument::{In, InWords, Null, Out, OutU32, Size, Strided};
use crate::kernel::cuda::{Gpu, WARP};
use crate::kernel::sweep::half_keys;

/// Terms that a warp multiplies at a time.
const SLICE: usize = 64;
/// Chains that a warp takes, and columns that two warps do.
const TILE: usize = 32;
/// Bytes in a weight.
const DIGITS: usize = 3;

/// One side's states, and the weights that lead to it, as by_bytes.cu lays them out.
struct Packed {
    states: Tensor,
    digits: Tensor,
    scales: Tensor,
}

impl Packed {
    fn new(gpu: &Gpu, side: &Side, chains: usize) -> Result<Self> {
        let (columns, terms) = side.weight.dims2()?;
        let bytes = |lines: usize, terms: usize| {
            gpu.buffer((lines * terms.next_multiple_of(SLICE) / 4).into(), DType::U32, false)
        };
        let lines = columns.next_multiple_of(TILE);
        let (digits, scales) =
            (bytes(DIGITS * lines, terms)?, gpu.buffer(lines.into(), DType::F32, false)?);
        let buffers =
            [OutU32(&digits, digits.elem_count()), Out(&scales, lines), Strided(&side.weight)];
        let sizes = [columns, terms, side.weight.stride()[0], side.weight.stride()[1]].map(Size);
        gpu.launch("pack_weights", lines * WARP, &[&buffers[..], &sizes].concat())?;
        Ok(Self { states: bytes(chains.next_multiple_of(TILE), columns)?, digits, scales })
    }
}

pub fn sweep(gpu: &Gpu, sides: &[Side; 2], sweeps: Sweeps) -> Result<()> {
    // Chains may start from values between the states, which bytes cannot hold.
    by_products::sweep(gpu, sides, Sweeps { count: 1, ..sweeps })?;
    let (visible, (len, columns)) = (&sweeps.chains.states, sweeps.chains.states.dims2()?);
    let packed = [Packed::new(gpu, &sides[0], len)?, Packed::new(gpu, &sides[1], len)?];
    let (bytes, cells) = (&packed[1].states, len * columns);
    let arguments =
        [OutU32(bytes, bytes.elem_count()), In(visible, cells), Size(len), Size(columns)];
    gpu.launch("pack_states", len * columns.div_ceil(4), &arguments)?;

    for sweep in 1..sweeps.count {
        for (half, (side, key)) in sides.iter().zip(half_keys(sweeps.key, sweep)).enumerate() {
            let (Packed { states, digits, scales }, others) =
                (&packed[half], &packed[1 - half].states);
            let ((columns, terms), table) = (side.weight.dims2()?, gpu.kept.table(side.units)?);
            let is_last = side.is_visible && sweep + 1 == sweeps.count;
            let layer = [
                OutU32(states, states.elem_count()),
                if is_last { Out(visible, cells) } else { Null },
                InWords(others),
                InWords(digits),
                In(scales, scales.elem_count()),
                Size(len),
                Size(terms),
                In(side.bias, columns),
                table.entries(),
                Size(columns),
            ];
            let arguments = [&layer[..], &sweeps.heat(sweep, key, side.is_visible)].concat();
            let warps = len.div_ceil(TILE) * 2 * columns.div_ceil(TILE);
            gpu.launch("draw_by_bytes", warps * WARP, &arguments)?;
        }
    }
    Ok(())
}
