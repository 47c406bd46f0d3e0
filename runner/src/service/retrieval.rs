//! Beam's artifact retrieval service, from which workers fetch what clients have staged.
//!
//! It serves the store's contents and embedded payloads. No path in a request is ever opened, nor any URL.

use bytes::Bytes;
use fresnel_proto::job::artifact_retrieval_service_server::ArtifactRetrievalService;
use fresnel_proto::job::{GetArtifactRequest, GetArtifactResponse, ResolveArtifactsRequest, ResolveArtifactsResponse};
use fresnel_proto::pipeline::{ArtifactInformation, EmbeddedFilePayload};
use fresnel_proto::prost::Message;
use fresnel_storage::ArtifactError;
use futures_util::{StreamExt, TryStreamExt, stream};
use tonic::{Request, Response, Status};

use super::{Api, Replies, Reply};
use crate::dependencies;
use crate::error::Error;

/// Well under the 4 MiB that a gRPC client accepts by default.
const CHUNK_BYTES: usize = 1 << 20;

#[tonic::async_trait]
impl ArtifactRetrievalService for Api {
    async fn resolve_artifacts(&self, request: Request<ResolveArtifactsRequest>) -> Reply<ResolveArtifactsResponse> {
        // What a plan names was resolved when it was staged.
        Ok(Response::new(ResolveArtifactsResponse { replacements: request.into_inner().artifacts }))
    }

    type GetArtifactStream = Replies<GetArtifactResponse>;

    async fn get_artifact(&self, request: Request<GetArtifactRequest>) -> Reply<Self::GetArtifactStream> {
        let artifact = request.into_inner().artifact.ok_or_else(|| Status::invalid_argument("no artifact is named"))?;
        let chunks =
            if dependencies::is_embedded(&artifact) { embedded(&artifact)? } else { self.stored(&artifact).await? };

        // A download that is cut short must end in an error, or it would pass for the whole artifact.
        let until_closed = stream::unfold((chunks, Box::pin(self.runner.closed())), |(mut chunks, mut closed)| async {
            tokio::select! {
                chunk = chunks.next() => Some((chunk?, (chunks, closed))),
                () = &mut closed => Some((Err(Error::ShuttingDown.into()), (chunks, closed))),
            }
        });
        Ok(Response::new(until_closed.map_ok(|data| GetArtifactResponse { data }).boxed()))
    }
}

impl Api {
    async fn stored(&self, artifact: &ArtifactInformation) -> Result<Replies<Bytes>, Status> {
        let name = dependencies::describe(artifact);
        let status = move |error| match error {
            ArtifactError::Missing => Status::not_found(format!("the artifact {name} is not staged for any live job")),
            error => Status::internal(format!("cannot read the artifact {name}: {error}")),
        };
        let key = dependencies::stored_key(artifact).ok_or_else(|| status(ArtifactError::Missing))?;
        Ok(self.runner.artifacts().read(&key).await.map_err(&status)?.map_err(status).boxed())
    }
}

fn embedded(artifact: &ArtifactInformation) -> Result<Replies<Bytes>, Status> {
    let payload = EmbeddedFilePayload::decode(artifact.type_payload.as_slice())
        .map_err(|error| Status::invalid_argument(format!("the embedded artifact is malformed: {error}")))?;
    let mut rest = Bytes::from(payload.data);
    let next = move || (!rest.is_empty()).then(|| Ok(rest.split_to(CHUNK_BYTES.min(rest.len()))));
    Ok(stream::iter(std::iter::from_fn(next)).boxed())
}
