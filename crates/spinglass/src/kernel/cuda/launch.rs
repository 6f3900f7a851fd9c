//! Launches of our own kernels.

use candle_core::{DType, Tensor};

use super::schedule::Access;
use super::{Call, Gpu, narrow};
use crate::error::require;
use crate::{Key, Result};

/// Threads in a block and in a warp, as kernel.cuh has them.
pub const BLOCK: usize = 256;
pub const WARP: usize = 32;
pub const LARGEST_BLOCK: usize = 1024;
/// Of a kernel, likewise.
pub(super) const MOST_PARAMETERS: usize = 25;

/// What is passed for one parameter. A tensor comes with the length that the kernel relies on.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    In(&'a Tensor, usize),
    /// An input with any strides, which are passed apart.
    Strided(&'a Tensor),
    InU8(&'a Tensor, usize),
    InU32(&'a Tensor, usize),
    InF64(&'a Tensor, usize),
    /// All of a tensor of u32 that starts its storage, to be read four words at a time.
    InWords(&'a Tensor),
    Out(&'a Tensor, usize),
    OutU32(&'a Tensor, usize),
    OutF64(&'a Tensor, usize),
    /// No buffer, where one is optional.
    Null,
    Size(usize),
    Float(f32),
    Random(Key),
}

#[derive(Clone)]
pub(super) struct Launch {
    pub kernel: &'static str,
    pub grid: Grid,
    pub parameters: Vec<Parameter>,
}

impl Launch {
    /// Whether a graph of one can stand for the other. Buffers must not move, since the graph's order
    /// was derived from their addresses. Only inputs of u32 may, because no kernel writes them.
    pub fn is_like(&self, other: &Self) -> bool {
        let fixed = |it: &Parameter| {
            let stays = it.extent.is_some() && it.type_name != "In<uint32_t>";
            (it.type_name, it.extent, stays.then_some(it.bits))
        };
        (self.kernel, self.grid) == (other.kernel, other.grid)
            && self.parameters.iter().map(fixed).eq(other.parameters.iter().map(fixed))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Grid {
    pub blocks: u32,
    pub block_size: u32,
    /// Shared memory for each block, beyond the arrays that the kernel declares.
    pub room_bytes: u32,
}

/// An argument as the device gets it.
#[derive(Clone, Copy)]
pub(super) struct Parameter {
    /// An address, or a value in the low bytes.
    pub bits: u64,
    /// As the kernel's source spells it.
    pub type_name: &'static str,
    /// A buffer's elements, and their size in bytes.
    pub extent: Option<(usize, usize)>,
}

impl Parameter {
    pub fn access(&self) -> Option<Access> {
        let (len, size) = self.extent?;
        let bytes = self.bits..self.bits + (len * size) as u64;
        Some(Access { bytes, writes: self.type_name.starts_with("Out<") })
    }
}

impl Gpu {
    /// Queues `threads` threads of a `KERNEL` from all.cu.
    pub fn launch(
        &self,
        kernel: &'static str,
        threads: usize,
        arguments: &[Argument],
    ) -> Result<()> {
        self.launch_grid(kernel, threads, BLOCK, 0, arguments)
    }

    /// Queues blocks of at least `size` threads. Each gets `len` numbers from `with_own_room`, whose two
    /// arguments follow these. The room is shared memory if it fits there.
    pub fn launch_with_room(
        &self,
        kernel: &'static str,
        blocks: usize,
        size: usize,
        len: usize,
        arguments: &[Argument],
    ) -> Result<()> {
        let bytes = len * size_of::<f32>();
        let spills = bytes > self.driver.room_bytes();
        let spill =
            spills.then(|| self.buffer((blocks * len).into(), DType::F32, false)).transpose()?;
        let spill = spill.as_ref().map_or(Argument::Null, |it| Argument::Out(it, blocks * len));
        let arguments = [arguments, &[spill, Argument::Size(len)]].concat();
        let size = size.next_power_of_two().max(WARP);
        self.launch_grid(kernel, blocks * size, size, if spills { 0 } else { bytes }, &arguments)
    }

    fn launch_grid(
        &self,
        kernel: &'static str,
        threads: usize,
        block_size: usize,
        room_bytes: usize,
        arguments: &[Argument],
    ) -> Result<()> {
        if threads == 0 {
            return Ok(()); // CUDA refuses an empty grid.
        }
        let blocks = narrow(threads.div_ceil(block_size))?;
        let arguments = std::iter::once(Argument::Size(threads)).chain(arguments.iter().copied());
        let parameters: Vec<_> = arguments.map(|it| self.parameter(it)).collect::<Result<_>>()?;
        require!(parameters.len() <= MOST_PARAMETERS, "{kernel} has too many parameters");
        let grid = Grid { blocks, block_size: block_size as u32, room_bytes: narrow(room_bytes)? };
        // SAFETY: each buffer has its stated type and length, and the tests on the simulator show that
        // every body states what its kernel takes.
        unsafe { self.queue(Call::Launch(Launch { kernel, grid, parameters })) }
    }

    /// Queues the filling of a tensor with zeros.
    pub fn clear(&self, out: &Tensor) -> Result<()> {
        self.launch("clear", out.elem_count(), &[Argument::Out(out, out.elem_count())])
    }

    fn parameter(&self, argument: Argument) -> Result<Parameter> {
        let value = |type_name, bits| Ok(Parameter { bits, type_name, extent: None });
        let buffer = |type_name, dtype: DType, tensor, len| {
            let bits = self.memory(tensor, dtype, len)?.address;
            Ok(Parameter { bits, type_name, extent: Some((len, dtype.size_in_bytes())) })
        };
        match argument {
            Argument::In(tensor, len) => buffer("In<float>", DType::F32, tensor, len),
            Argument::Strided(tensor) => {
                require!(tensor.dtype() == DType::F32, "expected F32, not {:?}", tensor.dtype());
                let sides = tensor.dims().iter().zip(tensor.stride());
                let last: usize = sides.map(|(len, stride)| len.saturating_sub(1) * stride).sum();
                let extent = Some((last + 1, size_of::<f32>()));
                Ok(Parameter { bits: self.address(tensor)?, type_name: "In<float>", extent })
            }
            Argument::InU8(tensor, len) => buffer("In<uint8_t>", DType::U8, tensor, len),
            Argument::InU32(tensor, len) => buffer("In<uint32_t>", DType::U32, tensor, len),
            Argument::InF64(tensor, len) => buffer("In<double>", DType::F64, tensor, len),
            Argument::Out(tensor, len) => buffer("Out<float>", DType::F32, tensor, len),
            Argument::InWords(tensor) => {
                require!(tensor.layout().start_offset() == 0, "the words may be out of line");
                let words = buffer("In<Words>", DType::U32, tensor, tensor.elem_count())?;
                Ok(Parameter {
                    extent: Some((tensor.elem_count() / 4, size_of::<[u32; 4]>())),
                    ..words
                })
            }
            Argument::OutU32(tensor, len) => buffer("Out<uint32_t>", DType::U32, tensor, len),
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
