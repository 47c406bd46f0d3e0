//! The gRPC services that SDK workers call.

use std::sync::Arc;
use std::time::Duration;

use fresnel_fnapi::{Error, Level};
use fresnel_proto::fn_api::beam_fn_control_server::{BeamFnControl, BeamFnControlServer};
use fresnel_proto::fn_api::beam_fn_data_server::{BeamFnData, BeamFnDataServer};
use fresnel_proto::fn_api::beam_fn_logging_server::{BeamFnLogging, BeamFnLoggingServer};
use fresnel_proto::fn_api::beam_fn_state_server::{BeamFnState, BeamFnStateServer};
use fresnel_proto::fn_api::beam_fn_worker_status_server::{BeamFnWorkerStatus, BeamFnWorkerStatusServer};
use fresnel_proto::fn_api::log_entry::severity::Enum as Severity;
use fresnel_proto::fn_api::provision_service_server::{ProvisionService, ProvisionServiceServer};
use fresnel_proto::job::artifact_retrieval_service_client::ArtifactRetrievalServiceClient;
use fresnel_proto::job::artifact_retrieval_service_server::{ArtifactRetrievalService, ArtifactRetrievalServiceServer};
use fresnel_proto::urn::protocol;
use fresnel_proto::{fn_api as pb, job};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use tokio::net::TcpListener;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status, Streaming};

use super::link::{Life, Link, Queue};
use super::{Hub, state};

const WINDOW_BYTES: u32 = 16 << 20;
/// gRPC libraries answer pings however busy a function is, so only a frozen or dead process misses them.
const PING_INTERVAL: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(40);
/// The source of Go's job client, which logs each of the job's messages. A loopback worker takes over its logger, so
/// passing those entries on would send each message round for ever.
const GO_CLIENT: &str = "/beam/runners/universal/runnerlib/";

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = BoxStream<'static, Result<T, Status>>;

#[derive(Clone)]
struct Services(Arc<Hub>);

/// Serves until the harness closes and its SDK workers have hung up.
pub async fn serve(listener: TcpListener, hub: Arc<Hub>) {
    let (closed, services) = (hub.closing.clone(), Services(hub));
    // Closing refuses new streams, and SDK workers still open some as they shut down.
    let closed = async move {
        closed.cancelled().await;
        tokio::time::sleep(super::CLOSING_TIME / 3).await;
    };
    let served = Server::builder()
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(1 << 20)
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .add_service(BeamFnControlServer::new(services.clone()).max_decoding_message_size(usize::MAX))
        .add_service(BeamFnDataServer::new(services.clone()).max_decoding_message_size(usize::MAX))
        .add_service(BeamFnStateServer::new(services.clone()).max_decoding_message_size(usize::MAX))
        .add_service(BeamFnLoggingServer::new(services.clone()).max_decoding_message_size(usize::MAX))
        .add_service(BeamFnWorkerStatusServer::new(services.clone()))
        .add_service(ProvisionServiceServer::new(services.clone()))
        .add_service(ArtifactRetrievalServiceServer::new(services))
        .serve_with_incoming_shutdown(TcpIncoming::from(listener).with_nodelay(Some(true)), closed);
    if let Err(error) = served.await {
        tracing::error!("an environment's services have stopped: {error}");
    }
}

impl Services {
    fn link<T>(&self, request: &Request<T>) -> Result<Arc<Link>, Status> {
        let id = request.metadata().get("worker_id").and_then(|id| id.to_str().ok());
        let link = id.and_then(|id| self.0.links.lock().get(id).cloned());
        link.ok_or_else(|| Status::permission_denied("the worker_id header names no SDK worker that was asked for"))
    }
}

/// Passes a stream's messages to `each` in a task of its own, so that reading never waits for writing.
fn read_all<T: Send + 'static>(
    request: Request<Streaming<T>>,
    mut each: impl FnMut(T) + Send + 'static,
) -> impl Future<Output = ()> + Send {
    let mut messages = request.into_inner();
    let reading = tokio::spawn(async move {
        while let Ok(Some(message)) = messages.message().await {
            each(message);
        }
    });
    reading.map(drop)
}

/// Replies with what is queued, until `end`.
fn write_all<T: Send + 'static>(queue: &Queue<T>, end: impl Future<Output = ()> + Send + 'static) -> Reply<Replies<T>> {
    let queued =
        queue.receiver.clone().lock_owned().map(|mut queue| stream::poll_fn(move |context| queue.poll_recv(context)));
    Ok(Response::new(queued.flatten_stream().map(Ok).take_until(end).boxed()))
}

#[tonic::async_trait]
impl BeamFnControl for Services {
    type ControlStream = Replies<pb::InstructionRequest>;

    async fn control(&self, request: Request<Streaming<pb::InstructionResponse>>) -> Reply<Self::ControlStream> {
        let link = self.link(&request)?;
        link.advance(Life::Connected);
        let (answered, lost) = (link.clone(), link.clone());
        let reading = read_all(request, move |response| answered.answer(response));
        let reading = tokio::spawn(reading.map(move |()| lost.advance(Life::Disconnected)));
        // The end of this stream is what tells an SDK worker to stop.
        write_all(&link.control, self.0.closing.clone().run_until_cancelled_owned(reading).map(drop))
    }

    async fn get_process_bundle_descriptor(
        &self,
        request: Request<pb::GetProcessBundleDescriptorRequest>,
    ) -> Reply<pb::ProcessBundleDescriptor> {
        self.link(&request)?;
        let stage = self.0.stages.lock().get(&request.get_ref().process_bundle_descriptor_id).cloned();
        Ok(Response::new(stage.ok_or_else(|| Status::not_found("there is no such stage"))?.descriptor.clone()))
    }
}

#[tonic::async_trait]
impl BeamFnData for Services {
    type DataStream = Replies<pb::Elements>;

    async fn data(&self, request: Request<Streaming<pb::Elements>>) -> Reply<Self::DataStream> {
        let (link, hub) = (self.link(&request)?, self.0.clone());
        let reading = read_all(request, move |elements| {
            // What comes for a bundle that has failed is dropped.
            let exchange = |id| hub.exchanges.lock().get(id).cloned();
            for data in &elements.data {
                exchange(&data.instruction_id).inspect(|exchange| exchange.receive_data(data));
            }
            for timers in &elements.timers {
                exchange(&timers.instruction_id).inspect(|exchange| exchange.receive_timers(timers));
            }
        });
        write_all(&link.data, reading)
    }
}

#[tonic::async_trait]
impl BeamFnState for Services {
    type StateStream = Replies<pb::StateResponse>;

    async fn state(&self, request: Request<Streaming<pb::StateRequest>>) -> Reply<Self::StateStream> {
        self.link(&request)?;
        let hub = self.0.clone();
        // An SDK may ask once for each element, so the answer is made in the stream's own task, with no other to wake.
        let replies = request.into_inner().map_ok(move |mut request| {
            let id = std::mem::take(&mut request.id);
            let exchange = hub.exchanges.lock().get(&request.instruction_id).cloned();
            let exchange = exchange.ok_or_else(|| Error("the bundle has ended".into()));
            match exchange.and_then(|exchange| state::answer(&*exchange.state, request)) {
                Ok(response) => pb::StateResponse { id, error: String::new(), response: Some(response) },
                Err(Error(error)) => pb::StateResponse { id, error, response: None },
            }
        });
        Ok(Response::new(replies.boxed()))
    }
}

#[tonic::async_trait]
impl BeamFnLogging for Services {
    type LoggingStream = Replies<pb::LogControl>;

    async fn logging(&self, request: Request<Streaming<pb::log_entry::List>>) -> Reply<Self::LoggingStream> {
        self.link(&request)?;
        let logger = self.0.logger.clone();
        let reading = read_all(request, move |list| {
            for entry in list.log_entries.into_iter().filter(|entry| !entry.log_location.contains(GO_CLIENT)) {
                let level = match entry.severity() {
                    Severity::Trace | Severity::Debug => Level::Debug,
                    Severity::Unspecified | Severity::Info | Severity::Notice => Level::Info,
                    // Java takes a job's first error for the cause of its failure, and this may be one that is retried.
                    Severity::Warn | Severity::Error | Severity::Critical => Level::Warning,
                };
                logger(level, format!("{}\n{}", entry.message, entry.trace).trim_end());
            }
        });
        Ok(Response::new(stream::pending().take_until(reading).boxed()))
    }
}

#[tonic::async_trait]
impl BeamFnWorkerStatus for Services {
    type WorkerStatusStream = Replies<pb::WorkerStatusRequest>;

    async fn worker_status(
        &self,
        request: Request<Streaming<pb::WorkerStatusResponse>>,
    ) -> Reply<Self::WorkerStatusStream> {
        let (link, logger) = (self.link(&request)?, self.0.logger.clone());
        let reading = read_all(request, move |status| {
            logger(
                Level::Debug,
                &format!("{} is still running. Its SDK worker says:\n{}", status.id, status.status_info),
            );
        });
        write_all(&link.status, self.0.closing.clone().run_until_cancelled_owned(reading).map(drop))
    }
}

#[tonic::async_trait]
impl ProvisionService for Services {
    async fn get_provision_info(
        &self,
        request: Request<pb::GetProvisionInfoRequest>,
    ) -> Reply<pb::GetProvisionInfoResponse> {
        let link = self.link(&request)?;
        // Nothing tells us when a pool's SDK worker dies, so it earns more time only by fetching something to install.
        if let super::Placement::Process(_) = self.0.sdk.placement {
            link.advance(Life::Provisioned);
        }
        let endpoint = || Some(self.0.endpoint.clone());
        let info = pb::ProvisionInfo {
            pipeline_options: Some(self.0.sdk.options.clone().unwrap_or_default()),
            status_endpoint: endpoint(),
            logging_endpoint: endpoint(),
            artifact_endpoint: endpoint(),
            control_endpoint: endpoint(),
            dependencies: self.0.sdk.environment.dependencies.clone(),
            runner_capabilities: vec![protocol::SHORT_METRIC_IDS.into(), protocol::SIDE_INPUT_ENTRIES.into()],
            ..Default::default()
        };
        Ok(Response::new(pb::GetProvisionInfoResponse { info: Some(info) }))
    }
}

/// Passes on the runner's copies of this environment's artifacts.
#[tonic::async_trait]
impl ArtifactRetrievalService for Services {
    type GetArtifactStream = Streaming<job::GetArtifactResponse>;

    async fn resolve_artifacts(
        &self,
        request: Request<job::ResolveArtifactsRequest>,
    ) -> Reply<job::ResolveArtifactsResponse> {
        Ok(Response::new(job::ResolveArtifactsResponse { replacements: request.into_inner().artifacts }))
    }

    async fn get_artifact(&self, request: Request<job::GetArtifactRequest>) -> Reply<Self::GetArtifactStream> {
        if let Ok(link) = self.link(&request) {
            link.advance(Life::Provisioned);
        }
        let request = request.into_inner();
        let mut own = self.0.sdk.environment.dependencies.iter();
        if !own.any(|own| request.artifact.as_ref().is_some_and(|wanted| wanted.type_payload == own.type_payload)) {
            return Err(Status::not_found("that is not one of this environment's artifacts"));
        }
        let mut runner =
            ArtifactRetrievalServiceClient::new(self.0.runner.clone()).max_decoding_message_size(usize::MAX);
        Ok(Response::new(runner.get_artifact(request).await?.into_inner()))
    }
}
