//! With the feature `cuda`, compiles the kernels.

use std::env;
use std::path::Path;
use std::process::Command;

/// Machine code for Turing, which is the oldest that CUDA 13 takes, for Ampere and Ada, and for Hopper.
/// The driver compiles the PTX for any later GPU.
const TARGETS: [&str; 3] = [
    "arch=compute_75,code=sm_75",
    "arch=compute_80,code=[sm_80,compute_80]",
    "arch=compute_90,code=sm_90",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_CUDA").is_none() {
        return;
    }
    println!("cargo::rerun-if-changed=src/kernel");
    println!("cargo::rerun-if-env-changed=NVCC");
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    let status = Command::new(env::var_os("NVCC").unwrap_or("nvcc".into()))
        .args(["--fatbin", "--std=c++17", "--threads=0"])
        .args(TARGETS.map(|target| format!("--generate-code={target}")))
        .args(["src/kernel/cuda/all.cu", "--output-file"])
        .arg(Path::new(&out).join("kernels.fatbin"))
        .status()
        .expect("the feature `cuda` needs nvcc; scripts/build-cuda finds or installs it");
    assert!(status.success(), "nvcc could not compile the kernels");
}
