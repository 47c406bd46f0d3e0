//! What the tests stand on: a scratch folder, and a step's surroundings.

use std::fs;
use std::path::{Path, PathBuf};

use fresnel_fnapi::Error;
use tempfile::TempDir;

use crate::Context;
use crate::batch::Element;

/// A folder that lasts as long as a test.
pub struct Folder {
    /// Resolved, since the system's temporary folder may be behind a symlink.
    path: PathBuf,
    _guard: TempDir,
}

impl Folder {
    /// A folder with these empty files.
    pub fn with(files: &[&str]) -> Self {
        let guard = TempDir::new().unwrap();
        let path = guard.path().canonicalize().unwrap();
        for file in files.iter().map(|file| path.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        Self { path, _guard: guard }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn link(&self, link: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.path.join(link)).unwrap();
    }

    pub fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.path).unwrap().display().to_string()
    }

    /// All the files and folders within, hidden or not, in order.
    pub fn entries(&self) -> Vec<String> {
        let all = format!("{}/**/*", glob::Pattern::escape(self.path.to_str().unwrap()));
        let mut entries: Vec<_> = glob::glob(&all).unwrap().map(|path| self.relative(&path.unwrap())).collect();
        entries.sort();
        entries
    }
}

/// Keeps what a step emits, and serves its side input.
#[derive(Default)]
pub struct Recorder {
    pub output: Vec<u8>,
    pub count: usize,
    pub side_input: Vec<u8>,
}

impl Context for Recorder {
    fn emit(&mut self, batch: &[u8], count: usize) -> Result<(), Error> {
        self.output.extend_from_slice(batch);
        self.count += count;
        Ok(())
    }

    fn side_input(&mut self, _: &str) -> Result<Vec<u8>, Error> {
        Ok(self.side_input.clone())
    }
}

/// A batch of one string.
pub fn windowed(text: &str) -> Vec<u8> {
    let mut batch = Vec::new();
    text.to_owned().encode_windowed(&mut batch);
    batch
}
