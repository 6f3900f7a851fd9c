//! Compiles our kernels and candle's for the host.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// Those of candle's kernel files that spinglass uses.
const CANDLE_MODULES: [&str; 8] =
    ["affine", "binary", "cast", "fill", "indexing", "reduce", "ternary", "unary"];
const OWN_KERNELS: &str = "../spinglass/src/kernel";

fn main() {
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-changed={OWN_KERNELS}");
    println!("cargo::rerun-if-changed=../../Cargo.lock");
    let mut common = cc::Build::new();
    common.cpp(true).std("c++17").opt_level(2).include("kernels");
    // A kernel is found only through the entry that its file adds to a table as the library loads.
    common.link_lib_modifier("+whole-archive").flag("-fvisibility=hidden");
    // A shadow stack would not follow a jump from one thread's stack to another.
    common.flag_if_supported("-fcf-protection=none");

    let mut own = common.clone();
    own.include(OWN_KERNELS).flag("-Wno-unknown-pragmas").warnings_into_errors(true);
    own.files(["threads", "plain", "checked"].map(|name| format!("kernels/{name}.cpp")))
        .compile("own_kernels");

    let toolkit = env::var("CUDA_ROOT").expect("scripts/cuda-env.sh sets CUDA_ROOT");
    let mut candle = common;
    candle.warnings(false).include(candle_sources());
    candle.includes(["include", "include/cccl"].map(|folder| Path::new(&toolkit).join(folder)));
    let files = CANDLE_MODULES.map(|module| write_with_entries(&candle, module));
    candle.files(files).compile("candle_kernels");
}

fn candle_sources() -> PathBuf {
    let target = env::var("TARGET").expect("cargo sets TARGET");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--locked", "--format-version=1", "--all-features"]);
    cargo.args(["--filter-platform", &target]).stderr(Stdio::inherit());
    let metadata: serde_json::Value =
        serde_json::from_slice(&cargo.output().expect("cargo runs").stdout).expect("it gives JSON");
    let packages = metadata["packages"].as_array().expect("it lists the packages");
    let kernels = packages.iter().find(|package| package["name"] == "candle-kernels");
    let manifest = kernels.and_then(|package| package["manifest_path"].as_str());
    Path::new(manifest.expect("candle-kernels is a dependency")).with_file_name("src")
}

/// Writes a file that includes one of candle's, and lists its kernels. Macros define most of them, so
/// only the preprocessor can tell their names.
fn write_with_entries(build: &cc::Build, module: &str) -> PathBuf {
    let path =
        Path::new(&env::var("OUT_DIR").expect("cargo sets OUT_DIR")).join(format!("{module}.cpp"));
    let mut source = format!("#include \"candle.h\"\n#include \"{module}.cu\"\n");
    fs::write(&path, &source).expect("OUT_DIR can be written");
    let expanded = String::from_utf8(build.clone().file(&path).expand()).expect("it is text");
    for definition in expanded.split("__attribute__((used, noinline))").skip(1) {
        let heading = definition.split('(').next().unwrap_or_default();
        let name = heading.split_whitespace().last().expect("a kernel has a name");
        source += &format!("CANDLE_KERNEL({name})\n");
    }
    fs::write(&path, source).expect("OUT_DIR can be written");
    path
}
