//! Small tensors that stay on a device, so that no step uploads or allocates them.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use candle_core::{DType, Device, Tensor};

use super::coding_table::CodingTable;
use super::{Argument, BLOCK};
use crate::Result;
use crate::error::require;
use crate::kernel::units::cuda_number;
use crate::units::{Coding, Span, Units};

pub struct Kept {
    device: Device,
    ones: Mutex<HashMap<DType, Tensor>>,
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
            tables: Mutex::default(),
            codings: Mutex::default(),
            scratch: Mutex::default(),
        }
    }

    pub fn table(&self, units: &Units) -> Result<UnitTable> {
        let mut tables = lock(&self.tables);
        if let Some((_, table)) = tables.iter().find(|(known, _)| known == units) {
            return Ok(table.clone());
        }
        let is_document = units.document_length().is_some();
        require!(
            is_document || units.all(|kind| kind.document_length().is_none()),
            "on a GPU, word counts cannot share a layer with other units"
        );
        let entries =
            self.settled(Tensor::from_iter(units.each().flat_map(entry), &self.device)?)?;
        let table = UnitTable { entries, units: units.each().count(), is_document };
        tables.push((units.clone(), table.clone()));
        Ok(table)
    }

    pub fn coding(&self, coding: &Coding) -> Result<CodingTable> {
        let mut codings = lock(&self.codings);
        if let Some((_, table)) = codings.iter().find(|(known, _)| known.is_clone_of(coding)) {
            return Ok(table.clone());
        }
        let table = self.settled(CodingTable::new(coding, &self.device)?)?;
        codings.push((coding.clone(), table.clone()));
        Ok(table)
    }

    pub(super) fn ones(&self, dtype: DType, len: usize) -> Result<Tensor> {
        let mut kept = lock(&self.ones);
        if kept.get(&dtype).is_none_or(|ones| ones.elem_count() < len) {
            kept.insert(dtype, self.settled(Tensor::ones(len, dtype, &self.device)?)?);
        }
        Ok(kept[&dtype].narrow(0, 0, len)?)
    }

    /// Lends out `len` f64 of working space.
    pub fn with_scratch<T>(
        &self,
        len: usize,
        body: impl FnOnce(&Tensor) -> Result<T>,
    ) -> Result<T> {
        let mut kept = lock(&self.scratch);
        let scratch = match kept.take().filter(|scratch| scratch.elem_count() >= len) {
            Some(scratch) => scratch,
            None => self.settled(Tensor::zeros(len, DType::F64, &self.device)?)?,
        };
        body(&kept.insert(scratch).narrow(0, 0, len)?)
    }

    /// Its next user may be another thread, which candle may have given another stream.
    fn settled<T>(&self, uploaded: T) -> Result<T> {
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
