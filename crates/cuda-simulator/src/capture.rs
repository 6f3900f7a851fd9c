//! Streams whose work goes into a graph, and is not run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread::{self, ThreadId};

use crate::Out;
use crate::device::with_context;
use crate::graph::{Graph, Node};
use crate::handles::{Handle, Handles};
use crate::refusal::{Refusal, Result, Status, refusal, require};
use crate::settings::Defect;
use crate::work::Work;

#[derive(Default)]
pub struct Captures {
    under_way: Handles<Capture>,
    /// Of each stream that is being captured.
    fronts: BTreeMap<Handle, Front>,
}

struct Capture {
    origin: Handle,
    thread: ThreadId,
    nodes: Vec<Node>,
    /// After a refusal, it can only be ended.
    is_spoilt: bool,
}

/// A place in a capture.
#[derive(Clone)]
pub struct Front {
    capture: Handle,
    /// Every node that is sure to have ended by then.
    after: BTreeSet<usize>,
}

impl Captures {
    pub fn front(&self, stream: Handle) -> Option<&Front> {
        self.fronts.get(&stream)
    }

    fn begin(&mut self, origin: Handle) -> Result {
        require!(self.front(origin).is_none(), IllegalState, "the stream is being captured");
        let thread = thread::current().id();
        let capture =
            self.under_way.insert(Capture { origin, thread, nodes: Vec::new(), is_spoilt: false });
        self.fronts.insert(origin, Front { capture, after: BTreeSet::new() });
        Ok(())
    }

    pub fn add(&mut self, stream: Handle, work: Arc<dyn Work>) -> Result {
        let front = self.fronts.get_mut(&stream).expect("the stream is being captured");
        let Capture { nodes, is_spoilt, .. } = self.under_way.get(front.capture)?;
        require!(!*is_spoilt, CaptureInvalidated, "the capture has already failed");
        nodes.push(Node { work, after: front.after.clone() });
        front.after.insert(nodes.len() - 1);
        Ok(())
    }

    /// Has a stream wait for an event. It joins the capture in which that was recorded.
    pub fn follow(&mut self, stream: Handle, event: Option<Front>) -> Result {
        let Some(Front { capture, after }) = event else {
            return self
                .spoil(stream, refusal!(CaptureIsolation, "a capture waits for other work"));
        };
        let is_under_way = self.under_way.get(capture).is_ok();
        require!(is_under_way, InvalidValue, "the event's capture has ended");
        let front = self.fronts.entry(stream).or_insert(Front { capture, after: BTreeSet::new() });
        if front.capture != capture {
            return self.spoil(stream, refusal!(CaptureMerge, "one capture waits for another"));
        }
        front.after.extend(after);
        Ok(())
    }

    pub fn forbid(&mut self, stream: Handle, what: &str) -> Result {
        if self.front(stream).is_none() {
            return Ok(());
        }
        self.spoil(stream, refusal!(CaptureUnsupported, "{what} cannot be captured"))
    }

    pub fn forbid_any(&mut self, what: &str) -> Result {
        let streams = Vec::from_iter(self.fronts.keys().copied());
        streams.into_iter().map(|stream| self.forbid(stream, what)).fold(Ok(()), Result::and)
    }

    /// Refuses, if the stream is being captured.
    fn spoil(&mut self, stream: Handle, refusal: Refusal) -> Result {
        let Some(front) = self.fronts.get(&stream) else { return Ok(()) };
        self.under_way.get(front.capture)?.is_spoilt = true;
        Err(refusal)
    }

    fn end(&mut self, stream: Handle) -> Result<Graph> {
        let front = self.front(stream).cloned();
        let front = front.ok_or_else(|| refusal!(IllegalState, "no capture is under way"))?;
        let &mut Capture { origin, thread, .. } = self.under_way.get(front.capture)?;
        require!(origin == stream, CaptureUnmatched, "the capture began on another stream");
        let is_own = thread == thread::current().id();
        require!(is_own, CaptureWrongThread, "the capture began on another thread");
        let Capture { nodes, is_spoilt, .. } = self.under_way.remove(front.capture)?;
        self.fronts.retain(|_, other| other.capture != front.capture);
        require!(!is_spoilt, CaptureInvalidated, "the capture has failed");
        let is_joined = front.after.len() == nodes.len();
        require!(is_joined, CaptureUnjoined, "a stream has not rejoined the capture");
        Ok(Graph::new(nodes))
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamBeginCapture_v2(stream: Handle, _mode: u32) -> Status {
    with_context(|gpu| {
        gpu.streams.get(stream)?;
        let is_able = Defect::current() != Defect::NoGraphs;
        require!(is_able, CaptureUnsupported, "this driver makes no graphs");
        gpu.captures.begin(stream)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamEndCapture(stream: Handle, out: Out<Handle>) -> Status {
    let out = out.write(0);
    with_context(|gpu| {
        *out = gpu.graphs.insert(gpu.captures.end(stream)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamIsCapturing(stream: Handle, out: Out<u32>) -> Status {
    with_context(|gpu| {
        gpu.ensure_stream(stream)?;
        out.write(gpu.captures.front(stream).is_some().into());
        Ok(())
    })
}
