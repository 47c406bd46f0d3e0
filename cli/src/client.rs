//! A client of Beam's Job API, and of Fresnel's Inspect service where the runner has one.

mod connect;
mod counters;
mod staging;
mod state;

use anyhow::{Context, Result, anyhow};
use fresnel_proto::fresnel::inspect_client::InspectClient;
use fresnel_proto::fresnel::{JobStatus, LogLine, LogsRequest, StatusRequest};
use fresnel_proto::job::job_service_client::JobServiceClient;
use fresnel_proto::job::{
    CancelJobRequest, GetJobStateRequest, GetJobsRequest, JobInfo, JobMessagesRequest, JobMessagesResponse,
    PrepareJobRequest, RunJobRequest,
};
use tonic::transport::Channel;
use tonic::{Code, Status, Streaming};

pub use self::connect::connect;
pub use self::counters::Counter;
pub use self::state::{State, is_final};
use crate::address::Address;
use crate::program::Program;

/// A connection to a job service.
pub struct Client {
    channel: Channel,
    /// Absent when the service is in this process.
    address: Option<Address>,
}

/// A job whose artifacts are staged, and which has not started.
pub struct Prepared(String);

impl Client {
    /// A client of the service in this process.
    pub fn embedded(channel: Channel) -> Self {
        Self { channel, address: None }
    }

    /// A client of the service at `address`, once it has answered.
    pub async fn remote(address: &Address) -> Result<Self> {
        let channel = connect(address).await.map_err(|cause| {
            anyhow!("no job service answers at {address}: {cause}\nStart one with `fresnel serve`, or pass --endpoint.")
        })?;
        Ok(Self { channel, address: Some(address.clone()) })
    }

    /// Sends the graph and stages the module. Nothing runs yet, so this is safe to abandon.
    pub async fn prepare(&self, program: Program) -> Result<Prepared> {
        let request = PrepareJobRequest {
            pipeline: Some(program.pipeline),
            pipeline_options: Some(Default::default()),
            job_name: program.name,
        };
        let prepared = self.job_service().prepare(request).await.map_err(explain)?.into_inner();
        let channel = self.staging_channel(&prepared.artifact_staging_endpoint.unwrap_or_default().url).await?;
        staging::stage(channel, prepared.staging_session_token, program.module)
            .await
            .map_err(explain)
            .context("cannot send the module to the job service")?;
        Ok(Prepared(prepared.preparation_id))
    }

    /// Fresnel stages on the job service's port. Other runners name a second one.
    async fn staging_channel(&self, url: &str) -> Result<Channel> {
        match (&self.address, url.parse()) {
            (Some(own), Ok(other)) if *own != other => {
                connect(&other).await.with_context(|| format!("cannot reach the artifact service at {other}"))
            }
            _ => Ok(self.channel.clone()),
        }
    }

    /// Starts a job, and returns its id.
    pub async fn run(&self, Prepared(preparation_id): Prepared) -> Result<String> {
        let request = RunJobRequest { preparation_id, ..Default::default() };
        Ok(self.job_service().run(request).await.map_err(explain)?.into_inner().job_id)
    }

    /// A job's messages and changes of state, from its start.
    pub async fn messages(&self, job: &str) -> Result<Streaming<JobMessagesResponse>> {
        let request = JobMessagesRequest { job_id: job.into() };
        Ok(self.job_service().get_message_stream(request).await.map_err(explain)?.into_inner())
    }

    /// Asks a job to stop, which takes a while.
    pub async fn cancel(&self, job: &str) -> Result<()> {
        self.job_service().cancel(CancelJobRequest { job_id: job.into() }).await.map_err(explain)?;
        Ok(())
    }

    /// Waits for a job's final state.
    pub async fn wait(&self, job: &str) -> Result<State> {
        let request = GetJobStateRequest { job_id: job.into() };
        let mut events = self.job_service().get_state_stream(request).await.map_err(explain)?.into_inner();
        loop {
            let event = events.message().await.map_err(explain)?;
            let state = event.context("the job service hung up before the job ended")?.state();
            if is_final(state) {
                return Ok(state);
            }
        }
    }

    /// Every job that the service knows.
    pub async fn jobs(&self) -> Result<Vec<JobInfo>> {
        Ok(self.job_service().get_jobs(GetJobsRequest {}).await.map_err(explain)?.into_inner().job_info)
    }

    /// A job's stages and their progress. Only Fresnel answers this.
    pub async fn status(&self, job: &str) -> Result<JobStatus> {
        Ok(self.inspect().get_status(StatusRequest { job_id: job.into() }).await.map_err(explain)?.into_inner())
    }

    /// A job's log so far, or with `follow` until it ends. Only Fresnel answers this.
    pub async fn logs(&self, job: &str, follow: bool) -> Result<Streaming<LogLine>> {
        Ok(self.inspect().get_logs(LogsRequest { job_id: job.into(), follow }).await.map_err(explain)?.into_inner())
    }

    fn job_service(&self) -> JobServiceClient<Channel> {
        JobServiceClient::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
    }

    fn inspect(&self) -> InspectClient<Channel> {
        InspectClient::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
    }
}

/// A failed call in plain words: the service's own, when it gave any.
pub fn explain(status: Status) -> anyhow::Error {
    if std::error::Error::source(&status).is_some() {
        return anyhow!("lost the connection to the job service: {}", connect::root_cause(&status));
    }
    match (status.code(), status.message()) {
        (Code::Unimplemented, "") => anyhow!("the service at this endpoint lacks that call: is it `fresnel serve`?"),
        (code, "") => anyhow!("the job service answered: {code}"),
        (_, message) => anyhow!("{message}"),
    }
}
