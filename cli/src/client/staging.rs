//! Staging, which runs backwards: the client opens the stream, and then answers the runner's requests.

use bytes::Bytes;
use fresnel_proto::job::artifact_request_wrapper::Request;
use fresnel_proto::job::artifact_response_wrapper::Response;
use fresnel_proto::job::artifact_staging_service_client::ArtifactStagingServiceClient;
use fresnel_proto::job::{ArtifactResponseWrapper, GetArtifactResponse, ResolveArtifactsResponse};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Status;
use tonic::transport::Channel;

/// Well under gRPC's usual limit of 4 MiB for a message.
const CHUNK_BYTES: usize = 1 << 20;

/// Hands over the module, and returns once the runner has stored it.
pub(super) async fn stage(channel: Channel, token: String, module: Bytes) -> Result<(), Status> {
    // Chunks are views of the module, so queueing all of them costs nothing.
    // A send fails only once the call has ended, and then `requests` says why.
    let (responses, queue) = mpsc::unbounded_channel();
    _ = responses.send(ArtifactResponseWrapper { staging_token: token.clone(), ..Default::default() });
    let mut service = ArtifactStagingServiceClient::new(channel);
    let call = service.reverse_artifact_retrieval_service(UnboundedReceiverStream::new(queue));
    let mut requests = call.await?.into_inner();

    while let Some(wrapper) = requests.message().await? {
        let request =
            wrapper.request.ok_or_else(|| Status::internal("it made a request that Fresnel does not know"))?;
        let mut answers = answer(request, &module).into_iter().peekable();
        while let Some(response) = answers.next() {
            let is_last = answers.peek().is_none();
            _ = responses.send(ArtifactResponseWrapper {
                staging_token: token.clone(),
                is_last,
                response: Some(response),
            });
        }
    }
    Ok(())
}

/// The module is the only artifact, so it answers every fetch: a runner cannot ask for the client's other files.
fn answer(request: Request, module: &Bytes) -> Vec<Response> {
    match request {
        Request::ResolveArtifact(request) => {
            vec![Response::ResolveArtifactResponse(ResolveArtifactsResponse { replacements: request.artifacts })]
        }
        Request::GetArtifact(_) => module
            .chunks(CHUNK_BYTES)
            .map(|chunk| Response::GetArtifactResponse(GetArtifactResponse { data: module.slice_ref(chunk) }))
            .collect(),
    }
}
