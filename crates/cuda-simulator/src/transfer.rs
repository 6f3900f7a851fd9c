//! Copies to, from and within the GPU.

use crate::device::{Gpu, with_context};
use crate::handles::Handle;
use crate::memory::Address;
use crate::refusal::{Result, Status, require};
use crate::tally;
use crate::work::overlap;

fn with_stream(stream: Handle, call: impl FnOnce(&mut Gpu) -> Result) -> Status {
    with_context(|gpu| gpu.ensure_running(stream, "a copy").and_then(|()| call(gpu)))
}

/// Either may be null if there is nothing to copy.
unsafe fn copy(to: usize, from: usize, bytes: usize) {
    if bytes > 0 {
        // SAFETY: the caller vouches for both.
        unsafe { (to as *mut u8).copy_from_nonoverlapping(from as *const u8, bytes) };
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    to: Address,
    from: *const u8,
    bytes: usize,
    stream: Handle,
) -> Status {
    with_stream(stream, |gpu| {
        // SAFETY: the caller vouches for the host's memory.
        unsafe { copy(gpu.memory.span(to, bytes)?.start, from as usize, bytes) };
        tally::call("upload", "uploads");
        tally::add("bytes_uploaded", bytes);
        Ok(())
    })
}

/// Despite its name it waits, since the host's memory is never pinned here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoHAsync_v2(
    to: *mut u8,
    from: Address,
    bytes: usize,
    stream: Handle,
) -> Status {
    with_stream(stream, |gpu| {
        // SAFETY: the caller vouches for the host's memory.
        unsafe { copy(to as usize, gpu.memory.span(from, bytes)?.start, bytes) };
        tally::add("bytes_downloaded", bytes);
        gpu.wait();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyDtoDAsync_v2(
    to: Address,
    from: Address,
    bytes: usize,
    stream: Handle,
) -> Status {
    with_stream(stream, |gpu| {
        let (to, from) = (gpu.memory.span(to, bytes)?, gpu.memory.span(from, bytes)?);
        require!(!overlap(&to, &from), InvalidValue, "a copy overlaps its source");
        // SAFETY: both lie in allocations, and apart.
        unsafe { copy(to.start, from.start, bytes) };
        tally::launched("memcpy");
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8Async(to: Address, byte: u8, bytes: usize, stream: Handle) -> Status {
    with_stream(stream, |gpu| {
        // SAFETY: it lies in an allocation, or is empty.
        unsafe { (gpu.memory.span(to, bytes)?.start as *mut u8).write_bytes(byte, bytes) };
        tally::launched("memset");
        Ok(())
    })
}
