//! How far a guest may grow.

use bytesize::ByteSize;
use wasmtime::{ResourceLimiter, Result, format_err};

const MAX_TABLE_ELEMENTS: usize = 1 << 20;
const MAX_TABLES: usize = 32;

/// Refuses growth with a trap, not a failed allocation, so that the cause is known whatever the guest's language.
pub struct Limits {
    limit: u64,
    /// Over all the instance's memories.
    used: u64,
}

impl Limits {
    pub fn new(limit: u64) -> Self {
        Self { limit, used: 0 }
    }
}

impl ResourceLimiter for Limits {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        self.used += desired.saturating_sub(current) as u64;
        let limit = ByteSize(self.limit);
        wasmtime::ensure!(self.used <= self.limit, "out of memory: a guest may use {limit} (see --guest-memory)");
        Ok(true)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> Result<()> {
        Err(format_err!("out of memory: {error}"))
    }

    fn table_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }
}
