//! Launches of our own kernels.

use candle_core::{DType, Tensor};

use super::{Gpu, narrow};
use crate::{Key, Result};

/// Threads in a block and in a warp, as kernel.cuh has them.
pub const BLOCK: usize = 256;
pub const WARP: usize = 32;

/// What is passed for one parameter. A tensor comes with the length that the kernel relies on.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    In(&'a Tensor, usize),
    InU8(&'a Tensor, usize),
    InU32(&'a Tensor, usize),
    InF64(&'a Tensor, usize),
    Out(&'a Tensor, usize),
    OutF64(&'a Tensor, usize),
    /// No buffer, where one is optional.
    Null,
    Size(usize),
    Float(f32),
    Random(Key),
}

#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub blocks: u32,
    pub block_size: u32,
}

/// An argument as the device gets it.
#[cfg_attr(not(test), allow(dead_code, reason = "only the simulator checks types and extents"))]
pub(super) struct Parameter {
    /// An address, or a value in the low bytes.
    pub bits: u64,
    /// As the kernel's source spells it.
    pub type_name: &'static str,
    /// A buffer's elements, and their size in bytes.
    pub extent: Option<(usize, usize)>,
}

impl Gpu {
    /// Queues `threads` threads of a `KERNEL` from all.cu.
    pub fn launch(&self, kernel: &str, threads: usize, arguments: &[Argument]) -> Result<()> {
        if threads == 0 {
            return Ok(()); // CUDA refuses an empty grid.
        }
        let blocks = narrow(threads.div_ceil(BLOCK))?;
        let arguments = std::iter::once(Argument::Size(threads)).chain(arguments.iter().copied());
        let parameters: Vec<_> = arguments.map(|it| self.parameter(it)).collect::<Result<_>>()?;
        let grid = Grid { blocks, block_size: BLOCK as u32 };
        // SAFETY: each buffer has its stated type and length, and the simulator's tests show that
        // every body states what its kernel takes.
        unsafe { self.backend.launch(kernel, grid, &parameters) }
    }

    fn parameter(&self, argument: Argument) -> Result<Parameter> {
        let value = |type_name, bits| Ok(Parameter { bits, type_name, extent: None });
        let buffer = |type_name, dtype: DType, tensor, len| {
            let bits = self.memory(tensor, dtype, len)?.address;
            Ok(Parameter { bits, type_name, extent: Some((len, dtype.size_in_bytes())) })
        };
        match argument {
            Argument::In(tensor, len) => buffer("In<float>", DType::F32, tensor, len),
            Argument::InU8(tensor, len) => buffer("In<uint8_t>", DType::U8, tensor, len),
            Argument::InU32(tensor, len) => buffer("In<uint32_t>", DType::U32, tensor, len),
            Argument::InF64(tensor, len) => buffer("In<double>", DType::F64, tensor, len),
            Argument::Out(tensor, len) => buffer("Out<float>", DType::F32, tensor, len),
            Argument::OutF64(tensor, len) => buffer("Out<double>", DType::F64, tensor, len),
            Argument::Null => value("nullptr", 0),
            Argument::Size(size) => value("size_t", size as u64),
            Argument::Float(number) => value("float", number.to_bits().into()),
            Argument::Random(Key([low, high])) => {
                value("Key", u64::from(high) << 32 | u64::from(low))
            }
        }
    }
}
