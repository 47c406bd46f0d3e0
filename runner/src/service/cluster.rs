//! Fresnel's Cluster service: one long call for each worker, with reports up and commands down.

use fresnel_proto::fresnel::cluster_server::Cluster;
use fresnel_proto::fresnel::{Command, Report, report};
use futures_util::StreamExt;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Api, Replies, Reply};
use crate::Runner;
use crate::host::Host;
use crate::runner::Outbox;

#[tonic::async_trait]
impl Cluster for Api {
    type JoinStream = Replies<Command>;

    async fn join(&self, request: Request<Streaming<Report>>) -> Reply<Self::JoinStream> {
        let (outbox, commands) = mpsc::unbounded_channel();
        let (runner, host) = (self.runner.clone(), Host::of(&request));
        self.runner.spawn(async move {
            if let Err(status) = attend(&runner, host, request.into_inner(), &outbox).await {
                // A worker that has gone cannot be told why.
                let _ = outbox.send(Err(status));
            }
        });
        Ok(Response::new(UnboundedReceiverStream::new(commands).boxed()))
    }
}

/// Keeps a worker in the cluster until either side ends the call.
async fn attend(runner: &Runner, host: Host, mut reports: Streaming<Report>, outbox: &Outbox) -> Result<(), Status> {
    let mut closed = std::pin::pin!(runner.closed());
    let mut next = async || {
        tokio::select! {
            report = reports.message() => report,
            () = outbox.closed() => Ok(None),
            () = &mut closed => Ok(None),
        }
    };

    let hello = match next().await?.map(|report| report.kind) {
        Some(Some(report::Kind::Hello(hello))) => hello,
        Some(_) => return Err(Status::invalid_argument("a worker's first report must be a Hello")),
        None => return Ok(()),
    };
    let address = hello.address.clone();
    let worker = runner.join(hello, host, outbox.clone())?;
    tracing::info!(worker = worker.0, address, "a worker joined");

    let ending = loop {
        match next().await {
            Ok(Some(report)) => runner.apply(|control, now| control.report(worker, report, now)),
            ending => break ending.map(drop),
        }
    };
    runner.leave(worker);
    tracing::info!(worker = worker.0, address, "a worker left");
    ending
}
