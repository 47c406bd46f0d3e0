//! A bundle's output: sorted by destination as it is written, and held back until the bundle commits.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use fresnel_fnapi::{BundleId, DataOut, Error};
use fresnel_model::layout::Record;
use fresnel_model::metrics::Metrics;
use fresnel_proto::fresnel::Split;
use fresnel_storage::Stored;
use parking_lot::Mutex;

use super::timers::Timers;
use super::{Workshop, lease};
use crate::topology::{Feed, KeyGroup, StageId, ViewId};

/// A bundle fills one batch for each key group at once, so these are smaller than other batches.
const SHUFFLE_BATCH_BYTES: usize = 32 * 1024;

/// Where a committed batch goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    /// To the worker that holds the key group.
    Owner(StageId, KeyGroup),
    /// To this worker.
    Here(StageId),
    /// To every worker.
    View(ViewId),
}

/// All the effects of a bundle.
#[derive(Default)]
pub struct Commit {
    pub batches: Vec<(Destination, Stored)>,
    pub splits: Vec<(StageId, Vec<Split>)>,
    /// What is left of a lease, and how long to wait before reading it.
    pub residuals: Vec<(Bytes, Duration)>,
    pub bytes: u64,
    pub metrics: Metrics,
}

pub struct Outbox {
    workshop: Arc<Workshop>,
    stage: StageId,
    written: Mutex<Written>,
    pub timers: Mutex<Timers>,
}

#[derive(Default)]
struct Written {
    commit: Commit,
    /// For each stage that takes its input by key group, the batch being filled for each group.
    open: Vec<(StageId, Vec<Vec<u8>>)>,
    /// Counts the elements that have been dealt.
    dealt: usize,
}

impl Outbox {
    pub fn new(workshop: Arc<Workshop>, stage: StageId, attempt: BundleId) -> Self {
        // Many bundles of one element each must not all deal it to the same group.
        let first = KeyGroup::of(&attempt.0.to_le_bytes(), workshop.topology.owners.len());
        let written = Mutex::new(Written { dealt: first.0, ..Written::default() });
        Self { workshop, stage, written, timers: Mutex::default() }
    }

    fn send(&self, written: &mut Written, to: StageId, batch: &[u8]) -> Result<(), Error> {
        let Workshop { topology, spool, .. } = &*self.workshop;
        let (receiver, groups) = (&topology.stages[to.0], topology.owners.len());
        let Written { commit, open, dealt } = written;
        match receiver.feed {
            Feed::Impulse | Feed::Local => {
                commit.batches.push((Destination::Here(to), spool.store(Bytes::copy_from_slice(batch))?));
            }
            Feed::Splits => {
                let splits = entry(&mut commit.splits, to, Vec::new);
                let found = |record: Record| splits.push(lease::sized(Bytes::copy_from_slice(record.whole)));
                receiver.arrivals.for_each(batch, found)?;
            }
            Feed::Dealt | Feed::Keyed | Feed::Groups => {
                let open = entry(open, to, || vec![Vec::new(); groups]);
                let mut rest = batch;
                while !rest.is_empty() {
                    let record = receiver.arrivals.read(&mut rest)?;
                    let group = if receiver.feed == Feed::Dealt {
                        *dealt += 1;
                        KeyGroup(*dealt % groups)
                    } else {
                        KeyGroup::of(record.key, groups)
                    };
                    let filling = &mut open[group.0];
                    if filling.len() + record.whole.len() > SHUFFLE_BATCH_BYTES && !filling.is_empty() {
                        let full = std::mem::replace(filling, Vec::with_capacity(SHUFFLE_BATCH_BYTES));
                        commit.batches.push((Destination::Owner(to, group), self.store(full)?));
                    }
                    receiver.arrivals.explode(&record, filling)?;
                }
            }
        }
        Ok(())
    }

    fn store(&self, mut batch: Vec<u8>) -> Result<Stored, Error> {
        // The budget counts lengths, so spare capacity must not ride along.
        if batch.capacity() > batch.len() + batch.len() / 8 {
            batch.shrink_to_fit();
        }
        Ok(self.workshop.spool.store(batch.into())?)
    }

    /// Takes all that was written.
    pub fn seal(&self, metrics: Metrics, residuals: Vec<(Bytes, Duration)>) -> Result<Commit, Error> {
        let Written { mut commit, open, .. } = std::mem::take(&mut *self.written.lock());
        for (stage, batches) in open {
            for (group, batch) in batches.into_iter().enumerate().filter(|(_, batch)| !batch.is_empty()) {
                commit.batches.push((Destination::Owner(stage, KeyGroup(group)), self.store(batch)?));
            }
        }
        Ok(Commit { metrics, residuals, ..commit })
    }
}

fn entry<T>(entries: &mut Vec<(StageId, T)>, stage: StageId, new: impl FnOnce() -> T) -> &mut T {
    let index = entries.iter().position(|(known, _)| *known == stage).unwrap_or_else(|| {
        entries.push((stage, new()));
        entries.len() - 1
    });
    &mut entries[index].1
}

impl DataOut for Outbox {
    fn write(&self, sink: &str, batch: &[u8]) -> Result<(), Error> {
        let outputs = &self.workshop.topology.stages[self.stage.0].outputs;
        let output = outputs.iter().find(|output| output.sink == sink);
        let output = output.ok_or_else(|| Error(format!("the harness wrote to an unknown sink, {sink:?}")))?;
        let written = &mut *self.written.lock();
        written.commit.bytes += batch.len() as u64;
        for view in &output.views {
            let Some(layout) = &self.workshop.topology.views[view.0] else { continue };
            let (mut rest, mut exploded) = (batch, Vec::with_capacity(batch.len()));
            while !rest.is_empty() {
                layout.explode(&layout.read(&mut rest)?, &mut exploded)?;
            }
            written.commit.batches.push((Destination::View(*view), self.store(exploded)?));
        }
        output.stages.iter().try_for_each(|stage| self.send(written, *stage, batch))
    }

    fn write_timers(&self, family: &str, batch: &[u8]) -> Result<(), Error> {
        self.timers.lock().write(&self.workshop.topology.stages[self.stage.0], family, batch)
    }
}
