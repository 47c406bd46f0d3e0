//! A plan while it runs on its workers: their reports in, commands for them out.

use std::time::Instant;

use fresnel_model::time::EventTime;
use fresnel_proto::fresnel::command::Kind as Command;
use fresnel_proto::fresnel::report::Kind as Report;
use fresnel_proto::fresnel::{DivideLease, Feed, Lease, Plan, Start, Watermark};
use fresnel_proto::prost_types::Struct;

use super::tally::Tally;
use super::watermarks::Watermarks;
use crate::error::Violation;
use crate::ids::{LeaseId, Seat, StageId};
use crate::leases::{Action, Event, Leases};
use crate::team::Team;

/// Commands, each with its receiver, in the order in which they must be sent.
pub type Commands = Vec<(Seat, Command)>;

/// The watermarks and leases of a running job.
#[derive(Debug)]
pub struct Execution {
    workers: usize,
    sources: Vec<StageId>,
    watermarks: Watermarks,
    leases: Leases,
}

impl Execution {
    /// Sets `team` to work on `plan`.
    pub fn start(plan: Plan, options: Option<Struct>, team: &Team, now: Instant, out: &mut Commands) -> Self {
        let stages = (0..).map(StageId).zip(&plan.stages);
        let sources: Vec<_> = stages.filter(|(_, stage)| stage.feed() == Feed::Splits).map(|(id, _)| id).collect();
        let mut execution = Self {
            workers: team.size(),
            watermarks: Watermarks::new(&plan, team.size()),
            leases: Leases::new(sources.clone(), team.slots()),
            sources,
        };

        let start = Start {
            plan: Some(plan),
            peers: team.addresses(),
            own_index: 0,
            key_group_owners: team.key_group_owners(),
            options,
        };
        for (seat, start) in team.seats().zip(std::iter::repeat_n(start, team.size())) {
            out.push((seat, Command::Start(Start { own_index: seat.0 as u32, ..start })));
        }
        // A source to which nothing sends has ended already.
        execution.follow_watermarks(now, out);
        execution
    }

    /// Acts on a report about splits, leases or watermarks.
    pub fn handle(
        &mut self,
        worker: Seat,
        report: Report,
        now: Instant,
        tally: &mut Tally,
        out: &mut Commands,
    ) -> Result<(), Violation> {
        let event = match report {
            Report::SplitsFound(found) => {
                tally.found(StageId(found.stage), &found.splits);
                Event::Found { stage: StageId(found.stage), splits: found.splits }
            }
            Report::SourceReady(ready) => Event::Ready { worker, stage: StageId(ready.stage) },
            Report::LeaseWanted(_) => Event::Wanted { worker },
            Report::LeaseDivided(answer) => {
                Event::Divided { worker, lease: LeaseId(answer.id), returned: answer.returned }
            }
            Report::LeaseDone(done) => Event::Done { worker, lease: LeaseId(done.id) },
            Report::Watermark(Watermark { stage, millis }) => {
                if let Some(output) = self.watermarks.advance(worker, StageId(stage), EventTime::from_millis(millis))? {
                    tally.reached(StageId(stage), output);
                    self.follow_watermarks(now, out);
                }
                return Ok(());
            }
            _ => return Err(Violation::OutOfPlace),
        };
        let actions = self.leases.handle(event, now)?;
        self.send(actions, out);
        Ok(())
    }

    pub fn tick(&mut self, now: Instant, out: &mut Commands) {
        self.raise(Event::Tick, now, out);
    }

    /// When [`tick`](Self::tick) would next make a difference.
    pub fn deadline(&self) -> Option<Instant> {
        self.leases.deadline()
    }

    pub fn has_succeeded(&self) -> bool {
        self.watermarks.all_ended()
    }

    fn follow_watermarks(&mut self, now: Instant, out: &mut Commands) {
        for stage in self.sources.clone() {
            self.raise(Event::Upstream { stage, watermark: self.watermarks.input(stage) }, now, out);
        }
    }

    /// Handles an event of the runner's own making, which no worker can have got wrong.
    fn raise(&mut self, event: Event, now: Instant, out: &mut Commands) {
        let actions = self.leases.handle(event, now);
        debug_assert!(actions.is_ok(), "{actions:?}");
        self.send(actions.unwrap_or_default(), out);
    }

    fn send(&self, actions: Vec<Action>, out: &mut Commands) {
        for action in actions {
            match action {
                Action::Grant { worker, lease, stage, splits } => {
                    out.push((worker, Command::Lease(Lease { id: lease.0, stage: stage.0, splits })));
                }
                Action::Divide { worker, lease } => {
                    out.push((worker, Command::DivideLease(DivideLease { id: lease.0 })))
                }
                Action::Advance { stage, watermark } => {
                    let watermark = Watermark { stage: stage.0, millis: watermark.millis() };
                    out.extend((0..self.workers).map(|worker| (Seat(worker), Command::Watermark(watermark))));
                }
            }
        }
    }
}
