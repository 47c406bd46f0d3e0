//! The life of one job on one worker: launch, run until told to stop, clean up.

mod engine;
mod launch;
mod mailbox;
mod tally;

use std::net::IpAddr;
use std::sync::Arc;

use fresnel_fnapi::{Environments, Error};
use fresnel_proto::fresnel::{Failure, Start, Stopped, command, report};
use fresnel_storage::Spool;
use tokio::sync::Semaphore;
use tokio::task::JoinError;
use tonic::transport::Channel;

use self::engine::Engine;
pub use self::mailbox::{Arrival, Event, Jobs, Mailbox, Post};
use crate::reports::Reports;

/// What all the jobs of a worker share.
pub struct Resources {
    pub slots: usize,
    /// First come, first served, so jobs take turns.
    pub free_slots: Arc<Semaphore>,
    pub spool: Arc<Spool>,
    pub environments: Arc<dyn Environments>,
    pub runner: Channel,
    /// How many bytes of batches the spool keeps in memory.
    pub memory: u64,
    /// The address that this worker listens on, if it does, and the host by which others reach that.
    pub host: Option<(IpAddr, String)>,
}

/// Why a job's loop ends.
enum End {
    /// The runner said so.
    Stop,
    /// The worker is leaving, which the runner learns when the connection closes.
    Leave,
    Failed(Error),
}

impl From<Error> for End {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn crashed(error: JoinError) -> Error {
    Error(format!("a worker thread crashed, which is a bug in Fresnel: {error}"))
}

/// Waits for the order to end, passing all other events to `other`.
async fn ordered_end(mailbox: &mut Mailbox, mut other: impl FnMut(Event)) -> End {
    loop {
        match mailbox.next().await {
            Event::Command(command::Kind::Stop(_)) => return End::Stop,
            Event::Leave => return End::Leave,
            event => other(event),
        }
    }
}

pub async fn run(id: String, start: Start, resources: Arc<Resources>, mut mailbox: Mailbox, reports: Reports) {
    tracing::info!(job = %id, "a job started on this worker");
    // Faster workers send batches while this one is still compiling.
    let mut early = Vec::new();
    let launched = tokio::select! {
        launched = launch::launch(&id, start, &resources, reports.logger()) => launched.map_err(End::Failed),
        end = ordered_end(&mut mailbox, |event| early.push(event)) => Err(end),
    };
    let (mut end, engine) = match launched {
        Ok(workshop) => {
            let mut engine = Engine::new(&id, workshop, &resources, &mailbox.post, reports.clone());
            let Err(end) = engine.run(early, &mut mailbox).await;
            (end, Some(engine))
        }
        Err(end) => (end, None),
    };
    if let End::Failed(Error(message)) = end {
        reports.send(report::Kind::Failure(Failure { message }));
        end = ordered_end(&mut mailbox, drop).await;
    }
    if let Some(engine) = engine {
        engine.stop().await;
    }
    reports.admit_dropped_logs();
    tracing::info!(job = %id, "a job stopped on this worker");
    if let End::Stop = end {
        reports.send(report::Kind::Stopped(Stopped {}));
    }
}

#[cfg(test)]
mod tests;
