//! The GPU's memory, and the pool from which it is allocated.

use std::alloc::{Layout, alloc, dealloc};
use std::collections::BTreeMap;
use std::ops::Range;

use crate::device::{with_context, with_driver};
use crate::handles::Handle;
use crate::refusal::{Result, Status, refusal, require};
use crate::settings::SETTINGS;
use crate::{Out, tally};

pub type Address = u64;

/// An address on the GPU is the host's with this bit set, so the host faults if it follows one.
const TAG: Address = 1 << 54;
/// CUDA promises no more.
const ALIGNMENT: usize = 256;
const POOL: Handle = 9;

#[derive(Default)]
pub struct Memory {
    allocations: BTreeMap<Address, Layout>,
    used: usize,
    /// The most that has been used since the last wait. Until the next, none of it can be given back.
    pending: usize,
    /// What the pool holds, in use or not. No other program can have it.
    reserved: usize,
    /// What the pool may keep at a wait.
    release_threshold: usize,
}

impl Memory {
    /// The memory holds NaN, so that whatever reads it too soon goes wrong.
    fn allocate(&mut self, bytes: usize) -> Result<Address> {
        let left = SETTINGS.memory_bytes - self.used;
        require!(bytes <= left, OutOfMemory, "{bytes} bytes are wanted, and {left} are left");
        if bytes == 0 {
            return Ok(0);
        }
        let layout = Layout::from_size_align(bytes, ALIGNMENT).expect("the size is not vast");
        // SAFETY: the size is not zero.
        let host = unsafe { alloc(layout) };
        require!(!host.is_null(), OutOfMemory, "the host lacks {bytes} bytes");
        // SAFETY: it has just been allocated.
        unsafe { host.write_bytes(0xFF, bytes) };
        self.allocations.insert(host as Address | TAG, layout);
        self.used += bytes;
        (self.pending, self.reserved) = (self.pending.max(self.used), self.reserved.max(self.used));
        Ok(host as Address | TAG)
    }

    fn free(&mut self, address: Address) -> Result {
        let Some(layout) = self.allocations.remove(&address) else {
            require!(address == 0, InvalidValue, "what is freed is no allocation");
            return Ok(());
        };
        self.used -= layout.size();
        // SAFETY: `allocate` made it, with this layout.
        unsafe { dealloc((address ^ TAG) as *mut u8, layout) };
        Ok(())
    }

    /// The host's addresses from this one to the end of its allocation.
    pub fn rest(&self, address: Address) -> Result<Range<usize>> {
        let before = self.allocations.range(..=address).next_back();
        let end = before.map(|(start, layout)| start + layout.size() as Address);
        match end.filter(|&end| address <= end) {
            Some(end) => Ok((address ^ TAG) as usize..(end ^ TAG) as usize),
            None if address == 0 => Ok(0..0),
            None => Err(refusal!(IllegalAddress, "{address:#x} is in no allocation of the GPU")),
        }
    }

    /// The host's addresses of so many bytes.
    pub fn span(&self, address: Address, bytes: usize) -> Result<Range<usize>> {
        let rest = self.rest(address)?;
        require!(bytes <= rest.len(), IllegalAddress, "{bytes} bytes pass the end of a buffer");
        Ok(rest.start..rest.start + bytes)
    }

    /// The host has waited, and so has seen every `free` take effect.
    pub fn settle(&mut self) {
        self.pending = self.used;
        self.trim_to(self.release_threshold);
    }

    fn trim_to(&mut self, bytes: usize) {
        self.reserved = self.reserved.min(bytes.max(self.pending));
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAllocAsync(out: Out<Address>, bytes: usize, stream: Handle) -> Status {
    with_context(|gpu| {
        gpu.ensure_running(stream, "an allocation")?;
        tally::call("allocate", "allocations");
        out.write(gpu.memory.allocate(bytes)?);
        Ok(())
    })
}

/// It needs no context, since its stream has one.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeAsync(address: Address, stream: Handle) -> Status {
    with_driver(|gpu| {
        gpu.ensure_running(stream, "a release of memory")?;
        gpu.memory.free(address)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Status {
    with_context(|gpu| {
        free.write(*total.write(SETTINGS.memory_bytes) - gpu.memory.reserved);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetDefaultMemPool(out: Out<Handle>, _device: i32) -> Status {
    with_driver(|_| {
        out.write(POOL);
        Ok(())
    })
}

fn with_pool(pool: Handle, call: impl FnOnce(&mut Memory) -> Result) -> Status {
    with_driver(|gpu| {
        require!(pool == POOL, InvalidValue, "there is no such pool");
        call(&mut gpu.memory)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemPoolSetAttribute(pool: Handle, attribute: u32, value: &u64) -> Status {
    const RELEASE_THRESHOLD: u32 = 4;
    with_pool(pool, |memory| {
        require!(attribute == RELEASE_THRESHOLD, NotSupported, "that attribute is not simulated");
        memory.release_threshold = *value as usize;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemPoolTrimTo(pool: Handle, bytes: usize) -> Status {
    with_pool(pool, |memory| {
        memory.trim_to(bytes);
        Ok(())
    })
}
