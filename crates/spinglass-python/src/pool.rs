//! Threads for one job at a time.
//!
//! rayon's global pool would hang in a forked process, which inherits none of its threads, and
//! there one caller's training could hold up another's.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{env, mem, process};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;

pub struct Pool {
    pub threads: ThreadPool,
    /// How many were asked for, where 0 is one for each core.
    asked: usize,
    process: u32,
}

impl Pool {
    /// An idle pool of this size, or else a new one.
    pub fn take(py: Python, asked: usize) -> PyResult<Self> {
        if let Some(pool) = idle(py).pop().filter(|pool| pool.asked == asked) {
            return Ok(pool);
        }
        keep_candle_on_one_thread(py);
        let threads = ThreadPoolBuilder::new().num_threads(asked).stack_size(STACK_BYTES).build();
        let threads = threads.map_err(|cause| PyOSError::new_err(cause.to_string()))?;
        Ok(Self { threads, asked, process: process::id() })
    }

    pub fn give_back(self, py: Python) {
        idle(py).push(self);
    }
}

/// Python forks only while it holds the GIL, so a lock taken under the GIL is never inherited.
fn idle(_: Python) -> MutexGuard<'static, Vec<Pool>> {
    static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());
    let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    if idle.first().is_some_and(|pool| pool.process != process::id()) {
        // Dropping them would wake threads that exist only in the parent.
        mem::forget(mem::take(&mut *idle));
    }
    idle
}

/// candle has a second pool, for its stock operations, which cannot be replaced after a fork. Only
/// the environment sets its size, and with a size of 1 it starts no threads.
#[allow(unsafe_code)]
fn keep_candle_on_one_thread(_: Python) {
    const SIZE: &str = "CANDLE_NUM_THREADS";
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let before = env::var_os(SIZE);
        // SAFETY: this is what `os.environ` does, likewise under the GIL, and none of our own
        // threads exists yet.
        unsafe {
            env::set_var(SIZE, "1");
            candle_core::utils::barrier_pool();
            match before {
                Some(size) => env::set_var(SIZE, size),
                None => env::remove_var(SIZE),
            }
        }
    });
}
