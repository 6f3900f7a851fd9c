//! Each rule is broken on purpose, through the functions that a program calls.

mod kernels;
mod rules;

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Out;
use crate::capture::{cuStreamBeginCapture_v2, cuStreamEndCapture};
use crate::device::{cuCtxSetCurrent, cuDevicePrimaryCtxRetain, cuInit};
use crate::handles::Handle;
use crate::launch::{cuLaunchKernel, cuModuleGetFunction, cuModuleLoadData};
use crate::memory::{Address, cuMemAllocAsync};
use crate::refusal::{Status, cuGetErrorString};
use crate::stream::{cuEventCreate, cuEventRecord, cuStreamCreate, cuStreamWaitEvent};
use crate::transfer::{cuMemcpyDtoHAsync_v2, cuMemcpyHtoDAsync_v2};

const ONE: u64 = 1f32.to_bits() as u64;

/// Binds the context. Tests take turns, since they share the GPU.
fn start() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    succeeds(cuInit(0));
    succeeds(cuCtxSetCurrent(made(|out| cuDevicePrimaryCtxRetain(out, 0))));
    turn
}

#[track_caller]
fn succeeds(status: Status) {
    assert_eq!(status, Status::Success);
}

/// What a call that must succeed writes to its result.
#[track_caller]
fn made<T>(call: impl FnOnce(Out<T>) -> Status) -> T {
    let mut out = MaybeUninit::uninit();
    succeeds(call(&mut out));
    // SAFETY: a call that succeeds has written it.
    unsafe { out.assume_init() }
}

fn last_reason() -> String {
    // SAFETY: it gives a C string.
    unsafe { CStr::from_ptr(made(|out| cuGetErrorString(0, out))) }.to_string_lossy().into()
}

fn stream() -> Handle {
    made(|out| cuStreamCreate(out, 1))
}

fn captured_stream() -> Handle {
    let stream = stream();
    succeeds(cuStreamBeginCapture_v2(stream, 1));
    stream
}

fn end_capture(stream: Handle) -> Status {
    cuStreamEndCapture(stream, &mut MaybeUninit::uninit())
}

/// Has a stream wait for all that another has been given.
fn join(waiter: Handle, other: Handle) -> Status {
    let event = made(|out| cuEventCreate(out, 0));
    succeeds(cuEventRecord(event, other));
    cuStreamWaitEvent(waiter, event, 0)
}

fn upload<T>(values: &[T]) -> Address {
    let address = made(|out| cuMemAllocAsync(out, size_of_val(values), 0));
    // SAFETY: that is the size of the values.
    succeeds(unsafe {
        cuMemcpyHtoDAsync_v2(address, values.as_ptr().cast(), size_of_val(values), 0)
    });
    address
}

fn download<const LEN: usize>(address: Address) -> [f32; LEN] {
    let mut values = [0.0; LEN];
    // SAFETY: that is the size of the values.
    succeeds(unsafe { cuMemcpyDtoHAsync_v2(values.as_mut_ptr().cast(), address, 4 * LEN, 0) });
    values
}

fn own_module() -> Handle {
    // SAFETY: only the first word of a fat binary is read.
    made(|out| unsafe { cuModuleLoadData(out, [0xBA55ED50u32].as_ptr().cast()) })
}

/// Launches one of our kernels in blocks of 256, as spinglass does.
fn launch(stream: Handle, kernel: &CStr, threads: u32, arguments: &[u64]) -> Status {
    launch_grid(
        stream,
        kernel,
        [threads.div_ceil(256), 256, 0],
        &[&[threads.into()], arguments].concat(),
    )
}

fn launch_grid(
    stream: Handle,
    kernel: &CStr,
    [blocks, size, shared]: [u32; 3],
    arguments: &[u64],
) -> Status {
    let (mut words, stored) = ([0u64; 25], 0u64);
    words[..arguments.len()].copy_from_slice(arguments);
    let pointers = [words.as_ptr().cast(), (&raw const stored).cast()];
    // SAFETY: the name is a C string, and each of our kernels takes these two arguments.
    unsafe {
        let function = made(|out| cuModuleGetFunction(out, own_module(), kernel.as_ptr()));
        let extra = std::ptr::null();
        cuLaunchKernel(function, blocks, 1, 1, size, 1, 1, shared, stream, pointers.as_ptr(), extra)
    }
}

/// Adds the first number of one buffer to that of another.
fn add(stream: Handle, out: Address, values: Address) -> Status {
    launch(stream, c"combine", 1, &[out, ONE, ONE, values])
}
