//! Small tensors that stay on a device, so that no step uploads or allocates them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use candle_core::{DType, Device, Tensor};

use super::coding_table::CodingTable;
use super::{Argument, BLOCK};
use crate::Result;
use crate::error::require;
use crate::kernel::units::cuda_number;
use crate::units::{Coding, Span, Units};

/// A vector that is replaced ends the replay of steps that used it, so each starts this long.
const FEWEST: usize = 1 << 16;

pub struct Kept {
    pub(super) device: Device,
    ones: Mutex<Option<Tensor>>,
    constants: Mutex<Vec<(Vec<f32>, Tensor)>>,
    tables: Mutex<Vec<(Units, UnitTable)>>,
    codings: Mutex<Vec<(Coding, CodingTable)>>,
    scratch: Mutex<Option<Tensor>>,
}

/// A layer's units, as `unit_of` in units.cuh reads them.
#[derive(Clone)]
pub struct UnitTable {
    entries: Tensor,
    pub units: usize,
    pub is_document: bool,
}

impl UnitTable {
    pub fn entries(&self) -> Argument<'_> {
        Argument::InU32(&self.entries, 4 * self.units)
    }

    /// The grid that `own_unit` expects for so many rows.
    pub fn threads(&self, rows: usize) -> usize {
        rows * if self.is_document { BLOCK } else { self.units }
    }
}

impl Kept {
    pub(super) fn new(device: Device) -> Self {
        Self {
            device,
            ones: Mutex::default(),
            constants: Mutex::default(),
            tables: Mutex::default(),
            codings: Mutex::default(),
            scratch: Mutex::default(),
        }
    }

    pub fn table(&self, units: &Units) -> Result<UnitTable> {
        self.made_once(&self.tables, units, Units::eq, || {
            let is_document = units.document_length().is_some();
            require!(
                is_document || units.all(|kind| kind.document_length().is_none()),
                "on a GPU, word counts cannot share a layer with other units"
            );
            let entries = Tensor::from_iter(units.each().flat_map(entry), &self.device)?;
            Ok(UnitTable { entries, units: units.each().count(), is_document })
        })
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
        self.at_least(&mut lock(&self.ones), len)
    }

    /// Lends out `len` f64 of working space.
    pub fn with_scratch<T>(
        &self,
        len: usize,
        body: impl FnOnce(&Tensor) -> Result<T>,
    ) -> Result<T> {
        let mut kept = lock(&self.scratch);
        body(&self.at_least(&mut kept, len)?)
    }

    /// The first `len` numbers of a vector, which is replaced by a longer one of ones if need be.
    fn at_least(&self, kept: &mut Option<Tensor>, len: usize) -> Result<Tensor> {
        let vector = match kept.take().filter(|vector| vector.elem_count() >= len) {
            Some(vector) => vector,
            None => self.settled(Tensor::ones(len.max(FEWEST), DType::F64, &self.device)?)?,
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
        #[cfg(test)]
        super::simulator::record("wait");
        self.device.synchronize()?;
        Ok(uploaded)
    }
}

fn entry(Span { kind, columns }: Span) -> [u32; 4] {
    [cuda_number(kind), columns.start as u32, columns.len() as u32, kind.draws() as u32]
}

/// A panic leaves none of these half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
