//! Modules, their functions, and launches. A module's code is not read: it only says whose kernels
//! are meant.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};

use crate::Out;
use crate::description::take_limits;
use crate::device::with_context;
use crate::handles::Handle;
use crate::kernel::{Grid, Kernel, Source};
use crate::memory::{Address, Memory};
use crate::refusal::{Result, Status, refusal, require};
use crate::settings::{Defect, SETTINGS};
use crate::work::{Access, Work};

/// As kernel.cuh has it.
const MOST_PARAMETERS: usize = 25;
/// The shared memory that a kernel may have without asking for more.
const DEFAULT_SHARED_BYTES: usize = 48 << 10;

pub struct Module {
    /// candle's kernels come as text, and ours as a fat binary.
    ptx: Option<String>,
    functions: HashMap<String, Handle>,
}

pub struct Function {
    kernel: &'static Kernel,
    most_room_bytes: usize,
}

struct Launch {
    kernel: &'static Kernel,
    grid: Grid,
    arguments: Vec<u64>,
    /// The most bytes of each.
    limits: Vec<usize>,
    /// Unless it is 0, the kernel reads its arguments there when it runs.
    stored: Address,
}

impl Launch {
    /// One of our kernels takes an array of words and their address, and candle's take plain arguments.
    unsafe fn new(kernel: &'static Kernel, grid: Grid, pointers: *const *const u8) -> Result<Self> {
        let read = |parameter: usize, offset: usize, bytes: usize| {
            let mut word = [0; size_of::<u64>()];
            // SAFETY: the caller has a pointer to each argument, and each has the size of its type.
            unsafe { word.as_mut_ptr().copy_from((*pointers.add(parameter)).add(offset), bytes) };
            u64::from_le_bytes(word)
        };
        let limits = take_limits(kernel)?;
        if kernel.source == Source::Candle {
            let parameters = kernel.parameters.iter().enumerate();
            let arguments = parameters.map(|(number, it)| read(number, 0, it.bytes())).collect();
            return Ok(Self { kernel, grid, arguments, limits, stored: 0 });
        }
        let mut arguments = Vec::from_iter((0..MOST_PARAMETERS).map(|word| read(0, 8 * word, 8)));
        let spare = arguments.split_off(kernel.parameters.len());
        let name = kernel.name;
        require!(spare.iter().all(|&word| word == 0), InvalidValue, "{name}: too many arguments");
        let is_whole = grid.block_size >= 32 && grid.block_size.is_power_of_two();
        require!(is_whole, InvalidValue, "{name}: a block must be a power of two of warps");
        Ok(Self { kernel, grid, arguments, limits, stored: read(1, 0, 8) })
    }
}

impl Work for Launch {
    fn name(&self) -> &'static str {
        self.kernel.name
    }

    fn run(&self, memory: &Memory) -> Result<Vec<Access>> {
        if self.stored == 0 {
            return self.kernel.run(&self.grid, &self.arguments, &self.limits, memory);
        }
        let words = memory.span(self.stored, size_of_val(&self.arguments[..]))?;
        require!(words.start.is_multiple_of(8), IllegalAddress, "the arguments are out of line");
        // SAFETY: they lie in an allocation, and are copied before anything can change them.
        let stored = unsafe { std::slice::from_raw_parts(words.start as _, self.arguments.len()) };
        self.kernel.run(&self.grid, &Vec::from(stored), &self.limits, memory)
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadData(out: Out<Handle>, image: *const c_char) -> Status {
    const FAT_BINARY: u32 = 0xBA55ED50;
    with_context(|gpu| {
        // SAFETY: an image is a fat binary or a C string of PTX, and either is longer than a word.
        let ptx = unsafe {
            let is_text = image.cast::<u32>().read_unaligned() != FAT_BINARY;
            is_text.then(|| CStr::from_ptr(image).to_string_lossy().into_owned())
        };
        let is_valid = ptx.as_ref().is_none_or(|text| text.contains(".target"));
        require!(is_valid, InvalidImage, "a module is neither PTX nor a fat binary");
        require!(SETTINGS.capability >= 75, NoBinaryForGpu, "the module has no code for this GPU");
        out.write(gpu.modules.insert(Module { ptx, functions: HashMap::new() }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleUnload(module: Handle) -> Status {
    with_context(|gpu| {
        let mut functions = gpu.modules.remove(module)?.functions.into_values();
        functions.try_for_each(|function| gpu.functions.remove(function).map(drop))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(
    out: Out<Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    // SAFETY: the caller passes a C string.
    let name = &*unsafe { CStr::from_ptr(name) }.to_string_lossy();
    with_context(|gpu| {
        let Module { ptx, functions } = gpu.modules.get(module)?;
        if !functions.contains_key(name) {
            let is_there = ptx.as_ref().is_none_or(|it| it.contains(&format!(".entry {name}(")));
            require!(is_there, NotFound, "the module has no kernel {name}");
            let own = if SETTINGS.checks { Source::OwnChecked } else { Source::Own };
            let kernel = Kernel::find(name, if ptx.is_some() { Source::Candle } else { own })?;
            let function = Function { kernel, most_room_bytes: DEFAULT_SHARED_BYTES };
            functions.insert(name.into(), gpu.functions.insert(function));
        }
        out.write(functions[name]);
        Ok(())
    })
}

/// The arrays that a kernel declares are not counted as shared memory.
#[unsafe(no_mangle)]
pub extern "C" fn cuFuncGetAttribute(out: Out<i32>, attribute: u32, function: Handle) -> Status {
    const SHARED_SIZE_BYTES: u32 = 1;
    with_context(|gpu| {
        require!(attribute == SHARED_SIZE_BYTES, NotSupported, "that attribute is not simulated");
        out.write(0);
        gpu.functions.get(function).map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncSetAttribute(function: Handle, attribute: u32, value: i32) -> Status {
    const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
    with_context(|gpu| {
        let is_known = attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES;
        require!(is_known, NotSupported, "that attribute is not simulated");
        let bytes = usize::try_from(value).ok().filter(|&bytes| bytes <= SETTINGS.shared_bytes);
        gpu.functions.get(function)?.most_room_bytes =
            bytes.ok_or_else(|| refusal!(InvalidValue, "no block has {value} bytes"))?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    blocks: u32,
    blocks_y: u32,
    blocks_z: u32,
    block_size: u32,
    block_size_y: u32,
    block_size_z: u32,
    room_bytes: u32,
    stream: Handle,
    arguments: *const *const u8,
    _extra: *const *const u8,
) -> Status {
    with_context(|gpu| {
        let &mut Function { kernel, most_room_bytes } = gpu.functions.get(function)?;
        let name = kernel.name;
        let is_flat = [blocks_y, blocks_z, block_size_y, block_size_z] == [1; 4];
        require!(is_flat, NotSupported, "{name}: only grids of one dimension are simulated");
        let is_possible = (1..1 << 31).contains(&blocks) && (1..=1024).contains(&block_size);
        require!(is_possible, InvalidValue, "{name}: no GPU runs {blocks} blocks of {block_size}");
        let has_room = room_bytes as usize <= most_room_bytes;
        require!(has_room, InvalidValue, "{name} has not been allowed {room_bytes} shared bytes");
        let omitted_barrier = match Defect::current() {
            Defect::OmittedBarrier(number) if kernel.source != Source::Candle => number,
            _ => -1,
        };
        let grid = Grid {
            blocks,
            block_size,
            room_bytes,
            omitted_barrier,
            has_tf32: SETTINGS.capability >= 80,
        };
        // SAFETY: the caller vouches for the arguments.
        gpu.queue(stream, unsafe { Launch::new(kernel, grid, arguments) }?)
    })
}
