//! Beam's artifact staging service.
//!
//! It runs backwards: the client dials and sends its token, and from then on the runner asks and the client answers.
//! The client waits until the runner ends the call.

use fresnel_proto::job::artifact_request_wrapper::Request as Question;
use fresnel_proto::job::artifact_response_wrapper::Response as Answer;
use fresnel_proto::job::artifact_staging_service_server::ArtifactStagingService;
use fresnel_proto::job::{
    ArtifactRequestWrapper, ArtifactResponseWrapper, GetArtifactRequest, ResolveArtifactsRequest,
};
use fresnel_proto::pipeline::ArtifactInformation;
use fresnel_storage::{ArtifactError, ArtifactKey, Upload};
use futures_util::StreamExt;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Api, Replies, Reply};
use crate::Runner;
use crate::dependencies::{self, Copies};
use crate::error::Error;
use crate::ids::{JobId, StagingToken};

const MAX_ARTIFACT_BYTES: usize = 1 << 30;
/// How many artifacts are asked for at once, and how many are flushed at once. Java has hundreds, so waiting for each
/// is slow; but a client holds all that it has been asked for in memory.
const AHEAD: usize = 8;

type Questions = mpsc::UnboundedSender<Result<ArtifactRequestWrapper, Status>>;

#[tonic::async_trait]
impl ArtifactStagingService for Api {
    type ReverseArtifactRetrievalServiceStream = Replies<ArtifactRequestWrapper>;

    async fn reverse_artifact_retrieval_service(
        &self,
        request: Request<Streaming<ArtifactResponseWrapper>>,
    ) -> Reply<Self::ReverseArtifactRetrievalServiceStream> {
        let (questions, stream) = mpsc::unbounded_channel();
        let runner = self.runner.clone();
        // A task of its own outlives a client that vanishes, and so can clean up after it.
        self.runner.spawn(async move {
            if let Err(status) = stage(&runner, &questions, request.into_inner()).await {
                let _ = questions.send(Err(status));
            }
        });
        Ok(Response::new(UnboundedReceiverStream::new(stream).boxed()))
    }
}

/// Stages all of a job's artifacts, or none.
async fn stage(
    runner: &Runner,
    questions: &Questions,
    mut answers: Streaming<ArtifactResponseWrapper>,
) -> Result<(), Status> {
    let first = tokio::select! {
        first = answers.message() => first?.unwrap_or_default(),
        () = runner.closed() => return Err(Error::ShuttingDown.into()),
    };
    let (job, missing) = runner.apply(|control, _| control.begin_staging(&StagingToken(first.staging_token)))?;

    let end = |copies: Option<&Copies>| runner.apply(|control, _| control.end_staging(&job, copies));
    let mut session = Session { runner, job: &job, questions, answers, flushing: JoinSet::new() };
    let staged = session.copy_all(missing).await.and_then(|copies| Ok(end(Some(&copies))?));
    if staged.is_err() {
        // The copies go before another attempt is allowed, since it would use the same keys.
        while session.flushing.join_next().await.is_some() {}
        runner.delete_artifacts(job.clone()).await;
        end(None)?;
    }
    staged
}

/// The dialogue with one client, which answers questions in the order in which they were asked.
struct Session<'a> {
    runner: &'a Runner,
    job: &'a JobId,
    questions: &'a Questions,
    answers: Streaming<ArtifactResponseWrapper>,
    /// Artifacts that have arrived and are being flushed to the store. Each task gives its number and its copy.
    flushing: JoinSet<Result<(usize, ArtifactInformation), Status>>,
}

impl Session<'_> {
    async fn copy_all(&mut self, artifacts: Vec<ArtifactInformation>) -> Result<Copies, Status> {
        let mut resolved = self.resolve(&artifacts).await?;
        let mut parts: Vec<_> = resolved.iter_mut().flatten().filter(|part| !dependencies::is_embedded(part)).collect();
        let mut asked = 0;
        for number in 0..parts.len() {
            for part in parts.iter().take(number + AHEAD).skip(asked) {
                self.ask(Question::GetArtifact(GetArtifactRequest { artifact: Some((**part).clone()) }));
                asked += 1;
            }
            self.fetch(number, parts[number].clone()).await?;
            let allowed = if number + 1 == parts.len() { 0 } else { AHEAD };
            while self.flushing.len() > allowed
                && let Some(flushed) = self.flushing.join_next().await
            {
                let (number, copy) = flushed.map_err(|error| Status::internal(error.to_string()))??;
                *parts[number] = copy;
            }
        }
        Ok(artifacts.into_iter().zip(resolved).collect())
    }

    /// Asks about each artifact apart, because an answer does not say which replacement stands for which.
    async fn resolve(&mut self, artifacts: &[ArtifactInformation]) -> Result<Vec<Vec<ArtifactInformation>>, Status> {
        for artifact in artifacts {
            let artifacts = vec![artifact.clone()];
            self.ask(Question::ResolveArtifact(ResolveArtifactsRequest { artifacts, preferred_urns: Vec::new() }));
        }
        let mut resolved = Vec::new();
        for artifact in artifacts {
            let replacements = self.answer().await.and_then(|answer| match answer.response {
                Some(Answer::ResolveArtifactResponse(response)) => Ok(response.replacements),
                _ => Err(Status::invalid_argument("the client did not answer the request to resolve it")),
            });
            resolved.push(replacements.map_err(|status| blame(artifact, status))?);
        }
        Ok(resolved)
    }

    /// Receives an artifact that has been asked for, and begins to flush it.
    async fn fetch(&mut self, number: usize, artifact: ArtifactInformation) -> Result<(), Status> {
        let key = ArtifactKey { job: self.job.to_string(), number: number as u32 };
        let mut upload = self.runner.artifacts().upload(&key);
        if let Err(status) = self.receive(&mut upload).await {
            upload.abort().await;
            return Err(blame(&artifact, status));
        }
        self.flushing.spawn(async move {
            let sha256 = upload.finish(dependencies::announced_sha256(&artifact).as_deref()).await;
            let sha256 = sha256.map_err(|error| blame(&artifact, status(error)))?;
            Ok((number, dependencies::stored_copy(artifact, &key, sha256)))
        });
        Ok(())
    }

    async fn receive(&mut self, upload: &mut Upload) -> Result<(), Status> {
        let mut size = 0;
        loop {
            let answer = self.answer().await?;
            let chunk = match answer.response {
                Some(Answer::GetArtifactResponse(chunk)) => chunk.data,
                None if answer.is_last => return Ok(()),
                _ => return Err(Status::invalid_argument("the client did not answer the request for its bytes")),
            };
            size += chunk.len();
            if size > MAX_ARTIFACT_BYTES {
                let limit = MAX_ARTIFACT_BYTES >> 30;
                return Err(Status::invalid_argument(format!("it is larger than the limit of {limit} GiB")));
            }
            upload.write(chunk).await.map_err(status)?;
            if answer.is_last {
                return Ok(());
            }
        }
    }

    fn ask(&self, question: Question) {
        // If the client has gone, waiting for its answer finds that out.
        let _ = self.questions.send(Ok(ArtifactRequestWrapper { request: Some(question) }));
    }

    /// The client's next message. A silent client is waited for until its job expires or is cancelled.
    async fn answer(&mut self) -> Result<ArtifactResponseWrapper, Status> {
        tokio::select! {
            answer = self.answers.message() => answer?.ok_or_else(|| Status::aborted("the client stopped sending")),
            () = self.runner.finished(self.job) => Err(Error::Ended(self.job.clone()).into()),
        }
    }
}

fn blame(artifact: &ArtifactInformation, status: Status) -> Status {
    let name = dependencies::describe(artifact);
    Status::new(status.code(), format!("cannot stage the artifact {name}: {}", status.message()))
}

fn status(error: ArtifactError) -> Status {
    match error {
        ArtifactError::Checksum { .. } => Status::invalid_argument(error.to_string()),
        _ => Status::internal(error.to_string()),
    }
}
