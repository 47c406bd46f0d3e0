//! A worker's membership of a cluster: joining, handing each command to its job, and leaving.

use std::sync::Arc;

use fresnel_fnapi::Error;
use fresnel_proto::fresnel::cluster_client::ClusterClient;
use fresnel_proto::fresnel::{Command, Hello, command, report};
use fresnel_storage::Spool;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tonic::transport::Channel;
use tonic::{Status, Streaming};

use crate::job::{self, Event, Jobs, Resources};
use crate::reports::Reports;
use crate::{Config, shuffle};

/// A worker that a runner has welcomed.
pub struct Worker {
    commands: Streaming<Command>,
    reports: Reports,
    resources: Arc<Resources>,
    jobs: Jobs,
    /// Serves the shuffle until the worker is dropped.
    _server: JoinSet<()>,
}

impl Worker {
    /// Joins the runner at the other end of `runner`.
    pub async fn join(config: Config, runner: Channel) -> Result<Self, Error> {
        let Config { slots, memory, scratch, environments, shuffle } = config;
        let spool = Arc::new(Spool::new(memory, scratch));
        let (jobs, mut server) = (Jobs::default(), JoinSet::new());
        let address = shuffle.as_ref().map(|shuffle| shuffle.address.clone()).unwrap_or_default();
        let ip = shuffle.as_ref().map(|shuffle| shuffle.listener.local_addr()).transpose()?.map(|bound| bound.ip());
        let host = ip.zip(address.rsplit_once(':').map(|(host, _)| host.to_string()));
        if let Some(shuffle) = shuffle {
            server.spawn(shuffle::serve(shuffle.listener, jobs.clone(), spool.clone()));
        }

        let (reports, stream) = Reports::channel();
        let version = env!("CARGO_PKG_VERSION").into();
        reports.send(report::Kind::Hello(Hello { version, address, slots: slots as u32 }));
        let refused = |status: Status| Error(format!("the runner refused this worker: {}", status.message()));
        let mut client = ClusterClient::new(runner.clone()).max_decoding_message_size(usize::MAX);
        let mut commands = client.join(stream).await.map_err(refused)?.into_inner();
        let Some(Command { kind: Some(command::Kind::Welcome(_)), .. }) = commands.message().await.map_err(refused)?
        else {
            return Err(Error("the runner did not welcome this worker".into()));
        };
        let free_slots = Arc::new(Semaphore::new(slots));
        let resources = Resources { slots, free_slots, spool, environments, runner, memory, host };
        Ok(Self { commands, reports, resources: Arc::new(resources), jobs, _server: server })
    }

    /// Works until `shutdown` completes or the runner goes away, then stops its jobs and waits for their cleanup.
    pub async fn run(mut self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let mut running = JoinSet::new();
        let mut shutdown = std::pin::pin!(shutdown);
        let result = loop {
            tokio::select! {
                () = &mut shutdown => break Ok(()),
                Some(_) = running.join_next() => {}
                command = self.commands.message() => match command {
                    Ok(Some(command)) => self.dispatch(command, &mut running),
                    Ok(None) => break Ok(()),
                    Err(status) => break Err(Error(format!("the connection to the runner was lost: {}", status.message()))),
                },
            }
        };
        self.jobs.tell_all(|| Event::Leave);
        running.join_all().await;
        result
    }

    fn dispatch(&self, Command { job_id, kind }: Command, running: &mut JoinSet<()>) {
        match kind {
            Some(command::Kind::Start(start)) => {
                let (mailbox, reports) = (self.jobs.open(&job_id), self.reports.about(&job_id));
                running.spawn(job::run(job_id, start, self.resources.clone(), mailbox, reports));
            }
            Some(command) => self.jobs.tell(&job_id, Event::Command(command)),
            None => {}
        }
    }
}
