//! Sweeps by cuBLAS, which suit every kind of unit.

use super::Side;
use crate::Result;
use crate::kernel::cuda::Argument::{In, Null, Out, Size};
use crate::kernel::cuda::{Gpu, WARP};
use crate::kernel::draw_words::draw_words;
use crate::kernel::sweep::half_keys;
use crate::kernel::{Kernel, Precision, Product, Sweeps, scratch};

pub fn sweep(gpu: &Gpu, sides: &[Side; 2], sweeps: Sweeps) -> Result<()> {
    let (visible, len) = (&sweeps.chains.states, sweeps.chains.states.dim(0)?);
    let buffer = |side: &Side| scratch((len, side.units.columns()), visible.device());
    let (states, inputs) =
        ([&buffer(&sides[0])?, visible], [&buffer(&sides[0])?, &buffer(&sides[1])?]);
    sweeps.excess.map_or(Ok(()), |excess| gpu.clear(excess))?;
    for sweep in 0..sweeps.count {
        for (half, (side, key)) in sides.iter().zip(half_keys(sweeps.key, sweep)).enumerate() {
            Product::new(inputs[half], states[1 - half], &side.weight.t()?, Precision::F32)
                .run()?;
            let (columns, table) = (side.units.columns(), gpu.kept.table(side.units)?);
            let (cells, bias) = (len * columns, In(side.bias, columns));
            let (own, inputs) = (states[half], In(inputs[half], cells));
            let layer =
                [Out(own, cells), inputs, bias, table.entries(), Size(table.units), Size(columns)];
            let arguments = [&layer[..], &sweeps.heat(sweep, key, side.is_visible)].concat();
            gpu.launch("draw_layer", table.threads(len), &arguments)?;
            if side.units.document_length().is_some() {
                // That draws the known documents too.
                draw_words(gpu, own, side.units, sweeps.chains.streams.as_ref(), key)?;
                sweeps.clamp_on(gpu)?;
            }

            let Some(excess) = sweeps.excess else { continue };
            let (inputs, [base, stride]) = (
                if side.is_visible { inputs } else { Null },
                sweeps.base_arguments(side.is_visible),
            );
            let arguments =
                [Out(excess, len), In(own, cells), inputs, bias, base, stride, Size(columns)];
            gpu.launch("add_excess", len * WARP, &arguments)?;
        }
    }
    Ok(())
}
