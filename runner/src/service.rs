//! The runner's gRPC services. They translate calls, and decide nothing.

mod authority;
mod cluster;
mod follow;
mod inspect;
mod job;
mod retrieval;
mod staging;

use fresnel_proto::fresnel::cluster_server::ClusterServer;
use fresnel_proto::fresnel::inspect_server::InspectServer;
use fresnel_proto::job::artifact_retrieval_service_server::ArtifactRetrievalServiceServer;
use fresnel_proto::job::artifact_staging_service_server::ArtifactStagingServiceServer;
use fresnel_proto::job::job_service_server::JobServiceServer;
use futures_util::stream::BoxStream;
use tonic::service::Routes;
use tonic::{Code, Response, Status};

use self::authority::KeepAuthority;
use crate::Runner;
use crate::error::Error;

/// The limit on a graph, and on an artifact that is embedded in one.
const MAX_GRAPH_BYTES: usize = 256 << 20;
/// A split can be as large as any element, so a report has only protobuf's own limit.
const MAX_REPORT_BYTES: usize = i32::MAX as usize;

type Reply<T> = Result<Response<T>, Status>;
type Replies<T> = BoxStream<'static, Result<T, Status>>;

/// Implements every service, so that their methods stay out of [`Runner`]'s own interface.
#[derive(Clone)]
struct Api {
    runner: Runner,
}

pub fn routes(runner: &Runner) -> Routes {
    let api = || Api { runner: runner.clone() };
    Routes::new(KeepAuthority(JobServiceServer::new(api()).max_decoding_message_size(MAX_GRAPH_BYTES)))
        .add_service(ArtifactStagingServiceServer::new(api()).max_decoding_message_size(MAX_GRAPH_BYTES))
        .add_service(ArtifactRetrievalServiceServer::new(api()).max_decoding_message_size(MAX_GRAPH_BYTES))
        .add_service(ClusterServer::new(api()).max_decoding_message_size(MAX_REPORT_BYTES))
        .add_service(InspectServer::new(api()))
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::UnknownJob(_) | Error::UnknownToken | Error::PipelineDiscarded(_) => Code::NotFound,
            Error::StagingUnderWay(_) => Code::Aborted,
            Error::NotStaged(_)
            | Error::NotRun(_)
            | Error::AlreadyRun(_)
            | Error::Ended(_)
            | Error::OtherVersion { .. } => Code::FailedPrecondition,
            Error::NoSlots => Code::InvalidArgument,
            Error::ShuttingDown => Code::Unavailable,
        };
        Self::new(code, error.to_string())
    }
}
