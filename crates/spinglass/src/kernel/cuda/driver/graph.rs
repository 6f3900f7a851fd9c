//! Calls captured as a CUDA graph.

use std::cell::RefCell;

use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use candle_core::cuda::cudarc::driver::{CudaGraph, CudaSlice, DevicePtr, result};

use super::Driver;
use crate::error::require;
use crate::kernel::cuda::{Call, Graph};
use crate::{Error, Result};

pub struct Captured {
    driver: Driver,
    graph: CudaGraph,
    /// Where its kernels read their parameters.
    words: RefCell<CudaSlice<u64>>,
}

impl Captured {
    /// It is captured on a stream of its own, which no other thread's work can get into.
    pub fn new(driver: &Driver, calls: &[&Call]) -> Result<Self> {
        let words_of = |call: &Call| match call {
            Call::Launch(launch) => launch.parameters.len(),
            Call::Gemm(_) => 0,
        };
        let len = calls.iter().map(|call| words_of(call)).sum();
        require!(len > 0, "there is no kernel to capture");
        let words = driver.stream.alloc_zeros::<u64>(len).w()?;
        let mut stored = words.device_ptr(&driver.stream).0;
        let stream = &driver.stream.context().new_stream().w()?;
        let graph = driver.with_blas(|blas| {
            let mut capture = || {
                blas.move_to(stream)?;
                stream
                    .begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
                    .w()?;
                let noted = calls.iter().try_for_each(|call| {
                    let own = stored;
                    stored += (words_of(call) * size_of::<u64>()) as u64;
                    match call {
                        // SAFETY: nothing runs while the stream is captured.
                        Call::Launch(launch) => unsafe { driver.launch(stream, launch, own) },
                        // SAFETY: likewise.
                        Call::Gemm(gemm) => unsafe { blas.gemm(gemm) },
                    }
                });
                // A capture must be ended even if it has failed.
                let graph = stream.end_capture(CUgraphInstantiate_flags(0));
                noted.and(Ok(graph.w()?))
            };
            let graph = capture();
            blas.move_to(&driver.stream)?;
            graph
        })?;
        let graph = graph.ok_or_else(|| Error::Invalid("CUDA captured no graph".into()))?;
        Ok(Self { driver: driver.clone(), graph, words: RefCell::new(words) })
    }
}

impl Graph for Captured {
    unsafe fn launch(&self, words: &[u64]) -> Result<()> {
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
