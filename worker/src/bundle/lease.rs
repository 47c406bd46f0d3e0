//! The splits that a source bundle is to read, which shrink each time it gives some back.

use bytes::Bytes;
use fresnel_fnapi::{BundleId, Harness};
use fresnel_proto::fresnel::Split;
use parking_lot::Mutex;

pub struct Lease {
    pub id: u64,
    held: Mutex<Held>,
}

struct Held {
    splits: Vec<Split>,
    /// What is kept of the input element after those, if the running attempt has cut it.
    primaries: Vec<Split>,
    attempt: Option<BundleId>,
}

/// Reads the size that ends a sized restriction. An SDK that does not know it may give anything.
pub fn sized(element: Bytes) -> Split {
    let size = element.last_chunk().map_or(0.0, |size| f64::from_be_bytes(*size));
    Split { element, size: if size.is_finite() { size.max(0.0) } else { 0.0 } }
}

impl Lease {
    pub fn new(id: u64, splits: Vec<Split>) -> Self {
        Self { id, held: Mutex::new(Held { splits, primaries: Vec::new(), attempt: None }) }
    }

    /// The elements for a new attempt.
    pub fn begin(&self, attempt: BundleId) -> Vec<Bytes> {
        let mut held = self.held.lock();
        let primaries = std::mem::take(&mut held.primaries);
        held.splits.extend(primaries);
        held.attempt = Some(attempt);
        held.splits.iter().map(|split| split.element.clone()).collect()
    }

    /// Asks the running attempt to give up some work, and returns that work.
    pub fn divide(&self, harness: &dyn Harness) -> Vec<Split> {
        // The lock spans the call, so that no retry can begin between the harness's yes and the narrowing.
        let mut held = self.held.lock();
        let elements = held.splits.len() + usize::from(!held.primaries.is_empty());
        let Some(split) = held.attempt.and_then(|attempt| harness.split(attempt, elements)) else { return Vec::new() };
        let given_from = split.given_from.min(held.splits.len());
        let mut returned = held.splits.split_off(given_from);
        held.splits.truncate(split.kept);
        held.primaries = split.primaries.into_iter().map(sized).collect();
        returned.extend(split.residuals.into_iter().map(sized));
        returned
    }

    pub fn size(&self) -> f64 {
        let held = self.held.lock();
        held.splits.iter().chain(&held.primaries).map(|split| split.size).sum()
    }

    pub fn progress(&self, harness: &dyn Harness) -> f64 {
        // A division may be waiting for its answer, and this must not.
        let attempt = self.held.try_lock().and_then(|held| held.attempt);
        attempt.map_or(0.0, |attempt| harness.progress(attempt))
    }
}
