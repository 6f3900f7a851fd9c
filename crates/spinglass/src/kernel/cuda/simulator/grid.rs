//! Compiles all.cu for the host, and launches its kernels through grid.h.

use std::env;
use std::ffi::{CStr, c_char};
use std::process::{self, Command};
use std::sync::LazyLock;

use libloading::Library;

use super::overlap;
use crate::error::require;
use crate::kernel::cuda::launch::{Grid, Launch, Parameter};
use crate::{Error, Result};

#[repr(C)]
struct Word {
    bits: u64,
    len: usize,
}

type Describe = unsafe extern "C" fn() -> *const c_char;
type Run = unsafe extern "C" fn(u32, u32, *const Word) -> *const c_char;

/// Built when a test first asks, so that no other build needs a C++ compiler.
static KERNELS: LazyLock<Library> = LazyLock::new(|| {
    let path = format!("{}/kernels-{}.so", env!("OUT_DIR"), process::id());
    let status = Command::new(env::var_os("CXX").unwrap_or("c++".into()))
        .args(["-std=c++17", "-O1", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"])
        // A fortified `longjmp` refuses to change stacks, and macOS hides `makecontext`.
        .args(["-U_FORTIFY_SOURCE", "-D_XOPEN_SOURCE=700", "-D_DARWIN_C_SOURCE"])
        .args(["-Wno-deprecated-declarations", "-Wno-unknown-pragmas"])
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/kernel/cuda/simulator/host.cpp"))
        .args(["-o", &path])
        .status()
        .expect("the simulator needs a C++ compiler; install one, or name it in CXX");
    assert!(status.success(), "the kernels do not compile for the host");
    // SAFETY: it is our own library, and runs nothing as it loads.
    let library = unsafe { Library::new(&path) }.expect("the kernels load");
    std::fs::remove_file(path).expect("the file is ours");
    library
});

/// Each buffer among the parameters must be alive, and of its stated extent.
pub unsafe fn run(launch: &Launch) -> Result<()> {
    let Launch { kernel, grid: Grid { blocks, block_size, .. }, ref parameters } = *launch;
    require!(
        (1..1 << 31).contains(&blocks) && (1..=1024).contains(&block_size),
        "{kernel}: CUDA refuses {blocks} blocks of {block_size}"
    );
    let missing = |_| Error::Invalid(format!("all.cu has no kernel {kernel}"));
    // SAFETY: `KERNEL` in grid.h defines both with these types, and the text is a literal.
    let (declared, run) = unsafe {
        let describe =
            KERNELS.get::<Describe>(&format!("parameters_of_{kernel}")).map_err(missing)?;
        (CStr::from_ptr(describe()), KERNELS.get::<Run>(&format!("run_{kernel}")).map_err(missing)?)
    };
    check_types(kernel, &declared.to_string_lossy(), parameters)?;
    check_outputs_are_apart(kernel, parameters)?;
    let word = |it: &Parameter| Word { bits: it.bits, len: it.extent.map_or(0, |(len, _)| len) };
    let words: Vec<Word> = parameters.iter().map(word).collect();
    // SAFETY: the words match the kernel's parameters, and it checks each index against them.
    let fault = unsafe { run(blocks, block_size, words.as_ptr()) };
    // SAFETY: a fault's message is a literal.
    require!(fault.is_null(), "{kernel}: {}", unsafe { CStr::from_ptr(fault) }.to_string_lossy());
    Ok(())
}

/// Leaves out a barrier of the kernels on this thread, if they have one of that number.
pub fn omit_barrier(number: i32) -> bool {
    // SAFETY: host.cpp defines it with this type, and it only sets a variable.
    unsafe { KERNELS.get::<extern "C" fn(i32) -> bool>("omit_barrier") }.expect("it is there")(
        number,
    )
}

fn check_types(kernel: &str, declared: &str, parameters: &[Parameter]) -> Result<()> {
    let declared: Vec<&str> = declared.split(", ").collect();
    let (wanted, given) = (declared.len(), parameters.len());
    require!(wanted == given, "{kernel} takes {wanted} parameters, not {given}");
    for (declaration, Parameter { type_name, .. }) in declared.into_iter().zip(parameters) {
        let suits = match *type_name {
            "nullptr" => declaration.starts_with("In<") || declaration.starts_with("Out<"),
            _ => declaration.split(' ').next() == Some(type_name),
        };
        require!(suits, "{kernel} got {type_name} for {declaration}");
    }
    Ok(())
}

/// Kernels promise this to the compiler, with `__restrict__`.
fn check_outputs_are_apart(kernel: &str, parameters: &[Parameter]) -> Result<()> {
    let bytes = |it: &Parameter| (it.bits, it.extent.map_or(0, |(len, size)| len * size));
    for output in parameters.iter().filter(|it| it.type_name.starts_with("Out<")) {
        let sharers = parameters.iter().filter(|other| overlap(bytes(output), bytes(other)));
        require!(sharers.count() <= 1, "{kernel}: an output overlaps another buffer");
    }
    Ok(())
}
