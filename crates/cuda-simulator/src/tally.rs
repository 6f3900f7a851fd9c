//! Counts of what a program has asked of the GPU.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::fs;
use std::sync::Mutex;

use crate::device::is_forked;
use crate::settings::SETTINGS;

/// By group and then by name.
type Counts = BTreeMap<&'static str, BTreeMap<&'static str, usize>>;

static COUNTS: Mutex<Counts> = Mutex::new(Counts::new());

thread_local! {
    /// A line for each call, once the thread has asked for them.
    static CALLS: RefCell<Option<String>> = const { RefCell::new(None) };
    static TAKEN: RefCell<CString> = RefCell::default();
}

fn add_to(group: &'static str, name: &'static str, amount: usize) {
    // Another thread may have held the lock as the process was forked.
    if !is_forked() {
        *COUNTS.lock().unwrap().entry(group).or_default().entry(name).or_default() += amount;
    }
}

pub fn add(total: &'static str, amount: usize) {
    add_to("totals", total, amount);
}

/// Notes a call that adds one to a total.
pub fn call(name: &'static str, total: &'static str) {
    add(total, 1);
    let _ = CALLS.try_with(|calls| {
        calls.borrow_mut().iter_mut().for_each(|lines| lines.extend([name, "\n"]));
    });
}

/// A kernel or a product that the host has asked for by itself.
pub fn launched(name: &'static str) {
    call(name, "launches");
    add_to("launched", name, 1);
}

/// One that a graph has run.
pub fn replayed(name: &'static str) {
    add_to("replayed", name, 1);
}

pub extern "C" fn write_counts() {
    if let Some(path) = SETTINGS.counts.as_ref().filter(|_| !is_forked()) {
        // Maps from plain words to numbers print as JSON.
        let json = format!("{:?}\n", COUNTS.lock().unwrap());
        if let Err(cause) = fs::write(path, json) {
            eprintln!("cuda-simulator: cannot write {}: {cause}", path.display());
        }
    }
}

/// This thread's calls since it last asked, in order. The text lasts until it asks again.
#[unsafe(no_mangle)]
pub extern "C" fn simulator_take_calls() -> *const c_char {
    let lines = CALLS.replace(Some(String::new())).unwrap_or_default();
    TAKEN.set(CString::new(lines).unwrap_or_default());
    TAKEN.with_borrow(|taken| taken.as_ptr())
}
