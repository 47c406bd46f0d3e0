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
    attempt: Option<BundleId>,
}

/// Reads the size that ends a sized restriction.
pub fn sized(element: Bytes) -> Split {
    let size = element.last_chunk().map_or(0.0, |size| f64::from_be_bytes(*size));
    Split { element, size }
}

impl Lease {
    pub fn new(id: u64, splits: Vec<Split>) -> Self {
        Self { id, held: Mutex::new(Held { splits, attempt: None }) }
    }

    /// The elements for a new attempt.
    pub fn begin(&self, attempt: BundleId) -> Vec<Bytes> {
        let mut held = self.held.lock();
        held.attempt = Some(attempt);
        held.splits.iter().map(|split| split.element.clone()).collect()
    }

    /// Asks the running attempt to give up some work, and returns that work.
    pub fn divide(&self, harness: &dyn Harness) -> Vec<Split> {
        // The lock spans the call, so that no retry can begin between the harness's yes and the narrowing.
        let mut held = self.held.lock();
        let Some(split) = held.attempt.and_then(|attempt| harness.split(attempt, held.splits.len())) else {
            return Vec::new();
        };
        let kept = split.kept.min(held.splits.len());
        let mut returned = held.splits.split_off(kept);
        if let (Some((primary, residual)), Some(whole)) = (split.cut, returned.first_mut()) {
            held.splits.push(sized(primary));
            *whole = sized(residual);
        }
        returned
    }

    pub fn size(&self) -> f64 {
        self.held.lock().splits.iter().map(|split| split.size).sum()
    }

    pub fn progress(&self, harness: &dyn Harness) -> f64 {
        let attempt = self.held.lock().attempt;
        attempt.map_or(0.0, |attempt| harness.progress(attempt))
    }
}
