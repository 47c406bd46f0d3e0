//! The elements that a bundle is to process, which become fewer each time it gives some back.

use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use fresnel_fnapi::{BundleId, Error, Harness};
use fresnel_model::layout::RecordLayout;
use fresnel_proto::fresnel::Split;
use fresnel_storage::Stored;
use parking_lot::Mutex;

pub struct Lease {
    /// The runner's id, for a source's splits. Other leases are this worker's own affair.
    pub id: Option<u64>,
    held: Mutex<Held>,
    /// The sum of their sizes, as the bits of a float. It can be read while a division waits for its answer.
    size: AtomicU64,
}

struct Held {
    splits: Vec<Split>,
    /// What is kept of the input element after those, if the running attempt has cut it.
    primaries: Vec<Split>,
    attempt: Option<BundleId>,
}

impl Held {
    fn size(&self) -> f64 {
        self.splits.iter().chain(&self.primaries).map(|split| split.size).sum()
    }
}

/// Reads the size that ends a sized restriction. An SDK that does not know it may give anything.
pub fn sized(element: Bytes) -> Split {
    let size = element.last_chunk().map_or(0.0, |size| f64::from_be_bytes(*size));
    Split { element, size: if size.is_finite() { size.max(0.0) } else { 0.0 } }
}

impl Lease {
    pub fn new(id: Option<u64>, splits: Vec<Split>) -> Self {
        let held = Held { splits, primaries: Vec::new(), attempt: None };
        Self { id, size: held.size().to_bits().into(), held: Mutex::new(held) }
    }

    /// A lease of the elements of some batches, each sized by its bytes.
    pub fn of_batches<'a>(batches: impl Iterator<Item = &'a Stored>, layout: &RecordLayout) -> Result<Self, Error> {
        let mut splits = Vec::new();
        for batch in batches {
            let batch = batch.load()?;
            layout.for_each(&batch, |record| {
                splits.push(Split { element: batch.slice_ref(record.whole), size: record.whole.len() as f64 });
            })?;
        }
        Ok(Self::new(None, splits))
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
        self.size.store(held.size().to_bits(), Ordering::Relaxed);
        returned.extend(split.residuals.into_iter().map(sized));
        returned
    }

    pub fn size(&self) -> f64 {
        f64::from_bits(self.size.load(Ordering::Relaxed))
    }

    pub fn progress(&self, harness: &dyn Harness) -> f64 {
        // A division may be waiting for its answer, and this must not.
        let attempt = self.held.try_lock().and_then(|held| held.attempt);
        attempt.map_or(0.0, |attempt| harness.progress(attempt))
    }
}
