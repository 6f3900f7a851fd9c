//! CUDA's rules for contexts, forks, memory and capture.

use std::thread;

use super::*;
use crate::blas::{
    BlasStatus, cublasCreate_v2, cublasGemmEx, cublasSetStream_v2, cublasSetWorkspace_v2,
};
use crate::device::cuCtxSynchronize;
use crate::memory::{
    cuDeviceGetDefaultMemPool, cuMemFreeAsync, cuMemGetInfo_v2, cuMemPoolSetAttribute,
    cuMemPoolTrimTo,
};
use crate::stream::cuStreamSynchronize;
use crate::transfer::cuMemsetD8Async;

/// How a forked process ends, as `waitpid` gives it.
fn in_child(body: impl FnOnce() -> i32) -> i32 {
    let mut status = 0;
    // SAFETY: the child ends without running the parent's destructors.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(body()),
            child => libc::waitpid(child, &mut status, 0),
        }
    };
    status
}

#[test]
fn a_thread_must_bind_the_context_to_look_up_a_kernel() {
    let _turn = start();
    let module = own_module();
    // SAFETY: the name is a C string.
    let look_up = move || unsafe {
        cuModuleGetFunction(&mut MaybeUninit::uninit(), module, c"clear".as_ptr())
    };
    assert_eq!(thread::spawn(look_up).join().unwrap(), Status::InvalidContext);
    succeeds(look_up());
}

#[test]
fn a_forked_process_cannot_use_cuda_or_start_it_again() {
    let _turn = start();
    let are_refused = || [cuCtxSynchronize(), cuInit(0)] == [Status::NotInitialized; 2];
    assert_eq!(in_child(|| i32::from(!are_refused())), 0);
}

#[test]
fn the_host_faults_if_it_reads_the_memory_of_the_gpu() {
    let _turn = start();
    let address = upload(&[0i32]) as *const i32;
    // SAFETY: it is not, and the child is there to be killed.
    assert_eq!(libc::WTERMSIG(in_child(|| unsafe { address.read_volatile() })), libc::SIGSEGV);
}

#[test]
fn memory_starts_as_nan_and_cannot_be_used_past_its_end_or_once_freed() {
    let _turn = start();
    let address = made(|out| cuMemAllocAsync(out, 8, 0));
    assert!(download::<2>(address).iter().all(|value| value.is_nan()));
    assert_eq!(cuMemsetD8Async(address + 4, 0, 5, 0), Status::IllegalAddress);
    succeeds(cuMemFreeAsync(address, 0));
    assert_eq!(cuMemsetD8Async(address, 0, 1, 0), Status::IllegalAddress);
    assert_eq!(cuMemFreeAsync(address, 0), Status::InvalidValue);
    assert_eq!(cuMemAllocAsync(&mut MaybeUninit::uninit(), 1 << 40, 0), Status::OutOfMemory);
}

#[test]
fn a_pool_that_keeps_freed_memory_gives_it_back_only_when_trimmed_after_a_wait() {
    let _turn = start();
    let free_bytes = || made(|out| cuMemGetInfo_v2(out, &mut MaybeUninit::uninit()));
    let pool = made(|out| cuDeviceGetDefaultMemPool(out, 0));
    succeeds(cuMemPoolSetAttribute(pool, 4, &u64::MAX));
    succeeds(cuCtxSynchronize());
    succeeds(cuMemPoolTrimTo(pool, 0));
    let before = free_bytes();
    succeeds(cuMemFreeAsync(upload(&[0u8; 1000]), 0));
    succeeds(cuMemPoolTrimTo(pool, 0));
    succeeds(cuCtxSynchronize());
    assert_eq!(free_bytes(), before - 1000);
    succeeds(cuMemPoolTrimTo(pool, 0));
    assert_eq!(free_bytes(), before);
}

#[test]
fn a_wait_a_copy_or_an_allocation_spoils_a_capture() {
    let _turn = start();
    type Breach = fn(Handle) -> Status;
    let breaches: [(Breach, Status); _] = [
        (|own| cuStreamSynchronize(own), Status::CaptureUnsupported),
        (|_| cuCtxSynchronize(), Status::CaptureUnsupported),
        (|own| cuMemAllocAsync(&mut MaybeUninit::uninit(), 4, own), Status::CaptureUnsupported),
        (|own| cuMemsetD8Async(0, 0, 0, own), Status::CaptureUnsupported),
        (|own| join(own, stream()), Status::CaptureIsolation),
    ];
    for (breach, refusal) in breaches {
        let own = captured_stream();
        assert_eq!([breach(own), end_capture(own)], [refusal, Status::CaptureInvalidated]);
        succeeds(cuStreamSynchronize(own));
    }
}

#[test]
fn two_captures_cannot_be_joined() {
    let _turn = start();
    let [own, other] = [captured_stream(), captured_stream()];
    assert_eq!(join(own, other), Status::CaptureMerge);
    assert_eq!([own, other].map(end_capture), [Status::CaptureInvalidated, Status::Success]);
}

#[test]
fn a_capture_must_end_where_it_began_with_every_stream_joined() {
    let _turn = start();
    let ([out, one], origin, other) =
        ([0f32, 1.0].map(|it| upload(&[it])), captured_stream(), stream());
    succeeds(join(other, origin));
    succeeds(add(other, out, one));
    assert_eq!(end_capture(other), Status::CaptureUnmatched);
    let elsewhere = thread::spawn(move || {
        succeeds(cuCtxSetCurrent(crate::device::PRIMARY));
        end_capture(origin)
    });
    assert_eq!(elsewhere.join().unwrap(), Status::CaptureWrongThread);
    assert_eq!(end_capture(origin), Status::CaptureUnjoined);
}

#[test]
fn cublas_reads_by_columns_and_needs_a_workspace_in_a_capture() {
    let _turn = start();
    let (mut handle, workspace) = (MaybeUninit::new(0), upload(&[0u8; 256]));
    assert_eq!(cublasCreate_v2(&mut handle), BlasStatus::Success);
    // SAFETY: it was made with a value.
    let handle = unsafe { handle.assume_init() };
    let (a, b, c) = (upload(&[1f32, 2.0, 3.0, 4.0]), upload(&[1f32, 10.0]), upload(&[f32::NAN; 2]));
    let [alpha, beta] = [&2f32, &0f32].map(|scalar| std::ptr::from_ref(scalar).cast());
    // SAFETY: the scalars are f32, as the compute type 68 is.
    let multiply = |transposed, leading| unsafe {
        cublasGemmEx(
            handle, transposed, 0, 2, 1, 2, alpha, a, 0, leading, b, 0, 2, beta, c, 0, 2, 68, -1,
        )
    };
    assert_eq!((multiply(0, 2), download(c)), (BlasStatus::Success, [62.0, 84.0]));
    assert_eq!((multiply(1, 2), download(c)), (BlasStatus::Success, [42.0, 86.0]));
    assert_eq!(
        [multiply(0, 1), multiply(0, 3)],
        [BlasStatus::InvalidValue, BlasStatus::ExecutionFailed]
    );

    let stream = captured_stream();
    assert_eq!(cublasSetStream_v2(handle, stream), BlasStatus::Success);
    assert_eq!(cublasSetWorkspace_v2(handle, workspace, 256), BlasStatus::Success);
    assert_eq!(multiply(0, 2), BlasStatus::Success);
    assert_eq!(cublasSetStream_v2(handle, stream), BlasStatus::Success);
    assert_eq!(multiply(0, 2), BlasStatus::ExecutionFailed);
    assert_eq!(end_capture(stream), Status::CaptureInvalidated);
}
