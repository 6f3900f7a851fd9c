//! Why a call fails.

use std::cell::RefCell;
use std::ffi::{CString, c_char};

use crate::{Out, tally};

/// `CUresult`, as cuda.h numbers it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Status {
    Success = 0,
    InvalidValue = 1,
    OutOfMemory = 2,
    NotInitialized = 3,
    InvalidDevice = 101,
    InvalidImage = 200,
    InvalidContext = 201,
    NoBinaryForGpu = 209,
    InvalidHandle = 400,
    IllegalState = 401,
    NotFound = 500,
    IllegalAddress = 700,
    LaunchFailed = 719,
    NotSupported = 801,
    CaptureUnsupported = 900,
    CaptureInvalidated = 901,
    CaptureMerge = 902,
    CaptureUnmatched = 903,
    CaptureUnjoined = 904,
    CaptureIsolation = 905,
    CaptureWrongThread = 908,
}

pub struct Refusal {
    pub status: Status,
    pub reason: String,
}

pub type Result<T = ()> = std::result::Result<T, Refusal>;

macro_rules! refusal {
    ($status:ident, $($reason:tt)+) => {
        $crate::refusal::Refusal {
            status: $crate::refusal::Status::$status,
            reason: format!($($reason)+),
        }
    };
}

macro_rules! require {
    ($condition:expr, $($refusal:tt)+) => {
        if !$condition {
            return Err($crate::refusal::refusal!($($refusal)+));
        }
    };
}

pub(crate) use {refusal, require};

thread_local!(static LAST_REASON: RefCell<CString> = RefCell::default());

/// Prints a refusal too, since the caller may be a destructor, which would drop it.
pub fn report(outcome: Result) -> Status {
    let Err(Refusal { status, reason }) = outcome else { return Status::Success };
    eprintln!("cuda-simulator: {reason}");
    tally::add("refusals", 1);
    let _ = LAST_REASON.try_with(|last| last.replace(CString::new(reason).unwrap_or_default()));
    status
}

/// The reason for this thread's last refusal, which says more than its code would.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorString(_status: u32, out: Out<*const c_char>) -> Status {
    out.write(LAST_REASON.with_borrow(|reason| reason.as_ptr()));
    Status::Success
}
