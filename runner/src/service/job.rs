//! Beam's Job API.

use std::future::ready;
use std::sync::Arc;

use fresnel_proto::fresnel::log::Level;
use fresnel_proto::job::job_message::MessageImportance;
use fresnel_proto::job::job_messages_response::Response as MessageOrState;
use fresnel_proto::job::job_service_server::JobService;
use fresnel_proto::job::*;
use fresnel_proto::pipeline::ApiServiceDescriptor;
use fresnel_proto::prost_types::Timestamp;
use futures_util::{StreamExt, TryStreamExt};
use tonic::{Request, Response, Status};

use super::follow::{Span, follow};
use super::{Api, Replies, Reply, authority};
use crate::error::Error;
use crate::host::Host;
use crate::ids::{JobId, StagingToken};
use crate::job::history::{Entry, Message, Transition};
use crate::job::{Job, Submission};
use crate::plan;

#[tonic::async_trait]
impl JobService for Api {
    async fn prepare(&self, request: Request<PrepareJobRequest>) -> Reply<PrepareJobResponse> {
        let url = authority::dialled(&request).ok_or_else(|| Status::invalid_argument("the call has no authority"))?;
        let submitter = Host::of(&request);
        // Planning a large graph takes long enough to stall other calls.
        let submission = tokio::task::spawn_blocking(move || submission(request.into_inner(), submitter))
            .await
            .map_err(|error| Status::internal(format!("the planner failed, which is a bug in Fresnel: {error}")))??;
        let response = PrepareJobResponse {
            preparation_id: submission.id.to_string(),
            artifact_staging_endpoint: Some(ApiServiceDescriptor { url, authentication: None }),
            staging_session_token: submission.token.0.clone(),
        };
        self.runner.apply(|control, now| control.prepare(submission, now))?;
        Ok(Response::new(response))
    }

    async fn run(&self, request: Request<RunJobRequest>) -> Reply<RunJobResponse> {
        let id = request.into_inner().preparation_id.into();
        self.runner.apply(|control, now| control.run(&id, now))?;
        Ok(Response::new(RunJobResponse { job_id: id.to_string() }))
    }

    async fn get_jobs(&self, _: Request<GetJobsRequest>) -> Reply<GetJobsResponse> {
        let job_info = self.runner.view(|control, _| control.jobs().into_iter().map(Job::info).collect());
        Ok(Response::new(GetJobsResponse { job_info }))
    }

    async fn get_state(&self, request: Request<GetJobStateRequest>) -> Reply<JobStateEvent> {
        let current = self.runner.view_job(&request.into_inner().job_id.into(), |job| job.history().current())?;
        Ok(Response::new(state_event(current)))
    }

    async fn get_pipeline(&self, request: Request<GetJobPipelineRequest>) -> Reply<GetJobPipelineResponse> {
        let pipeline = self.runner.view_job(&request.into_inner().job_id.into(), Job::pipeline)??;
        Ok(Response::new(GetJobPipelineResponse { pipeline: Some(Arc::unwrap_or_clone(pipeline)) }))
    }

    async fn cancel(&self, request: Request<CancelJobRequest>) -> Reply<CancelJobResponse> {
        let id = request.into_inner().job_id.into();
        self.runner.apply(|control, now| control.cancel(&id, now));
        Ok(Response::new(CancelJobResponse { state: self.runner.view_job(&id, Job::state)?.into() }))
    }

    async fn drain(&self, request: Request<DrainJobRequest>) -> Reply<DrainJobResponse> {
        self.runner.view_job(&request.into_inner().job_id.into(), |_| ())?;
        Err(Status::unimplemented("Fresnel cannot drain a job; let it finish, or cancel it"))
    }

    type GetStateStreamStream = Replies<JobStateEvent>;

    async fn get_state_stream(&self, request: Request<GetJobStateRequest>) -> Reply<Self::GetStateStreamStream> {
        let has_deadline = request.metadata().contains_key("grpc-timeout");
        let id: JobId = request.into_inner().job_id.into();
        // Before Run, Python opens its streams with `job_server_timeout` for a deadline, which would fail a longer job.
        // If this one is refused, it opens both after Run, with none.
        if has_deadline && self.runner.view_job(&id, Job::is_prepared)? {
            return Err(Error::NotRun(id).into());
        }
        let entries = follow(&self.runner, id, Span::FromCurrentState)?;
        let state = |entry| match entry {
            Entry::State(transition) => ready(Ok(Some(state_event(transition)))),
            Entry::Message(_) => ready(Ok(None)),
        };
        Ok(Response::new(entries.try_filter_map(state).boxed()))
    }

    type GetMessageStreamStream = Replies<JobMessagesResponse>;

    async fn get_message_stream(&self, request: Request<JobMessagesRequest>) -> Reply<Self::GetMessageStreamStream> {
        let entries = follow(&self.runner, request.into_inner().job_id.into(), Span::Whole)?;
        // States belong here too: Go watches only this stream, and takes its end for success unless it saw FAILED.
        let responses = entries.map_ok(|entry| match entry {
            Entry::State(transition) => MessageOrState::StateResponse(state_event(transition)),
            Entry::Message(message) => MessageOrState::MessageResponse(job_message(message)),
        });
        Ok(Response::new(responses.map_ok(|response| JobMessagesResponse { response: Some(response) }).boxed()))
    }

    async fn get_job_metrics(&self, request: Request<GetJobMetricsRequest>) -> Reply<GetJobMetricsResponse> {
        let metrics = self.runner.view_job(&request.into_inner().job_id.into(), Job::metrics)?;
        Ok(Response::new(GetJobMetricsResponse { metrics: Some(metrics) }))
    }

    async fn describe_pipeline_options(
        &self,
        _: Request<DescribePipelineOptionsRequest>,
    ) -> Reply<DescribePipelineOptionsResponse> {
        Ok(Response::new(DescribePipelineOptionsResponse::default()))
    }
}

fn submission(request: PrepareJobRequest, submitter: Host) -> Result<Submission, Status> {
    let pipeline = request.pipeline.ok_or_else(|| Status::invalid_argument("the request has no pipeline"))?;
    let planned = plan::plan(&pipeline).map_err(|refusal| Status::invalid_argument(refusal.to_string()))?;
    Ok(Submission {
        id: JobId::random(),
        token: StagingToken::random(),
        name: request.job_name,
        options: request.pipeline_options,
        submitter,
        pipeline,
        step_names: planned.step_names().clone(),
        plan: planned.plan,
        warnings: planned.warnings,
    })
}

fn state_event(transition: Transition) -> JobStateEvent {
    JobStateEvent { state: transition.state.into(), timestamp: Some(transition.time.into()) }
}

fn job_message(message: Message) -> JobMessage {
    let importance = match message.level {
        Level::Debug => MessageImportance::JobMessageDebug,
        Level::Info | Level::Unspecified => MessageImportance::JobMessageBasic,
        Level::Warning => MessageImportance::JobMessageWarning,
        Level::Error => MessageImportance::JobMessageError,
    };
    JobMessage {
        message_id: message.number.to_string(),
        time: Timestamp::from(message.time).to_string(),
        importance: importance.into(),
        message_text: message.text,
    }
}
