//! A runner and workers in one process.
//!
//! They are the same runner and workers as a cluster's, and speak the same gRPC, but over pipes in memory. The
//! caller supplies the environments, so this crate links no harness.

mod cluster;
mod transport;
mod workers;

pub use cluster::Cluster;
pub use workers::Workers;

/// Why a [`Cluster`] could not start, or stopped of its own accord.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no port for the batches that other workers send.
    #[error("cannot open a port for a local worker")]
    Listen(#[source] std::io::Error),
    /// The runner's services could not be served.
    #[error("the runner's server failed")]
    Serve(#[source] tonic::transport::Error),
    /// A worker could not join, or gave up.
    #[error("a local worker failed")]
    Worker(#[source] fresnel_fnapi::Error),
    /// A part panicked.
    #[error("part of the runner crashed, which is a bug in Fresnel")]
    Crashed(#[source] tokio::task::JoinError),
}
