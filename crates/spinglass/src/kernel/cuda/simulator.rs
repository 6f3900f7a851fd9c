//! What tests ask of the simulated driver, which scripts/with-simulator loads.

use std::ffi::{CStr, CString, c_char};

use libloading::os::unix::Library;

use super::launch::{Launch, Parameter};

unsafe fn function<F: Copy>(name: &str) -> F {
    // SAFETY: the caller vouches for the type, and the simulator is never unloaded.
    *unsafe { Library::this().get(name) }.expect("this test needs scripts/with-simulator")
}

/// What this thread has asked of the GPU since it last called this: kernels by their names, and
/// `gemm`, `graph`, `allocate`, `upload` and `wait`.
fn take_calls() -> Vec<String> {
    // SAFETY: it has this type, and gives a C string that lasts until its next call.
    let lines = unsafe {
        CStr::from_ptr(function::<extern "C" fn() -> *const c_char>("simulator_take_calls")())
    };
    lines.to_string_lossy().lines().map(String::from).collect()
}

/// What `body` gives, and the calls that it makes.
pub fn with_calls<T>(body: impl FnOnce() -> T) -> (T, Vec<String>) {
    take_calls();
    (body(), take_calls())
}

pub fn count(calls: &[String], name: &str) -> usize {
    calls.iter().filter(|&call| call == name).count()
}

/// Runs `body` on a driver with a defect, such as `no-graphs`.
pub fn with_defect<T>(name: &str, body: impl FnOnce() -> T) -> T {
    // SAFETY: it has this type.
    let set = unsafe { function::<extern "C" fn(*const c_char)>("simulator_set_defect") };
    set(CString::new(name).expect("it is plain text").as_ptr());
    let result = body();
    set(c"".as_ptr());
    result
}

/// Tells it the types and lengths of a launch's arguments, which a driver never learns.
pub(super) fn describe(launch: &Launch) {
    let line = |it: &Parameter| match it.extent {
        Some((len, size)) => format!("{} {}\n", it.type_name, len * size),
        None => format!("{}\n", it.type_name),
    };
    let lines = CString::new(String::from_iter(launch.parameters.iter().map(line)));
    // SAFETY: it has this type.
    let tell =
        unsafe { function::<extern "C" fn(*const c_char)>("simulator_describe_next_launch") };
    tell(lines.expect("it is plain text").as_ptr());
}

/// How many barriers the kernels' source has.
pub fn barriers() -> i32 {
    // SAFETY: it has this type.
    unsafe { function::<extern "C" fn() -> i32>("simulator_barriers")() }
}
