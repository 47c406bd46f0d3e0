//! The Job API, Inspect and Cluster.

#![allow(clippy::unwrap_used)]

use fresnel_proto::fresnel::inspect_client::InspectClient;
use fresnel_proto::fresnel::report::Kind;
use fresnel_proto::fresnel::*;
use fresnel_proto::job::job_messages_response::Response;
use fresnel_proto::job::job_state::Enum as State;
use fresnel_proto::job::*;
use fresnel_proto::prost_types::Struct;
use fresnel_storage::Artifacts;
use tonic::Code;

use crate::rig::{Rig, pipeline, read_all};

/// The job's whole message stream, which ends only when the job does.
async fn messages(rig: &Rig, job: &str) -> Vec<String> {
    let stream = rig.jobs().get_message_stream(JobMessagesRequest { job_id: job.into() }).await.unwrap();
    let show = |message: JobMessagesResponse| match message.response.unwrap() {
        Response::MessageResponse(message) => message.message_text,
        Response::StateResponse(event) => event.state().as_str_name().into(),
    };
    read_all(stream).await.unwrap().into_iter().map(show).collect()
}

#[tokio::test]
async fn a_client_that_listens_before_run_follows_the_job_to_its_end() {
    let rig = Rig::start(Artifacts::in_memory()).await;
    let mut worker = rig.join().await;
    let prepared = rig.prepare(pipeline(Vec::new())).await.unwrap();
    assert_eq!(prepared.artifact_staging_endpoint.unwrap().url, rig.address);
    let job = prepared.preparation_id;

    let mut states = rig.jobs().get_state_stream(GetJobStateRequest { job_id: job.clone() }).await.unwrap();
    assert_eq!(states.get_mut().message().await.unwrap().unwrap().state(), State::Stopped);
    assert_eq!(rig.run(&job).await.unwrap(), job);
    assert_eq!(rig.run(&job).await.unwrap_err().code(), Code::FailedPrecondition);

    let plan = worker.start().await;
    worker.complete(&plan).await;
    let states: Vec<_> = read_all(states).await.unwrap().iter().map(JobStateEvent::state).collect();
    assert_eq!(states, [State::Running, State::Done]);

    let status = InspectClient::new(rig.channel.clone()).get_status(StatusRequest { job_id: job.clone() }).await;
    let status = status.unwrap().into_inner();
    assert!(status.workers == 1 && status.stages.iter().all(|stage| stage.complete));
    let listed = rig.jobs().get_jobs(GetJobsRequest {}).await.unwrap().into_inner().job_info.remove(0);
    assert_eq!((listed.state(), listed.job_name.as_str()), (State::Done, "tiny"));
    let kept = rig.jobs().get_pipeline(GetJobPipelineRequest { job_id: job }).await.unwrap();
    assert_eq!(kept.into_inner().pipeline, Some(pipeline(Vec::new())));
}

#[tokio::test]
async fn a_state_stream_with_a_deadline_is_refused_until_run() {
    let rig = Rig::start(Artifacts::in_memory()).await;
    let job = rig.prepare(pipeline(Vec::new())).await.unwrap().preparation_id;
    let follow = async || {
        let mut request = tonic::Request::new(GetJobStateRequest { job_id: job.clone() });
        request.set_timeout(std::time::Duration::from_secs(300));
        rig.jobs().get_state_stream(request).await
    };
    assert_eq!(follow().await.unwrap_err().code(), Code::FailedPrecondition);
    rig.run(&job).await.unwrap();
    assert_eq!(follow().await.unwrap().get_mut().message().await.unwrap().unwrap().state(), State::Starting);
}

#[tokio::test]
async fn workers_get_the_options_as_they_were_submitted() {
    let rig = Rig::start(Artifacts::in_memory()).await;
    let mut worker = rig.join().await;
    let options = Some(Struct { fields: [("beam:option:streaming:v1".into(), true.into())].into() });
    let request = PrepareJobRequest {
        pipeline: Some(pipeline(Vec::new())),
        pipeline_options: options.clone(),
        job_name: "".into(),
    };
    rig.run(&rig.jobs().prepare(request).await.unwrap().into_inner().preparation_id).await.unwrap();
    assert!(matches!(worker.next().await.unwrap(), Some(command::Kind::Start(start)) if start.options == options));
}

#[tokio::test]
async fn late_readers_get_the_logs_then_the_error_then_the_state() {
    let rig = Rig::start(Artifacts::in_memory()).await;
    let mut worker = rig.join().await;
    let job = rig.submit().await;
    let logs = async |follow| {
        let stream =
            InspectClient::new(rig.channel.clone()).get_logs(LogsRequest { job_id: job.clone(), follow }).await;
        let lines = read_all(stream.unwrap()).await.unwrap();
        lines.iter().map(|line| format!("{} {}", line.level, line.text)).collect::<Vec<_>>()
    };
    assert!(logs(false).await.is_empty());

    worker.start().await;
    worker.report(Kind::Log(Log { level: log::Level::Info.into(), text: "reading".into() }));
    worker.report(Kind::Failure(Failure { message: "invalid digit".into() }));
    worker.stop().await;

    assert_eq!(logs(true).await, ["INFO reading", "ERROR invalid digit"]);
    assert_eq!(messages(&rig, &job).await, ["STOPPED", "RUNNING", "reading", "invalid digit", "FAILED"]);
}

#[tokio::test]
async fn a_worker_that_hangs_up_fails_its_job() {
    let rig = Rig::start(Artifacts::in_memory()).await;
    let worker = rig.join().await;
    let job = rig.submit().await;
    drop(worker);
    assert!(messages(&rig, &job).await[2].starts_with("worker 1 was lost"));
}

#[tokio::test]
async fn a_lease_that_will_not_divide_is_asked_again_on_the_timer() {
    let rig = Rig::start(Artifacts::in_memory()).await;
    let mut worker = rig.join().await;
    rig.submit().await;
    let stage = worker.start().await.stages.iter().position(|stage| stage.feed() == Feed::Splits).unwrap() as u32;
    worker.report(Kind::SplitsFound(SplitsFound { stage, splits: vec![Split::default()] }));
    worker.report(Kind::SourceReady(SourceReady { stage }));
    (0..2).for_each(|_| worker.report(Kind::LeaseWanted(LeaseWanted {})));

    let Some(command::Kind::Lease(Lease { id, .. })) = worker.next().await.unwrap() else { panic!("expected a lease") };
    for _ in 0..2 {
        assert_eq!(worker.next().await.unwrap(), Some(command::Kind::DivideLease(DivideLease { id })));
        worker.report(Kind::LeaseDivided(LeaseDivided { id, returned: Vec::new() }));
    }
}

#[tokio::test]
async fn cancelling_twice_is_cancelling_once() {
    let rig = Rig::start(Artifacts::in_memory()).await;
    let mut worker = rig.join().await;
    let job = rig.submit().await;
    let cancel = async || rig.jobs().cancel(CancelJobRequest { job_id: job.clone() }).await.unwrap().get_ref().state();
    assert_eq!([cancel().await, cancel().await], [State::Cancelling; 2]);

    worker.stop().await;
    assert_eq!(messages(&rig, &job).await, ["STOPPED", "RUNNING", "CANCELLING", "CANCELLED"]);
    assert_eq!(cancel().await, State::Cancelled);
}

#[tokio::test]
async fn mistakes_are_refused_with_their_reason() {
    let rig = Rig::start(Artifacts::in_memory()).await;

    let mut broken = pipeline(Vec::new());
    broken.requirements.push("test:requirement:telepathy:v1".into());
    let refusal = rig.prepare(broken).await.unwrap_err();
    assert!(refusal.code() == Code::InvalidArgument && refusal.message().contains("telepathy"), "{refusal}");

    let refusal = rig.join_as("0.0.0-other").await.err().unwrap();
    assert!(["0.0.0-other", env!("CARGO_PKG_VERSION")].iter().all(|version| refusal.message().contains(version)));

    assert_eq!(rig.run("nobody").await.unwrap_err().code(), Code::NotFound);
    let stream = rig.jobs().get_state_stream(GetJobStateRequest { job_id: "nobody".into() }).await;
    assert_eq!(stream.unwrap_err().code(), Code::NotFound);
    let drained = rig.jobs().drain(DrainJobRequest { job_id: rig.submit().await }).await;
    assert_eq!(drained.unwrap_err().code(), Code::Unimplemented);
}

#[tokio::test]
async fn shutting_down_cancels_jobs_and_ends_every_stream() {
    let rig = Rig::start(Artifacts::in_memory()).await;
    let mut worker = rig.join().await;
    let prepared = rig.prepare(pipeline(Vec::new())).await.unwrap().preparation_id;
    let mut streams = Vec::new();
    for job_id in [prepared, rig.submit().await] {
        streams.push(rig.jobs().get_state_stream(GetJobStateRequest { job_id }).await.unwrap());
    }
    worker.start().await;

    tokio::join!(rig.shut_down(), worker.stop());
    assert_eq!(worker.next().await.unwrap(), None);
    for stream in streams {
        assert_eq!(read_all(stream).await.unwrap().pop().unwrap().state(), State::Cancelled);
    }
}
