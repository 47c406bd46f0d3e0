//! Getting ready to run a job: its plan checked, its artifacts fetched and its harnesses started.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::BytesMut;
use fresnel_fnapi::{Artifact, Error, Harness, Launch, Logger};
use fresnel_proto::fresnel::Start;
use fresnel_proto::job::GetArtifactRequest;
use fresnel_proto::job::artifact_retrieval_service_client::ArtifactRetrievalServiceClient;
use fresnel_proto::pipeline::{ArtifactInformation, Environment};
use tonic::Status;
use tonic::transport::Channel;

use super::Resources;
use crate::bundle::Workshop;
use crate::sdk::{Placement, Sdk, SdkHarness};
use crate::topology::Topology;
use crate::view::View;

pub async fn launch(job_id: &str, start: Start, resources: &Resources, logger: Logger) -> Result<Workshop, Error> {
    let topology = Topology::from_proto(start)?;
    let mut harnesses = HashMap::new();
    for stage in &topology.stages {
        let merger = stage.window_merger.iter().map(|(process, id)| (process, id));
        for (process, id) in stage.environment.iter().map(|id| (&stage.process, id)).chain(merger) {
            if harnesses.contains_key(id) {
                continue;
            }
            let environment = process.environments.get(id).cloned();
            let environment = environment.ok_or_else(|| Error(format!("the environment {id:?} is missing")))?;
            let harness = match Placement::from_proto(&environment)? {
                Some(placement) => {
                    let sdk = Sdk { id: id.clone(), placement, environment, options: topology.options.clone() };
                    Arc::new(SdkHarness::start(sdk, resources, logger.clone()).await?)
                }
                None => launch_in_process(job_id, environment, resources, logger.clone()).await?,
            };
            harnesses.insert(id.clone(), harness);
        }
    }
    Ok(Workshop {
        views: topology.views.iter().map(|_| View::default()).collect(),
        kept: topology.stages.iter().map(|_| Arc::default()).collect(),
        topology,
        harnesses,
        spool: resources.spool.clone(),
        logger,
        stopping: false.into(),
        next_attempt: 0.into(),
    })
}

async fn launch_in_process(
    job_id: &str,
    environment: Environment,
    resources: &Resources,
    logger: Logger,
) -> Result<Arc<dyn Harness>, Error> {
    let mut artifacts = Vec::new();
    for dependency in &environment.dependencies {
        let unfetched = |status: Status| Error(format!("cannot fetch an artifact: {}", status.message()));
        artifacts.push(fetch(resources.runner.clone(), dependency).await.map_err(unfetched)?);
    }
    let (launch, environments) =
        (Launch { job_id: job_id.into(), environment, artifacts, logger }, resources.environments.clone());
    tokio::task::spawn_blocking(move || environments.launch(launch)).await.map_err(super::crashed)?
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
