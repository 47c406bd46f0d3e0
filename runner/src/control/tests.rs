//! Stories of jobs, from Prepare to their terminal state.

use std::net::{IpAddr, Ipv4Addr};
use std::time::{Duration, SystemTime};

use fresnel_model::metrics::{Metric, Metrics};
use fresnel_model::time::EventTime;
use fresnel_proto::fn_api::ProcessBundleDescriptor;
use fresnel_proto::fresnel::report::Kind;
use fresnel_proto::fresnel::*;
use fresnel_proto::pipeline::{ApiServiceDescriptor, Environment, ExternalPayload, Pipeline};
use fresnel_proto::prost::Message;

use super::*;
use crate::job::history::{Cursor, Entry};

const A: WorkerId = WorkerId(1);
const B: WorkerId = WorkerId(2);
const SUBMITTER: Host = Host::Other(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 7)));
const STOPPED: Kind = Kind::Stopped(Stopped {});
const NOTHING: [&str; 0] = [];

/// Follows one job, whose plan is a stage that finds splits and a stage that reads them.
struct Story {
    control: Control,
    job: JobId,
    read: Cursor,
    now: Now,
}

fn submission(stages: Vec<Stage>) -> Submission {
    Submission {
        id: JobId::random(),
        token: StagingToken::random(),
        name: "story".into(),
        options: None,
        submitter: SUBMITTER,
        pipeline: Pipeline::default(),
        warnings: Vec::new(),
        plan: Plan { stages, views: Vec::new() },
        step_names: ["t1", "t1/process"].map(|id| (id.into(), "Parse".into())).into(),
    }
}

fn ended(stage: u32) -> Kind {
    Kind::Watermark(Watermark { stage, millis: EventTime::MAX.millis() })
}

fn failure(message: &str) -> Kind {
    Kind::Failure(Failure { message: message.into() })
}

impl Story {
    fn prepared() -> Self {
        let find = Stage { outputs: vec![Output { stages: vec![1], ..Output::default() }], ..Stage::default() };
        Self::with_stages(vec![find, Stage { feed: Feed::Splits.into(), ..Stage::default() }])
    }

    fn with_pool(url: &str) -> Self {
        let endpoint = Some(ApiServiceDescriptor { url: url.into(), authentication: None });
        let payload = ExternalPayload { endpoint, ..Default::default() }.encode_to_vec();
        let pool = Environment { urn: fresnel_proto::urn::environment::EXTERNAL.into(), payload, ..Default::default() };
        let process = ProcessBundleDescriptor { environments: [("pool".into(), pool)].into(), ..Default::default() };
        Self::with_stages(vec![Stage { process: Some(process), ..Stage::default() }])
    }

    fn with_stages(stages: Vec<Stage>) -> Self {
        let (submission, now) = (submission(stages), Now { instant: Instant::now(), wall: SystemTime::now() });
        let mut story = Self { control: Control::default(), job: submission.id.clone(), read: Cursor::default(), now };
        story.control.prepare(submission, now).unwrap();
        assert_eq!(story.news(), ["STOPPED"]);
        story
    }

    fn running() -> Self {
        let mut story = Self::prepared();
        story.join("a:1");
        story.join("b:1");
        assert_eq!(story.run(), ["Start 1", "Start 2", "RUNNING"]);
        story
    }

    /// The commands sent since the last call, each with its worker, and then what a reader has been told.
    fn news(&mut self) -> Vec<String> {
        let mut news = Vec::new();
        for action in self.control.take_actions() {
            if let Action::Send(worker, Command { kind: Some(kind), .. }) = action {
                news.push(format!("{} {}", format!("{kind:?}").split('(').next().unwrap(), worker.0));
            }
        }
        while let Some(entry) = self.control.job(&self.job).unwrap().history().read(&mut self.read) {
            news.push(match entry {
                Entry::Message(message) => message.text,
                Entry::State(transition) => transition.state.as_str_name().into(),
            });
        }
        news
    }

    fn join(&mut self, address: &str) -> Vec<String> {
        self.join_from(Host::Own, address)
    }

    fn join_from(&mut self, host: Host, address: &str) -> Vec<String> {
        self.control
            .join(Hello { version: VERSION.into(), address: address.into(), slots: 2 }, host, self.now)
            .unwrap();
        self.news()
    }

    fn run(&mut self) -> Vec<String> {
        self.control.run(&self.job, self.now).unwrap();
        self.news()
    }

    fn cancel(&mut self) -> Vec<String> {
        self.control.cancel(&self.job, self.now);
        self.news()
    }

    fn report(&mut self, worker: WorkerId, kind: Kind) -> Vec<String> {
        self.control.report(worker, Report { job_id: self.job.to_string(), kind: Some(kind) }, self.now);
        self.news()
    }

    fn leave(&mut self, worker: WorkerId) -> Vec<String> {
        self.control.leave(worker, self.now);
        self.news()
    }

    fn wait(&mut self, seconds: u64) -> Vec<String> {
        self.now.instant += Duration::from_secs(seconds);
        if self.control.deadline().is_some_and(|deadline| deadline <= self.now.instant) {
            self.control.tick(self.now);
        }
        self.news()
    }

    fn status(&self) -> JobStatus {
        self.control.job(&self.job).unwrap().status(self.now.instant)
    }
}

#[test]
fn a_job_is_done_once_every_stage_has_ended_and_every_worker_has_stopped() {
    let mut story = Story::running();
    assert_eq!(story.control.deadline(), None);
    assert_eq!(story.report(A, ended(0)), NOTHING);
    assert_eq!(story.report(B, ended(0)), ["Watermark 1", "Watermark 2"]);
    assert_eq!(story.report(A, ended(1)), NOTHING);
    assert_eq!(story.report(B, ended(1)), ["Stop 1", "Stop 2"]);
    assert_eq!(story.report(A, STOPPED), NOTHING);
    assert_eq!(story.report(B, STOPPED), ["DONE"]);
    assert_eq!(story.control.deadline(), None);
}

#[test]
fn an_empty_plan_needs_no_worker() {
    assert_eq!(Story::with_stages(Vec::new()).run(), ["RUNNING", "DONE"]);
}

#[test]
fn a_source_to_which_nothing_sends_ends_at_once() {
    let mut story = Story::with_stages(vec![Stage { feed: Feed::Splits.into(), ..Stage::default() }]);
    story.join("");
    assert_eq!(story.run(), ["Start 1", "Watermark 1", "RUNNING"]);
}

#[test]
fn a_job_waits_for_a_worker_and_says_so() {
    let mut story = Story::prepared();
    assert_eq!(story.run(), ["STARTING", &story.status().reason]);
    assert!(story.status().reason.starts_with("waiting for a worker"));

    assert_eq!(story.join("a:1"), ["Welcome 1", "Start 1", "RUNNING"]);
    assert_eq!(story.status().reason, "");
    // A worker that comes later is no part of the job.
    assert_eq!(story.join("b:1"), ["Welcome 2"]);
    assert_eq!(story.report(B, failure("not mine")), NOTHING);
    assert_eq!(story.leave(B), NOTHING);
}

#[test]
fn a_loopback_pool_is_used_only_from_the_submitters_host() {
    let started = |url| {
        let mut story = Story::with_pool(url);
        story.join("a:1");
        story.join_from(SUBMITTER, "b:1");
        story.run()
    };
    assert_eq!(started("localhost:50000"), ["Start 2", "RUNNING"]);
    assert_eq!(started("pool.example:50000"), ["Start 1", "Start 2", "RUNNING"]);

    let mut story = Story::with_pool("localhost:50000");
    story.join("a:1");
    assert_eq!(story.run(), [&story.status().reason, "FAILED"]);
    assert!(story.status().reason.contains("the submitter's host (192.0.2.7), and no worker is there"));
}

#[test]
fn the_first_failure_wins_and_is_the_last_message() {
    let mut story = Story::running();
    assert_eq!(story.report(B, failure("first")), ["Stop 1", "Stop 2"]);
    assert_eq!(story.report(A, failure("second")), NOTHING);
    assert_eq!(story.cancel(), NOTHING);
    assert_eq!(story.report(A, Kind::Log(Log { level: 4, text: "interrupted".into() })), ["interrupted"]);
    story.report(A, STOPPED);
    assert_eq!(story.report(B, STOPPED), ["first", "FAILED"]);
    assert_eq!(story.status().reason, "first");
}

#[test]
fn a_lost_worker_fails_the_job_by_name_and_is_not_waited_for() {
    let mut story = Story::running();
    story.leave(B);
    assert_eq!(
        story.report(A, STOPPED),
        ["worker 2 at b:1 was lost while the job ran; its own log may say why", "FAILED"]
    );
}

#[test]
fn a_worker_that_breaks_the_protocol_fails_the_job() {
    let mut story = Story::running();
    assert_eq!(story.report(A, ended(7)), ["Stop 1", "Stop 2"]);
    story.wait(10);
    assert!(story.status().reason.ends_with("it named stage 7, which is not in the plan"));
}

#[test]
fn cancelling_waits_ten_seconds_for_a_silent_worker() {
    let mut story = Story::running();
    assert_eq!(story.cancel(), ["Stop 1", "Stop 2", "CANCELLING"]);
    assert_eq!(story.cancel(), NOTHING);
    assert_eq!(story.leave(A), NOTHING);
    assert_eq!(story.wait(9), NOTHING);
    assert_eq!(story.wait(1), ["worker 2 at b:1 did not stop within 10s", "CANCELLED"]);
    story.wait(60);
    assert_eq!(story.status().elapsed_millis, 10_000);
}

#[test]
fn a_job_that_is_never_run_expires() {
    let mut story = Story::prepared();
    assert_eq!(story.wait(3600), ["the job was prepared, but not run within 60 minutes", "FAILED"]);
    assert_eq!(story.control.run(&story.job, story.now), Err(Error::Ended(story.job.clone())));
}

#[test]
fn figures_are_summed_over_workers_under_the_users_names() {
    let counter = |transform: &str, amount| {
        let mut metrics = Metrics::default();
        metrics
            .add(Metric::Counter { transform: transform.into(), namespace: "n".into(), name: "rows".into() }, amount);
        metrics.to_proto()
    };
    let progress = |transform, amount: i64| {
        let stages = vec![StageCounts::default(), StageCounts { work_done: amount as u64, ..StageCounts::default() }];
        Kind::Progress(Progress {
            stages,
            attempted: counter(transform, 2 * amount),
            committed: counter(transform, amount),
        })
    };
    let mut story = Story::running();
    story.report(
        A,
        Kind::SplitsFound(SplitsFound { stage: 1, splits: vec![Split { size: 50.0, ..Split::default() }; 2] }),
    );
    story.report(A, progress("t1", 1));
    story.report(A, progress("t1", 10));
    story.cancel();
    story.report(B, progress("t1/process", 20));

    let metrics = story.control.job(&story.job).unwrap().metrics();
    assert_eq!((metrics.attempted, metrics.committed), (counter("Parse", 60), counter("Parse", 30)));
    assert_eq!(
        story.status().stages[1].counts,
        Some(StageCounts { work_known: 100, work_done: 30, ..Default::default() })
    );
}

#[test]
fn only_the_last_thousand_finished_jobs_are_kept() {
    let mut story = Story::with_stages(Vec::new());
    story.run();
    for submission in (0..1000).map(|_| submission(Vec::new())) {
        assert!(story.control.job(&story.job).is_ok());
        let id = submission.id.clone();
        story.control.prepare(submission, story.now).unwrap();
        story.control.run(&id, story.now).unwrap();
    }
    assert_eq!(story.control.jobs().len(), 1000);
    assert!(story.control.job(&story.job).is_err());
}

#[test]
fn a_job_is_announced_once_when_it_gets_workers() {
    let mut story = Story::prepared();
    story.control.run(&story.job, story.now).unwrap();
    let announcements = [(); 3].map(|()| {
        let actions = story.control.take_actions();
        story
            .control
            .join(Hello { version: VERSION.into(), address: "a:1".into(), slots: 2 }, Host::Own, story.now)
            .unwrap();
        actions.iter().filter(|action| matches!(action, Action::Announce(_))).count()
    });
    assert_eq!(announcements, [0, 1, 0]);
}
