//! A test's own current folder, outside the checkout.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Outcome, Process, built};

/// Removed when dropped.
pub struct Folder {
    current: TempDir,
    /// The `TMPDIR` of its commands.
    temporary: TempDir,
}

impl Folder {
    pub fn new() -> Self {
        // Messages show resolved paths.
        let parent = std::env::temp_dir().canonicalize().unwrap();
        let [current, temporary] = [(); 2].map(|()| TempDir::with_prefix_in("fresnel-test-", &parent).unwrap());
        Self { current, temporary }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self::new();
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.current.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// What a subfolder holds, hidden or not, in order.
    pub fn names(&self, subfolder: &str) -> Vec<String> {
        names(&self.path(subfolder))
    }

    pub fn temporary_files(&self) -> Vec<String> {
        names(self.temporary.path())
    }

    /// Each file of a subfolder, with its text.
    pub fn contents(&self, subfolder: &str) -> BTreeMap<String, String> {
        let entry = |name: String| (name.clone(), self.read(&format!("{subfolder}/{name}")));
        self.names(subfolder).into_iter().map(entry).collect()
    }

    /// The sorted lines of the shards with a prefix such as `out/words`.
    pub fn lines(&self, prefix: &str) -> Vec<String> {
        let (subfolder, stem) = prefix.rsplit_once('/').unwrap();
        let shards = self.contents(subfolder).into_iter().filter(|(name, _)| name.starts_with(&format!("{stem}-0")));
        let text: String = shards.map(|(_, text)| text).collect();
        let mut lines: Vec<_> = text.split_terminator('\n').map(String::from).collect();
        lines.sort();
        lines
    }

    /// Any program, set to run here.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.current.path()).env("TMPDIR", self.temporary.path());
        command.env("FRESNEL_CACHE_DIR", built::cache("compiled")).env_remove("FRESNEL_ENDPOINT");
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&built::fresnel());
        command.args(args);
        command
    }

    pub fn start(&self, args: &[&str]) -> Process {
        Process::start(&mut self.command(args))
    }

    #[track_caller]
    pub fn fresnel(&self, args: &[&str]) -> Outcome {
        self.start(args).finish()
    }

    /// Runs a scenario on the embedded runner.
    #[track_caller]
    pub fn run(&self, scenario: &[&str]) -> Outcome {
        self.run_with(&[], scenario)
    }

    #[track_caller]
    pub fn run_with(&self, flags: &[&str], scenario: &[&str]) -> Outcome {
        self.fresnel(&[&["run", &built::scenarios()], flags, &["--"], scenario].concat())
    }
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
