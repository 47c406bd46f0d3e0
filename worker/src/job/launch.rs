//! Getting ready to run a job: its plan checked, its artifacts fetched and its harnesses started.

use std::collections::HashMap;

use bytes::BytesMut;
use fresnel_fnapi::{Artifact, Error, Launch, Logger};
use fresnel_proto::fresnel::Start;
use fresnel_proto::job::GetArtifactRequest;
use fresnel_proto::job::artifact_retrieval_service_client::ArtifactRetrievalServiceClient;
use fresnel_proto::pipeline::ArtifactInformation;
use tonic::Status;
use tonic::transport::Channel;

use super::Resources;
use crate::bundle::Workshop;
use crate::topology::Topology;
use crate::view::View;

pub async fn launch(job_id: &str, start: Start, resources: &Resources, logger: Logger) -> Result<Workshop, Error> {
    let topology = Topology::from_proto(start)?;
    let mut harnesses = HashMap::new();
    for stage in &topology.stages {
        let Some(id) = stage.environment.as_ref().filter(|id| !harnesses.contains_key(*id)) else { continue };
        let environment = stage.process.environments.get(id).cloned();
        let environment = environment.ok_or_else(|| Error(format!("the environment {id:?} is missing")))?;
        let mut artifacts = Vec::new();
        for dependency in &environment.dependencies {
            let unfetched = |status: Status| Error(format!("cannot fetch an artifact: {}", status.message()));
            artifacts.push(fetch(resources.runner.clone(), dependency).await.map_err(unfetched)?);
        }
        let launch = Launch { job_id: job_id.into(), environment, artifacts, logger: logger.clone() };
        let environments = resources.environments.clone();
        let harness = tokio::task::spawn_blocking(move || environments.launch(launch)).await;
        harnesses.insert(id.clone(), harness.map_err(super::crashed)??);
    }
    Ok(Workshop {
        views: (0..topology.views).map(|_| View::default()).collect(),
        topology,
        harnesses,
        spool: resources.spool.clone(),
        logger,
        stopping: false.into(),
        next_attempt: 0.into(),
    })
}

async fn fetch(runner: Channel, artifact: &ArtifactInformation) -> Result<Artifact, Status> {
    let mut client = ArtifactRetrievalServiceClient::new(runner).max_decoding_message_size(usize::MAX);
    let mut chunks = client.get_artifact(GetArtifactRequest { artifact: Some(artifact.clone()) }).await?.into_inner();
    let mut data = BytesMut::new();
    while let Some(chunk) = chunks.message().await? {
        data.extend_from_slice(&chunk.data);
    }
    Ok(Artifact { role: artifact.role_urn.clone(), role_payload: artifact.role_payload.clone(), data: data.freeze() })
}
