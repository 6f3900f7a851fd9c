//! Small tensors that stay on a device, so that no step uploads or allocates them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use candle_core::{DType, Device, Tensor};

use super::coding_table::CodingTable;
use super::unit_table::UnitTable;
use crate::Result;
use crate::units::{Coding, Units};

pub struct Kept {
    pub(super) device: Device,
    ones: Mutex<Option<Tensor>>,
    constants: Mutex<Vec<(Vec<f32>, Tensor)>>,
    tables: Mutex<Vec<(Units, UnitTable)>>,
    codings: Mutex<Vec<(Coding, CodingTable)>>,
}

impl Kept {
    pub(super) fn new(device: Device) -> Self {
        Self {
            device,
            ones: Mutex::default(),
            constants: Mutex::default(),
            tables: Mutex::default(),
            codings: Mutex::default(),
        }
    }

    pub fn table(&self, units: &Units) -> Result<UnitTable> {
        self.made_once(&self.tables, units, Units::eq, || UnitTable::new(units, &self.device))
    }

    pub fn coding(&self, coding: &Coding) -> Result<CodingTable> {
        let make = || CodingTable::new(coding, &self.device);
        self.made_once(&self.codings, coding, Coding::is_clone_of, make)
    }

    pub fn constant(&self, values: Vec<f32>) -> Result<Tensor> {
        self.made_once(&self.constants, &values, Vec::eq, || {
            Ok(Tensor::new(&values[..], &self.device)?)
        })
    }

    /// `len` ones, in f64.
    pub(super) fn ones(&self, len: usize) -> Result<Tensor> {
        let mut kept = lock(&self.ones);
        let vector = match kept.take().filter(|vector| vector.elem_count() >= len) {
            Some(vector) => vector,
            None => self.settled(Tensor::ones(len, DType::F64, &self.device)?)?,
        };
        Ok(kept.insert(vector).narrow(0, 0, len)?)
    }

    fn made_once<K: Clone, V: Clone>(
        &self,
        made: &Mutex<Vec<(K, V)>>,
        key: &K,
        is_same: fn(&K, &K) -> bool,
        make: impl FnOnce() -> Result<V>,
    ) -> Result<V> {
        let mut made = lock(made);
        if let Some((_, value)) = made.iter().find(|(known, _)| is_same(known, key)) {
            return Ok(value.clone());
        }
        let value = self.settled(make()?)?;
        made.push((key.clone(), value.clone()));
        Ok(value)
    }

    /// Its next user may be another thread, which candle may have given another stream.
    fn settled<T>(&self, uploaded: T) -> Result<T> {
        self.device.synchronize()?;
        Ok(uploaded)
    }
}

/// A panic leaves none of these half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
