//! What can be queued on a stream, and so captured in a graph.

use std::ops::Range;

use crate::memory::Memory;
use crate::refusal::Result;

pub trait Work: Send + Sync {
    fn name(&self) -> &'static str;

    /// Returns the memory that it has used, as far as that is known.
    fn run(&self, memory: &Memory) -> Result<Vec<Access>>;
}

pub struct Access {
    /// The host's addresses.
    pub bytes: Range<usize>,
    pub may_write: bool,
}

impl Access {
    pub fn clashes_with(&self, other: &Self) -> bool {
        (self.may_write || other.may_write) && overlap(&self.bytes, &other.bytes)
    }
}

pub fn any_two_clash(accesses: &[Access]) -> bool {
    let mut each = accesses.iter().enumerate();
    each.any(|(number, own)| accesses[..number].iter().any(|other| own.clashes_with(other)))
}

pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}
