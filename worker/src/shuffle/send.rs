//! The sending ends of one job's channels.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fresnel_fnapi::Error;
use fresnel_model::time::EventTime;
use fresnel_proto::fresnel::shuffle_client::ShuffleClient;
use fresnel_proto::fresnel::{Frame, Open, StageBatch, ViewBatch, Watermark, frame};
use fresnel_storage::Stored;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::transport::Endpoint;

use crate::job::{Event, Post};
use crate::topology::{KeyGroup, Peer, StageId, Topology, ViewId};

/// No bundle starts while more than this is waiting to be sent.
const BACKLOG_BYTES: u64 = 128 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub enum Outgoing {
    Stage(StageId, KeyGroup, Stored),
    View(ViewId, Stored),
    Watermark(StageId, EventTime),
}

/// A channel to each of the other workers. Sending never waits: a slow receiver shows as a backlog instead.
pub struct Peers {
    queues: Vec<Option<mpsc::UnboundedSender<Outgoing>>>,
    backlog: Arc<AtomicU64>,
    _connections: JoinSet<()>,
}

impl Outgoing {
    fn size(&self) -> u64 {
        match self {
            Self::Stage(.., batch) | Self::View(_, batch) => batch.size(),
            Self::Watermark(..) => 0,
        }
    }

    fn load(self) -> std::io::Result<frame::Kind> {
        Ok(match self {
            Self::Stage(stage, group, batch) => frame::Kind::StageBatch(StageBatch {
                stage: stage.0 as u32,
                key_group: group.0 as u32,
                data: batch.load()?,
            }),
            Self::View(view, batch) => frame::Kind::ViewBatch(ViewBatch { view: view.0 as u32, data: batch.load()? }),
            Self::Watermark(stage, time) => {
                frame::Kind::Watermark(Watermark { stage: stage.0 as u32, millis: time.millis() })
            }
        })
    }
}

impl Peers {
    pub fn connect(job_id: &str, topology: &Topology, post: &Post) -> Self {
        let (backlog, mut connections) = (Arc::<AtomicU64>::default(), JoinSet::new());
        let connect = |(peer, address): (usize, &String)| {
            if Peer(peer) == topology.own {
                return None;
            }
            let (queue, queued) = mpsc::unbounded_channel();
            let open = Open { job_id: job_id.into(), sender: topology.own.0 as u32 };
            let frames = frames(open, queued, backlog.clone(), post.clone());
            let (address, post) = (address.clone(), post.clone());
            connections.spawn(async move {
                if let Err(cause) = transmit(&address, frames).await {
                    post.send(Event::Failed(Error(format!("cannot send to the worker at {address}: {cause}"))));
                }
            });
            Some(queue)
        };
        let queues = topology.peers.iter().enumerate().map(connect).collect();
        Self { queues, backlog, _connections: connections }
    }

    /// Does nothing if `peer` is this worker.
    pub fn send(&self, peer: Peer, outgoing: Outgoing) {
        if let Some(queue) = &self.queues[peer.0] {
            self.backlog.fetch_add(outgoing.size(), Ordering::Relaxed);
            // A closed queue has already failed the job.
            let _ = queue.send(outgoing);
        }
    }

    pub fn broadcast(&self, outgoing: &Outgoing) {
        (0..self.queues.len()).for_each(|peer| self.send(Peer(peer), outgoing.clone()));
    }

    /// When this stops being true, the job gets [`Event::Drained`].
    pub fn backed_up(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) > BACKLOG_BYTES
    }
}

/// Numbers the frames, reading each batch back only when the connection is ready for it.
fn frames(
    open: Open,
    queued: mpsc::UnboundedReceiver<Outgoing>,
    backlog: Arc<AtomicU64>,
    post: Post,
) -> impl Stream<Item = Frame> + Send + 'static {
    let kinds = tokio_stream::StreamExt::map_while(UnboundedReceiverStream::new(queued), move |outgoing| {
        let before = backlog.fetch_sub(outgoing.size(), Ordering::Relaxed);
        if before > BACKLOG_BYTES && before - outgoing.size() <= BACKLOG_BYTES {
            post.send(Event::Drained);
        }
        outgoing.load().map_err(|error| post.send(Event::Failed(error.into()))).ok()
    });
    let kinds = stream::iter([frame::Kind::Open(open)]).chain(kinds);
    kinds.enumerate().map(|(sequence, kind)| Frame { sequence: sequence as u64, kind: Some(kind) })
}

async fn transmit(address: &str, frames: impl Stream<Item = Frame> + Send + 'static) -> Result<(), String> {
    let root_cause = |error: tonic::transport::Error| {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        causes.last().map(ToString::to_string).unwrap_or_default()
    };
    let endpoint = Endpoint::from_shared(format!("http://{address}")).map_err(root_cause)?;
    let endpoint = endpoint.connect_timeout(CONNECT_TIMEOUT).http2_keep_alive_interval(CONNECT_TIMEOUT);
    let channel = endpoint.connect().await.map_err(root_cause)?;
    ShuffleClient::new(channel).send(frames).await.map(drop).map_err(|status| status.message().into())
}
