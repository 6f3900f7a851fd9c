//! What kind of GPU is simulated, and how closely it is watched.

use std::cell::Cell;
use std::env;
use std::ffi::{CStr, c_char};
use std::path::PathBuf;
use std::sync::LazyLock;

/// Read from variables whose names start with `CUDA_SIMULATOR_`.
pub struct Settings {
    /// Whether our kernels' indices are checked, and kernels and graphs are watched for races.
    pub checks: bool,
    /// The compute capability, without its point.
    pub capability: usize,
    pub memory_bytes: usize,
    /// The most shared memory that a block may ask for.
    pub shared_bytes: usize,
    /// Where the counts are written as the process ends.
    pub counts: Option<PathBuf>,
    defect: Defect,
}

fn variable(name: &str) -> Option<String> {
    env::var(format!("CUDA_SIMULATOR_{name}")).ok()
}

fn number(name: &str, default: usize) -> usize {
    variable(name).map_or(default, |text| text.parse().expect("the setting is a whole number"))
}

/// The defaults are an H100's.
pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    checks: number("CHECKS", cfg!(test).into()) != 0,
    capability: number("CAPABILITY", 90),
    memory_bytes: number("MEGABYTES", 80_000) * 1_000_000,
    shared_bytes: number("SHARED_BYTES", 227 << 10),
    counts: variable("COUNTS").map(PathBuf::from),
    defect: Defect::named(&variable("DEFECT").unwrap_or_default()),
});

/// A fault on purpose, which a test expects to be noticed.
#[derive(Clone, Copy, PartialEq)]
pub enum Defect {
    None,
    /// No capture can begin.
    NoGraphs,
    /// A graph leaves out its last call.
    LossyGraphs,
    /// Our kernels pass the barrier of this number without waiting.
    OmittedBarrier(i32),
}

thread_local!(static OWN_DEFECT: Cell<Option<Defect>> = const { Cell::new(None) });

impl Defect {
    fn named(name: &str) -> Self {
        match name {
            "" => Self::None,
            "no-graphs" => Self::NoGraphs,
            "lossy-graphs" => Self::LossyGraphs,
            _ => {
                let number = name.strip_prefix("barrier-").and_then(|number| number.parse().ok());
                Self::OmittedBarrier(number.expect("there is a defect of that name"))
            }
        }
    }

    pub fn current() -> Self {
        OWN_DEFECT.get().unwrap_or(SETTINGS.defect)
    }
}

/// Gives this thread alone a defect, since tests run side by side.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn simulator_set_defect(name: *const c_char) {
    // SAFETY: the caller passes a C string.
    OWN_DEFECT.set(Some(Defect::named(&unsafe { CStr::from_ptr(name) }.to_string_lossy())));
}
