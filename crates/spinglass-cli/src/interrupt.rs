//! Ctrl-C asks a run to save and stop. A second one ends it at once.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

static REQUESTED: AtomicBool = AtomicBool::new(false);

pub fn listen() -> Result<(), ctrlc::Error> {
    static LISTENING: Once = Once::new();
    let mut result = Ok(());
    LISTENING.call_once(|| {
        result = ctrlc::set_handler(|| {
            if REQUESTED.swap(true, Ordering::Relaxed) {
                std::process::exit(1);
            }
        });
    });
    result
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}
