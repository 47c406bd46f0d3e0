//! All that a runner knows: its workers and its jobs. It routes each event to the jobs that it concerns.

mod archive;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::mem;
use std::time::Instant;

use fresnel_proto::fresnel::{Command, Hello, Report, Welcome, command};
use fresnel_proto::pipeline::ArtifactInformation;

use self::archive::Archive;
use crate::dependencies::Copies;
use crate::error::Error;
use crate::host::Host;
use crate::ids::{JobId, StagingToken, WorkerId};
use crate::job::{Job, Submission};
use crate::team::Worker;
use crate::time::Now;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Something to be done in the world. Actions are carried out in order.
#[derive(Debug)]
pub enum Action {
    /// Send the command, if the worker is still there.
    Send(WorkerId, Command),
    /// The job has been given to its workers: log that.
    Announce(JobId),
    /// The job's history has grown: wake its readers.
    Publish(JobId),
    /// The job has finished: log that, release its readers and delete its artifacts.
    Retire(JobId),
}

/// The state of the control plane. After each event, [`take_actions`](Self::take_actions) says what to do.
#[derive(Debug, Default)]
pub struct Control {
    workers: Vec<Worker>,
    ever_joined: u64,
    live: BTreeMap<JobId, Job>,
    finished: Archive,
    closed: bool,
    actions: Vec<Action>,
}

/// Events from clients.
impl Control {
    pub fn prepare(&mut self, submission: Submission, now: Now) -> Result<(), Error> {
        self.check_open()?;
        self.live.insert(submission.id.clone(), Job::new(submission, now));
        Ok(())
    }

    /// The job that `token` is for, and the artifacts that it lacks. [`end_staging`](Self::end_staging) must follow.
    pub fn begin_staging(&mut self, token: &StagingToken) -> Result<(JobId, Vec<ArtifactInformation>), Error> {
        let mut prepared = self.live.iter_mut().filter_map(|(id, job)| Some((id, job.preparation()?)));
        let (id, preparation) =
            prepared.find(|(_, preparation)| preparation.token == *token).ok_or(Error::UnknownToken)?;
        let missing = preparation.begin_staging().ok_or_else(|| Error::StagingUnderWay(id.clone()))?;
        Ok((id.clone(), missing))
    }

    /// With no `copies`, staging has failed. It is an error if the job has ended meanwhile.
    pub fn end_staging(&mut self, id: &JobId, copies: Option<&Copies>) -> Result<(), Error> {
        let job = self.live.get_mut(id).ok_or_else(|| Error::Ended(id.clone()))?;
        if let Some(preparation) = job.preparation() {
            preparation.end_staging(copies);
        }
        Ok(())
    }

    pub fn run(&mut self, id: &JobId, now: Now) -> Result<(), Error> {
        match self.update(id, |job, workers| job.run(workers, now)) {
            Some(result) => result,
            None => self.job(id).and(Err(Error::Ended(id.clone()))),
        }
    }

    /// Has no effect on a job that is unknown or already ending.
    pub fn cancel(&mut self, id: &JobId, now: Now) {
        self.update(id, |job, _| job.cancel(now));
    }
}

/// Events from workers.
impl Control {
    pub fn join(&mut self, hello: Hello, host: Host, now: Now) -> Result<WorkerId, Error> {
        self.check_open()?;
        if hello.version != VERSION {
            return Err(Error::OtherVersion { worker: hello.version, runner: VERSION });
        }
        if hello.slots == 0 {
            return Err(Error::NoSlots);
        }
        self.ever_joined += 1;
        let id = WorkerId(self.ever_joined);
        self.workers.push(Worker { id, address: hello.address, host, slots: hello.slots });
        let welcome = Command { job_id: String::new(), kind: Some(command::Kind::Welcome(Welcome {})) };
        self.actions.push(Action::Send(id, welcome));
        self.update_all(|job, workers| job.offer(workers, now));
        Ok(id)
    }

    /// Passes over a report about a job that is not live, as the job may have given up waiting for this worker.
    pub fn report(&mut self, worker: WorkerId, report: Report, now: Now) {
        if let Some(kind) = report.kind {
            self.update(&report.job_id.into(), |job, _| job.report(worker, kind, now));
        }
    }

    pub fn leave(&mut self, worker: WorkerId, now: Now) {
        self.workers.retain(|joined| joined.id != worker);
        self.update_all(|job, _| job.lose(worker, now));
    }
}

impl Control {
    /// Cancels every job, and admits no more jobs or workers.
    pub fn close(&mut self, now: Now) {
        self.closed = true;
        self.update_all(|job, _| job.cancel(now));
    }

    pub fn tick(&mut self, now: Now) {
        self.update_all(|job, _| job.tick(now));
    }

    /// When [`tick`](Self::tick) would next make a difference.
    pub fn deadline(&self) -> Option<Instant> {
        self.live.values().filter_map(Job::deadline).min()
    }

    pub fn take_actions(&mut self) -> Vec<Action> {
        mem::take(&mut self.actions)
    }

    pub fn job(&self, id: &JobId) -> Result<&Job, Error> {
        self.live.get(id).or_else(|| self.finished.get(id)).ok_or_else(|| Error::UnknownJob(id.clone()))
    }

    /// Every job, oldest first.
    pub fn jobs(&self) -> Vec<&Job> {
        let mut jobs: Vec<_> = self.live.values().chain(self.finished.iter()).collect();
        jobs.sort_by_key(|job| job.submitted_at());
        jobs
    }

    /// The jobs that have not finished.
    pub fn live_jobs(&self) -> Vec<JobId> {
        self.live.keys().cloned().collect()
    }

    fn check_open(&self) -> Result<(), Error> {
        if self.closed { Err(Error::ShuttingDown) } else { Ok(()) }
    }

    /// Applies `event` to a live job, and notes the actions that follow from it.
    fn update<T>(&mut self, id: &JobId, event: impl FnOnce(&mut Job, &[Worker]) -> T) -> Option<T> {
        let job = self.live.get_mut(id)?;
        let (published, had_workers) = (job.history().end(), job.workers() > 0);
        let result = event(job, &self.workers);

        let send = |(worker, kind)| Action::Send(worker, Command { job_id: id.to_string(), kind: Some(kind) });
        self.actions.extend(job.take_commands().map(send));
        if !had_workers && job.workers() > 0 {
            self.actions.push(Action::Announce(id.clone()));
        }
        if job.is_finished() {
            self.finished.add(self.live.remove(id)?);
            self.actions.push(Action::Retire(id.clone()));
        } else if job.history().end() != published {
            self.actions.push(Action::Publish(id.clone()));
        }
        Some(result)
    }

    fn update_all(&mut self, event: impl Fn(&mut Job, &[Worker])) {
        for id in self.live_jobs() {
            self.update(&id, &event);
        }
    }
}
