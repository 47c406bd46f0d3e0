//! The life of one job.
//!
//! ```text
//! Prepared ─▶ Waiting ─▶ Running ─▶ Stopping ─▶ Finished
//! ```
//!
//! However a running job ends, it passes through `Stopping`, so a client that sees a terminal state finds the
//! metrics final and the workers' files cleaned up. A job that has no workers yet goes straight to `Finished`.

mod execution;
pub mod history;
mod preparation;
#[cfg(test)]
mod simulation;
mod tally;
mod view;
mod watermarks;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use fresnel_proto::fresnel::command::Kind as Command;
use fresnel_proto::fresnel::log::Level;
use fresnel_proto::fresnel::report::Kind as Report;
use fresnel_proto::fresnel::{Plan, Stop};
use fresnel_proto::job::job_state::Enum as State;
use fresnel_proto::pipeline::Pipeline;
use fresnel_proto::prost_types::Struct;

use self::execution::{Commands, Execution};
use self::history::History;
use self::preparation::Preparation;
use self::tally::Tally;
use crate::environments;
use crate::error::Error;
use crate::host::Host;
use crate::ids::{JobId, Seat, StagingToken, WorkerId};
use crate::team::{Team, Worker};
use crate::time::Now;

/// How long workers have to answer Stop.
const STOP_GRACE: Duration = Duration::from_secs(10);

const NO_WORKER: &str = "waiting for a worker to join; start one with `fresnel worker --runner HOST:PORT`";

/// A pipeline that the planner has accepted.
#[derive(Debug)]
pub struct Submission {
    pub id: JobId,
    pub token: StagingToken,
    pub name: String,
    pub options: Option<Struct>,
    pub submitter: Host,
    pub pipeline: Pipeline,
    pub plan: Plan,
    pub warnings: Vec<String>,
    /// The user's name for each transform id in the plan.
    pub step_names: BTreeMap<String, String>,
}

#[derive(Debug, Clone)]
enum Outcome {
    Done,
    Failed(String),
    Cancelled,
}

#[derive(Debug)]
enum Phase {
    Prepared(Preparation),
    Waiting(Plan),
    Running(Execution),
    Stopping { outcome: Outcome, awaited: BTreeSet<Seat>, deadline: Instant },
    Finished { outcome: Outcome, at: Instant },
}

/// One job, from Prepare until it is forgotten.
#[derive(Debug)]
pub struct Job {
    id: JobId,
    name: String,
    options: Option<Struct>,
    /// The only host whose workers can run it, if it is bound to one.
    home: Option<Host>,
    pipeline: Option<Arc<Pipeline>>,
    submitted_at: SystemTime,
    run_at: Option<Instant>,
    phase: Phase,
    /// Empty until the job starts.
    team: Team,
    tally: Tally,
    history: History,
    commands: Commands,
}

impl Job {
    pub fn new(submission: Submission, now: Now) -> Self {
        let Submission { id, token, name, options, submitter, pipeline, plan, warnings, step_names } = submission;
        // This is Beam's name for a job that has not been started.
        let mut history = History::new(State::Stopped, now.wall);
        warnings.into_iter().for_each(|warning| history.say(Level::Warning, warning, now.wall));
        Self {
            id,
            name,
            options,
            home: environments::has_loopback_pool(&plan).then_some(submitter),
            pipeline: Some(Arc::new(pipeline)),
            submitted_at: now.wall,
            run_at: None,
            tally: Tally::new(&plan, step_names),
            phase: Phase::Prepared(Preparation::new(plan, token, now.instant)),
            team: Team::default(),
            history,
            commands: Commands::new(),
        }
    }

    /// Its preparation, until it is run or ends.
    pub fn preparation(&mut self) -> Option<&mut Preparation> {
        match &mut self.phase {
            Phase::Prepared(preparation) => Some(preparation),
            _ => None,
        }
    }

    /// Starts on the workers that have `joined`, or waits for one.
    pub fn run(&mut self, joined: &[Worker], now: Now) -> Result<(), Error> {
        let plan = match &mut self.phase {
            Phase::Prepared(preparation) if preparation.is_staged() => mem::take(&mut preparation.plan),
            Phase::Prepared(_) => return Err(Error::NotStaged(self.id.clone())),
            _ if self.run_at.is_some() => return Err(Error::AlreadyRun(self.id.clone())),
            _ => return Err(Error::Ended(self.id.clone())),
        };
        self.run_at = Some(now.instant);
        if plan.stages.is_empty() {
            self.history.enter(State::Running, now.wall);
            self.finish(Outcome::Done, now);
            return Ok(());
        }
        self.phase = Phase::Waiting(plan);
        if joined.is_empty() {
            self.history.enter(State::Starting, now.wall);
            self.history.say(Level::Warning, NO_WORKER.into(), now.wall);
        }
        self.offer(joined, now);
        Ok(())
    }

    /// Starts on the workers that have `joined`, if the job is waiting for some.
    pub fn offer(&mut self, joined: &[Worker], now: Now) {
        let Phase::Waiting(plan) = &mut self.phase else { return };
        let able = joined.iter().filter(|worker| self.home.is_none_or(|home| worker.host == home));
        if let Some(team) = Team::choose(&able.cloned().collect::<Vec<_>>()) {
            let (plan, options) = (mem::take(plan), self.options.clone());
            self.phase = Phase::Running(Execution::start(plan, options, &team, now.instant, &mut self.commands));
            self.team = team;
            self.history.enter(State::Running, now.wall);
        } else if let Some(home) = self.home.filter(|_| !joined.is_empty()) {
            let error = format!(
                "the job's LOOPBACK environment can be reached only from the submitter's host ({home}), and no worker \
                 is there; start one there with `fresnel worker --runner HOST:PORT`, or use --environment_type=PROCESS"
            );
            self.end(Outcome::Failed(error), now);
        }
    }

    pub fn report(&mut self, worker: WorkerId, report: Report, now: Now) {
        let Some(seat) = self.team.seat_of(worker) else { return };
        match (report, &mut self.phase) {
            (_, Phase::Finished { .. }) => {}
            (Report::Log(log), _) => self.history.say(log.level(), log.text, now.wall),
            (Report::Progress(totals), _) => self.tally.update(seat, totals),
            (Report::Failure(failure), _) => self.end(Outcome::Failed(history::abridge(failure.message)), now),
            (Report::Stopped(_), Phase::Stopping { .. }) => self.release(seat, now),
            (report, Phase::Running(execution)) => {
                match execution.handle(seat, report, now.instant, &mut self.tally, &mut self.commands) {
                    Ok(()) if execution.has_succeeded() => self.end(Outcome::Done, now),
                    Ok(()) => {}
                    Err(violation) => {
                        let worker = self.team.worker(seat);
                        let error = format!("{worker} broke the protocol, which is a bug in Fresnel: {violation}");
                        self.end(Outcome::Failed(error), now);
                    }
                }
            }
            // It crossed with Stop.
            _ => {}
        }
    }

    /// The worker has left the cluster.
    pub fn lose(&mut self, worker: WorkerId, now: Now) {
        if let Some(seat) = self.team.seat_of(worker) {
            let error = format!("{} was lost while the job ran; its own log may say why", self.team.worker(seat));
            self.end(Outcome::Failed(error), now);
            self.release(seat, now);
        }
    }

    pub fn cancel(&mut self, now: Now) {
        self.end(Outcome::Cancelled, now);
    }

    /// When [`tick`](Self::tick) would next make a difference.
    pub fn deadline(&self) -> Option<Instant> {
        match &self.phase {
            Phase::Prepared(preparation) => Some(preparation.expires),
            Phase::Running(execution) => execution.deadline(),
            Phase::Stopping { deadline, .. } => Some(*deadline),
            Phase::Waiting(_) | Phase::Finished { .. } => None,
        }
    }

    pub fn tick(&mut self, now: Now) {
        match &mut self.phase {
            Phase::Prepared(preparation) if preparation.expires <= now.instant => {
                let minutes = preparation::LIFETIME.as_secs() / 60;
                self.end(Outcome::Failed(format!("the job was prepared, but not run within {minutes} minutes")), now);
            }
            Phase::Running(execution) => execution.tick(now.instant, &mut self.commands),
            Phase::Stopping { awaited, deadline, .. } if *deadline <= now.instant => {
                for seat in awaited.clone() {
                    let warning = format!("{} did not stop within {STOP_GRACE:?}", self.team.worker(seat));
                    self.history.say(Level::Warning, warning, now.wall);
                    self.release(seat, now);
                }
            }
            _ => {}
        }
    }

    /// The commands that the events so far call for, in order.
    pub fn take_commands(&mut self) -> impl Iterator<Item = (WorkerId, Command)> {
        self.commands.drain(..).map(|(seat, command)| (self.team.worker(seat).id, command))
    }

    pub fn discard_pipeline(&mut self) {
        self.pipeline = None;
    }

    /// Settles how the job ends, unless that is settled already.
    fn end(&mut self, outcome: Outcome, now: Now) {
        match self.phase {
            Phase::Prepared(_) | Phase::Waiting(_) => self.finish(outcome, now),
            Phase::Running(_) => {
                if matches!(outcome, Outcome::Cancelled) {
                    self.history.enter(State::Cancelling, now.wall);
                }
                self.commands.extend(self.team.seats().map(|seat| (seat, Command::Stop(Stop {}))));
                let awaited = self.team.seats().collect();
                self.phase = Phase::Stopping { outcome, awaited, deadline: now.instant + STOP_GRACE };
            }
            Phase::Stopping { .. } | Phase::Finished { .. } => {}
        }
    }

    /// Waits no longer for one worker to stop.
    fn release(&mut self, seat: Seat, now: Now) {
        if let Phase::Stopping { outcome, awaited, .. } = &mut self.phase
            && awaited.remove(&seat)
            && awaited.is_empty()
        {
            let outcome = outcome.clone();
            self.finish(outcome, now);
        }
    }

    fn finish(&mut self, outcome: Outcome, now: Now) {
        let state = match &outcome {
            Outcome::Done => State::Done,
            Outcome::Cancelled => State::Cancelled,
            Outcome::Failed(error) => {
                // The error waits until now so that it is the last message, which is the one that Python shows.
                self.history.say(Level::Error, error.clone(), now.wall);
                State::Failed
            }
        };
        self.history.enter(state, now.wall);
        self.phase = Phase::Finished { outcome, at: now.instant };
    }
}
