//! Carries out the schedule's decisions: starts bundles, commits them, and tells the runner and the other workers.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fresnel_fnapi::{Error, Harness};
use fresnel_model::time::EventTime;
use fresnel_proto::fresnel::{self as pb, command, report};
use fresnel_storage::Stored;
use futures_util::FutureExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::{self, JoinSet};
use tokio::time::{self, MissedTickBehavior};

use super::tally::Tally;
use super::{Arrival, End, Event, Mailbox, Post, Resources, crashed};
use crate::bundle::{Commit, Destination, Lease, Outcome, Work, Workshop, sized};
use crate::reports::Reports;
use crate::schedule::{Notice, SMALL_BUNDLE, Schedule};
use crate::shuffle::{Outgoing, Peers};
use crate::topology::{KeyGroup, Peer, StageId, index};

const PROGRESS_PERIOD: Duration = Duration::from_millis(100);
/// Keeps each report far below the runner's limit on a message.
const SPLITS_PER_REPORT: usize = 1000;

struct Running {
    stage: StageId,
    lease: Option<Arc<Lease>>,
    fed: Arc<AtomicU64>,
}

pub struct Engine {
    workshop: Arc<Workshop>,
    schedule: Schedule<Stored, Arc<Lease>>,
    peers: Peers,
    reports: Reports,
    free_slots: Arc<Semaphore>,
    bundles: JoinSet<Outcome>,
    running: HashMap<task::Id, Running>,
    /// Calls into a harness, which may block.
    errands: JoinSet<()>,
    /// Leases that are waiting to be resumed.
    resting: JoinSet<(StageId, Lease)>,
    /// Requests to this worker's own leases for work to fill idle slots.
    divisions: JoinSet<(StageId, Vec<pb::Split>)>,
    tally: Tally,
    /// The tally has changed since it was last reported.
    unreported: bool,
    /// Gives each batch that stays here a group of its own, so that bundles can be cut between any two.
    local_batches: usize,
}

impl Engine {
    pub fn new(job_id: &str, workshop: Workshop, resources: &Resources, post: &Post, reports: Reports) -> Self {
        let topology = &workshop.topology;
        let impulses = topology.owners[0] == topology.own;
        Self {
            schedule: Schedule::new(
                &topology.dependencies,
                topology.peers.len(),
                topology.own,
                impulses,
                resources.slots,
            ),
            peers: Peers::connect(job_id, topology, post),
            reports,
            free_slots: resources.free_slots.clone(),
            bundles: JoinSet::new(),
            running: HashMap::new(),
            errands: JoinSet::new(),
            resting: JoinSet::new(),
            divisions: JoinSet::new(),
            tally: Tally::new(topology.stages.len()),
            unreported: false,
            local_batches: 0,
            workshop: Arc::new(workshop),
        }
    }

    /// Handles the `early` events and then all others, until one of them ends the job.
    pub async fn run(&mut self, early: Vec<Event>, mailbox: &mut Mailbox) -> Result<Infallible, End> {
        early.into_iter().try_for_each(|event| self.handle(event))?;
        let mut ticks = time::interval(PROGRESS_PERIOD);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // The request for a slot outlives each turn of the loop, or every event would cost the job its place in line.
        let mut slot = None;
        loop {
            self.announce();
            if !self.schedule.has_work() || self.peers.backed_up() {
                slot = None;
            } else if slot.is_none() {
                slot = Some(Box::pin(self.free_slots.clone().acquire_owned()));
            }
            tokio::select! {
                event = mailbox.next() => self.handle(event)?,
                Some(ended) = self.bundles.join_next_with_id() => {
                    let (id, outcome) = ended.map_err(crashed)?;
                    self.conclude(id, outcome)?;
                }
                Some(Ok(permit)) = futures_util::future::OptionFuture::from(slot.as_mut()) => {
                    slot = None;
                    self.start(permit)?;
                }
                Some(Ok((stage, lease))) = self.resting.join_next() => self.schedule.resume(stage, Arc::new(lease)),
                Some(errand) = self.errands.join_next() => errand.map_err(crashed)?,
                _ = ticks.tick(), if self.unreported || !self.running.is_empty() => {
                    self.report_progress();
                    self.share();
                }
                Some(divided) = self.divisions.join_next() => {
                    let (stage, returned) = divided.map_err(crashed)?;
                    if !returned.is_empty() {
                        self.schedule.resume(stage, Arc::new(Lease::new(None, returned)));
                    }
                    self.schedule.release(stage);
                }
            }
        }
    }

    fn handle(&mut self, event: Event) -> Result<(), End> {
        let topology = &self.workshop.topology;
        match event {
            Event::Command(command::Kind::Lease(lease)) => {
                self.schedule
                    .lease(topology.stage_id(lease.stage)?, Arc::new(Lease::new(Some(lease.id), lease.splits)));
            }
            Event::Command(command::Kind::Watermark(pb::Watermark { stage, millis })) => {
                self.schedule.source_watermark(topology.stage_id(stage)?, EventTime::from_millis(millis));
            }
            Event::Command(command::Kind::DivideLease(pb::DivideLease { id })) => self.divide(id),
            Event::Arrived(Arrival::Stage { stage, group, batch }) => {
                let (group, size) = (KeyGroup(index(group, topology.owners.len(), "key group")?), batch.size());
                self.schedule.arrive(topology.stage_id(stage)?, group, batch, size);
            }
            Event::Arrived(Arrival::View { view, batch }) => {
                self.workshop.views[index(view, topology.views.len(), "view")?].add(batch);
            }
            Event::Arrived(Arrival::Watermark { sender, watermark: pb::Watermark { stage, millis } }) => {
                let sender = Peer(index(sender, topology.peers.len(), "worker")?);
                self.schedule.watermark(topology.stage_id(stage)?, sender, EventTime::from_millis(millis));
            }
            Event::Drained | Event::Command(command::Kind::Welcome(_) | command::Kind::Start(_)) => {}
            Event::Command(command::Kind::Stop(_)) => return Err(End::Stop),
            Event::Leave => return Err(End::Leave),
            Event::Failed(error) => return Err(End::Failed(error)),
        }
        Ok(())
    }

    fn announce(&mut self) {
        let notices = self.schedule.settle();
        if self.schedule.is_complete() && self.unreported {
            self.report_progress();
        }
        for notice in notices {
            let report = match notice {
                Notice::LeaseWanted => report::Kind::LeaseWanted(pb::LeaseWanted {}),
                Notice::SourceReady(stage) => report::Kind::SourceReady(pb::SourceReady { stage: stage.0 as u32 }),
                Notice::Watermark(stage, time) => {
                    if time == EventTime::MAX {
                        self.retire(stage);
                    }
                    self.peers.broadcast(&Outgoing::Watermark(stage, time));
                    report::Kind::Watermark(pb::Watermark { stage: stage.0 as u32, millis: time.millis() })
                }
            };
            self.reports.send(report);
        }
    }

    fn retire(&mut self, stage: StageId) {
        if let Some(harness) = self.workshop.harness(stage).cloned() {
            let id = self.workshop.topology.stages[stage.0].process.id.clone();
            self.errands.spawn_blocking(move || harness.retire(&id));
        }
    }

    fn start(&mut self, slot: OwnedSemaphorePermit) -> Result<(), Error> {
        let Some((stage, mut work)) = self.schedule.start() else { return Ok(()) };
        let topology = &self.workshop.topology;
        // Bundles shrink towards the end of a stage, so only small ones can be left running alone.
        if let Work::Batches(groups) = &work
            && topology.dependencies[stage.0].divisible
            && groups.iter().flatten().map(Stored::size).sum::<u64>() <= 2 * SMALL_BUNDLE
        {
            work =
                Work::Lease(Arc::new(Lease::of_batches(groups.iter().flatten(), &topology.stages[stage.0].arrivals)?));
        }
        let lease = if let Work::Lease(lease) = &work { Some(lease.clone()) } else { None };
        let running = Running { stage, lease, fed: Arc::default() };
        let (workshop, fed) = (self.workshop.clone(), running.fed.clone());
        let task = self.bundles.spawn_blocking(move || {
            let _slot = slot;
            workshop.run(stage, &work, &fed)
        });
        self.running.insert(task.id(), running);
        Ok(())
    }

    fn conclude(&mut self, id: task::Id, outcome: Outcome) -> Result<(), Error> {
        let Some(Running { stage, lease, fed }) = self.running.remove(&id) else { return Ok(()) };
        let work = lease.as_ref().map_or(fed.load(Ordering::Relaxed), |lease| lease.size() as u64);
        self.tally.add(stage, &outcome, work);
        self.unreported = true;
        let mut commit = outcome.result?;
        let residuals = std::mem::take(&mut commit.residuals);
        self.commit(commit);
        self.schedule.committed(stage);
        match (lease.and_then(|lease| lease.id), residuals.iter().map(|(_, delay)| *delay).min()) {
            (Some(id), Some(delay)) => {
                let rest = Lease::new(Some(id), residuals.into_iter().map(|(element, _)| sized(element)).collect());
                self.resting.spawn(time::sleep(delay).map(move |()| (stage, rest)));
            }
            (Some(id), None) => self.reports.send(report::Kind::LeaseDone(pb::LeaseDone { id })),
            (None, Some(_)) => return Err(Error("a harness put off work that did not come from a split".into())),
            (None, None) => {}
        }
        Ok(())
    }

    /// Puts all of a bundle's output on its channels. It asks nobody, waits for nothing and cannot fail.
    fn commit(&mut self, commit: Commit) {
        let topology = &self.workshop.topology;
        for (destination, batch) in commit.batches {
            let size = batch.size();
            match destination {
                Destination::Here(stage) => {
                    self.local_batches += 1;
                    self.schedule.arrive(stage, KeyGroup(self.local_batches), batch, size);
                }
                Destination::Owner(stage, group) if topology.owners[group.0] == topology.own => {
                    self.schedule.arrive(stage, group, batch, size);
                }
                Destination::Owner(stage, group) => {
                    self.peers.send(topology.owners[group.0], Outgoing::Stage(stage, group, batch));
                }
                Destination::View(view) => {
                    self.peers.broadcast(&Outgoing::View(view, batch.clone()));
                    self.workshop.views[view.0].add(batch);
                }
            }
        }
        for (stage, splits) in commit.splits {
            for splits in splits.chunks(SPLITS_PER_REPORT) {
                let found = pb::SplitsFound { stage: stage.0 as u32, splits: splits.into() };
                self.reports.send(report::Kind::SplitsFound(found));
            }
        }
    }

    fn source_of(&self, running: &Running) -> Option<(Arc<Lease>, Arc<dyn Harness>)> {
        running.lease.clone().zip(self.workshop.harness(running.stage).cloned())
    }

    fn divide(&mut self, id: u64) {
        let source =
            self.running.values().filter_map(|running| self.source_of(running)).find(|(lease, _)| lease.id == Some(id));
        let reports = self.reports.clone();
        self.errands.spawn_blocking(move || {
            let returned = source.map(|(lease, harness)| lease.divide(&*harness)).unwrap_or_default();
            reports.send(report::Kind::LeaseDivided(pb::LeaseDivided { id, returned }));
        });
    }

    /// While slots are idle, asks bundles that hold this worker's own leases to give some of their elements back.
    fn share(&mut self) {
        if self.schedule.has_work() || !self.divisions.is_empty() {
            return;
        }
        let sources = self.running.values().filter_map(|running| Some((running.stage, self.source_of(running)?)));
        let mut own: Vec<_> = sources.filter(|(_, (lease, _))| lease.id.is_none()).collect();
        own.sort_by_cached_key(|(_, (lease, _))| Reverse(lease.size() as u64));
        for (stage, (lease, harness)) in own.into_iter().take(self.free_slots.available_permits()) {
            self.schedule.hold(stage);
            self.divisions.spawn_blocking(move || (stage, lease.divide(&*harness)));
        }
    }

    fn report_progress(&mut self) {
        let work = |running: &Running| match self.source_of(running) {
            Some((lease, harness)) => (running.stage, lease.progress(&*harness) as u64),
            None => (running.stage, running.fed.load(Ordering::Relaxed)),
        };
        let progress = self.tally.report(|stage| self.schedule.arrived_bytes(stage), self.running.values().map(work));
        self.reports.send(report::Kind::Progress(progress));
        self.unreported = false;
    }

    /// Interrupts what is running, waits for it, and closes the harnesses.
    pub async fn stop(mut self) {
        self.workshop.stopping.store(true, Ordering::Relaxed);
        // After a success only teardowns are left, and they get a moment to finish undisturbed.
        let grace = if self.schedule.is_complete() { 50 * PROGRESS_PERIOD } else { Duration::ZERO };
        let mut ticks = time::interval_at(time::Instant::now() + grace, PROGRESS_PERIOD);
        while !(self.bundles.is_empty() && self.errands.is_empty()) {
            tokio::select! {
                _ = ticks.tick() => self.workshop.harnesses.values().for_each(|harness| harness.interrupt()),
                Some(_) = self.errands.join_next() => {}
                Some(ended) = self.bundles.join_next_with_id() => {
                    if let Ok((id, outcome)) = ended && let Some(running) = self.running.remove(&id) {
                        let uncommitted = Outcome { result: Err(Error("the job has stopped".into())), ..outcome };
                        self.tally.add(running.stage, &uncommitted, 0);
                    }
                }
            }
        }
        self.running.clear();
        self.report_progress();
        let workshop = self.workshop;
        let closed = task::spawn_blocking(move || workshop.harnesses.values().for_each(|harness| harness.close()));
        if let Err(error) = closed.await {
            tracing::error!("{}", crashed(error));
        }
    }
}
