//! Calls captured as a CUDA graph.

use std::cell::RefCell;
use std::sync::Arc;

use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use candle_core::cuda::cudarc::driver::{CudaGraph, CudaSlice, CudaStream, DevicePtr, result};

use super::Driver;
use super::blas::Blas;
use crate::error::require;
use crate::kernel::cuda::Call;
use crate::kernel::cuda::schedule::{LANES, Scheduled};
use crate::{Error, Result};

pub struct Graph {
    driver: Driver,
    graph: CudaGraph,
    /// Where its kernels read their parameters.
    words: RefCell<CudaSlice<u64>>,
}

impl Graph {
    /// It is captured on streams of its own, which no other thread's work can get into.
    pub fn capture(driver: &Driver, plan: &[Scheduled]) -> Result<Self> {
        let len = plan.iter().map(|it| words_of(it.call)).sum();
        require!(len > 0, "there is no kernel to capture");
        let words = driver.stream.alloc_zeros::<u64>(len).w()?;
        let stored = words.device_ptr(&driver.stream).0;
        let lanes = (0..LANES).map(|_| driver.stream.context().new_stream().w());
        let lanes = lanes.collect::<candle_core::Result<Vec<_>>>()?;
        let graph = driver.with_blas(|blas| {
            lanes[0].begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).w()?;
            // SAFETY: the first lane is being captured.
            let queued = unsafe { queue_all(driver, blas, plan, &lanes, stored) };
            // A capture must be ended even if it has failed.
            let graph = lanes[0].end_capture(CUgraphInstantiate_flags(0));
            blas.move_to(&driver.stream, 0)?;
            queued.and(Ok(graph.w()?))
        })?;
        let graph = graph.ok_or_else(|| Error::Invalid("CUDA captured no graph".into()))?;
        Ok(Self { driver: driver.clone(), graph, words: RefCell::new(words) })
    }

    /// Queues all its calls. `words` are the bits of each parameter of each launch, in order.
    pub unsafe fn launch(&self, words: &[u64]) -> Result<()> {
        let (stream, stored) = (&self.driver.stream, &mut *self.words.borrow_mut());
        require!(words.len() == stored.len(), "the graph has other parameters");
        // The copy follows the last launch on the stream, and has read `words` when it returns.
        stream.memcpy_htod(words, stored).w()?;
        // Its products use the handle's workspace, so they must not come amid another thread's.
        self.driver.with_blas(|_| {
            // SAFETY: the caller vouches for the words, and the graph is alive.
            Ok(unsafe { result::graph::launch(self.graph.cu_graph_exec(), stream.cu_stream()) }
                .w()?)
        })
    }
}

/// The other lanes join the capture of the first, so nothing runs.
unsafe fn queue_all(
    driver: &Driver,
    blas: &mut Blas,
    plan: &[Scheduled],
    lanes: &[Arc<CudaStream>],
    mut stored: u64,
) -> Result<()> {
    lanes[1..].iter().try_for_each(|lane| lane.join(&lanes[0])).w()?;
    let mut ends = Vec::new();
    for Scheduled { call, lane, waits, .. } in plan {
        let stream = &lanes[*lane];
        waits.iter().try_for_each(|&earlier| stream.wait(&ends[earlier])).w()?;
        match call {
            Call::Launch(launch) => {
                // SAFETY: nothing runs while the stream is captured.
                unsafe { driver.kernels()?.launch(stream, launch, stored) }.w()?
            }
            Call::Gemm(gemm) => {
                blas.move_to(stream, *lane)?;
                // SAFETY: likewise.
                unsafe { blas.gemm(gemm) }?;
            }
        }
        stored += (words_of(call) * size_of::<u64>()) as u64;
        ends.push(stream.record_event(None).w()?);
    }
    Ok(lanes[1..].iter().try_for_each(|lane| lanes[0].join(lane)).w()?)
}

fn words_of(call: &Call) -> usize {
    match call {
        Call::Launch(launch) => launch.parameters.len(),
        Call::Gemm(_) => 0,
    }
}
