//! Stands in for a GPU in tests: CPU tensors go through the CUDA bodies and the kernels' source.

mod blas;
mod grid;
mod tests;

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use candle_core::{CpuStorage, Device, InplaceOp1, Layout, Tensor};

use super::{Backend, Call, Gemm, Gpu, Graph, Kept, Memory, Scheduled};
use crate::Result;
use crate::error::require;

thread_local! {
    static GPU: OnceCell<Arc<Gpu>> = const { OnceCell::new() };
    static GRAPHS: Cell<Graphs> = const { Cell::new(Graphs::Work) };
    static CALLS: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
    static STEPS: RefCell<Vec<Vec<&'static str>>> = const { RefCell::new(Vec::new()) };
}

/// What the simulated driver's graphs do.
#[derive(Clone, Copy, PartialEq)]
pub enum Graphs {
    Work,
    /// No step is even recorded.
    Unused,
    FailToCapture,
    /// They repeat the keys and rates of the step that was recorded.
    IgnoreNewWords,
}

/// Runs `body` on a thread where every kernel takes its CUDA body.
pub fn simulate<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    simulate_where(Graphs::Work, body)
}

pub fn simulate_where<T: Send>(graphs: Graphs, body: impl FnOnce() -> T + Send) -> T {
    // In a pool of one, work that is handed to rayon stays on the thread.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread starts");
    pool.install(|| {
        let gpu = Gpu { backend: Box::new(Simulator), kept: Kept::new(Device::Cpu) };
        GRAPHS.set(graphs);
        GPU.with(|slot| slot.get_or_init(|| Arc::new(gpu)).clone());
        body()
    })
}

pub(super) fn current() -> Option<Arc<Gpu>> {
    GPU.with(|slot| slot.get().cloned())
}

/// What the host has asked for since this was last called: kernels by their names, and `gemm`,
/// `graph`, `allocate` and `wait`.
pub fn take_calls() -> Vec<&'static str> {
    CALLS.take()
}

/// The same for each step of a learner.
pub fn take_steps() -> Vec<Vec<&'static str>> {
    STEPS.take()
}

pub(super) fn records_steps() -> bool {
    GRAPHS.get() != Graphs::Unused
}

pub(super) fn record(call: &'static str) {
    CALLS.with_borrow_mut(|calls| calls.push(call));
}

/// The calls from its beginning until it is dropped.
pub(super) struct Step(usize);

impl Step {
    pub fn begin() -> Self {
        Self(CALLS.with_borrow(Vec::len))
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        STEPS.with_borrow_mut(|steps| steps.push(CALLS.with_borrow(|it| it[self.0..].to_vec())));
    }
}

struct Simulator;

impl Backend for Simulator {
    fn address(&self, tensor: &Tensor) -> Result<u64> {
        // candle allows no in-place operation on a broadcast view, but does on one copy of it.
        let mut sides = tensor
            .dims()
            .iter()
            .enumerate()
            .filter(|&(side, &len)| len > 1 && tensor.stride()[side] == 0);
        let address = Address::default();
        sides
            .try_fold(tensor.clone(), |view, (side, _)| view.narrow(side, 0, 1))?
            .inplace_op1(&address)?;
        Ok(address.0.get())
    }

    fn has_tf32(&self) -> bool {
        true
    }

    /// As `with_own_room` in memory.h has it. It is small, so that tests also spill.
    fn room_bytes(&self) -> usize {
        1024 * size_of::<f32>()
    }

    unsafe fn queue(&self, call: &Call) -> Result<()> {
        record(if let Call::Launch(launch) = call { launch.kernel } else { "gemm" });
        // SAFETY: the caller vouches for the call.
        unsafe { run(call) }
    }

    unsafe fn dot(&self, n: i32, x: Memory, y: Memory) -> Result<f64> {
        record("wait");
        // SAFETY: the caller vouches for the memory.
        Ok(unsafe { blas::dot(n, x, y) })
    }

    fn capture(&self, plan: &[Scheduled]) -> Result<Box<dyn Graph>> {
        require!(GRAPHS.get() != Graphs::FailToCapture, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED");
        let calls = plan.iter().map(|it| it.call.clone()).collect();
        Ok(Box::new(Captured { calls, order: latest_first(plan) }))
    }
}

unsafe fn run(call: &Call) -> Result<()> {
    match call {
        // SAFETY: the caller vouches for the call.
        Call::Launch(launch) => unsafe { grid::run(launch) },
        // SAFETY: likewise.
        Call::Gemm(gemm) => unsafe { blas::gemm(gemm) },
    }
}

/// Runs each call as early as the plan allows, beginning with the last, so that a missing wait shows.
fn latest_first(plan: &[Scheduled]) -> Vec<usize> {
    fn run(plan: &[Scheduled], number: usize, order: &mut Vec<usize>) {
        if !order.contains(&number) {
            let before = (0..number).rfind(|&earlier| plan[earlier].lane == plan[number].lane);
            plan[number].waits.iter().chain(&before).for_each(|&earlier| run(plan, earlier, order));
            order.push(number);
        }
    }
    let mut order = Vec::new();
    (0..plan.len()).rev().for_each(|number| run(plan, number, &mut order));
    order
}

/// As on a GPU, its grids and its products stay as they were captured.
struct Captured {
    calls: Vec<Call>,
    order: Vec<usize>,
}

impl Graph for Captured {
    unsafe fn launch(&self, words: &[u64]) -> Result<()> {
        record("graph");
        let mut words = words.iter().filter(|_| GRAPHS.get() != Graphs::IgnoreNewWords);
        let mut calls = self.calls.clone();
        for call in &mut calls {
            if let Call::Launch(launch) = call {
                launch.parameters.iter_mut().zip(&mut words).for_each(|(it, word)| it.bits = *word);
            }
        }
        // SAFETY: the caller vouches for the words.
        self.order.iter().try_for_each(|&number| unsafe { run(&calls[number]) })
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
