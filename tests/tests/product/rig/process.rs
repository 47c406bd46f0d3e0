//! A child process whose output can be read while it runs.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use tempfile::NamedTempFile;

use super::{PATIENCE, assert_like, poll};

/// Killed when dropped.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    /// The folder that it runs in, which its output shows as `$PWD`.
    folder: String,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self { child, stdout, stderr, folder: command.get_current_dir().unwrap().display().to_string() }
    }

    fn output(&self) -> [String; 2] {
        [&self.stdout, &self.stderr]
            .map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).replace(&self.folder, "$PWD"))
    }

    /// Waits for either stream to show `text`, and returns all that they have shown.
    #[track_caller]
    pub fn wait_to_see(&mut self, text: &str) -> String {
        poll(PATIENCE, || {
            let has_ended = self.child.try_wait().unwrap().is_some();
            (has_ended || self.output().concat().contains(text)).then_some(())
        });
        let shown = self.output().concat();
        assert!(shown.contains(text), "{text:?} never came:\n{shown}");
        shown
    }

    /// The address in the one line that a server prints on stdout.
    pub fn address(&mut self) -> String {
        self.wait_to_see("listening on 127.0.0.1:");
        self.output()[0].split_whitespace().last().unwrap().into()
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("kill").args(["-s", name, &self.child.id().to_string()]).status().unwrap().success());
    }

    #[track_caller]
    pub fn finish(self) -> Outcome {
        self.finish_within(PATIENCE)
    }

    /// Like [`finish`](Self::finish), for a process that may have crates to compile.
    #[track_caller]
    pub fn finish_building(self) -> Outcome {
        self.finish_within(10 * PATIENCE)
    }

    #[track_caller]
    fn finish_within(mut self, patience: Duration) -> Outcome {
        let status = poll(patience, || self.child.try_wait().unwrap());
        let [stdout, stderr] = self.output();
        let Some(status) = status else { panic!("the process never ended:\n{stdout}{stderr}") };
        Outcome { status: status.code(), stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// What a process left behind.
pub struct Outcome {
    status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "the exit status, after:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Checks the status, and that the last words are an error [like](assert_like) `reason`.
    #[track_caller]
    pub fn fails(self, reason: &str) -> Self {
        let this = self.exits(1);
        let stderr = format!("\n{}", this.stderr);
        assert_like(stderr.rsplit("\nerror: ").next().unwrap().trim_end(), reason);
        this
    }

    /// The lines of stderr that come from the job, and not from the command's account of its progress.
    pub fn messages(&self) -> Vec<&str> {
        let is_progress = |line: &str| ["[", "Submitted job ", "Job succeeded"].iter().any(|it| line.starts_with(it));
        self.stderr.lines().filter(|line| !is_progress(line)).collect()
    }

    /// The id that `submit` announces.
    pub fn job(&self) -> &str {
        self.stderr.lines().find_map(|line| line.strip_prefix("Submitted job ")).unwrap()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.succeeds().stdout).unwrap()
    }
}
