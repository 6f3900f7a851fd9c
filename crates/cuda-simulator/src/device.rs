//! The one GPU, and who may call it: a process that has started CUDA, on a thread with a context.

use std::cell::Cell;
use std::ffi::c_char;
use std::process;
use std::sync::{LazyLock, Mutex, OnceLock};

use crate::blas::Blas;
use crate::capture::Captures;
use crate::graph::Graph;
use crate::handles::{Handle, Handles};
use crate::launch::{Function, Module};
use crate::memory::Memory;
use crate::refusal::{Result, Status, refusal, report, require};
use crate::settings::SETTINGS;
use crate::stream::{Event, Stream};
use crate::{Out, tally};

/// The only context.
pub const PRIMARY: Handle = 8;

#[derive(Default)]
pub struct Gpu {
    /// How many times the primary context has been retained, less its releases.
    holders: usize,
    pub memory: Memory,
    pub streams: Handles<Stream>,
    pub events: Handles<Event>,
    pub captures: Captures,
    pub graphs: Handles<Graph>,
    pub instantiated_graphs: Handles<Graph>,
    pub modules: Handles<Module>,
    pub functions: Handles<Function>,
    pub blas: Handles<Blas>,
}

static GPU: LazyLock<Mutex<Gpu>> = LazyLock::new(Mutex::default);
/// The process that started CUDA.
static STARTER: OnceLock<u32> = OnceLock::new();

thread_local!(static CONTEXT: Cell<Handle> = const { Cell::new(0) });

pub fn is_forked() -> bool {
    STARTER.get().is_some_and(|&starter| starter != process::id())
}

/// Makes a call that needs no context.
pub fn with_driver(call: impl FnOnce(&mut Gpu) -> Result) -> Status {
    report((|| {
        require!(STARTER.get().is_some(), NotInitialized, "cuInit has not been called");
        require!(!is_forked(), NotInitialized, "this process was forked after cuInit");
        call(&mut GPU.lock().unwrap())
    })())
}

/// Makes a call that needs one.
pub fn with_context(call: impl FnOnce(&mut Gpu) -> Result) -> Status {
    with_driver(|gpu| {
        require!(CONTEXT.get() == PRIMARY, InvalidContext, "this thread has bound no context");
        require!(gpu.holders > 0, InvalidContext, "the context has been released");
        call(gpu)
    })
}

/// Makes a call as CUDA's runtime does, which binds the primary context for its caller.
pub fn with_runtime(call: impl FnOnce(&mut Gpu) -> Result) -> Status {
    CONTEXT.set(PRIMARY);
    with_context(call)
}

fn with_device(device: i32, call: impl FnOnce(&mut Gpu) -> Result) -> Status {
    with_driver(|gpu| {
        require!(device == 0, InvalidDevice, "there is no GPU {device}");
        call(gpu)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuInit(_flags: u32) -> Status {
    STARTER.get_or_init(|| {
        // SAFETY: a preloaded library stays until the process ends.
        unsafe { libc::atexit(tally::write_counts) };
        process::id()
    });
    with_driver(|_| Ok(()))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(out: Out<i32>, ordinal: i32) -> Status {
    with_device(ordinal, |_| {
        out.write(ordinal);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(out: *mut c_char, room: i32, device: i32) -> Status {
    const NAME: &[u8] = b"CUDA simulator\0";
    with_device(device, |_| {
        require!(room >= NAME.len() as i32, InvalidValue, "the name does not fit");
        // SAFETY: the caller has that much room.
        unsafe { out.copy_from(NAME.as_ptr().cast(), NAME.len()) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(out: Out<i32>, attribute: u32, device: i32) -> Status {
    const CAPABILITY_MAJOR: u32 = 75;
    const CAPABILITY_MINOR: u32 = 76;
    const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: u32 = 97;
    const MEMORY_POOLS_SUPPORTED: u32 = 115;
    with_device(device, |_| {
        out.write(match attribute {
            CAPABILITY_MAJOR => SETTINGS.capability / 10,
            CAPABILITY_MINOR => SETTINGS.capability % 10,
            MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => SETTINGS.shared_bytes,
            MEMORY_POOLS_SUPPORTED => 1,
            _ => return Err(refusal!(NotSupported, "attribute {attribute} is not simulated")),
        } as i32);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(out: Out<Handle>, device: i32) -> Status {
    with_device(device, |gpu| {
        gpu.holders += 1;
        out.write(PRIMARY);
        Ok(())
    })
}

/// The last release resets the context, and all that it held is lost.
#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    with_device(device, |gpu| {
        require!(gpu.holders > 0, InvalidContext, "the context was not retained");
        gpu.holders -= 1;
        if gpu.holders == 0 {
            *gpu = Gpu::default();
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetCurrent(out: Out<Handle>) -> Status {
    with_driver(|_| {
        out.write(CONTEXT.get());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    with_driver(|_| {
        require!([0, PRIMARY].contains(&context), InvalidContext, "there is no such context");
        CONTEXT.set(context);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Status {
    with_context(|gpu| {
        gpu.captures.forbid_any("a wait for the whole context")?;
        gpu.wait();
        Ok(())
    })
}
