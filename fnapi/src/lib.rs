//! The interface between a worker and an SDK harness: Beam's Fn API as Rust traits.
//!
//! [`Harness`] is the control channel, [`DataIn`] and [`DataOut`] the data channel, [`State`] the state channel and
//! [`Logger`] the logging channel. All of them move batches of encoded elements, and all block: a bundle has a thread.

mod control;
mod data;
mod environment;
mod state;

pub use control::{Bundle, BundleError, BundleId, Finished, Harness, Split};
pub use data::{BATCH_BYTES, DataIn, DataOut};
pub use environment::{Artifact, Environments, Launch, Level, Logger};
pub use state::{Cell, CellPart, Page, SidePart, State, StateKey};

/// Why a channel or a harness could not do what it was asked, in words for the user.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl From<fresnel_model::wire::DecodeError> for Error {
    fn from(error: fresnel_model::wire::DecodeError) -> Self {
        Self(error.to_string())
    }
}

impl From<fresnel_model::GraphError> for Error {
    fn from(error: fresnel_model::GraphError) -> Self {
        Self(error.0)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}
