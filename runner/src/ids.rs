//! Names for jobs, workers, stages and leases, each a type of its own.

use std::fmt;

use uuid::Uuid;

/// Names a job, and its preparation too.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(String);

impl JobId {
    /// A new id: short enough to type, safe in a file name, and random so that a restarted runner does not repeat it.
    pub fn random() -> Self {
        // The last 48 bits of a UUID hold none of its fixed fields.
        Self(format!("job-{:012x}", Uuid::new_v4().as_u128() & 0xffff_ffff_ffff))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for JobId {
    fn from(id: String) -> Self {
        Self(id)
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The secret that lets a client stage one job's artifacts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StagingToken(pub String);

impl StagingToken {
    pub fn random() -> Self {
        Self(Uuid::new_v4().simple().to_string())
    }
}

/// Names a worker for as long as it stays joined. One that joins again gets another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkerId(pub u64);

/// A worker's place among the workers of one job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seat(pub usize);

/// A stage's place in its plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct StageId(pub u32);

impl StageId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Names a lease within its job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LeaseId(pub u64);
