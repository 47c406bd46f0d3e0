//! A served runner, a small pipeline and a worker that does what a test tells it to.

#![allow(clippy::unwrap_used)]

use fresnel_model::time::EventTime;
use fresnel_model::urn::WASM_ENVIRONMENT;
use fresnel_proto::fresnel::cluster_client::ClusterClient;
use fresnel_proto::fresnel::{Command, Hello, Plan, Report, Stopped, Watermark, command, report};
use fresnel_proto::job::job_service_client::JobServiceClient;
use fresnel_proto::job::{PrepareJobRequest, PrepareJobResponse, RunJobRequest};
use fresnel_proto::pipeline::{
    ArtifactInformation, Coder, Components, Environment, FunctionSpec, PCollection, PTransform, ParDoPayload, Pipeline,
    Trigger, WindowingStrategy, accumulation_mode, is_bounded, merge_status, output_time, trigger,
};
use fresnel_proto::prost::Message;
use fresnel_proto::urn;
use fresnel_runner::Runner;
use fresnel_storage::Artifacts;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tonic::{Status, Streaming};

pub struct Rig {
    pub address: String,
    pub channel: Channel,
    runner: Runner,
    stop: oneshot::Sender<()>,
    server: JoinHandle<Result<(), tonic::transport::Error>>,
}

impl Rig {
    pub async fn start(artifacts: Artifacts) -> Self {
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap().with_nodelay(Some(true));
        let address = incoming.local_addr().unwrap().to_string();
        let (runner, (stop, stopped)) = (Runner::new(artifacts), oneshot::channel());
        let router = Server::builder().add_routes(runner.routes());
        let server = tokio::spawn(router.serve_with_incoming_shutdown(incoming, async { drop(stopped.await) }));
        let channel = Channel::from_shared(format!("http://{address}")).unwrap().connect().await.unwrap();
        Self { address, channel, runner, stop, server }
    }

    /// Returns once the server has exited, which it does only when no call is open.
    pub async fn shut_down(self) {
        self.runner.shutdown().await;
        self.stop.send(()).unwrap();
        self.server.await.unwrap().unwrap();
    }

    pub fn jobs(&self) -> JobServiceClient<Channel> {
        JobServiceClient::new(self.channel.clone())
    }

    pub async fn prepare(&self, pipeline: Pipeline) -> Result<PrepareJobResponse, Status> {
        let request = PrepareJobRequest { pipeline: Some(pipeline), pipeline_options: None, job_name: "tiny".into() };
        Ok(self.jobs().prepare(request).await?.into_inner())
    }

    pub async fn run(&self, job: &str) -> Result<String, Status> {
        let request = RunJobRequest { preparation_id: job.into(), retrieval_token: String::new() };
        Ok(self.jobs().run(request).await?.into_inner().job_id)
    }

    pub async fn submit(&self) -> String {
        self.run(&self.prepare(pipeline(Vec::new())).await.unwrap().preparation_id).await.unwrap()
    }

    pub async fn join_as(&self, version: &str) -> Result<Worker, Status> {
        let (reports, stream) = mpsc::unbounded_channel();
        let commands = ClusterClient::new(self.channel.clone()).join(UnboundedReceiverStream::new(stream)).await?;
        let mut worker = Worker { reports, commands: commands.into_inner(), job: String::new() };
        worker.report(report::Kind::Hello(Hello { version: version.into(), address: String::new(), slots: 2 }));
        assert!(matches!(worker.next().await?, Some(command::Kind::Welcome(_))));
        Ok(worker)
    }

    pub async fn join(&self) -> Worker {
        self.join_as(env!("CARGO_PKG_VERSION")).await.unwrap()
    }
}

pub struct Worker {
    reports: mpsc::UnboundedSender<Report>,
    commands: Streaming<Command>,
    /// That of the last command.
    job: String,
}

impl Worker {
    pub fn report(&self, kind: report::Kind) {
        self.reports.send(Report { job_id: self.job.clone(), kind: Some(kind) }).unwrap();
    }

    pub async fn next(&mut self) -> Result<Option<command::Kind>, Status> {
        let Some(command) = self.commands.message().await? else { return Ok(None) };
        self.job = command.job_id;
        Ok(command.kind)
    }

    pub async fn start(&mut self) -> Plan {
        match self.next().await.unwrap() {
            Some(command::Kind::Start(start)) => start.plan.unwrap(),
            other => panic!("expected Start, got {other:?}"),
        }
    }

    pub async fn complete(&mut self, plan: &Plan) {
        for stage in 0..plan.stages.len() as u32 {
            self.report(report::Kind::Watermark(Watermark { stage, millis: EventTime::MAX.millis() }));
        }
        self.stop().await;
    }

    /// Waits for Stop, and answers it.
    pub async fn stop(&mut self) {
        while !matches!(self.next().await.unwrap().unwrap(), command::Kind::Stop(_)) {}
        self.report(report::Kind::Stopped(Stopped {}));
    }
}

pub async fn read_all<T>(stream: tonic::Response<Streaming<T>>) -> Result<Vec<T>, Status> {
    futures_util::TryStreamExt::try_collect(stream.into_inner()).await
}

/// An impulse and one splittable step, in an environment with these `dependencies`.
pub fn pipeline(dependencies: Vec<ArtifactInformation>) -> Pipeline {
    let spec = |urn: &str, payload| Some(FunctionSpec { urn: urn.into(), payload });
    let coder = |urn| Coder { spec: spec(urn, Vec::new()), component_coder_ids: Vec::new() };
    let collection = |name: &str| PCollection {
        unique_name: name.into(),
        coder_id: "bytes".into(),
        is_bounded: is_bounded::Enum::Bounded.into(),
        windowing_strategy_id: "global".into(),
        ..PCollection::default()
    };
    let global = WindowingStrategy {
        window_fn: spec(urn::window_fn::GLOBAL, Vec::new()),
        window_coder_id: "window".into(),
        merge_status: merge_status::Enum::NonMerging.into(),
        trigger: Some(Trigger { trigger: Some(trigger::Trigger::Default(trigger::Default {})) }),
        accumulation_mode: accumulation_mode::Enum::Discarding.into(),
        output_time: output_time::Enum::EndOfWindow.into(),
        ..WindowingStrategy::default()
    };
    let impulse = PTransform {
        unique_name: "Impulse".into(),
        spec: spec(urn::transform::IMPULSE, Vec::new()),
        outputs: [("out".into(), "pulse".into())].into(),
        ..PTransform::default()
    };
    let function = ParDoPayload {
        do_fn: spec("test:dofn:v1", Vec::new()),
        restriction_coder_id: "bytes".into(),
        ..ParDoPayload::default()
    };
    let step = PTransform {
        unique_name: "Parse".into(),
        spec: spec(urn::transform::PAR_DO, function.encode_to_vec()),
        inputs: [("in".into(), "pulse".into())].into(),
        outputs: [("out".into(), "parsed".into())].into(),
        environment_id: "sdk".into(),
        ..PTransform::default()
    };
    let environment = Environment { urn: WASM_ENVIRONMENT.into(), dependencies, ..Environment::default() };
    let components = Components {
        transforms: [("impulse".into(), impulse), ("step".into(), step)].into(),
        pcollections: ["pulse", "parsed"].map(|name| (name.into(), collection(name))).into(),
        windowing_strategies: [("global".into(), global)].into(),
        coders: [("bytes".into(), coder(urn::coder::BYTES)), ("window".into(), coder(urn::coder::GLOBAL_WINDOW))]
            .into(),
        environments: [("sdk".into(), environment)].into(),
    };
    let root_transform_ids = vec!["impulse".into(), "step".into()];
    Pipeline { components: Some(components), root_transform_ids, ..Pipeline::default() }
}
