//! Decides what a worker runs next for one job, and when its watermarks advance. No I/O, and no clock.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fresnel_model::time::EventTime;

use crate::topology::{Dependencies, Feed, KeyGroup, Peer, StageId};
use crate::watermarks::Watermarks;

/// Bundles shrink as their stage nears its end, so that the slots finish together, but not below this size.
pub const SMALL_BUNDLE: u64 = 1 << 20;
/// Bounds what a retry repeats.
const LARGE_BUNDLE: u64 = 64 << 20;

/// The input of one bundle, made of batches `B` or a lease `L`.
#[derive(Debug, PartialEq, Eq)]
pub enum Work<B, L> {
    Impulse,
    /// The batches of some whole key groups.
    Batches(Vec<Vec<B>>),
    Lease(L),
}

/// What others must be told.
#[derive(Debug, PartialEq, Eq)]
pub enum Notice {
    /// This worker's output watermark for the stage has advanced.
    Watermark(StageId, EventTime),
    /// The stage can take leases.
    SourceReady(StageId),
    LeaseWanted,
}

struct StageState<B, L> {
    dependencies: Dependencies,
    dependents: Vec<StageId>,
    /// What it awaits is complete.
    ready: bool,
    /// The input watermark of a source, which only the runner knows.
    source_watermark: EventTime,
    impulse: bool,
    leases: VecDeque<L>,
    pending: BTreeMap<KeyGroup, (u64, Vec<B>)>,
    pending_bytes: u64,
    arrived_bytes: u64,
    /// One for each running bundle, and each division.
    holds: usize,
}

pub struct Schedule<B, L> {
    stages: Vec<StageState<B, L>>,
    watermarks: Watermarks,
    own: Peer,
    slots: usize,
    /// Stages whose state has changed since they were last looked at.
    changed: BTreeSet<StageId>,
    runnable: BTreeSet<StageId>,
    /// Sources that are ready, and for which the runner may still have splits.
    open_sources: BTreeSet<StageId>,
    leases_wanted: usize,
    running: usize,
    incomplete: usize,
}

impl<B, L> Schedule<B, L> {
    /// `impulses` says whether this is the one worker that runs them.
    pub fn new(dependencies: &[Dependencies], peers: usize, own: Peer, impulses: bool, slots: usize) -> Self {
        let state = |dependencies: &Dependencies| StageState {
            dependencies: dependencies.clone(),
            dependents: Vec::new(),
            ready: false,
            source_watermark: EventTime::MIN,
            impulse: impulses && dependencies.feed == Feed::Impulse,
            leases: VecDeque::new(),
            pending: BTreeMap::new(),
            pending_bytes: 0,
            arrived_bytes: 0,
            holds: 0,
        };
        let mut stages: Vec<_> = dependencies.iter().map(state).collect();
        for (id, Dependencies { senders, awaited, .. }) in dependencies.iter().enumerate() {
            senders.iter().chain(awaited).for_each(|upstream| stages[upstream.0].dependents.push(StageId(id)));
        }
        Self {
            watermarks: Watermarks::new(stages.len(), peers),
            own,
            slots,
            changed: (0..stages.len()).map(StageId).collect(),
            runnable: BTreeSet::new(),
            open_sources: BTreeSet::new(),
            leases_wanted: 0,
            running: 0,
            incomplete: stages.len(),
            stages,
        }
    }

    fn change(&mut self, stage: StageId) -> &mut StageState<B, L> {
        self.changed.insert(stage);
        &mut self.stages[stage.0]
    }

    /// A committed batch of `size` bytes has arrived.
    pub fn arrive(&mut self, stage: StageId, group: KeyGroup, batch: B, size: u64) {
        let state = self.change(stage);
        let (group_bytes, batches) = state.pending.entry(group).or_default();
        batches.push(batch);
        *group_bytes += size;
        state.pending_bytes += size;
        state.arrived_bytes += size;
    }

    pub fn lease(&mut self, stage: StageId, lease: L) {
        self.leases_wanted = self.leases_wanted.saturating_sub(1);
        self.change(stage).leases.push_back(lease);
    }

    /// What a bundle put off or gave back is to be run. Until now, the runner or a [`hold`](Self::hold) has stood for it.
    pub fn resume(&mut self, stage: StageId, lease: L) {
        self.change(stage).leases.push_back(lease);
    }

    pub fn source_watermark(&mut self, stage: StageId, time: EventTime) {
        self.change(stage).source_watermark = time;
    }

    /// A worker's output watermark has arrived.
    pub fn watermark(&mut self, stage: StageId, peer: Peer, time: EventTime) {
        if self.watermarks.advance(stage, peer, time) {
            self.changed.extend(&self.stages[stage.0].dependents);
        }
    }

    /// A bundle is over, and all its output has been sent.
    pub fn committed(&mut self, stage: StageId) {
        self.running -= 1;
        self.release(stage);
    }

    /// Keeps the stage's watermark where it is, while work that a bundle may give back is on its way.
    pub fn hold(&mut self, stage: StageId) {
        self.change(stage).holds += 1;
    }

    pub fn release(&mut self, stage: StageId) {
        self.change(stage).holds -= 1;
    }

    /// Works out what follows from the events so far.
    pub fn settle(&mut self) -> Vec<Notice> {
        let mut notices = Vec::new();
        while let Some(stage) = self.changed.pop_first() {
            self.review(stage, &mut notices);
        }
        if self.runnable.is_empty() && !self.open_sources.is_empty() {
            let idle = self.slots.saturating_sub(self.running + self.leases_wanted);
            self.leases_wanted += idle;
            notices.extend((0..idle).map(|_| Notice::LeaseWanted));
        }
        notices
    }

    fn review(&mut self, stage: StageId, notices: &mut Vec<Notice>) {
        let state = &mut self.stages[stage.0];
        let Dependencies { feed, senders, awaited, continuous, .. } = &state.dependencies;
        let input = if *feed == Feed::Splits { state.source_watermark } else { self.watermarks.least(senders) };

        if !state.ready && self.watermarks.least(awaited) == EventTime::MAX {
            state.ready = true;
            if *feed == Feed::Splits {
                self.open_sources.insert(stage);
                notices.push(Notice::SourceReady(stage));
            }
        }
        if input == EventTime::MAX {
            self.open_sources.remove(&stage);
        }

        let allowed = match feed {
            // One bundle at a time, so that no key is in two.
            Feed::Keyed if *continuous => state.holds == 0,
            // Key by key, which needs all of a key group to have arrived.
            Feed::Keyed | Feed::Groups => input == EventTime::MAX,
            _ => true,
        };
        let waiting = state.impulse || !state.leases.is_empty() || !state.pending.is_empty();
        if waiting && state.ready && allowed {
            self.runnable.insert(stage);
        }

        // Input that is waiting or running holds the watermark where it is: its output may be stamped that early.
        if !waiting && state.holds == 0 && input > self.watermarks.of(stage, self.own) {
            self.incomplete -= usize::from(input == EventTime::MAX);
            self.watermark(stage, self.own, input);
            notices.push(Notice::Watermark(stage, input));
        }
    }

    pub fn has_work(&self) -> bool {
        !self.runnable.is_empty()
    }

    /// Cuts the next bundle. Later stages go first, since they free memory and earlier ones fill it.
    pub fn start(&mut self) -> Option<(StageId, Work<B, L>)> {
        let stage = self.runnable.pop_last()?;
        let slots = self.slots as u64;
        self.running += 1;
        let state = self.change(stage);
        state.holds += 1;
        if std::mem::take(&mut state.impulse) {
            return Some((stage, Work::Impulse));
        }
        if let Some(lease) = state.leases.pop_front() {
            return Some((stage, Work::Lease(lease)));
        }
        // Even a small input may be slow to process, so it is shared among the slots now unless it can be later.
        let share = if state.dependencies.divisible { SMALL_BUNDLE } else { state.arrived_bytes.div_ceil(slots) };
        let least = share.clamp(1, SMALL_BUNDLE);
        let target = (state.pending_bytes / (2 * slots)).clamp(least, LARGE_BUNDLE);
        let (mut groups, mut taken) = (Vec::new(), 0);
        while taken < target
            && let Some((_, (bytes, batches))) = state.pending.pop_first()
        {
            taken += bytes;
            groups.push(batches);
        }
        state.pending_bytes -= taken;
        Some((stage, Work::Batches(groups)))
    }

    pub fn arrived_bytes(&self, stage: StageId) -> u64 {
        self.stages[stage.0].arrived_bytes
    }

    /// Whether this worker has finished every stage.
    pub fn is_complete(&self) -> bool {
        self.incomplete == 0
    }
}

#[cfg(test)]
mod tests;
