//! The receiving ends of all jobs' channels.

use std::sync::Arc;
use std::time::Duration;

use fresnel_fnapi::Error;
use fresnel_proto::fresnel::shuffle_server::{Shuffle, ShuffleServer};
use fresnel_proto::fresnel::{Frame, Sent, frame};
use fresnel_storage::Spool;
use tokio::net::TcpListener;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status, Streaming};

use super::WINDOW_BYTES;
use crate::job::{Arrival, Event, Jobs, Post};

/// How long a sender may be ahead of this worker in hearing of a job.
const START_TIMEOUT: Duration = Duration::from_secs(30);

struct Receiver {
    jobs: Jobs,
    spool: Arc<Spool>,
}

pub async fn serve(listener: TcpListener, jobs: Jobs, spool: Arc<Spool>) {
    let served = Server::builder()
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(1 << 20)
        .add_service(ShuffleServer::new(Receiver { jobs, spool }).max_decoding_message_size(usize::MAX))
        .serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true)));
    if let Err(error) = served.await {
        tracing::error!("the shuffle service has stopped: {error}");
    }
}

impl Receiver {
    async fn receive(&self, sender: u32, mut frames: Streaming<Frame>, post: &Post) -> Result<(), Error> {
        let mut expected = 1;
        // A broken connection is the sender's to report, or else the runner's, if the sender has died.
        while let Ok(Some(Frame { sequence, kind })) = frames.message().await {
            let arrival = match kind.filter(|_| sequence == expected) {
                Some(frame::Kind::StageBatch(batch)) => {
                    Arrival::Stage { stage: batch.stage, group: batch.key_group, batch: self.store(&batch.data)? }
                }
                Some(frame::Kind::ViewBatch(batch)) => {
                    Arrival::View { view: batch.view, batch: self.store(&batch.data)? }
                }
                Some(frame::Kind::Watermark(watermark)) => Arrival::Watermark { sender, watermark },
                _ => return Err(Error(format!("worker {sender} sent a stray frame in place of number {expected}"))),
            };
            post.send(Event::Arrived(arrival));
            expected += 1;
        }
        Ok(())
    }

    /// Copies, because a slice of the connection's buffer would keep all of that alive.
    fn store(&self, data: &[u8]) -> std::io::Result<fresnel_storage::Stored> {
        self.spool.store(bytes::Bytes::copy_from_slice(data))
    }
}

#[tonic::async_trait]
impl Shuffle for Receiver {
    async fn send(&self, request: Request<Streaming<Frame>>) -> Result<Response<Sent>, Status> {
        let mut frames = request.into_inner();
        let Some(Frame { sequence: 0, kind: Some(frame::Kind::Open(open)) }) = frames.message().await? else {
            return Err(Status::invalid_argument("a channel must begin by naming its job"));
        };
        let post = tokio::time::timeout(START_TIMEOUT, self.jobs.wait_for(&open.job_id)).await;
        let post = post.map_err(|_| Status::not_found(format!("it is not running the job {}", open.job_id)))?;
        if let Err(error) = self.receive(open.sender, frames, &post).await {
            post.send(Event::Failed(error));
        }
        Ok(Response::new(Sent {}))
    }
}
