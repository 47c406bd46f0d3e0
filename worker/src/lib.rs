//! The data plane: shuffle, grouping, watermarks and bundles.
//!
//! A [`Worker`] joins a runner and runs its share of each job. Within a job, `schedule` decides what may run and how
//! far each watermark has come, `bundle` runs one piece of input to an atomic commit, and `shuffle` carries what was
//! committed to the owners of its key groups. `job` is the loop that joins the three, and `sdk` runs
//! Beam's own SDK harnesses over gRPC.

mod bundle;
mod group;
mod job;
mod reports;
mod schedule;
mod sdk;
mod session;
mod shuffle;
mod topology;
mod view;
mod watermarks;

use std::path::PathBuf;
use std::sync::Arc;

use fresnel_fnapi::Environments;
pub use session::Worker;
use tokio::net::TcpListener;

/// What a worker is given to work with.
pub struct Config {
    /// How many bundles it runs at once, over all jobs.
    pub slots: usize,
    /// How many bytes of batches it holds before they spill.
    pub memory: u64,
    /// Where they spill.
    pub scratch: PathBuf,
    /// Starts the harnesses that run in this process.
    pub environments: Arc<dyn Environments>,
    /// Without this, the worker can only run jobs alone.
    pub shuffle: Option<Shuffle>,
}

/// Where other workers send their batches.
pub struct Shuffle {
    /// The socket to serve on.
    pub listener: TcpListener,
    /// The `HOST:PORT` at which they reach it.
    pub address: String,
}
