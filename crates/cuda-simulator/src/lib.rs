//! A CUDA driver and cuBLAS that run on the host, for tests. docs/simulator.md says how to use them.
//!
//! The library is preloaded, so its functions take the place of NVIDIA's. Each does its work at once,
//! and refuses what CUDA's manual forbids, even where a real driver would let it pass. A capture takes
//! only kernels and products, which is stricter than CUDA.
#![allow(unsafe_code)]

mod blas;
mod capture;
mod description;
mod device;
mod graph;
mod handles;
mod kernel;
mod launch;
mod memory;
mod refusal;
mod settings;
mod stream;
mod tally;
#[cfg(test)]
mod tests;
mod transfer;
mod work;

/// Where a function of the C interface writes a result.
type Out<'a, T> = &'a mut std::mem::MaybeUninit<T>;
