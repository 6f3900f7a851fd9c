//! Notes what a step asks of a GPU, and holds its calls back while it repeats an earlier step.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use candle_core::{DType, Shape, Tensor};

use super::launch::MOST_PARAMETERS;
use super::{Call, Graph};
use crate::Result;
use crate::error::require;

/// CUDA copies up to 64 KB to the device without waiting for it.
const MOST_WORDS: usize = (64 << 10) / size_of::<u64>();

thread_local!(static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) });

/// All that one step asked for.
pub(super) struct Tape {
    entries: Vec<Entry>,
    /// Set when a step first repeats it: the graph, if the driver could make one.
    pub graph: OnceCell<Option<Graph>>,
}

enum Entry {
    Buffer(Tensor),
    /// Where the storage of a call's tensor starts. While the tape holds it, no other can start
    /// there, so a step that passes a stock operation's new tensor to a call repeats no tape.
    Storage(u64, #[expect(dead_code, reason = "it is only held")] Tensor),
    Call(Call),
}

impl Entry {
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Buffer(own), Self::Buffer(its)) => own.id() == its.id(),
            (Self::Storage(own, _), Self::Storage(its, _)) => own == its,
            (Self::Call(Call::Launch(own)), Self::Call(Call::Launch(its))) => own.is_like(its),
            (Self::Call(Call::Gemm(own)), Self::Call(Call::Gemm(its))) => own == its,
            _ => false,
        }
    }
}

impl Tape {
    pub fn calls(&self) -> Vec<&Call> {
        let calls = self.entries.iter().filter_map(|entry| match entry {
            Entry::Call(call) => Some(call),
            _ => None,
        });
        calls.collect()
    }
}

struct Recording {
    /// Whether calls are held back.
    is_rehearsal: bool,
    /// The tapes that start as this step has so far.
    alike: Vec<Rc<Tape>>,
    entries: Vec<Entry>,
    /// The bits of each launch's parameters.
    words: Vec<u64>,
}

impl Recording {
    fn note(&mut self, entry: Entry) -> Result<()> {
        let place = self.entries.len();
        self.alike.retain(|tape| tape.entries.get(place).is_some_and(|it| it.is_like(&entry)));
        self.entries.push(entry);
        self.ensure_on_course()
    }

    fn ensure_on_course(&self) -> Result<()> {
        require!(!self.is_rehearsal || !self.alike.is_empty(), "the step repeats no earlier one");
        Ok(())
    }
}

/// Runs a step with its calls held back. Returns the tape that it repeats, and its words.
///
/// It is stopped, by an error, at its first departure from all the tapes.
pub(super) fn rehearse(
    tapes: &[Rc<Tape>],
    step: impl FnOnce() -> Result<()>,
) -> Option<(Rc<Tape>, Vec<u64>)> {
    let Recording { alike, entries, words, .. } = run(true, tapes, step).ok()??;
    Some((alike.into_iter().find(|tape| tape.entries.len() == entries.len())?, words))
}

/// Runs a step, and returns its tape unless it waited or was too long.
pub(super) fn record(
    tapes: &[Rc<Tape>],
    step: impl FnOnce() -> Result<()>,
) -> Result<Option<Tape>> {
    Ok(run(false, tapes, step)?.map(|it| Tape { entries: it.entries, graph: OnceCell::new() }))
}

fn run(
    is_rehearsal: bool,
    tapes: &[Rc<Tape>],
    step: impl FnOnce() -> Result<()>,
) -> Result<Option<Recording>> {
    /// Even after a panic, the thread's later calls must reach the device.
    struct End;
    impl Drop for End {
        fn drop(&mut self) {
            RECORDING.take();
        }
    }
    let (_end, alike) = (End, tapes.to_vec());
    RECORDING.set(Some(Recording { is_rehearsal, alike, entries: Vec::new(), words: Vec::new() }));
    step()?;
    Ok(RECORDING.take())
}

/// Says that the step under way needs a result from the device, and so cannot be replayed.
pub fn must_wait() -> Result<()> {
    RECORDING.with_borrow_mut(|recording| {
        let Some(rehearsal) = recording.take().filter(|it| it.is_rehearsal) else { return Ok(()) };
        recording.insert(Recording { alike: Vec::new(), ..rehearsal }).ensure_on_course()
    })
}

/// The step's next buffer, if one is being recorded.
pub(super) fn buffer(
    shape: &Shape,
    dtype: DType,
    allocate: impl Fn() -> Result<Tensor>,
) -> Result<Option<Tensor>> {
    RECORDING.with_borrow_mut(|recording| {
        let Some(recording) = recording else { return Ok(None) };
        let earlier = recording.alike.iter().find_map(|tape| {
            match tape.entries.get(recording.entries.len()) {
                Some(Entry::Buffer(buffer))
                    if (buffer.shape(), buffer.dtype()) == (shape, dtype) =>
                {
                    Some(buffer.clone())
                }
                _ => None,
            }
        });
        let buffer = earlier.map_or_else(allocate, Ok)?;
        recording.note(Entry::Buffer(buffer.clone()))?;
        Ok(Some(buffer))
    })
}

pub(super) fn storage(address: u64, tensor: &Tensor) -> Result<()> {
    let note = |recording: &mut Recording| recording.note(Entry::Storage(address, tensor.clone()));
    RECORDING.with_borrow_mut(|recording| recording.as_mut().map_or(Ok(()), note))
}

/// Has `queue` make a call, unless the step is only rehearsed.
pub(super) fn call(call: Call, queue: impl FnOnce(&Call) -> Result<()>) -> Result<()> {
    RECORDING.with_borrow_mut(|slot| {
        slot.take_if(|it| !it.is_rehearsal && it.words.len() + MOST_PARAMETERS > MOST_WORDS);
        let Some(recording) = slot else { return queue(&call) };
        if !recording.is_rehearsal {
            queue(&call)?;
        }
        if let Call::Launch(launch) = &call {
            recording.words.extend(launch.parameters.iter().map(|parameter| parameter.bits));
        }
        recording.note(Entry::Call(call))
    })
}
