//! A file to read, fixed at the size that it had when it was matched.

use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::{Path, PathBuf};

use fresnel_fnapi::Error;
use fresnel_model::coder::Coder;
use fresnel_model::wire;

use super::path::{cannot, if_present};
use crate::batch::Element;

/// A regular file. Bytes past `size` came later and are never read, so every attempt sees the same input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Matched {
    pub path: PathBuf,
    pub size: u64,
}

impl Matched {
    pub fn coder() -> Coder {
        Coder::kv(Coder::Bytes, Coder::Varint)
    }

    /// Refuses all but a regular file: nothing else can be read by range, or again after a failure.
    pub fn new(path: PathBuf, metadata: &Metadata) -> Result<Self, Error> {
        let kind = match metadata.file_type() {
            kind if kind.is_file() => return Ok(Self { path, size: metadata.len() }),
            kind if kind.is_dir() => "a folder",
            kind if kind.is_fifo() => "a pipe",
            kind if kind.is_socket() => "a socket",
            _ => "a device",
        };
        Err(Error(format!("{} is {kind}, and only regular files can be read", path.display())))
    }

    pub fn open(&self) -> Result<Input, Error> {
        let path = &self.path;
        // Look first: opening a pipe that has taken the file's place would block.
        let Some(metadata) = if_present(fs::metadata(path)).map_err(cannot("read", path))? else {
            return Err(Error(format!("{} has vanished since the job found it", path.display())));
        };
        if Self::new(path.clone(), &metadata)?.size < self.size {
            return Err(self.shrunk());
        }
        Ok(Input { file: File::open(path).map_err(cannot("read", path))?, matched: self.clone() })
    }

    fn shrunk(&self) -> Error {
        Error(format!("{} has shrunk since the job found it with {} bytes", self.path.display(), self.size))
    }
}

impl Element for Matched {
    fn encode(&self, out: &mut Vec<u8>) {
        self.path.encode(out);
        self.size.encode(out);
    }

    fn decode(input: &mut &[u8]) -> wire::Result<Self> {
        Ok(Self { path: PathBuf::decode(input)?, size: u64::decode(input)? })
    }
}

/// An open [`Matched`] file.
pub struct Input {
    file: File,
    matched: Matched,
}

impl Input {
    pub fn path(&self) -> &Path {
        &self.matched.path
    }

    pub fn size(&self) -> u64 {
        self.matched.size
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Fills `buffer` with the bytes at `offset`.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<(), Error> {
        self.file.read_exact_at(buffer, offset).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => self.matched.shrunk(),
            _ => cannot("read", self.path())(error),
        })
    }
}
