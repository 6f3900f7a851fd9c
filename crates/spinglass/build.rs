//! With the feature `cuda`, compiles the kernels to PTX, which the driver fits to its own GPU.

use std::env;
use std::path::Path;
use std::process::Command;

/// Turing, the oldest that CUDA 13 compiles for. Every later GPU loads its PTX.
const ARCHITECTURE: &str = "compute_75";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_CUDA").is_none() {
        return;
    }
    println!("cargo::rerun-if-changed=src/kernel");
    println!("cargo::rerun-if-env-changed=NVCC");
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let status = Command::new(env::var_os("NVCC").unwrap_or("nvcc".into()))
        .args(["--ptx", "--std=c++17", "--gpu-architecture", ARCHITECTURE])
        .args(["src/kernel/cuda/all.cu", "--output-file"])
        .arg(Path::new(&out).join("kernels.ptx"))
        .status()
        .expect("the feature `cuda` needs nvcc; scripts/build-cuda finds or installs it");
    assert!(status.success(), "nvcc could not compile the kernels");
}
