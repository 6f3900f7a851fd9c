//! Ctrl-C asks a run to save and stop, and a second one ends it at once. SIGTERM and SIGHUP only
//! ask, however often they come, since a logout or a scheduler may send several together.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;

static REQUESTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// To be called once.
pub fn listen() -> Result<()> {
    ctrlc::set_handler(|| {
        if REQUESTED.swap(true, Ordering::Relaxed) {
            std::process::exit(1);
        }
    })?;
    #[cfg(unix)]
    for signal in [libc::SIGTERM, libc::SIGHUP].into_iter().filter(|&it| !is_ignored(it)) {
        signal_hook::flag::register(signal, REQUESTED.clone())?;
    }
    Ok(())
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}

/// `nohup` works by starting a program with SIGHUP ignored, which a handler would undo.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
