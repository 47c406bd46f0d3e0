//! The commands that watch and steer jobs, and the lives of the servers.

use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::rig::{Cluster, Folder, Process, assert_like, built, wait_for};

#[test]
fn jobs_lists_what_has_run_and_what_is_running() {
    let folder = Folder::new();
    let service = Cluster::serve(&folder, &[]);
    assert_eq!(service.fresnel(&["jobs", "--json"]).json(), json!([]));

    let done = service.submit(&["create"]).succeeds().job().to_owned();
    let failed = service.submit(&["panics"]).exits(1).job().to_owned();
    let running = service.detach("sleeps");
    service.start(&["logs", &running, "--follow"]).wait_to_see("hanging");

    let module = "fresnel_test_pipelines";
    let rows = [[&done, "DONE", module], [&failed, "FAILED", module], [&running, "RUNNING", "sleeps"]];
    let objects = rows.map(|[id, state, name]| json!({ "id": id, "name": name, "state": state }));
    assert_eq!(service.fresnel(&["jobs", "--json"]).json(), json!(objects));

    let table = Process::start(folder.command(&["jobs"]).env("FRESNEL_ENDPOINT", &service.endpoint)).finish();
    let cells: Vec<Vec<_>> = table.stdout.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(cells, [["ID", "STATE", "NAME"], rows[0], rows[1], rows[2]]);
}

#[test]
fn status_shows_a_finished_job_and_its_stages() {
    let folder = Folder::with(&[("in.txt", "a\nb\n")]);
    let service = Cluster::serve(&folder, &[]);
    let job = service.submit(&["copy", "in.txt", "out/lines"]).succeeds().job().to_owned();

    let status = service.status(&job);
    let fields = ["id", "name", "state", "reason", "workers", "counters"].map(|field| &status[field]);
    assert_eq!(json!(fields), json!([job, "fresnel_test_pipelines", "DONE", null, 1, []]));
    assert_like(status["submitted_at"].as_str().unwrap(), "2…-…-…T…:…:…Z");
    let stages = status["stages"].as_array().unwrap().iter().map(|stage| {
        ["name", "complete", "running_bundles", "committed_bundles", "failed_bundles"].map(|field| &stage[field])
    });
    let names = [
        "ReadText/Match .. ReadText/Read/SplitAndSize",
        "ReadText/Read .. WriteText/Write",
        "WriteText/Check",
        "WriteText/Publish",
    ];
    assert_eq!(json!(Vec::from_iter(stages)), json!(names.map(|name| json!([name, true, 0, 1, 0]))));

    let expected = format!(
        "Job        {job}\nName       fresnel_test_pipelines\nState      DONE\nSubmitted  …\nElapsed    …\n\
         Workers    1\n\nDONE  RUNNING  COMMITTED  FAILED  OUTPUT  STAGE\n{}",
        names.map(|name| format!("100%  0        1          0       …{name}\n")).concat()
    );
    assert_like(&service.fresnel(&["status", &job]).succeeds().stdout, &expected);
}

#[test]
fn logs_keep_a_jobs_messages_with_their_levels() {
    let folder = Folder::new();
    let service = Cluster::serve(&folder, &[]);
    let job = service.detach("prints");
    let followed = service.fresnel(&["logs", &job, "--follow"]).succeeds().stdout;
    assert_like(&followed, "…Z WARNING take care\n…Z INFO    \\u001b[2Jwiped\\u0007\n…");
    assert_eq!(service.fresnel(&["logs", &job]).succeeds().stdout, followed);

    let lines = service.fresnel(&["logs", &job, "--json"]).succeeds().stdout;
    let records = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let shown: Vec<_> =
        records.filter(|it| it["level"] != "DEBUG").map(|it| json!([it["level"], it["text"]])).collect();
    let expected = [
        ["INFO", "to stdout"],
        ["INFO", "to stderr"],
        ["INFO", "for information"],
        ["WARNING", "take care"],
        ["ERROR", "that went badly"],
        ["INFO", "\x1b[2Jwiped\x07"],
        ["INFO", "no newline"],
    ];
    assert_eq!(json!(shown), json!(expected));
}

fn only_job(service: &Cluster) -> String {
    service.fresnel(&["jobs", "--json"]).json()[0]["id"].as_str().unwrap().into()
}

fn submit_sleeper(service: &Cluster) -> (Process, String) {
    let mut submit = service.start(&["submit", &built::scenarios(), "--", "sleeps"]);
    submit.wait_to_see("hanging");
    (submit, only_job(service))
}

#[test]
fn a_submitter_learns_that_someone_else_cancelled_its_job() {
    let folder = Folder::new();
    let cluster = Cluster::with_two_workers(&folder, &[]);
    let (submit, job) = submit_sleeper(&cluster);
    assert_eq!(cluster.fresnel(&["cancel", &job]).succeeds().stdout, format!("Job {job} is CANCELLED\n"));
    submit.finish().fails("the job was cancelled after …");
}

#[test]
fn ctrl_c_in_submit_cancels_the_job() {
    let folder = Folder::new();
    let cluster = Cluster::with_two_workers(&folder, &[]);
    let (submit, job) = submit_sleeper(&cluster);
    submit.signal("INT");
    submit.finish().exits(130);
    assert_eq!(cluster.status(&job)["state"], "CANCELLED");
    assert_eq!(folder.names("."), [""; 0]);
}

#[test]
fn cancelling_a_job_that_has_ended_changes_nothing() {
    let folder = Folder::new();
    let service = Cluster::serve(&folder, &[]);
    let job = service.submit(&["create"]).succeeds().job().to_owned();
    assert_eq!(service.fresnel(&["cancel", &job]).succeeds().stdout, format!("Job {job} had already ended as DONE\n"));
}

#[test]
fn an_unknown_job_is_named() {
    let folder = Folder::new();
    let service = Cluster::serve(&folder, &[]);
    for command in ["status", "logs", "cancel"] {
        service.fresnel(&[command, "no-such-job"]).fails("…no-such-job…");
    }
}

#[test]
fn a_killed_worker_fails_its_job_and_the_service_carries_on() {
    let folder = Folder::new();
    let mut cluster = Cluster::with_two_workers(&folder, &[]);
    let (submit, job) = submit_sleeper(&cluster);
    let mut victim = cluster.workers.remove(0);
    let address = victim.address();
    drop(victim);

    submit.finish().fails(&format!("…{address}…"));
    assert_eq!(cluster.status(&job)["state"], "FAILED");
    cluster.service.wait_to_see("a worker left");
    cluster.assert_carries_on();
}

#[test]
fn a_job_waits_for_a_worker_and_says_so() {
    let folder = Folder::new();
    let mut cluster = Cluster::serve(&folder, &["--local-workers", "0"]);
    let job = cluster.detach("partition");
    let reason = wait_for("a reason", || cluster.status(&job)["reason"].as_str().map(String::from));
    assert_eq!(reason, "waiting for a worker to join; start one with `fresnel worker --runner HOST:PORT`");

    cluster.add_worker(&[]);
    cluster.fresnel(&["logs", &job, "--follow"]).succeeds();
    assert_eq!(cluster.status(&job)["state"], "DONE");
    assert_eq!(folder.lines("out/report"), ["even 2", "even 4", "odd 1", "odd 3", "odd 5"]);
}

#[test]
fn servers_stop_cleanly_when_asked() {
    let folder = Folder::new();
    let cluster = Cluster::with_two_workers(&folder, &[]);
    cluster.assert_carries_on();
    for server in cluster.workers.into_iter().chain([cluster.service]) {
        server.signal("TERM");
        assert_like(&server.finish().succeeds().stdout, "… listening on 127.0.0.1:…\n");
    }
    assert_eq!(cluster.home.temporary_files(), [""; 0]);
}

#[test]
fn an_unreachable_endpoint_is_explained() {
    // The client's end of a connection holds a port that nobody else can take, and on which nothing listens.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let endpoint = held.local_addr().unwrap().to_string();

    let reason = format!(
        "no job service answers at {endpoint}: Connection refused…\nStart one with `fresnel serve`, or pass --endpoint."
    );
    let folder = Folder::new();
    folder.fresnel(&["jobs", "--endpoint", &endpoint]).fails(&reason);
    folder.fresnel(&["submit", &built::scenarios(), "--endpoint", &endpoint, "--", "create"]).fails(&reason);
}

#[test]
fn progress_is_plain_lines_away_from_a_terminal() {
    let folder = Folder::with(&[("in.txt", "a\n")]);
    let mut command = folder.command(&["run", &built::scenarios(), "--", "copy", "in.txt", "out/lines"]);
    let outcome = Process::start(command.env("TERM", "xterm")).finish().succeeds();
    assert_eq!(outcome.stdout, "");
    assert!(!outcome.stderr.contains(['\x1b', '\r']), "{:?}", outcome.stderr);
    assert_like(&outcome.stderr, "[…] finished WriteText/Publish\n…Job succeeded in …\n");

    let mut finished: Vec<_> = outcome.stderr.lines().filter_map(|it| Some(it.split_once("] finished ")?.1)).collect();
    finished.sort_unstable();
    let read = ["ReadText/Match .. ReadText/Read/SplitAndSize", "ReadText/Read .. WriteText/Write"];
    assert_eq!(finished, [read, ["WriteText/Check", "WriteText/Publish"]].concat());
}

#[test]
#[cfg(target_os = "linux")]
fn progress_is_a_bar_on_a_terminal() {
    let folder = Folder::new();
    let service = Cluster::serve(&folder, &[]);
    let mut script = folder.program("script");
    script.args(["--quiet", "--return", "--command", r#"exec "$FRESNEL" submit "$MODULE" -- sleeps"#, "/dev/null"]);
    script.envs([("FRESNEL", built::fresnel()), ("MODULE", built::scenarios())]);
    script.envs([("FRESNEL_ENDPOINT", service.endpoint.as_str()), ("TERM", "xterm"), ("SHELL", "/bin/sh")]);
    let mut terminal = Process::start(&mut script);
    terminal.wait_to_see("Hang .. WriteText/Write");

    service.fresnel(&["cancel", &only_job(&service)]).succeeds();
    let screen = terminal.finish().exits(1).stdout;
    assert!(screen.contains("────") && screen.contains("\x1b[2K"), "{screen:?}");
}
