//! The memory limit, counted over all of an instance's memories and tables.

use cordon_policy::{Limit, format_bytes};
use wasmtime::{ResourceLimiter, Result};

use crate::meter::CurrentMeter;

pub struct MemoryBudget {
    meter: CurrentMeter,
    limit: u64,
    used: u64,
}

impl MemoryBudget {
    pub fn new(meter: CurrentMeter, limit: u64) -> Self {
        Self { meter, limit, used: 0 }
    }

    /// Stops the guest, since one that is merely told no aborts with a message that names no cause.
    fn grow(&mut self, bytes: usize) -> Result<bool> {
        let wanted = self.used.saturating_add(bytes as u64);
        if wanted > self.limit {
            return Err(self
                .meter
                .get()
                .over_limit(&format!("use {} of memory", format_bytes(wanted)), Limit::Memory));
        }
        self.used = wanted;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }
}
