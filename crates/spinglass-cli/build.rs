//! Lets a CUDA binary find the libraries of a toolkit that is not installed system-wide.

fn main() {
    println!("cargo::rerun-if-env-changed=SPINGLASS_RPATH");
    // RUSTFLAGS could do the same, but only by rebuilding every dependency.
    if let Ok(folder) = std::env::var("SPINGLASS_RPATH") {
        println!("cargo::rustc-link-arg-bins=-Wl,-rpath,{folder}");
    }
}
