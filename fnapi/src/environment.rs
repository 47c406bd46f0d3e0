//! Starting a harness for a job.

use std::sync::Arc;

use bytes::Bytes;
use fresnel_proto::pipeline::Environment;

use crate::{Error, Harness};

/// How much a message matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Detail for finding a fault.
    Debug,
    /// Ordinary news, and whatever a function prints.
    Info,
    /// Something may be wrong.
    Warning,
    /// Something is wrong.
    Error,
}

/// The logging channel, which leads to the job's submitter.
pub type Logger = Arc<dyn Fn(Level, &str) + Send + Sync>;

/// One of an environment's dependencies, fetched.
#[derive(Debug, Clone)]
pub struct Artifact {
    /// The URN of its role.
    pub role: String,
    /// The payload of its role.
    pub role_payload: Vec<u8>,
    /// Its contents.
    pub data: Bytes,
}

/// All that a harness is given when it starts.
pub struct Launch {
    /// Unique to the job, and safe to use in a file name.
    pub job_id: String,
    /// The environment to provide.
    pub environment: Environment,
    /// The environment's dependencies.
    pub artifacts: Vec<Artifact>,
    /// Where logs and prints go.
    pub logger: Logger,
}

/// The kinds of environment that a worker can start.
pub trait Environments: Send + Sync {
    /// Starts a harness. This may block for as long as compiling a module takes.
    fn launch(&self, launch: Launch) -> Result<Arc<dyn Harness>, Error>;
}
