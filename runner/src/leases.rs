//! Which worker reads which splits of a job's sources.
//!
//! Workers pull: each idle slot is a credit, which one lease answers. When credits wait and no split does, running
//! leases are asked to give work back, so that one large file comes to use every slot.
//!
//! A split is always in exactly one place: queued, leased, or on its way back in the answer to such a request. A
//! source's input watermark moves only while all three are empty.

mod lease;
mod queue;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use fresnel_model::time::EventTime;
use fresnel_proto::fresnel::Split;

use self::lease::Lease;
use self::queue::{Queue, weight};
use crate::error::Violation;
use crate::ids::{LeaseId, Seat, StageId};

/// Something that has happened.
#[derive(Debug, Clone)]
pub enum Event {
    /// There are more splits to read.
    Found { stage: StageId, splits: Vec<Split> },
    /// The watermark of all that finds the stage's splits has advanced.
    Upstream { stage: StageId, watermark: EventTime },
    /// The worker can run the stage from now on.
    Ready { worker: Seat, stage: StageId },
    /// The worker has one more idle slot.
    Wanted { worker: Seat },
    /// The answer to [`Action::Divide`].
    Divided { worker: Seat, lease: LeaseId, returned: Vec<Split> },
    /// The lease's bundle is committed.
    Done { worker: Seat, lease: LeaseId },
    /// Time has passed.
    Tick,
}

/// Something to tell workers.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Answers one of the worker's credits.
    Grant { worker: Seat, lease: LeaseId, stage: StageId, splits: Vec<Split> },
    /// Asks for part of a lease back.
    Divide { worker: Seat, lease: LeaseId },
    /// Tells every worker the stage's new input watermark.
    Advance { stage: StageId, watermark: EventTime },
}

/// A stage that is fed with splits.
#[derive(Debug)]
struct Source {
    queue: Queue,
    ready: BTreeSet<Seat>,
    upstream: EventTime,
    /// What the workers were last told.
    watermark: EventTime,
}

/// The leases of one job.
#[derive(Debug)]
pub struct Leases {
    sources: BTreeMap<StageId, Source>,
    slots: u64,
    /// The workers that wait, and for how many leases.
    credits: BTreeMap<Seat, usize>,
    /// The first worker to be considered for the next lease.
    turn: Seat,
    granted: u64,
    outstanding: BTreeMap<LeaseId, Lease>,
    /// Unanswered requests to divide. One can outlive its lease, since the answer may follow `Done`.
    asked: BTreeMap<LeaseId, (Seat, StageId)>,
}

impl Leases {
    /// For a job with these `sources`, whose workers have so many `slots` between them.
    pub fn new(sources: impl IntoIterator<Item = StageId>, slots: u64) -> Self {
        let source = || Source {
            queue: Queue::default(),
            ready: BTreeSet::new(),
            upstream: EventTime::MIN,
            watermark: EventTime::MIN,
        };
        Self {
            sources: sources.into_iter().map(|stage| (stage, source())).collect(),
            slots,
            credits: BTreeMap::new(),
            turn: Seat(0),
            granted: 0,
            outstanding: BTreeMap::new(),
            asked: BTreeMap::new(),
        }
    }

    pub fn handle(&mut self, event: Event, now: Instant) -> Result<Vec<Action>, Violation> {
        self.record(event, now)?;
        let mut actions = Vec::new();
        while let Some(grant) = self.grant(now) {
            actions.push(grant);
        }
        while let Some(request) = self.ask(now) {
            actions.push(request);
        }
        self.advance(&mut actions);
        Ok(actions)
    }

    /// When a [`Tick`](Event::Tick) would next make a difference.
    pub fn deadline(&self) -> Option<Instant> {
        self.worth_dividing().map(|(_, lease)| lease.rests_until).min()
    }

    fn record(&mut self, event: Event, now: Instant) -> Result<(), Violation> {
        match event {
            Event::Found { stage, splits } => match self.source(stage)? {
                source if source.upstream < EventTime::MAX => source.queue.extend(splits),
                _ => return Err(Violation::LateSplits(stage)),
            },
            Event::Upstream { stage, watermark } => self.source(stage)?.upstream = watermark,
            Event::Ready { worker, stage } => {
                self.source(stage)?.ready.insert(worker);
            }
            Event::Wanted { worker } => *self.credits.entry(worker).or_default() += 1,
            Event::Divided { worker, lease, returned } => {
                let request = self.asked.remove(&lease).filter(|&(holder, _)| holder == worker);
                let (_, stage) = request.ok_or(Violation::NotAsked(lease))?;
                if let Some(lease) = self.outstanding.get_mut(&lease) {
                    lease.gave_back(weight(&returned), now);
                }
                self.source(stage)?.queue.extend(returned);
            }
            Event::Done { worker, lease } => {
                let finished = self.outstanding.remove(&lease).filter(|finished| finished.holder == worker);
                finished.ok_or(Violation::NotHeld(lease))?;
            }
            Event::Tick => {}
        }
        Ok(())
    }

    fn source(&mut self, stage: StageId) -> Result<&mut Source, Violation> {
        self.sources.get_mut(&stage).ok_or(Violation::NotASource(stage))
    }

    /// Answers one credit, if any can be. Workers take turns, however many credits each has.
    fn grant(&mut self, now: Instant) -> Option<Action> {
        let mut waiting = self.credits.range(self.turn..).chain(self.credits.range(..self.turn));
        let (worker, credits, stage) = waiting.find_map(|(&worker, &credits)| {
            let can_run = |source: &Source| !source.queue.is_empty() && source.ready.contains(&worker);
            self.sources.iter().find(|(_, source)| can_run(source)).map(|(&stage, _)| (worker, credits, stage))
        })?;
        // Credits arrive one by one, so their number understates how many slots are about to ask.
        let idle = self.slots.saturating_sub(self.outstanding.len() as u64);
        let splits = self.sources.get_mut(&stage)?.queue.cut(self.slots, idle);

        match credits {
            1 => self.credits.remove(&worker),
            _ => self.credits.insert(worker, credits - 1),
        };
        self.turn = Seat(worker.0 + 1);
        self.granted += 1;
        let lease = LeaseId(self.granted);
        self.outstanding.insert(lease, Lease::new(worker, stage, weight(&splits), now));
        Some(Action::Grant { worker, lease, stage, splits })
    }

    /// Asks one lease to divide, if that would help: the largest and, among equals, the oldest.
    fn ask(&mut self, now: Instant) -> Option<Action> {
        let rested = self.worth_dividing().filter(|(_, lease)| lease.rests_until <= now);
        let (lease, &Lease { holder, stage, .. }) = rested.min_by_key(|(_, lease)| Reverse(lease.weight))?;
        self.asked.insert(lease, (holder, stage));
        Some(Action::Divide { worker: holder, lease })
    }

    /// The leases whose splits a credit could take, beyond the credits that earlier requests are meant to serve.
    fn worth_dividing(&self) -> impl Iterator<Item = (LeaseId, &Lease)> {
        let any_spare = self.credits.values().sum::<usize>() > self.asked.len();
        let is_short = |stage: StageId, source: &Source| {
            let credits: usize = source.ready.iter().filter_map(|worker| self.credits.get(worker)).sum();
            credits > self.asked.values().filter(|&&(_, asked_of)| asked_of == stage).count()
        };
        let short = self.sources.iter().filter(|&(&stage, source)| any_spare && is_short(stage, source));
        let short: BTreeSet<_> = short.map(|(&stage, _)| stage).collect();
        let leases = self.outstanding.iter().map(|(&id, lease)| (id, lease));
        leases.filter(move |(id, lease)| short.contains(&lease.stage) && !self.asked.contains_key(id))
    }

    fn advance(&mut self, actions: &mut Vec<Action>) {
        for (&stage, source) in &mut self.sources {
            // Splits carry no timestamps that the runner reads, so any unfinished one holds the watermark where it is.
            let may_advance = source.upstream > source.watermark
                && source.queue.is_empty()
                && self.outstanding.values().all(|lease| lease.stage != stage)
                && self.asked.values().all(|&(_, asked_of)| asked_of != stage);
            if may_advance {
                source.watermark = source.upstream;
                actions.push(Action::Advance { stage, watermark: source.watermark });
            }
        }
    }
}
