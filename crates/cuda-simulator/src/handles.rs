//! The objects that a program knows by opaque pointers.

use std::any::type_name;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::refusal::{Result, refusal};

pub type Handle = usize;

/// No handle is given out twice, so one that is stale or of another type is always refused. The
/// numbers below the first name the default streams.
static NEXT: AtomicUsize = AtomicUsize::new(16);

pub struct Handles<T>(pub BTreeMap<Handle, T>);

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Handles<T> {
    pub fn insert(&mut self, object: T) -> Handle {
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.0.insert(handle, object);
        handle
    }

    pub fn get(&mut self, handle: Handle) -> Result<&mut T> {
        Self::found(self.0.get_mut(&handle))
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T> {
        Self::found(self.0.remove(&handle))
    }

    fn found<U>(object: Option<U>) -> Result<U> {
        object.ok_or_else(|| refusal!(InvalidHandle, "a handle is of no live {}", type_name::<T>()))
    }
}
