//! The hidden folder where a sink's files wait until the job has succeeded.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::mem::take;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fresnel_fnapi::Error;
use fresnel_model::coder::Coder;
use fresnel_model::wire;
use parking_lot::Mutex;
use uuid::Uuid;

use super::path::{cannot, if_present};
use super::{Input, Output};
use crate::batch::Element;

const BUFFER_BYTES: usize = 256 << 10;

/// The temporary folder of one sink of one job. It is inside the output folder, so that a rename can publish a file.
pub struct Staging {
    pub output: Output,
    pub folder: PathBuf,
    litter: Arc<Litter>,
}

impl Staging {
    pub fn new(output: Output, job_id: &str, litter: Arc<Litter>) -> Self {
        let folder = output.folder.join(format!(".fresnel-{job_id}-{}", output.sink));
        litter.staging.lock().insert(folder.clone());
        Self { output, folder, litter }
    }

    /// Moves the folder to a name that only this worker sweeps. If the job is stopped while this worker publishes,
    /// the others clean up at once, and must not take away the files that have yet to replace the old output.
    pub fn claim(&self) -> Result<Self, Error> {
        let folder = self.folder.with_added_extension("publishing");
        self.litter.staging.lock().insert(folder.clone());
        if_present(fs::rename(&self.folder, &folder)).map_err(cannot("rename", &self.folder))?;
        Ok(Self { output: self.output.clone(), folder, litter: self.litter.clone() })
    }

    /// Creates the folder and those above it.
    pub fn create(&self) -> Result<(), Error> {
        let missing = self.output.folder.ancestors().take_while(|folder| folder.symlink_metadata().is_err());
        self.litter.created.lock().extend(missing.map(Path::to_owned));
        fs::create_dir_all(&self.output.folder).map_err(cannot("create the output folder", &self.output.folder))?;
        fs::create_dir_all(&self.folder).map_err(cannot("write in the output folder", &self.output.folder))
    }

    /// Starts a file whose name no other attempt has.
    pub fn start_file(&self) -> Result<StagedFile, Error> {
        self.create()?;
        let name = Uuid::new_v4().simple().to_string();
        let path = self.folder.join(&name);
        let file = File::create_new(&path).map_err(cannot("create", &path))?;
        Ok(StagedFile { writer: BufWriter::with_capacity(BUFFER_BYTES, file), name, path, finished: false })
    }

    pub fn remove(&self) -> Result<(), Error> {
        if_present(fs::remove_dir_all(&self.folder)).map(drop).map_err(cannot("remove", &self.folder))
    }
}

/// A file being written. It is removed if it is dropped unfinished.
pub struct StagedFile {
    writer: BufWriter<File>,
    name: String,
    path: PathBuf,
    finished: bool,
}

impl StagedFile {
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.writer.write_all(bytes).map_err(cannot("write", &self.path))
    }

    /// Appends a range of another file, within the kernel where that is possible.
    pub fn copy(&mut self, input: &Input, range: Range<u64>) -> Result<(), Error> {
        let mut file = input.file();
        file.seek(SeekFrom::Start(range.start)).map_err(cannot("read", input.path()))?;
        io::copy(&mut file.take(range.end - range.start), &mut self.writer).map_err(cannot("write", &self.path))?;
        Ok(())
    }

    /// Makes the file durable.
    pub fn finish(mut self) -> Result<Commit, Error> {
        // Seeking flushes the buffer.
        let size = self.writer.seek(SeekFrom::End(0)).map_err(cannot("write", &self.path))?;
        if size > 0 {
            self.writer.get_ref().sync_data().map_err(cannot("write", &self.path))?;
        }
        self.finished = true;
        Ok(Commit { name: take(&mut self.name), size })
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        if !self.finished {
            // If this fails, the file goes with its folder.
            fs::remove_file(&self.path).ok();
        }
    }
}

/// The record of a finished file. Only the records of bundles that succeed reach the publisher.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Commit {
    pub name: String,
    pub size: u64,
}

impl Commit {
    pub fn coder() -> Coder {
        Coder::kv(Coder::String, Coder::Varint)
    }
}

impl Element for Commit {
    fn encode(&self, out: &mut Vec<u8>) {
        self.name.encode(out);
        self.size.encode(out);
    }

    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        Ok(Self { name: String::decode(input)?, size: u64::decode(input)? })
    }
}

/// The folders that a job must not leave behind, as far as one worker knows of them.
#[derive(Default)]
pub struct Litter {
    staging: Mutex<BTreeSet<PathBuf>>,
    created: Mutex<BTreeSet<PathBuf>>,
}

impl Litter {
    /// Errors are expected: another worker may have come first, and a folder that holds output must stay.
    pub fn sweep(&self) {
        for folder in self.staging.lock().iter() {
            // Renaming first means that a publisher claims all of the folder or none of it.
            let discarded = folder.with_added_extension("discarded");
            fs::rename(folder, &discarded).ok();
            fs::remove_dir_all(discarded).ok();
            fs::remove_dir_all(folder).ok();
        }
        // A folder sorts before those within it.
        for folder in self.created.lock().iter().rev() {
            fs::remove_dir(folder).ok();
        }
    }
}
