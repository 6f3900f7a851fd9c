//! Replays a learner's steps as CUDA graphs, so that a step costs one launch and not dozens.
//!
//! The host still runs each step's code, but with its calls held back. If they repeat an earlier
//! step's, their parameters go to the device, with the new keys and rates among them, and that
//! step's graph is launched. If they do not, nothing has happened yet, and the step is run plainly.

use std::rc::Rc;
use std::sync::Arc;

use candle_core::Device;

use super::schedule::schedule;
use super::tape::{self, Tape};
use super::{Gpu, Graph};
use crate::{Error, Result};

/// A tape holds its step's tensors, so few are kept. SOAP with a short last batch needs six.
const MOST_TAPES: usize = 16;
const MOST_UNTRIED: usize = 4;
/// After repeated misses, only 32 of every 1,024 steps are recorded.
const PATIENCE: [usize; 2] = [32, 1024];

pub struct Replayer {
    gpu: Option<Arc<Gpu>>,
    tapes: Vec<Rc<Tape>>,
    /// The first step fills caches, which must not be taken for its buffers.
    is_warm: bool,
    /// Plain steps since the last replayed one.
    misses: usize,
    /// How many steps a graph has taken.
    pub replayed: usize,
    /// Why the driver could not make a graph, whose steps therefore stay plain.
    pub failure: Option<Error>,
}

impl Replayer {
    /// Every step is plain unless it `is_replayable` and the device is a GPU.
    pub fn new(device: &Device, is_replayable: bool) -> Self {
        let gpu = Gpu::of(device).filter(|_| is_replayable);
        Self { gpu, tapes: Vec::new(), is_warm: false, misses: 0, replayed: 0, failure: None }
    }

    /// Takes one step, for which it may call `step` twice.
    pub fn take(&mut self, mut step: impl FnMut() -> Result<()>) -> Result<()> {
        let Some(gpu) = self.gpu.clone() else { return step() };
        if !std::mem::replace(&mut self.is_warm, true) {
            return step();
        }
        let is_patient = self.misses % PATIENCE[1] < PATIENCE[0];
        self.misses += 1;
        if !is_patient {
            self.tapes.retain(|tape| tape.graph.get().is_some());
            return step();
        }
        let repeated = (!self.tapes.is_empty()).then(|| tape::rehearse(&self.tapes, &mut step));
        let Some((tape, words)) = repeated.flatten() else { return self.record(step) };
        let graph = tape.graph.get_or_init(|| {
            let captured = Graph::capture(&gpu.driver, &schedule(&tape.calls()));
            captured.map_err(|cause| self.failure = Some(cause)).ok()
        });
        let Some(graph) = graph else { return step() };
        (self.misses, self.replayed) = (0, self.replayed + 1);
        // SAFETY: the words are those of calls that were fit to queue, and the tape holds the
        // storage of every tensor in them.
        unsafe { graph.launch(&words) }
    }

    fn record(&mut self, step: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(tape) = tape::record(&self.tapes, step)? else { return Ok(()) };
        let untried = (0..self.tapes.len()).filter(|&it| self.tapes[it].graph.get().is_none());
        if let Some(oldest) = untried.rev().nth(MOST_UNTRIED - 1) {
            self.tapes.remove(oldest);
        }
        if self.tapes.len() < MOST_TAPES {
            self.tapes.push(Rc::new(tape));
        }
        Ok(())
    }
}
