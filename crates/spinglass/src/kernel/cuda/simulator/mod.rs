//! Stands in for a GPU in tests: CPU tensors go through the CUDA bodies and the kernels' source.

mod blas;
mod grid;
mod tests;

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use candle_core::{CpuStorage, Device, InplaceOp1, Layout, Tensor};

use super::{Backend, Gemm, Gemv, Gpu, Grid, Kept, Memory, Parameter};
use crate::Result;

thread_local! {
    static GPU: OnceCell<Arc<Gpu>> = const { OnceCell::new() };
    static CALLS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Runs `body` on a thread where every kernel takes its CUDA body.
pub fn simulate<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    // In a pool of one, work that is handed to rayon stays on the thread.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread starts");
    pool.install(|| {
        let gpu = Gpu { backend: Box::new(Simulator), kept: Kept::new(Device::Cpu) };
        GPU.with(|slot| slot.get_or_init(|| Arc::new(gpu)).clone());
        body()
    })
}

pub(super) fn current() -> Option<Arc<Gpu>> {
    GPU.with(|slot| slot.get().cloned())
}

/// The kernels and cuBLAS routines that were called since this last was.
pub fn take_calls() -> Vec<String> {
    CALLS.take()
}

fn record(call: &str) {
    CALLS.with_borrow_mut(|calls| calls.push(call.into()));
}

struct Simulator;

impl Backend for Simulator {
    fn address(&self, tensor: &Tensor) -> Result<u64> {
        let address = Address::default();
        tensor.inplace_op1(&address)?;
        Ok(address.0.get())
    }

    unsafe fn launch(&self, kernel: &str, grid: Grid, parameters: &[Parameter]) -> Result<()> {
        record(kernel);
        // SAFETY: the caller vouches for the parameters.
        unsafe { grid::run(kernel, grid, parameters) }
    }

    unsafe fn gemm(&self, call: &Gemm) -> Result<()> {
        record("gemm");
        // SAFETY: the caller vouches for the memory.
        unsafe { blas::gemm(call) }
    }

    unsafe fn gemv(&self, call: &Gemv) -> Result<()> {
        record("gemv");
        // SAFETY: likewise.
        unsafe { blas::gemv(call) }
    }

    unsafe fn dot(&self, n: i32, x: Memory, y: Memory) -> Result<f64> {
        record("dot");
        // SAFETY: likewise.
        Ok(unsafe { blas::dot(n, x, y) })
    }
}

/// Only an in-place operation gets a pointer that may be written through.
#[derive(Default)]
struct Address(Cell<u64>);

impl InplaceOp1 for Address {
    fn name(&self) -> &'static str {
        "address"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, _: &Layout) -> candle_core::Result<()> {
        self.0.set(match storage {
            CpuStorage::U8(values) => values.as_mut_ptr() as u64,
            CpuStorage::U32(values) => values.as_mut_ptr() as u64,
            CpuStorage::F32(values) => values.as_mut_ptr() as u64,
            CpuStorage::F64(values) => values.as_mut_ptr() as u64,
            _ => candle_core::bail!("no kernel takes this type"),
        });
        Ok(())
    }
}

/// Whether two stretches of memory, each an address and a number of bytes, share any.
fn overlap((a, a_bytes): (u64, usize), (b, b_bytes): (u64, usize)) -> bool {
    a.max(b) < (a + a_bytes as u64).min(b + b_bytes as u64)
}
