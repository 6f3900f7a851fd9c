//! Replays a learner's steps as CUDA graphs, so that a step costs one launch and not dozens.
//!
//! The host still runs each step's code, but with its calls held back. If they repeat an earlier
//! step's, their parameters go to the device, with the new keys and rates among them, and that
//! step's graph is launched. If they do not, nothing has happened yet, and the step is run plainly.

use std::rc::Rc;
use std::sync::Arc;

use candle_core::{Device, Tensor};

use super::tape::{self, Tape};
use super::{Gpu, Graph};
use crate::Result;

/// A tape holds its step's tensors, so few are kept. SOAP with a short last batch needs six.
const MOST_TAPES: usize = 16;
const MOST_UNTRIED: usize = 4;
/// While no step is replayed, only the first so many of every so many are recorded.
const PATIENCE: [usize; 2] = [32, 1024];

pub struct Replayer {
    gpu: Option<Arc<Gpu>>,
    /// All that a step leaves for the next.
    state: Vec<Tensor>,
    tapes: Vec<Rc<Tape>>,
    /// The first step fills caches, which must not be taken for its buffers.
    is_warm: bool,
    /// Plain steps since the last replayed one.
    misses: usize,
    /// How many steps a graph alone has taken.
    pub replayed: usize,
}

impl Replayer {
    /// With no `state`, or no GPU, every step is plain.
    pub fn new(device: &Device, state: Option<Vec<Tensor>>) -> Self {
        let (gpu, state) =
            (state.as_ref().and_then(|_| Gpu::of(device)), state.unwrap_or_default());
        Self { gpu, state, tapes: Vec::new(), is_warm: false, misses: 0, replayed: 0 }
    }

    /// Takes one step, for which it may call `step` twice.
    pub fn take(&mut self, mut step: impl FnMut() -> Result<()>) -> Result<()> {
        let Some(gpu) = self.gpu.clone() else { return step() };
        #[cfg(test)]
        let _counted = super::simulator::Step::begin();
        #[cfg(test)]
        if !super::simulator::records_steps() {
            return step();
        }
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
        match tape.graph.get() {
            Some(Some(graph)) => {
                (self.misses, self.replayed) = (0, self.replayed + 1);
                // SAFETY: the words are those of calls that were fit to queue, and the tape holds
                // the storage of every tensor in them.
                unsafe { graph.launch(&words) }
            }
            Some(None) => step(),
            None => {
                let graph = self.try_graph(&gpu, &tape, &words, step)?;
                tape.graph.get_or_init(|| graph);
                Ok(())
            }
        }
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

    /// Takes the step by a new graph, undoes it, and takes it plainly. Returns the graph if the two
    /// gave the same bits. A driver that cannot make one only leaves the steps plain.
    fn try_graph(
        &self,
        gpu: &Gpu,
        tape: &Tape,
        words: &[u64],
        step: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Box<dyn Graph>>> {
        let before = self.download()?;
        let replayed = gpu.backend.capture(&tape.calls()).and_then(|graph| {
            // SAFETY: as in `take`.
            unsafe { graph.launch(words) }?;
            Ok((graph, self.download()?))
        });
        for (live, bits) in self.state.iter().zip(before) {
            let values = bits.into_iter().map(f32::from_bits).collect();
            live.slice_set(&Tensor::from_vec(values, live.shape(), live.device())?, 0, 0)?;
        }
        step()?;
        let plain = self.download()?;
        Ok(replayed.ok().filter(|(_, after)| *after == plain).map(|(graph, _)| graph))
    }

    /// To the host, since the device may have no room for two more copies.
    fn download(&self) -> Result<Vec<Vec<u32>>> {
        #[cfg(test)]
        super::simulator::record("wait");
        let bits = |live: &Tensor| {
            Ok(live.flatten_all()?.to_vec1()?.into_iter().map(f32::to_bits).collect())
        };
        self.state.iter().map(bits).collect()
    }
}
