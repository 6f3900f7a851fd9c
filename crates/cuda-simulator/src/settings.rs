//! What kind of GPU is simulated, and how closely it is watched.

use std::cell::Cell;
use std::env;
use std::ffi::{CStr, c_char};
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::kernel::simulator_barriers;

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

/// No CUDA error would say which variable is wrong, so this ends the process.
fn variable<T>(name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Option<T> {
    let text = env::var(format!("CUDA_SIMULATOR_{name}")).ok().filter(|text| !text.is_empty())?;
    parse(&text).or_else(|| {
        eprintln!("cuda-simulator: CUDA_SIMULATOR_{name} must be {expected}, not `{text}`");
        // SAFETY: unlike `exit`, it runs no handler that would wait for these settings.
        unsafe { libc::_exit(2) }
    })
}

fn number(name: &str, default: usize) -> usize {
    variable(name, "a whole number", |text| text.parse::<u32>().ok()).map_or(default, |it| it as _)
}

/// The defaults are an H100's.
pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let capability = number("CAPABILITY", 90);
    let shared_kilobytes = match capability {
        ..80 => 64,
        80 => 163,
        90..110 => 227,
        _ => 99,
    };
    let defect = variable("DEFECT", "no-graphs, lossy-graphs or barrier-N", Defect::named);
    Settings {
        checks: number("CHECKS", cfg!(test).into()) != 0,
        capability,
        memory_bytes: number("MEGABYTES", 80_000) * 1_000_000,
        shared_bytes: number("SHARED_BYTES", shared_kilobytes << 10),
        counts: variable("COUNTS", "a path", |text| Some(text.into())),
        defect: defect.unwrap_or(Defect::None),
    }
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
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "no-graphs" => Self::NoGraphs,
            "lossy-graphs" => Self::LossyGraphs,
            _ => {
                let number = name.strip_prefix("barrier-")?.parse().ok()?;
                (0..simulator_barriers())
                    .contains(&number)
                    .then_some(Self::OmittedBarrier(number))?
            }
        })
    }

    pub fn current() -> Self {
        OWN_DEFECT.get().unwrap_or(SETTINGS.defect)
    }
}

/// Gives this thread alone a defect, since tests run side by side. Any other name takes it away.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn simulator_set_defect(name: *const c_char) {
    // SAFETY: the caller passes a C string.
    OWN_DEFECT.set(Defect::named(&unsafe { CStr::from_ptr(name) }.to_string_lossy()));
}
