//! What the harness sees of a connector: steps that take batches, and sources that can be divided while they run.

use std::sync::Arc;

use bytes::Bytes;
use fresnel_fnapi::Error;

/// A step's surroundings in its stage.
pub trait Context {
    /// Sends a batch of `count` windowed elements to the step's only output.
    fn emit(&mut self, batch: &[u8], count: usize) -> Result<(), Error>;

    /// All the elements of the step's side input in the global window, without timestamps or windows.
    fn side_input(&mut self, tag: &str) -> Result<Vec<u8>, Error>;
}

/// A native function. It lives for one attempt at one bundle; dropping it unfinished undoes what it has done.
pub trait Step: Send {
    /// Takes a batch of windowed elements.
    fn process(&mut self, batch: &[u8], context: &mut dyn Context) -> Result<(), Error>;

    /// Ends the bundle.
    fn finish(&mut self, _context: &mut dyn Context) -> Result<(), Error> {
        Ok(())
    }
}

/// The processing part of a native splittable function.
pub trait Source: Send + Sync {
    /// Starts on one windowed element with its sized restriction.
    fn open(&self, element: &[u8]) -> Result<Box<dyn Reader>, Error>;
}

/// Reads one restriction.
pub trait Reader {
    /// Replaces the contents of `batch` with up to `limit` windowed elements, and about
    /// [`BATCH_BYTES`](fresnel_fnapi::BATCH_BYTES) at most. Returns how many, which is 0 only at the end.
    fn read(&mut self, batch: &mut Vec<u8>, limit: usize) -> Result<usize, Error>;

    /// Where the last element came from, such as `orders-2.csv line 812`. It may be slow.
    fn locate(&mut self) -> String;

    /// The handle through which another thread watches and divides this read.
    fn tracker(&self) -> Arc<dyn Tracker>;
}

/// What a [`Reader`] has claimed of its restriction.
pub trait Tracker: Send + Sync {
    /// The size that is claimed, and the size that is left.
    fn progress(&self) -> (f64, f64);

    /// Stops the reader half way through what is left, unless that is too little to be worth it. Returns the
    /// windowed, sized elements for all that the reader keeps (from its very start) and for the rest.
    fn split(&self) -> Option<(Bytes, Bytes)>;
}
