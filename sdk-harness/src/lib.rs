//! The SDK's side of the Fn API, on wasmtime.
//!
//! A [`Sandbox`] compiles modules and asks them for their graphs, and starts a harness for each job. The harness runs
//! fused stages in which a module's steps and native connectors hand each other whole batches. It knows no runner.

mod bundle;
mod construct;
mod flow;
mod guest;
mod harness;
mod module;
mod reading;
mod sandbox;
mod wiring;

pub use construct::ConstructError;
pub use module::MAX_MODULE_BYTES;
pub use sandbox::{Sandbox, Settings};
