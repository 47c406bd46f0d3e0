//! Starting the parts, watching them, and stopping them in order.

use std::future::pending;
use std::net::IpAddr;
use std::time::Duration;

use fresnel_runner::Runner;
use fresnel_storage::Artifacts;
use fresnel_worker::Worker;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;

use crate::{Error, Workers, transport};

/// How long remote clients have to read the last of their streams at shutdown.
const FAREWELL: Duration = Duration::from_secs(2);

type Tasks = JoinSet<Result<(), Error>>;

/// A runner and its local workers. Dropping it abandons their jobs; [`Cluster::shutdown`] cleans up after them.
pub struct Cluster {
    runner: Runner,
    channel: Channel,
    workers: Tasks,
    pipe_server: Tasks,
    tcp_server: Tasks,
    stop_listening: CancellationToken,
    stop: CancellationToken,
}

impl Cluster {
    /// Starts a cluster that opens no port, and returns once its workers have joined.
    ///
    /// Workers exchange batches over TCP, so these cannot share a job.
    pub async fn start(artifacts: Artifacts, workers: &Workers) -> Result<Self, Error> {
        Self::assemble(artifacts, workers, None).await
    }

    /// Starts a cluster that clients and other workers reach through `listener`.
    pub async fn serve(artifacts: Artifacts, workers: &Workers, listener: TcpListener) -> Result<Self, Error> {
        let ip = listener.local_addr().map_err(Error::Listen)?.ip();
        let mut cluster = Self::assemble(artifacts, workers, Some(ip)).await?;
        let stop = cluster.stop_listening.clone();
        cluster.tcp_server.spawn(transport::over_tcp(cluster.runner.routes(), listener, stop));
        Ok(cluster)
    }

    async fn assemble(artifacts: Artifacts, local: &Workers, ip: Option<IpAddr>) -> Result<Self, Error> {
        let runner = Runner::new(artifacts);
        let stop = CancellationToken::new();
        let (channel, serving) = transport::in_memory(runner.routes(), stop.clone());
        let mut pipe_server = Tasks::new();
        pipe_server.spawn(serving);

        let mut workers = Tasks::new();
        for index in 0..local.count {
            let config = local.config(index, ip).await.map_err(Error::Listen)?;
            let worker = Worker::join(config, channel.clone()).await.map_err(Error::Worker)?;
            let stopped = stop.clone().cancelled_owned();
            workers.spawn(async { worker.run(stopped).await.map_err(Error::Worker) });
        }
        let (tcp_server, stop_listening) = (Tasks::new(), CancellationToken::new());
        Ok(Self { runner, channel, workers, pipe_server, tcp_server, stop_listening, stop })
    }

    /// A channel to all of the runner's services.
    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    /// Waits for a part to fail, which in a healthy cluster is forever.
    pub async fn failure(&mut self) -> Error {
        let failure = tokio::select! {
            Err(error) = finish(&mut self.workers) => Some(error),
            Err(error) = finish(&mut self.pipe_server) => Some(error),
            Err(error) = finish(&mut self.tcp_server) => Some(error),
            else => None,
        };
        match failure {
            Some(error) => error,
            None => pending().await,
        }
    }

    /// Ends the jobs, and waits until the local workers have cleaned up after them.
    pub async fn shutdown(mut self) {
        // The port closes first, so that a remote worker that is let go waits for the next runner, not this one.
        self.stop_listening.cancel();
        self.runner.shutdown().await;
        self.stop.cancel();
        // A worker cleans up however it ends, and there is no job left for its error to matter to.
        while self.workers.join_next().await.is_some() {}
        _ = timeout(FAREWELL, self.tcp_server.join_next()).await;
    }
}

/// Waits until all of `tasks` have ended, or one has failed.
async fn finish(tasks: &mut Tasks) -> Result<(), Error> {
    while let Some(ended) = tasks.join_next().await {
        ended.map_err(Error::Crashed)??;
    }
    Ok(())
}
