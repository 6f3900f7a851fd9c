//! Streams and events. Outside a capture they order nothing, since all work is done at once.

use std::sync::Arc;

use crate::capture::Front;
use crate::device::{Gpu, with_context, with_driver};
use crate::handles::Handle;
use crate::refusal::{Result, Status, require};
use crate::work::Work;
use crate::{Out, tally};

/// The handles up to this one name default streams.
const PER_THREAD_STREAM: Handle = 2;

pub struct Stream;

/// With what it follows, if it was last recorded in a capture.
pub struct Event(Option<Front>);

impl Gpu {
    pub fn ensure_stream(&mut self, stream: Handle) -> Result {
        if stream > PER_THREAD_STREAM { self.streams.get(stream).map(drop) } else { Ok(()) }
    }

    /// For what must happen at once, and so cannot be captured.
    pub fn ensure_running(&mut self, stream: Handle, what: &str) -> Result {
        self.ensure_stream(stream)?;
        self.captures.forbid(stream, what)
    }

    pub fn queue(&mut self, stream: Handle, work: impl Work + 'static) -> Result {
        self.ensure_stream(stream)?;
        if self.captures.front(stream).is_some() {
            return self.captures.add(stream, Arc::new(work));
        }
        tally::launched(work.name());
        work.run(&self.memory).map(drop)
    }

    pub fn wait(&mut self) {
        tally::call("wait", "waits");
        self.memory.settle();
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(out: Out<Handle>, flags: u32) -> Status {
    const NON_BLOCKING: u32 = 1;
    with_context(|gpu| {
        require!(flags == NON_BLOCKING, NotSupported, "blocking streams are not simulated");
        out.write(gpu.streams.insert(Stream));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    with_context(|gpu| {
        gpu.ensure_running(stream, "the stream's destruction")?;
        gpu.streams.remove(stream).map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    with_context(|gpu| gpu.ensure_running(stream, "a wait").map(|()| gpu.wait()))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Status {
    with_driver(|gpu| {
        gpu.ensure_stream(stream)?;
        gpu.captures.follow(stream, gpu.events.get(event)?.0.clone())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(out: Out<Handle>, _flags: u32) -> Status {
    with_context(|gpu| {
        out.write(gpu.events.insert(Event(None)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    with_context(|gpu| {
        gpu.ensure_stream(stream)?;
        gpu.events.get(event)?.0 = gpu.captures.front(stream).cloned();
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    with_context(|gpu| gpu.events.remove(event).map(drop))
}
