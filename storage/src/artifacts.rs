//! The files that jobs need, such as modules and packages.
//!
//! An artifact is known by its job and a number. No name that a client chose reaches the store.

use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, fs, io, path};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

/// Well under the 4 MiB that a gRPC client accepts by default.
const CHUNK_BYTES: u64 = 1 << 20;

/// Why an artifact could not be stored or read.
#[derive(Debug, thiserror::Error)]
pub enum ArtifactError {
    /// Nothing is stored under that key.
    #[error("no such artifact is stored")]
    Missing,
    /// The bytes are not those that were announced.
    #[error("its SHA-256 is {actual}, but {expected} was announced")]
    Checksum {
        /// In hexadecimal.
        expected: String,
        /// In hexadecimal.
        actual: String,
    },
    /// The store failed.
    #[error("the artifact store failed: {0}")]
    Store(#[from] io::Error),
}

impl From<object_store::Error> for ArtifactError {
    fn from(error: object_store::Error) -> Self {
        match error {
            object_store::Error::NotFound { .. } => Self::Missing,
            error => Self::Store(error.into()),
        }
    }
}

/// Names one stored artifact. As text it is `JOB/NUMBER`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ArtifactKey {
    /// The id of the job that it belongs to.
    pub job: String,
    /// Tells it from the job's other artifacts.
    pub number: u32,
}

impl ArtifactKey {
    fn path(&self) -> Path {
        // Each part is escaped, so even a job named `..` stays inside the store.
        Path::from_iter([self.job.as_str(), &self.number.to_string()])
    }
}

impl fmt::Display for ArtifactKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.job, self.number)
    }
}

impl FromStr for ArtifactKey {
    type Err = ArtifactError;

    fn from_str(text: &str) -> Result<Self, ArtifactError> {
        let (job, number) = text.split_once('/').filter(|(job, _)| !job.is_empty()).ok_or(ArtifactError::Missing)?;
        Ok(Self { job: job.into(), number: number.parse().map_err(|_| ArtifactError::Missing)? })
    }
}

/// The artifacts of all jobs. Clones share one store.
#[derive(Debug, Clone)]
pub struct Artifacts {
    store: Arc<dyn ObjectStore>,
}

impl Artifacts {
    /// A store that lasts as long as the process.
    pub fn in_memory() -> Self {
        Self { store: Arc::new(InMemory::new()) }
    }

    /// A store in `folder`, which is made if it is missing.
    pub fn in_folder(folder: &path::Path) -> Result<Self, ArtifactError> {
        fs::create_dir_all(folder)
            .map_err(|error| io::Error::new(error.kind(), format!("cannot make {}: {error}", folder.display())))?;
        let store = LocalFileSystem::new_with_prefix(folder)?.with_automatic_cleanup(true).with_fsync(true);
        Ok(Self { store: Arc::new(store) })
    }

    /// Begins an artifact, which can be read only once the upload is finished.
    pub fn upload(&self, key: &ArtifactKey) -> Upload {
        Upload { writer: BufWriter::new(self.store.clone(), key.path()), digest: Sha256::new() }
    }

    /// An artifact's bytes, each chunk fetched when it is asked for.
    pub async fn read(
        &self,
        key: &ArtifactKey,
    ) -> Result<BoxStream<'static, Result<Bytes, ArtifactError>>, ArtifactError> {
        let (store, path) = (self.store.clone(), key.path());
        let size = store.head(&path).await?.size;
        let fetch = move |chunk: u64| {
            let (store, path, start) = (store.clone(), path.clone(), chunk * CHUNK_BYTES);
            async move { Ok(store.get_range(&path, start..size.min(start + CHUNK_BYTES)).await?) }
        };
        Ok(stream::iter(0..size.div_ceil(CHUNK_BYTES)).then(fetch).boxed())
    }

    /// Deletes all of a job's artifacts.
    pub async fn delete(&self, job: &str) -> Result<(), ArtifactError> {
        let paths = self.store.list(Some(&Path::from_iter([job]))).map_ok(|object| object.location).boxed();
        Ok(self.store.delete_stream(paths).try_for_each(async |_| Ok(())).await?)
    }
}

/// An artifact that is being written.
pub struct Upload {
    writer: BufWriter,
    digest: Sha256,
}

impl Upload {
    /// Appends `chunk`.
    pub async fn write(&mut self, chunk: Bytes) -> Result<(), ArtifactError> {
        self.digest.update(&chunk);
        Ok(self.writer.put(chunk).await?)
    }

    /// Stores the artifact, unless its SHA-256 differs from the one `expected`, and returns that in hexadecimal.
    pub async fn finish(mut self, expected: Option<&str>) -> Result<String, ArtifactError> {
        let actual = hex::encode(self.digest.finalize_reset());
        if let Some(expected) = expected.filter(|expected| !expected.eq_ignore_ascii_case(&actual)) {
            self.abort().await;
            return Err(ArtifactError::Checksum { expected: expected.into(), actual });
        }
        self.writer.shutdown().await?;
        Ok(actual)
    }

    /// Discards what has been written.
    pub async fn abort(mut self) {
        // The caller has an error of its own to report, and parts that are left behind are never readable.
        let _ = self.writer.abort().await;
    }
}
