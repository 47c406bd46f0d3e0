//! The data channel. A batch is a run of whole windowed elements in the nested encoding of its port's coder.

use crate::Error;

/// The size at which a batch is sent on: large enough to hide the cost of a call, small enough to stay in cache.
pub const BATCH_BYTES: usize = 64 * 1024;

/// A bundle's input, produced as it is read.
pub trait DataIn {
    /// Passes each batch to `receive` in turn, until there are no more or it returns `false`.
    fn feed(&mut self, receive: &mut dyn FnMut(&[u8]) -> bool) -> Result<(), Error>;
}

/// A bundle's output. Nothing written here takes effect unless the bundle succeeds.
pub trait DataOut: Send + Sync {
    /// Takes a batch from the runner sink with this transform id.
    fn write(&self, sink: &str, batch: &[u8]) -> Result<(), Error>;

    /// Takes a batch of timers of one family, each being set or cleared.
    fn write_timers(&self, family: &str, batch: &[u8]) -> Result<(), Error>;
}
