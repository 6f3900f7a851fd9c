//! Linker flags for a library that the interpreter loads.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
    println!("cargo::rerun-if-env-changed=SPINGLASS_RPATH");
    // A CUDA build must find the libraries of a toolkit that is not installed system-wide.
    if let Ok(folder) = std::env::var("SPINGLASS_RPATH") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-rpath,{folder}");
    }
}
