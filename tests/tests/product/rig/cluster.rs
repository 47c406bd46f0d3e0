//! A job service and its workers, each a process of its own.

use serde_json::Value;

use super::{Folder, Outcome, Process, built};

pub struct Cluster<'a> {
    pub workers: Vec<Process>,
    pub service: Process,
    pub endpoint: String,
    /// Where its clients run.
    folder: &'a Folder,
    /// Where its servers run, so that a path which a client leaves relative leads nowhere.
    pub home: Folder,
}

impl<'a> Cluster<'a> {
    /// `fresnel serve` alone.
    pub fn serve(folder: &'a Folder, flags: &[&str]) -> Self {
        let home = Folder::new();
        let mut service = home.start(&[&["serve", "--listen", "127.0.0.1:0"], flags].concat());
        Self { workers: Vec::new(), endpoint: service.address(), service, folder, home }
    }

    /// A service that runs nothing itself, and two workers with these flags.
    pub fn with_two_workers(folder: &'a Folder, flags: &[&str]) -> Self {
        let mut cluster = Self::serve(folder, &["--local-workers", "0"]);
        cluster.add_worker(flags);
        cluster.add_worker(flags);
        cluster
    }

    /// Returns once the worker has joined.
    pub fn add_worker(&mut self, flags: &[&str]) {
        let args = ["worker", "--runner", &self.endpoint, "--listen", "127.0.0.1:0"];
        let mut worker = self.home.start(&[&args, flags].concat());
        worker.address();
        self.workers.push(worker);
    }

    /// Starts a client of this service.
    pub fn start(&self, args: &[&str]) -> Process {
        self.folder.start(&[&args[..1], &["--endpoint", &self.endpoint], &args[1..]].concat())
    }

    #[track_caller]
    pub fn fresnel(&self, args: &[&str]) -> Outcome {
        self.start(args).finish()
    }

    /// Runs a scenario to its end.
    #[track_caller]
    pub fn submit(&self, scenario: &[&str]) -> Outcome {
        self.fresnel(&[&["submit", &built::scenarios(), "--"], scenario].concat())
    }

    /// Starts a scenario as a job of the same name, and returns its id.
    #[track_caller]
    pub fn detach(&self, scenario: &str) -> String {
        let args = ["submit", &built::scenarios(), "--detach", "--name", scenario, "--", scenario];
        self.fresnel(&args).succeeds().stdout.trim_end().into()
    }

    #[track_caller]
    pub fn status(&self, job: &str) -> Value {
        self.fresnel(&["status", job, "--json"]).json()
    }

    #[track_caller]
    pub fn assert_carries_on(&self) {
        self.folder.write("good.txt", "still here\n");
        self.submit(&["copy", "good.txt", "good/lines"]).succeeds();
        assert_eq!(self.folder.lines("good/lines"), ["[still here]"]);
        std::fs::remove_dir_all(self.folder.path("good")).unwrap();
    }
}
