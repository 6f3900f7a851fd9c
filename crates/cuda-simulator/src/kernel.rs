//! The kernels that build.rs has compiled. kernels/entry.h has the other side of these types.

use std::ffi::{CStr, c_char};
use std::iter::successors;
use std::sync::LazyLock;

use crate::memory::Memory;
use crate::refusal::{Result, refusal, require};
use crate::work::{Access, any_two_clash};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Grid {
    pub blocks: u32,
    pub block_size: u32,
    pub room_bytes: u32,
    pub omitted_barrier: i32,
    pub has_tf32: bool,
}

#[repr(C)]
struct Word {
    bits: u64,
    bytes: usize,
    used_from: usize,
    used_to: usize,
}

/// Returns the message of a fault, or null.
type Run = unsafe extern "C" fn(&Grid, *mut Word) -> *const c_char;

/// Ours are compiled twice, with and without checks.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum Source {
    Candle,
    Own,
    OwnChecked,
}

#[repr(C)]
struct Entry {
    name: *const c_char,
    kinds: *const c_char,
    declaration: *const c_char,
    run: Run,
    source: Source,
    next: Option<&'static Entry>,
}

unsafe extern "C" {
    safe fn last_kernel() -> Option<&'static Entry>;
    safe static BARRIERS: i32;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    In,
    Out,
    /// One whose use is not checked.
    Pointer,
    Value {
        bytes: usize,
    },
}

impl Parameter {
    fn of_kind(kind: u8) -> Self {
        match kind {
            b'I' => Self::In,
            b'O' => Self::Out,
            b'P' => Self::Pointer,
            digit => Self::Value { bytes: (digit - b'0').into() },
        }
    }

    pub fn bytes(self) -> usize {
        if let Self::Value { bytes } = self { bytes } else { size_of::<u64>() }
    }
}

pub struct Kernel {
    pub name: &'static str,
    pub parameters: Vec<Parameter>,
    /// The same as its source has them, if it is ours.
    pub declaration: &'static str,
    pub source: Source,
    run: Run,
}

static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
    // SAFETY: an entry's strings are constants.
    let text = |start| unsafe { CStr::from_ptr(start) }.to_str().expect("it is ASCII");
    let kernel = |&Entry { name, kinds, declaration, run, source, .. }| {
        let parameters = text(kinds).bytes().map(Parameter::of_kind).collect();
        Kernel { name: text(name), parameters, declaration: text(declaration), source, run }
    };
    successors(last_kernel(), |entry| entry.next).map(kernel).collect()
});

impl Kernel {
    pub fn find(name: &str, source: Source) -> Result<&'static Self> {
        let found = KERNELS.iter().find(|kernel| (kernel.name, kernel.source) == (name, source));
        found.ok_or_else(|| refusal!(NotFound, "there is no kernel {name}"))
    }

    /// Each argument is in the low bytes of its number. A buffer ends at its limit or with its allocation.
    pub fn run(
        &self,
        grid: &Grid,
        arguments: &[u64],
        limits: &[usize],
        memory: &Memory,
    ) -> Result<Vec<Access>> {
        let name = self.name;
        let word = |((&parameter, &bits), &limit): ((&Parameter, &u64), &usize)| {
            let (bits, bytes) = if let Parameter::Value { bytes } = parameter {
                let fits = bytes == size_of::<u64>() || bits >> (8 * bytes) == 0;
                require!(fits, InvalidValue, "{name}: a value is too wide for its parameter");
                (bits, 0)
            } else {
                let rest = memory.rest(bits);
                let rest = rest.map_err(|it| refusal!(IllegalAddress, "{name}: {}", it.reason))?;
                (rest.start as u64, rest.len().min(limit))
            };
            Ok(Word { bits, bytes, used_from: usize::MAX, used_to: 0 })
        };
        let mut words: Vec<_> =
            self.parameters.iter().zip(arguments).zip(limits).map(word).collect::<Result<_>>()?;
        assert_eq!(words.len(), self.parameters.len());
        // SAFETY: there is a word for each parameter, and the GPU's lock keeps other launches out.
        let fault = unsafe { (self.run)(grid, words.as_mut_ptr()) };
        // SAFETY: a fault's message is a constant.
        let message = || unsafe { CStr::from_ptr(fault) }.to_string_lossy();
        require!(fault.is_null(), LaunchFailed, "{name}: {}", message());

        let used = self.parameters.iter().zip(words).filter(|(_, word)| word.used_to > 0);
        let accesses = Vec::from_iter(used.map(|(&parameter, word)| Access {
            bytes: word.used_from..word.used_to,
            may_write: parameter == Parameter::Out,
        }));
        // Our kernels promise this to the compiler, with `__restrict__`.
        let are_apart = !any_two_clash(&accesses);
        require!(are_apart, LaunchFailed, "{name}: an output overlaps another buffer");
        Ok(accesses)
    }
}

/// How many barriers our kernels have in their source.
#[unsafe(no_mangle)]
pub extern "C" fn simulator_barriers() -> i32 {
    BARRIERS
}
