//! Staging and retrieval.

#![allow(clippy::unwrap_used)]

use fresnel_proto::job::artifact_request_wrapper::Request as Question;
use fresnel_proto::job::artifact_response_wrapper::Response as Answer;
use fresnel_proto::job::artifact_retrieval_service_client::ArtifactRetrievalServiceClient;
use fresnel_proto::job::artifact_staging_service_client::ArtifactStagingServiceClient;
use fresnel_proto::job::*;
use fresnel_proto::pipeline::{ArtifactFilePayload, ArtifactInformation, EmbeddedFilePayload};
use fresnel_proto::prost::Message;
use fresnel_proto::urn::artifact;
use fresnel_storage::Artifacts;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Code, Status};

use crate::rig::{Rig, pipeline, read_all};

const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn file(path: &str, sha256: &str) -> ArtifactInformation {
    ArtifactInformation {
        type_urn: artifact::FILE.into(),
        type_payload: ArtifactFilePayload { path: path.into(), sha256: sha256.into() }.encode_to_vec(),
        role_urn: "test:role:v1".into(),
        role_payload: b"role".to_vec(),
    }
}

/// Answers as Beam's Python SDK does, with `contents` for every file. Unless `whole`, it hangs up before the end.
async fn offer(rig: &Rig, token: &str, contents: &[u8], whole: bool) -> Result<(), Status> {
    let (answers, stream) = mpsc::unbounded_channel();
    answers.send(ArtifactResponseWrapper { staging_token: token.into(), ..Default::default() }).unwrap();
    let mut client = ArtifactStagingServiceClient::new(rig.channel.clone());
    let mut questions = client.reverse_artifact_retrieval_service(UnboundedReceiverStream::new(stream)).await?;

    let send = |answer, is_last| {
        answers.send(ArtifactResponseWrapper { response: Some(answer), is_last, ..Default::default() }).unwrap();
    };
    let chunk = |data: &[u8]| Answer::GetArtifactResponse(GetArtifactResponse { data: data.to_vec().into() });
    while let Some(question) = questions.get_mut().message().await? {
        match question.request.unwrap() {
            Question::ResolveArtifact(request) => {
                send(
                    Answer::ResolveArtifactResponse(ResolveArtifactsResponse { replacements: request.artifacts }),
                    false,
                );
            }
            Question::GetArtifact(_) => {
                contents.chunks(2 << 20).for_each(|data| send(chunk(data), false));
                if !whole {
                    break;
                }
                send(chunk(&[]), true);
            }
        }
    }
    drop(answers);
    read_all(questions).await.map(drop)
}

async fn fetch(rig: &Rig, artifact: &ArtifactInformation) -> Result<Vec<u8>, Status> {
    let request = GetArtifactRequest { artifact: Some(artifact.clone()) };
    let chunks =
        read_all(ArtifactRetrievalServiceClient::new(rig.channel.clone()).get_artifact(request).await?).await?;
    Ok(chunks.into_iter().map(|chunk| chunk.data).collect::<Vec<_>>().concat())
}

#[tokio::test]
async fn a_worker_fetches_what_the_client_staged_and_nothing_outlasts_the_job() {
    let folder = tempfile::tempdir().unwrap();
    let rig = Rig::start(Artifacts::in_folder(folder.path()).unwrap()).await;
    let mut worker = rig.join().await;
    let embedded = ArtifactInformation {
        type_urn: artifact::EMBEDDED.into(),
        type_payload: EmbeddedFilePayload { data: b"inline".to_vec() }.encode_to_vec(),
        ..Default::default()
    };
    let prepared = rig.prepare(pipeline(vec![file("../module.wasm", ""), embedded])).await.unwrap();
    let job = prepared.preparation_id;
    assert!(rig.run(&job).await.unwrap_err().message().contains("not staged"));

    // Large enough to be written in parts.
    let module = b"0123456789a".repeat(1 << 20);
    offer(&rig, &prepared.staging_session_token, &module, true).await.unwrap();
    assert!(folder.path().join(&job).join("0").is_file());
    rig.run(&job).await.unwrap();

    let plan = worker.start().await;
    let environment = plan.stages.iter().find_map(|stage| stage.process.as_ref()?.environments.get("sdk")).unwrap();
    let [copy, embedded] = &environment.dependencies[..] else { panic!("{environment:?}") };
    assert_eq!((copy.role_urn.as_str(), &copy.role_payload[..]), ("test:role:v1", &b"role"[..]));
    assert!(fetch(&rig, copy).await.unwrap() == module);
    assert_eq!(fetch(&rig, embedded).await.unwrap(), b"inline");

    worker.complete(&plan).await;
    rig.shut_down().await;
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn a_long_class_path_keeps_its_order() {
    let rig = Rig::start(Artifacts::in_memory()).await;
    let mut worker = rig.join().await;
    let jar = |number: u8| ArtifactInformation { role_payload: vec![number], ..file(&format!("{number}.jar"), "") };
    let prepared = rig.prepare(pipeline((0..200).map(jar).collect())).await.unwrap();
    offer(&rig, &prepared.staging_session_token, b"abc", true).await.unwrap();
    let job = rig.run(&prepared.preparation_id).await.unwrap();

    let copy =
        |number| ArtifactInformation { role_payload: vec![number], ..file(&format!("{job}/{number}"), SHA256_OF_ABC) };
    for stage in worker.start().await.stages {
        assert_eq!(stage.process.unwrap().environments["sdk"].dependencies, (0..200).map(copy).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn failed_staging_keeps_nothing_and_can_be_tried_again() {
    let rig = Rig::start(Artifacts::in_memory()).await;
    let prepared = rig.prepare(pipeline(vec![file("a.txt", ""), file("b.txt", SHA256_OF_ABC)])).await.unwrap();
    let (job, token) = (prepared.preparation_id, prepared.staging_session_token);

    assert_eq!(offer(&rig, &job, b"abc", true).await.unwrap_err().code(), Code::NotFound);
    assert_eq!(offer(&rig, &token, b"ab", false).await.unwrap_err().code(), Code::Aborted);
    let corrupt = offer(&rig, &token, b"abd", true).await.unwrap_err();
    assert!(corrupt.message().starts_with("cannot stage the artifact b.txt: its SHA-256 is"), "{corrupt}");
    assert_eq!(fetch(&rig, &file(&format!("{job}/0"), "")).await.unwrap_err().code(), Code::NotFound);
    assert_eq!(rig.run(&job).await.unwrap_err().code(), Code::FailedPrecondition);

    offer(&rig, &token, b"abc", true).await.unwrap();
    rig.run(&job).await.unwrap();
}

#[tokio::test]
async fn a_path_outside_the_store_is_not_served() {
    let folder = tempfile::tempdir().unwrap();
    let outside = folder.path().join("0");
    std::fs::write(&outside, "private").unwrap();
    let rig = Rig::start(Artifacts::in_folder(&folder.path().join("store")).unwrap()).await;
    for path in [outside.to_str().unwrap(), "../0", "job/../../0", ""] {
        assert_eq!(fetch(&rig, &file(path, "")).await.unwrap_err().code(), Code::NotFound, "{path}");
    }
}
