//! Where the state machines meet the world: the clock, the workers' streams, waiting readers and the store.
//!
//! An event is handled on the task that brings it, under one lock that is never held across an await. Its actions are
//! queued before the lock is released, so workers get commands in the order in which they were decided.

use std::collections::HashMap;
use std::mem;
use std::sync::{Arc, Weak};
use std::time::{Instant, SystemTime};

use fresnel_proto::fresnel::{Command, Hello, JobStatus};
use fresnel_storage::Artifacts;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tonic::Status;
use tonic::service::Routes;

use crate::control::{Action, Control};
use crate::error::Error;
use crate::host::Host;
use crate::ids::{JobId, WorkerId};
use crate::job::Job;
use crate::service;
use crate::time::Now;

/// A worker's stream of commands. It needs no bound, since leases are sent only when the worker asks for them.
pub(crate) type Outbox = mpsc::UnboundedSender<Result<Command, Status>>;

/// A job service, and the cluster of workers that have joined it. Clones are handles to the same runner.
#[derive(Clone)]
pub struct Runner(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    artifacts: Artifacts,
    runtime: Handle,
    /// Tasks that end by themselves, and that shutting down waits for.
    tasks: Mutex<JoinSet<()>>,
    deadline: watch::Sender<Option<Instant>>,
    closed: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    control: Control,
    outboxes: HashMap<WorkerId, Outbox>,
    /// For each live job that has had readers. It rings when the history grows, and is dropped when the job finishes.
    bells: HashMap<JobId, watch::Sender<()>>,
}

impl Runner {
    /// Starts a runner with no jobs and no workers.
    ///
    /// # Panics
    ///
    /// If called outside a tokio runtime.
    pub fn new(artifacts: Artifacts) -> Self {
        let (deadline, deadlines) = watch::channel(None);
        let shared = Arc::new(Shared {
            state: Mutex::default(),
            artifacts,
            runtime: Handle::current(),
            tasks: Mutex::default(),
            deadline,
            closed: watch::Sender::new(false),
        });
        tokio::spawn(keep_time(Arc::downgrade(&shared), deadlines));
        Self(shared)
    }

    /// Beam's job, staging and retrieval services and Fresnel's `Cluster` and `Inspect`, to be served on one port.
    pub fn routes(&self) -> Routes {
        service::routes(self)
    }

    /// Cancels all jobs, waits for them to stop, and ends every open stream, so that the server can exit.
    pub async fn shutdown(&self) {
        self.apply(Control::close);
        for job in self.view(|control, _| control.live_jobs()) {
            self.finished(&job).await;
        }
        self.0.closed.send_replace(true);
        let mut tasks = mem::take(&mut *self.0.tasks.lock());
        while tasks.join_next().await.is_some() {}
    }

    /// Handles an event, and carries out what follows from it.
    pub(crate) fn apply<T>(&self, event: impl FnOnce(&mut Control, Now) -> T) -> T {
        let mut state = self.0.state.lock();
        let result = event(&mut state.control, now());
        self.perform(&mut state);
        result
    }

    /// Admits a worker, whose commands go to `outbox` until it [leaves](Self::leave).
    pub(crate) fn join(&self, hello: Hello, host: Host, outbox: Outbox) -> Result<WorkerId, Error> {
        let mut state = self.0.state.lock();
        let worker = state.control.join(hello, host, now())?;
        state.outboxes.insert(worker, outbox);
        self.perform(&mut state);
        Ok(worker)
    }

    pub(crate) fn leave(&self, worker: WorkerId) {
        self.0.state.lock().outboxes.remove(&worker);
        self.apply(|control, now| control.leave(worker, now));
    }

    pub(crate) fn view<T>(&self, question: impl FnOnce(&Control, Now) -> T) -> T {
        question(&self.0.state.lock().control, now())
    }

    pub(crate) fn view_job<T>(&self, id: &JobId, question: impl FnOnce(&Job) -> T) -> Result<T, Error> {
        self.0.state.lock().control.job(id).map(question)
    }

    /// Changes whenever the job's history grows, and is closed once the job has finished.
    pub(crate) fn subscribe(&self, id: &JobId) -> watch::Receiver<()> {
        let mut state = self.0.state.lock();
        match state.control.job(id) {
            Ok(job) if !job.is_finished() => state.bells.entry(id.clone()).or_default().subscribe(),
            _ => watch::channel(()).1,
        }
    }

    pub(crate) async fn finished(&self, id: &JobId) {
        let mut bell = self.subscribe(id);
        while bell.changed().await.is_ok() {}
    }

    /// Completes when shutting down has stopped all jobs, and streams must end.
    pub(crate) fn closed(&self) -> impl Future<Output = ()> + use<> {
        let mut closed = self.0.closed.subscribe();
        async move { drop(closed.wait_for(|&closed| closed).await) }
    }

    pub(crate) fn artifacts(&self) -> &Artifacts {
        &self.0.artifacts
    }

    pub(crate) fn delete_artifacts(&self, job: JobId) -> impl Future<Output = ()> + use<> {
        let artifacts = self.0.artifacts.clone();
        async move {
            if let Err(error) = artifacts.delete(job.as_str()).await {
                tracing::warn!(%job, %error, "cannot delete the job's artifacts");
            }
        }
    }

    /// Runs a task that ends soon after the runner is [closed](Self::closed), if not before.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = self.0.tasks.lock();
        while tasks.try_join_next().is_some() {}
        tasks.spawn_on(task, &self.0.runtime);
    }

    fn perform(&self, state: &mut State) {
        for action in state.control.take_actions() {
            match action {
                Action::Send(worker, command) => {
                    if let Some(outbox) = state.outboxes.get(&worker) {
                        // If the stream has closed, its task is about to report that the worker has left.
                        let _ = outbox.send(Ok(command));
                    }
                }
                Action::Announce(job) => {
                    if let Ok(JobStatus { job_name, workers, .. }) = status(state, &job) {
                        tracing::info!(%job, name = job_name, workers, "a job started");
                    }
                }
                Action::Publish(job) => {
                    if let Some(bell) = state.bells.get(&job) {
                        bell.send_replace(());
                    }
                }
                Action::Retire(job) => {
                    if let Ok(JobStatus { state, elapsed_millis, reason, .. }) = status(state, &job) {
                        let reason = reason.lines().next();
                        tracing::info!(%job, %state, elapsed_millis, reason, "a job ended");
                    }
                    state.bells.remove(&job);
                    self.spawn(self.delete_artifacts(job));
                }
            }
        }
        let deadline = state.control.deadline();
        self.0.deadline.send_if_modified(|known| mem::replace(known, deadline) != deadline);
    }
}

fn status(state: &State, job: &JobId) -> Result<JobStatus, Error> {
    Ok(state.control.job(job)?.status(now().instant))
}

fn now() -> Now {
    Now { instant: tokio::time::Instant::now().into_std(), wall: SystemTime::now() }
}

/// Ticks at each deadline, and sleeps while there is none. It ends when the runner is dropped.
async fn keep_time(runner: Weak<Shared>, mut deadlines: watch::Receiver<Option<Instant>>) -> Option<()> {
    loop {
        let deadline = *deadlines.borrow_and_update();
        let changed = match deadline {
            Some(deadline) => tokio::time::timeout_at(deadline.into(), deadlines.changed()).await,
            None => Ok(deadlines.changed().await),
        };
        match changed {
            Ok(changed) => changed.ok()?,
            Err(_) => Runner(runner.upgrade()?).apply(Control::tick),
        }
    }
}
